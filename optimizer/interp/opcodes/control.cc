// Jumps, switches, returns and throws.

#include <vector>

#include "absl/container/inlined_vector.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

// Narrows the state to one outcome of a branch. False if that outcome is impossible.
bool AssumeBranch(Interp& in, const Slot& condition, const Test& test, bool outcome) {
  if (!in.Assume(test, outcome)) return false;
  // The result of a test may have been stored in a local too.
  return condition.test == Slot::kNoTest || in.Narrow(condition.source, Type::Bool(outcome));
}

void GoToCase(Interp& in, BlockId target) {
  if (in.ReduceToJump(Rule::kFoldSwitch, {kPop}, target)) return;
  in.Pop();
  in.JumpTo(target);
}

// Replaces the deepest input of a return by what passes its check. False if the instruction was
// rewritten or never completes.
bool CheckReturnedValue(Interp& in, const Instr& instr) {
  Slot& returned = in.slot(instr.op() == Op::kRetM ? instr.count() - 1 : 0);
  const bool checks_all = instr.subop<VerifyRetKind>() == VerifyRetKind::kAll;
  const HintCheck check = checks_all ? InferHintCheck(in, *in.info().result, returned.type)
                                     : InferNullCheck(in, instr, returned.type);
  if (check.always_passes &&
      in.Reduce(checks_all ? Rule::kDropReturnCheck : Rule::kDropNonNullCheck,
                {Instr(instr).set_subop(VerifyRetKind::kNone)})) {
    return false;
  }
  if (check.equals_null_check &&
      in.Reduce(Rule::kReturnCheckToNonNull, {Instr(instr).set_subop(VerifyRetKind::kNonNull)})) {
    return false;
  }
  if (check.outcome.type.empty()) {
    in.Stop();
    return false;
  }
  if (check.outcome.is_safe) in.MarkEffectFree();
  returned.type = check.outcome.type;
  return true;
}

}  // namespace

void DoJump(Interp& in, const Instr& instr) { in.JumpTo(instr.label()); }

void DoBranch(Interp& in, const Instr& instr) {
  const Slot condition = in.slot();
  const bool jumps_if = instr.op() == Op::kJmpNZ;
  const bool may_be_true = !TruthyPart(condition.type).empty();
  const bool may_be_false = !FalsyPart(in.types(), condition.type).empty();
  if (!may_be_true || !may_be_false) {
    const BlockId target = may_be_true == jumps_if ? instr.label() : in.fallthrough();
    if (in.ReduceToJump(Rule::kFoldBranch, {kPop}, target)) return;
    in.Pop();
    in.JumpTo(target);
    return in.DontFallThrough();
  }
  // A branch's refinement applies to its successors, whose states are already known during
  // rewriting.
  const Test test = in.is_rewriting() ? Test{.op = Op::kNop} : in.GetTest(condition);
  in.Pop();
  in.RecordBranchTest(test.op);
  if (test.op == Op::kNop) return in.JumpTo(instr.label());
  in.BeginEdge();
  if (AssumeBranch(in, condition, test, jumps_if)) in.JumpTo(instr.label());
  in.EndEdge();
  if (!AssumeBranch(in, condition, test, !jumps_if)) in.DontFallThrough();
}

void DoSwitch(Interp& in, const Instr& instr) {
  const std::vector<SwitchCase>& cases = in.func().switch_of(instr);
  const Type value = in.Top();
  const bool is_bounded = instr.subop<SwitchKind>() == SwitchKind::kBounded;
  // A bounded switch ends with a label that is never taken, and then its default.
  const size_t count = is_bounded ? cases.size() - 2 : cases.size();
  if (is_bounded && !value.Could(kInt)) return GoToCase(in, cases.back().target);
  if (value.Is(kInt) && value.has(Detail::kInt)) {
    const int64_t first = is_bounded ? instr.integer() : 0;
    const uint64_t index = static_cast<uint64_t>(value.integer()) - static_cast<uint64_t>(first);
    if (value.integer() >= first && index < count) return GoToCase(in, cases[index].target);
    if (is_bounded) return GoToCase(in, cases.back().target);
  }
  in.Pop();
  for (const SwitchCase& c : cases) in.JumpTo(c.target);
}

void DoSSwitch(Interp& in, const Instr& instr) {
  const std::vector<SwitchCase>& cases = in.func().switch_of(instr);
  const Type value = in.Top();
  if (ConvertsWithoutWarning(in, value)) in.MarkEffectFree();
  const String* name = KnownName(value);
  if (name != nullptr || !value.Could(kStringLike)) {
    const SwitchCase* taken = cases.data();
    while (taken != &cases.back() && (name == nullptr || !in.string(taken->name).Equals(*name)))
      ++taken;
    return GoToCase(in, taken->target);
  }
  in.Pop();
  for (const SwitchCase& c : cases) in.JumpTo(c.target);
}

void DoReturn(Interp& in, const Instr& instr) {
  if (instr.op() == Op::kNativeImpl) return in.Return(kInitCell);
  if (instr.checks_return_value() && !CheckReturnedValue(in, instr)) return;
  // RetCSuspended hands its operand to the caller as it is.
  if (instr.op() == Op::kRetC && in.info().has(FuncFlag::kAsync))
    return in.Return(MakeAwaitable(in.types(), in.Pop()));
  if (instr.op() != Op::kRetM) return in.Return(in.Pop());
  absl::InlinedVector<Type, 4> results(instr.count());
  for (size_t i = results.size(); i-- > 0;) results[i] = in.Pop();
  in.Return(MakeTuple(in.types(), kFilledVec, results));
}

void DoLeave(Interp& in, const Instr& /*instr*/) { in.Stop(); }

}  // namespace hhfuzz::opt
