#include "generators/mutators/region_analysis.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "generators/mutators/invariants.h"

namespace hhfuzz::mutate {
namespace {

constexpr uint32_t kMaxRegionSize = 96;

uint64_t ShiftDown(uint64_t non_value_mask, uint32_t cells) {
  return cells < 64 ? non_value_mask >> cells : 0;
}
uint64_t ShiftUp(uint64_t non_value_mask, uint32_t cells) {
  return cells < 64 ? non_value_mask << cells : 0;
}

// Returns the number of cells, from the top of the stack, that `instr` may read without popping
// them.
uint32_t CountSlotsRead(const Instr& instr) {
  const OpInfo& info = instr.info();
  if (info.has(Imm::kKey)) return instr.key().has_slot() ? instr.key().slot() + 1 : 0;
  if (!info.has(Imm::kStackSlot)) return 0;
  return 1 + std::max(instr.stack_slot(),
                      info.has(Imm::kSecondStackSlot) ? instr.second_stack_slot() : 0);
}

constexpr OpSet kReturnsOrSuspends = {Op::kRetC,     Op::kRetM,       Op::kRetCSuspended,
                                      Op::kYield,    Op::kYieldK,     Op::kAwait,
                                      Op::kAwaitAll, Op::kAwaitLowPri};

}  // namespace

void RegionAnalysis::RequiredRange::ExtendTo(InstrIndex from, InstrIndex to) {
  begin = std::min(begin, from);
  end = std::max(end, to);
}

void RegionAnalysis::AnalyzeFunction(const Pool& pool, const Func& func) {
  facts_.assign(func.code.size() + 1, InstrFacts{});
  for (const Handler& handler : func.handlers) MarkReachable(handler.target, 1, 0);
  for (const Param& param : func.params) {
    if (param.default_entry != kNoInstr) MarkReachable(param.default_entry, 0, 0);
  }
  MarkReachable(0, 0, 0);
  while (!pending_.empty()) {
    const InstrIndex index = pending_.back();
    pending_.pop_back();
    PropagateThroughBlock(pool, func, index);
  }
  RecordControlFlow(func);
  ReserveLocals(pool, func);
  PinInstructions(pool, func);
}

void RegionAnalysis::MarkReachable(InstrIndex index, uint32_t depth, uint64_t non_value_mask) {
  InstrFacts& facts = facts_[index];
  if (facts.is_reached) return;
  facts = {.non_value_mask = non_value_mask,
           .depth = depth,
           .is_reached = true,
           .is_insertion_point = true};
  pending_.push_back(index);
}

void RegionAnalysis::PropagateThroughBlock(const Pool& pool, const Func& func, InstrIndex index) {
  for (;; ++index) {
    InstrFacts& facts = facts_[index];
    const Instr& instr = func.code[index];
    const OpInfo& info = instr.info();
    // The handler of code that cannot throw is not verified, and may underflow the stack.
    const uint32_t pops = std::min(PopCount(pool, func, instr), facts.depth);
    const uint32_t pushes = PushCount(func, instr);
    facts.untouched_depth = facts.depth - std::clamp(CountSlotsRead(instr), pops, facts.depth);
    const uint32_t depth = facts.depth - pops + pushes;
    const bool pushes_non_value = info.output_mark != 0;
    const uint64_t non_value_mask =
        ShiftUp(ShiftDown(facts.non_value_mask, pops), pushes) | (pushes_non_value ? 1 : 0);
    // The miss edge of MemoGet pushes nothing.
    if (info.has(Imm::kLocalRange) && info.has(Imm::kLabel)) {
      MarkReachable(instr.label(), facts.depth, facts.non_value_mask);
    }
    ForEachTarget(func, instr,
                  [&](InstrIndex target) { MarkReachable(target, depth, non_value_mask); });
    InstrFacts& next = facts_[index + 1];
    if (info.is(OpInfo::kTerminal) || next.is_reached) return;
    const bool continues = info.is(OpInfo::kMemberBase) || info.is(OpInfo::kMemberStep) ||
                           info.has(Imm::kAssertedType);
    next = {.non_value_mask = non_value_mask,
            .depth = depth,
            .is_reached = true,
            .is_insertion_point = !continues};
  }
}

void RegionAnalysis::RecordControlFlow(const Func& func) {
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    facts_[index].needs_empty_stack = kReturnsOrSuspends.contains(func.code[index].op());
  }
  ForEachJump(func, [&](InstrIndex index) {
    ForEachTarget(func, func.code[index], [&](InstrIndex target) {
      facts_[index].required_by_instr.ExtendTo(target, target);
      facts_[target].required_by_boundary.ExtendTo(index, index + 1);
    });
  });
  for (const Handler& handler : func.handlers) {
    facts_[handler.target].needs_empty_stack = true;
    for (const InstrIndex boundary : {handler.begin, handler.end, handler.target}) {
      facts_[boundary].required_by_boundary.ExtendTo(std::min(handler.begin, handler.target),
                                                     std::max(handler.end, handler.target + 1));
    }
  }
  for (const Param& param : func.params) {
    if (param.default_entry != kNoInstr)
      facts_[param.default_entry].required_by_boundary.ExtendTo(0, kNoInstr);
  }
}

void RegionAnalysis::ReserveLocals(const Pool& pool, const Func& func) {
  reserved_.assign(func.local_count, false);
  has_reserved_ = false;
  const size_t implicit_end = std::min(func.local_names.size(), func.params.size() + 2);
  for (size_t local = func.params.size(); local < implicit_end; ++local) {
    if (absl::StartsWith(pool.text(func.local_names[local]), "0")) ReserveLocal(local);
  }
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    const Instr& instr = func.code[index];
    if (instr.op() == Op::kSilence) ReserveLocal(instr.local());
    if (!instr.info().is(OpInfo::kIterInit)) continue;
    ReserveLocal(instr.local());
    // A region must contain both the loop's start and the store to its base local, or neither.
    for (InstrIndex store = index; store-- > 0 && index - store < kMaxRegionSize;) {
      const Instr& earlier = func.code[store];
      if (!earlier.info().is(OpInfo::kWritesLocal) || earlier.local() != instr.local()) continue;
      facts_[store].required_by_instr.ExtendTo(store, index + 1);
      facts_[index].required_by_instr.ExtendTo(store, index + 1);
      break;
    }
  }
}

void RegionAnalysis::PinInstructions(const Pool& pool, const Func& func) {
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    const Instr& instr = func.code[index];
    InstrFacts& facts = facts_[index];
    if (has_reserved_ && instr.info().has_local() && reserved_[instr.local()] &&
        !instr.info().is(OpInfo::kMemberBase)) {
      facts.is_pinned = true;
      if (index > 0 && instr.info().fixed_inputs != 0) facts_[index - 1].is_pinned = true;
    } else if (HasUncheckedPrecondition(instr.op())) {
      facts.is_pinned = true;
      const bool is_copied = index + 1 < func.code.size() && func.code[index + 1].op() == Op::kDup;
      if (is_copied) facts_[index + 1].is_pinned = true;  // The Dup of a constructor's object.
    } else if (instr.op() == Op::kFatal) {
      PinGuard(func, {FindGuardStart(pool, func, index), index + 1});
    }
  }
}

void RegionAnalysis::PinGuard(const Func& func, Region guard) {
  if (guard.begin == kNoInstr) return;
  ReserveLocal(func.code[guard.begin].local());
  for (InstrIndex part = guard.begin; part < guard.end; ++part) {
    facts_[part].is_pinned = true;
    facts_[part].required_by_instr.ExtendTo(guard.begin, guard.end + 1);
    if (part != guard.begin) facts_[part].is_insertion_point = false;
  }
}

bool RegionAnalysis::has_replaceable_value(InstrIndex index) const {
  const InstrFacts& facts = facts_[index];
  return facts.is_insertion_point && facts.depth != 0 && (facts.non_value_mask & 1) == 0 &&
         !facts.is_pinned && (index == 0 || !facts_[index - 1].is_pinned);
}

bool RegionAnalysis::have_same_stack(InstrIndex a, InstrIndex b) const {
  return facts_[a].depth == facts_[b].depth && facts_[a].non_value_mask == facts_[b].non_value_mask;
}

std::optional<Region> RegionAnalysis::FindRegionAt(InstrIndex begin, StackEffect stack_effect,
                                                   uint32_t skip) const {
  const InstrFacts& first = facts_[begin];
  if (!first.is_insertion_point || first.is_pinned) return std::nullopt;
  const uint32_t end_depth = first.depth + (stack_effect == StackEffect::kValue ? 1 : 0);
  const auto last_end = std::min<size_t>(begin + kMaxRegionSize, facts_.size() - 2);
  std::optional<Region> found;
  RequiredRange required_range;
  bool needs_empty_stack = false;
  for (InstrIndex end = begin + 1; end <= last_end; ++end) {
    const InstrFacts& inner = facts_[end - 1];
    required_range.ExtendTo(inner.required_by_instr.begin, inner.required_by_instr.end);
    if (end - 1 != begin)
      required_range.ExtendTo(inner.required_by_boundary.begin, inner.required_by_boundary.end);
    if (required_range.begin < begin || (inner.is_reached && inner.untouched_depth < first.depth))
      break;
    needs_empty_stack = needs_empty_stack || inner.needs_empty_stack;
    const bool fits =
        stack_effect == StackEffect::kValue ? has_replaceable_value(end) : is_insertion_point(end);
    if (!fits || required_range.end > end || depth(end) != end_depth) continue;
    found = Region{begin, end, needs_empty_stack};
    if (skip-- == 0) break;
  }
  return found;
}

}  // namespace hhfuzz::mutate
