#pragma once

#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Where a block only tests something and branches, sends each path on which the outcome is known
// straight there. Skipping the block is sound because it has no effect but on the stack, and pops
// stand in for that. The analysis must be current. Returns whether any path changed.
//
//   True; Jmp join; ...; join: JmpZ else; then:   =>   True; PopC; Jmp then
bool ThreadDecidedBranches(FunctionEditor& editor);

// Sends a block's edges past empty blocks, and removes its branch if they then all agree.
void SimplifyExits(FunctionEditor& editor, BlockId id);

void SimplifyAllExits(FunctionEditor& editor);

// Joins each block to its successor if nothing else leads there. Returns whether any were joined.
bool MergeBlocks(FunctionEditor& editor);

}  // namespace hhfuzz::opt
