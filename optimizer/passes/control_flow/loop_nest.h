#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Which iterators are live on entry to each block, along the edges that the verifier follows.
class LoopNest {
 public:
  using LoopId = uint32_t;
  static constexpr LoopId kOutside = 0;

  struct Loop {
    BlockId init = kNoBlock;  // Ends in its IterInit or LIterInit.
    LoopId parent = kOutside;
    uint32_t depth = 0;
    uint32_t iterator = ~uint32_t{0};
  };

  void Compute(const FunctionEditor& editor);

  // The innermost loop. A block that the verifier does not reach is outside.
  LoopId loop_at(BlockId id) const { return loop_at_[id] == kUnreached ? kOutside : loop_at_[id]; }
  // By LoopId.
  const std::vector<Loop>& loops() const { return loops_; }
  // Whether each loop starts at one instruction and ends before those around it, as in compiled
  // code. Otherwise only depths are right.
  bool is_regular() const { return is_regular_; }

 private:
  static constexpr LoopId kUnreached = ~LoopId{0};

  void Reach(BlockId id, LoopId loop);
  LoopId Leave(LoopId loop, uint32_t iterator);
  void Visit(const FunctionEditor& editor, BlockId id);

  std::vector<Loop> loops_;
  std::vector<LoopId> loop_at_;
  std::vector<BlockId> pending_;
  bool is_regular_ = true;
};

}  // namespace hhfuzz::opt
