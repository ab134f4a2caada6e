#include "oracle/blame/trace_comparison.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/edit/literals.h"

namespace hhfuzz {
namespace {

// With the calls, these are where both runs must agree, unless the optimizer removed them.
constexpr OpSet kObservationPoints = {
    Op::kPrint,  Op::kRetC,   Op::kRetM, Op::kRetCSuspended, Op::kThrow,   Op::kYield,
    Op::kYieldK, Op::kAwait,  Op::kExit, Op::kFatal,         Op::kSetS,    Op::kSetM,
    Op::kSetOpS, Op::kSetOpM, Op::kSetG, Op::kPopG,          Op::kMemoSet, Op::kInitProp};
// What is left where an instruction was folded or removed.
constexpr OpSet kRemnants = {Op::kNop, Op::kPopC,   Op::kPopU,       Op::kPopU2,
                             Op::kJmp, Op::kUnsetL, Op::kAssertRATL, Op::kAssertRATStk};
constexpr int kMaxFoldedDepth = 4;

bool IsCall(Op op) { return InfoOf(op).has(Imm::kCall); }
// Optimizers freely turn one kind of call into another.
bool IsSameOperation(Op a, Op b) { return a == b || (IsCall(a) && IsCall(b)); }
absl::string_view GetOperationName(Op op) { return IsCall(op) ? "FCall" : NameOf(op); }

const Instr& GetInstr(const TracedFunc& traced, EventIndex event) {
  return traced.func.code[traced.trace[event].instr];
}

BlamedInstruction BlameTest(const TracedFunc& traced, EventIndex test) {
  const Op op = GetInstr(traced, test).op();
  return {traced.trace[test].instr,
          op == Op::kJmpZ || op == Op::kJmpNZ ? "branch-on-value"
                                              : absl::StrCat("branch-on-", GetOperationName(op)),
          "More was inferred from this condition than it shows."};
}

class TraceComparer {
 public:
  TraceComparer(const Pool& pool, const TracedFunc& original, const TracedFunc& optimized,
                const std::vector<InstrIndex>& origins)
      : pool_(pool),
        original_(original),
        optimized_(optimized),
        origins_(origins),
        is_kept_(original.func.code.size()) {
    for (InstrIndex index = 0; index < origins.size(); ++index) {
      if (IsUnchanged(index)) is_kept_[origins[index]] = true;
    }
  }

  std::optional<BlamedInstruction> Compare() {
    const auto observes_original = [this](const TraceEvent& event) {
      return IsObservationPoint(event.instr);
    };
    const auto observes_optimized = [this](const TraceEvent& event) {
      return IsUnchanged(event.instr) && IsObservationPoint(origins_[event.instr]);
    };
    for (Interval before, after;; before.begin = before.end + 1, after.begin = after.end + 1) {
      before.end = FindEvent(original_.trace, before.begin, observes_original);
      after.end = FindEvent(optimized_.trace, after.begin, observes_optimized);
      const bool has_ended = before.end == original_.trace.size();
      const bool is_same_path =
          has_ended ? after.end == optimized_.trace.size()
                    : after.end < optimized_.trace.size() && Corresponds(before.end, after.end);
      if (auto blamed = CompareEffects(before, after, is_same_path)) return blamed;
      if (!is_same_path) return FindWrongBranch(before, after);
      if (has_ended) return changed_effect_;
      if (auto blamed = CompareOperands(before.end, after.end)) return blamed;
      if (original_.trace[before.end].has_effect != optimized_.trace[after.end].has_effect) {
        NoteChangedEffect(original_.trace[before.end].instr);
      }
    }
  }

 private:
  // The events after one observation point, up to the next.
  struct Interval {
    EventIndex begin = 0;
    EventIndex end = 0;
  };

  template <typename Predicate>
  static EventIndex FindEvent(const DataFlowTrace& trace, EventIndex begin, Predicate predicate) {
    return static_cast<EventIndex>(std::find_if(trace.begin() + begin, trace.end(), predicate) -
                                   trace.begin());
  }

  bool IsUnchanged(InstrIndex optimized_index) const {
    const InstrIndex origin = origins_[optimized_index];
    return origin != kNoInstr && IsSameOperation(original_.func.code[origin].op(),
                                                 optimized_.func.code[optimized_index].op());
  }
  bool IsObservationPoint(InstrIndex index) const {
    const Op op = original_.func.code[index].op();
    return is_kept_[index] && (IsCall(op) || kObservationPoints.contains(op));
  }
  InstrIndex GetOrigin(EventIndex after) const { return origins_[optimized_.trace[after].instr]; }
  bool Corresponds(EventIndex before, EventIndex after) const {
    return before != kNoEvent && after != kNoEvent &&
           GetOrigin(after) == original_.trace[before].instr &&
           IsUnchanged(optimized_.trace[after].instr);
  }

  // What computes the result of the original instruction `index`. Nothing if it was folded or
  // removed.
  std::optional<Op> FindReplacement(InstrIndex index) const {
    for (size_t i = origins_.size(); i-- > 0;) {
      const Instr& instr = optimized_.func.code[i];
      if (origins_[i] == index && !kRemnants.contains(instr.op()) && !LiteralOfInstr(pool_, instr))
        return instr.op();
    }
    return std::nullopt;
  }

  BlamedInstruction BlameInstruction(InstrIndex index, absl::string_view description) const {
    if (index == kNoInstr) return {kNoInstr, "entry", std::string(description)};
    std::string evidence(GetOperationName(original_.func.code[index].op()));
    if (const std::optional<Op> op = FindReplacement(index))
      absl::StrAppend(&evidence, "-to-", GetOperationName(*op));
    return {index, evidence, std::string(description)};
  }

  // The first operands of two corresponding events that differ, if they can be paired.
  std::optional<size_t> FindDifferentOperand(EventIndex before, EventIndex after) const {
    const auto& expected = original_.trace[before].operands;
    const auto& actual = optimized_.trace[after].operands;
    size_t count = expected.size() == actual.size() ? expected.size() : 0;
    if (const Instr& instr = GetInstr(original_, before); IsCall(instr.op())) {
      // The operands that name the callee come last, and may have become immediates.
      const CallArgs& call = original_.func.call_of(instr);
      count = std::min(
          {expected.size(), actual.size(), size_t{1} + call.result_count + call.argument_count});
    } else if (instr.info().is(OpInfo::kMemberFinal) &&
               instr.count() != GetInstr(optimized_, after).count()) {
      count = 0;
    }
    for (size_t i = 0; i < count; ++i) {
      if (expected[i].digest != actual[i].digest) return i;
    }
    return std::nullopt;
  }

  std::optional<BlamedInstruction> CompareOperands(EventIndex before, EventIndex after) const {
    std::optional<size_t> index = FindDifferentOperand(before, after);
    while (index) {
      const TracedValue& expected = original_.trace[before].operands[*index];
      before = expected.producer;
      after = optimized_.trace[after].operands[*index].producer;
      if (!Corresponds(before, after)) return BlameValue(expected);
      index = FindDifferentOperand(before, after);
      // The same operation on the same operands: what it read was changed earlier, if anything was.
      if (!index) return changed_effect_ ? changed_effect_ : BlameValue(expected);
    }
    return std::nullopt;
  }

  // `value`, or one that it was computed from by removed instructions, if a branch had tested it.
  const TracedValue* FindTestedValue(const TracedValue& value, int depth) const {
    const InstrIndex index =
        value.producer != kNoEvent ? original_.trace[value.producer].instr : kNoInstr;
    const bool is_folded = index != kNoInstr && !FindReplacement(index);
    // An instruction that became another is the likelier cause.
    const bool is_replaced = index != kNoInstr && !is_folded && !is_kept_[index];
    if (value.test != kNoEvent && !is_replaced) return &value;
    if (!is_folded || depth == 0) return nullptr;
    const TraceEvent& producer = original_.trace[value.producer];
    for (const TracedValue& operand : producer.operands) {
      const TracedValue* tested = FindTestedValue(operand, depth - 1);
      if (tested != nullptr) return tested;
    }
    return nullptr;
  }

  // `value` is of the original run, and the optimized run has another in its stead.
  BlamedInstruction BlameValue(const TracedValue& value) const {
    if (const TracedValue* tested = FindTestedValue(value, kMaxFoldedDepth)) {
      BlamedInstruction blamed = BlameTest(original_, tested->test);
      const bool is_array = tested->kind >= Kind::kVec && tested->kind <= Kind::kKeyset;
      absl::StrAppend(&blamed.evidence, ":", is_array ? "array" : GetKindName(tested->kind));
      return blamed;
    }
    return BlameInstruction(
        value.producer == kNoEvent ? kNoInstr : original_.trace[value.producer].instr,
        "The optimized code has another value for its result.");
  }

  static std::vector<EventIndex> ListEffects(const DataFlowTrace& trace, Interval interval) {
    std::vector<EventIndex> events;
    for (EventIndex event = interval.begin; event < interval.end; ++event) {
      if (trace[event].has_effect) events.push_back(event);
    }
    return events;
  }

  bool WasExecuted(InstrIndex index, Interval before) const {
    return std::ranges::contains(original_.trace.begin() + before.begin,
                                 original_.trace.begin() + before.end, index, &TraceEvent::instr);
  }

  void NoteChangedEffect(InstrIndex index) {
    if (!changed_effect_) changed_effect_ = BlameInstruction(index, "Its effect has changed.");
  }

  std::optional<BlamedInstruction> CompareEffects(Interval before, Interval after,
                                                  bool is_same_path) {
    const std::vector<EventIndex> expected = ListEffects(original_.trace, before);
    const std::vector<EventIndex> actual = ListEffects(optimized_.trace, after);
    const auto [lost, added] = std::ranges::mismatch(
        expected, actual, [this](EventIndex a, EventIndex b) { return Corresponds(a, b); });
    for (auto a = expected.begin(), b = actual.begin(); a != lost; ++a, ++b) {
      const bool is_uncaught = optimized_.trace[*b].next == kNoInstr;
      if (is_uncaught && original_.trace[*a].next != kNoInstr)
        return BlameInstruction(GetOrigin(*b), "Its exception is no longer caught.");
      if (!changed_effect_) changed_effect_ = CompareOperands(*a, *b);
    }
    if (after.end == optimized_.trace.size()) {
      if (auto blamed = BlameUnreachableCode(optimized_, origins_)) return blamed;
    }
    if (is_same_path && expected.size() == actual.size()) {
      // An effect may move to the instruction that replaces a sequence.
      if (lost != expected.end()) NoteChangedEffect(original_.trace[*lost].instr);
      return std::nullopt;
    }
    if (lost != expected.end()) {
      for (EventIndex event = after.end; event-- > after.begin;) {
        if (!Corresponds(*lost, event)) continue;
        if (auto blamed = CompareOperands(*lost, event)) return blamed;
        return BlameInstruction(GetOrigin(event), "It no longer has its effect.");
      }
      const InstrIndex index = original_.trace[*lost].instr;
      // If it was kept, a branch has avoided it.
      if (!is_kept_[index]) return BlameInstruction(index, "Its effect was lost or moved.");
    }
    if (added == actual.end()) return is_same_path ? FindWrongBranch(before, after) : std::nullopt;
    for (EventIndex event = before.end; event-- > before.begin;) {
      if (!Corresponds(event, *added)) continue;
      if (auto blamed = CompareOperands(event, *added)) return blamed;
      break;
    }
    if (!WasExecuted(GetOrigin(*added), before)) return FindWrongBranch(before, after);
    return BlameInstruction(GetOrigin(*added), "It has gained an effect.");
  }

  // Whether the original code leads from `start` to `target` with no observation point between.
  bool CanReach(InstrIndex start, InstrIndex target) const {
    const Func& func = original_.func;
    std::vector<bool> is_visited(func.code.size());
    for (std::vector<InstrIndex> pending = {start}; !pending.empty();) {
      const InstrIndex index = pending.back();
      pending.pop_back();
      if (index == target) return true;
      if (index >= func.code.size() || is_visited[index] || IsObservationPoint(index)) continue;
      is_visited[index] = true;
      ForEachSuccessor(index, [&](InstrIndex next) { pending.push_back(next); });
    }
    return false;
  }

  template <typename Visit>
  void ForEachSuccessor(InstrIndex index, Visit visit) const {
    const Instr& instr = original_.func.code[index];
    ForEachTarget(original_.func, instr, visit);
    if (!instr.info().is(OpInfo::kTerminal)) visit(index + 1);
  }

  std::optional<BlamedInstruction> FindWrongBranch(Interval before, Interval after) const {
    // Follows the optimized run for as long as the original run executed the same instructions.
    EventIndex common = before.begin;
    InstrIndex target = kNoInstr;
    const auto original_end = original_.trace.begin() + before.end;
    for (EventIndex event = after.begin;
         event <= after.end && event < optimized_.trace.size() && target == kNoInstr; ++event) {
      if (!IsUnchanged(optimized_.trace[event].instr)) continue;
      const auto match = std::ranges::find(original_.trace.begin() + common, original_end,
                                           GetOrigin(event), &TraceEvent::instr);
      if (match == original_end) {
        target = GetOrigin(event);
        continue;
      }
      common = static_cast<EventIndex>(match - original_.trace.begin());
      if (!IsConditionalBranch(GetInstr(original_, common).op())) continue;
      if (auto blamed = CompareOperands(common, event)) return blamed;
    }
    for (EventIndex event = common; event < before.end; ++event) {
      if (!IsConditionalBranch(GetInstr(original_, event).op())) continue;
      const TraceEvent& branch = original_.trace[event];
      bool leads_to_target = target == kNoInstr;
      ForEachSuccessor(branch.instr, [&](InstrIndex next) {
        leads_to_target = leads_to_target || (next != branch.next && CanReach(next, target));
      });
      if (!leads_to_target) continue;
      const EventIndex condition = FindCondition(original_.trace, original_.func, event);
      if (condition == event && branch.operands.front().test != kNoEvent)
        return BlameValue(branch.operands.front());
      return BlameInstruction(original_.trace[condition].instr,
                              "The optimized code takes another branch.");
    }
    if (changed_effect_ || before.begin == 0) return changed_effect_;
    return BlameInstruction(original_.trace[before.begin - 1].instr,
                            "The optimized code continues differently after it.");
  }

  const Pool& pool_;
  const TracedFunc& original_;
  const TracedFunc& optimized_;
  const std::vector<InstrIndex>& origins_;
  std::vector<bool> is_kept_;  // By original instruction.
  // The first change that may be harmless. It is blamed if nothing else explains the divergence.
  std::optional<BlamedInstruction> changed_effect_;
};

}  // namespace

std::optional<BlamedInstruction> CompareTraces(const Pool& pool, const TracedFunc& original,
                                               const TracedFunc& optimized,
                                               const std::vector<InstrIndex>& origins) {
  return TraceComparer(pool, original, optimized, origins).Compare();
}

std::optional<BlamedInstruction> BlameUnreachableCode(const TracedFunc& optimized,
                                                      const std::vector<InstrIndex>& origins) {
  auto event = static_cast<EventIndex>(optimized.trace.size());
  if (event == 0 || GetInstr(optimized, --event).op() != Op::kStaticAnalysisError)
    return std::nullopt;
  BlamedInstruction blamed = {origins[optimized.trace[event].instr], "unreachable",
                              "The run reaches code that was deleted as unreachable."};
  while (event-- > 0) {
    const Op op = GetInstr(optimized, event).op();
    if (kRemnants.contains(op)) continue;
    absl::StrAppend(&blamed.evidence, "-after-", GetOperationName(op));
    break;
  }
  return blamed;
}

BlamedInstruction FindAssertedValueSource(const TracedFunc& traced) {
  const TracedValue& value = traced.trace.back().operands.back();
  if (value.test != kNoEvent) return BlameTest(traced, value.test);
  if (value.producer == kNoEvent)
    return {kNoInstr, "entry", "The function had the value on entry."};
  return {traced.trace[value.producer].instr,
          std::string(GetOperationName(GetInstr(traced, value.producer).op())),
          "It produced the value."};
}

absl::string_view GetKindName(Kind kind) {
  constexpr absl::string_view kNames[] = {
      "unset",  "null",  "bool",       "int",  "float",   "string", "vec",      "dict", "keyset",
      "object", "class", "lazy-class", "func", "clsmeth", "rfunc",  "rclsmeth", "label"};
  return kNames[std::to_underlying(kind)];
}

}  // namespace hhfuzz
