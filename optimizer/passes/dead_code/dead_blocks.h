#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/passes/control_flow/loop_nest.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Cuts the edges into blocks that the analysis found no run to enter. Where an edge must stay, as
// the exit of a loop or after a call that never returns, the block becomes StaticAnalysisError.
//
//   JmpZ dead; A; dead: B   =>   PopC; A
void RemoveDeadBlocks(FunctionEditor& editor);

// Removes the handlers that no exception reaches, and those that only pass it on.
//
//   try { Int 1; PopL $x } catch { B }   =>   Int 1; PopL $x
//
// The verifier considers opcodes and not types, and needs a handler wherever an iterator is live.
// Such a handler therefore stays, and only its code goes.
class DeadHandlers {
 public:
  void Run(FunctionEditor& editor);

 private:
  enum class Decision : uint8_t { kUndecided, kKeep, kRemove };

  void FindNeededHandlers(FunctionEditor& editor);

  LoopNest nest_;
  std::vector<Decision> decisions_;  // By block.
};

}  // namespace hhfuzz::opt
