#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/passes/function_editor.h"
#include "optimizer/passes/liveness.h"

namespace hhfuzz::opt {

// Removes what is computed or stored but never used, walking backwards.
//
//   CGetL $x; Int 1; Add; NewVec 1; PopL $unread   =>   (nothing, if $x is an int)
//
// The walk knows which locals are live, and for each stack cell, whether it is used or which pop
// discards it. An instruction with no effect, whose results are all discarded, goes together with
// those pops, and pops of its own inputs replace it. Each such step is valid by itself, so the
// controller may refuse any. No live local and no used cell changes its value, so the facts of the
// remaining nodes stay true. Hack has no destructors: nothing shows when a value is released.
class DeadCode {
 public:
  struct RemainingWork {
    bool in_handlers = false;  // Code was removed from a handler or from a protected block.
    bool in_loops = false;     // A loop reads less than was assumed, so another walk may find more.
    bool across_blocks = false;  // A block discards a cell that it did not push.
  };

  // Unless it `revisits` the function, exits have just been simplified.
  RemainingWork Run(FunctionEditor& editor, Liveness& liveness, bool revisits);

 private:
  // How a stack cell is consumed: kUsed, kDiscardedAtExit, or the index of its pop in `pops_`.
  using SlotUse = uint32_t;
  static constexpr SlotUse kUsed = ~SlotUse{0};
  static constexpr SlotUse kDiscardedAtExit = kUsed - 1;  // The function ends, or throws, above it.

  struct Pop {
    uint32_t position;  // In the block.
    Op op;
    bool is_new;  // The pop is to be inserted before the node at `position`.
    bool is_cancelled = false;
  };

  struct UnusedCell {
    int64_t height;
    SlotUse slot_use;
  };

  void RemoveEmptyLoop(BlockId id);
  void VisitBlock(BlockId id);
  void Rebuild(BlockId id);

  // Each of these handles the node at `position_`, and returns false to keep it unchanged.
  bool Visit(Node& node);
  bool VisitRead(Node& node);
  bool VisitStore(Node& node);
  bool VisitDup(Node& node);
  bool VisitReadBeneath(Node& node);
  bool VisitClosure(Node& node);
  bool VisitMemberFinal(Node& node);
  bool VisitUnused(Node& node);
  bool ReplaceWithPops(Rule rule, uint32_t first);
  void KeepNode(const Node& node);

  // Whether the top cell is unused.
  bool IsUnused() const { return unused_.back().height == height_ || height_ <= floor_; }
  SlotUse PopSlotUse();
  void PushSlotUse(SlotUse slot_use);
  bool AreUnused(uint32_t count) const;
  // Marks every cell above `height` as used.
  void UseAbove(int64_t height);
  SlotUse AddPop(Op op, bool is_new);
  void Cancel(SlotUse slot_use);
  void Erase(Node& node);

  FunctionEditor* editor_ = nullptr;
  Liveness* liveness_ = nullptr;
  absl::Span<Node> code_;
  uint32_t position_ = 0;
  int64_t height_ = 0;  // The stack height, relative to the block's exit.
  // The cells up to this height are discarded at the function's exit.
  int64_t floor_ = 0;
  std::vector<UnusedCell> unused_;  // Above the floor, from the deepest, after a sentinel.
  std::vector<Pop> pops_;           // The last in the code comes first.
  bool is_edited_ = false;
  // A PushL of a local that is dead afterwards, if nothing but pops_ from `pops_after_move_` on
  // stands between here and it.
  Node* move_ = nullptr;
  size_t pops_after_move_ = 0;
};

}  // namespace hhfuzz::opt
