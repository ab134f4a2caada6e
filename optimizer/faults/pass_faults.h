#pragma once

// Code of the passes that runs only under a seeded fault. Each function is unsound on purpose, and
// its comment begins with the name of its fault.

#include <cstdint>

#include "optimizer/cfg/graph.h"

namespace hhfuzz::opt {

class DeadCells;
class FunctionEditor;

namespace seeded {

// one-creation-site-per-closure: fails a check if two instructions create one closure class. That
// is no invariant, since a compiler duplicates the body of a `finally`.
void CheckClosuresAreCreatedOnce(FunctionEditor& editor);

// cross-block-actions-first-wins: whether `node_index`, an index into Graph::nodes, is a PopC that
// follows an erased PopC with the same origin, as the pops of one instruction's operands do.
bool FollowsErasedPop(const FunctionEditor& editor, BlockId block, uint32_t node_index);

// A friend of DeadCells.
struct DeadCellFaults {
  // dead-slot-across-split-edge: if `block` only carries the cell `top` to a join, returns a copy
  // of that cell in a new web. Otherwise returns `top`.
  static uint32_t SplitCarriedCell(DeadCells& pass, BlockId block, uint32_t top);
};

}  // namespace seeded
}  // namespace hhfuzz::opt
