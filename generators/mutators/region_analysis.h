#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bytecode/ir/func.h"

namespace hhfuzz::mutate {

// The instructions [begin, end). An empty region denotes the insertion point before `begin`.
struct Region {
  InstrIndex begin = 0;
  InstrIndex end = 0;
  // Whether the region contains a handler, a return or a suspension.
  bool needs_empty_stack = false;

  uint32_t size() const { return end - begin; }
};

// Whether a region pushes nothing or one value. A region never accesses the cells that were on the
// stack before it.
enum class StackEffect : uint8_t { kNone, kValue };

// Computes the stack depths, insertion points and single-entry, single-exit regions of a verified
// function.
class RegionAnalysis {
 public:
  void AnalyzeFunction(const Pool& pool, const Func& func);

  // Returns the stack depth before the instruction at `index`.
  uint32_t depth(InstrIndex index) const { return facts_[index].depth; }
  // Whether `index` is reachable, and code may be inserted before it.
  bool is_insertion_point(InstrIndex index) const { return facts_[index].is_insertion_point; }
  // Whether `index` is an insertion point where any value could replace the top of the stack.
  bool has_replaceable_value(InstrIndex index) const;
  bool have_same_stack(InstrIndex a, InstrIndex b) const;

  // Whether the instruction at `index` is reachable, and no unchecked precondition depends on it.
  bool is_changeable(InstrIndex index) const {
    return facts_[index].is_reached && !facts_[index].is_pinned;
  }
  // Whether `local` holds an iterator base, a silence level, a loop guard's counter or an implicit
  // argument.
  bool is_reserved(LocalId local) const { return local < reserved_.size() && reserved_[local]; }

  // Returns a region that starts at `begin` and has `stack_effect`. Control enters it only at its
  // start, and leaves only at its end or by a return or an exception. Skips up to `skip` shorter
  // regions.
  std::optional<Region> FindRegionAt(InstrIndex begin, StackEffect stack_effect,
                                     uint32_t skip) const;

 private:
  // A range [begin, end) that a region must cover, if it contains the associated instruction or
  // boundary.
  struct RequiredRange {
    InstrIndex begin = kNoInstr;
    InstrIndex end = 0;
    void ExtendTo(InstrIndex from, InstrIndex to);
  };
  struct InstrFacts {
    // Bit i is set if cell i from the top of the stack is not a plain value.
    uint64_t non_value_mask = 0;
    uint32_t depth = 0;
    // The number of cells at the bottom of the stack that the instruction does not access.
    uint32_t untouched_depth = 0;
    RequiredRange required_by_instr;
    RequiredRange required_by_boundary;
    bool is_reached = false;
    bool is_insertion_point = false;
    bool is_pinned = false;
    bool needs_empty_stack = false;
  };

  void MarkReachable(InstrIndex index, uint32_t depth, uint64_t non_value_mask);
  void PropagateThroughBlock(const Pool& pool, const Func& func, InstrIndex index);
  void RecordControlFlow(const Func& func);
  void ReserveLocals(const Pool& pool, const Func& func);
  void ReserveLocal(LocalId local) { reserved_[local] = has_reserved_ = true; }
  void PinInstructions(const Pool& pool, const Func& func);
  void PinGuard(const Func& func, Region guard);

  // One entry for each instruction, and one for the end of the code.
  std::vector<InstrFacts> facts_;
  std::vector<bool> reserved_;
  bool has_reserved_ = false;
  std::vector<InstrIndex> pending_;
};

}  // namespace hhfuzz::mutate
