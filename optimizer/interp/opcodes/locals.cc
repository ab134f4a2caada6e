// Reading and writing locals.

#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

// Any read but a quiet one throws if the local is unset. Gives the value that it reads.
Type ReadLocalOrThrow(Interp& in, LocalId local) {
  const Type type = in.LocalType(local);
  if (!type.Could(kUninit)) {
    in.MarkEffectFree();
    return type;
  }
  in.RefineLocal(local, type.Without(kUninit));
  return type.Without(kUninit);
}

Instr QuietRead(LocalId local) { return Instr(Op::kCGetQuietL).set_local(local); }

// An update whose result is a constant becomes a store of that.
bool FoldUpdate(Interp& in, const Instr& instr, const Update& update) {
  const std::optional<Instr> stored = in.ConstantInstr(update.stored);
  if (!stored.has_value()) return false;
  const Instr set = Instr(Op::kSetL).set_local(instr.local());
  if (instr.op() == Op::kSetOpL) return in.Reduce(Rule::kFoldSetOpL, {kPop, *stored, set});
  if (update.result == update.stored) return in.Reduce(Rule::kFoldIncDecL, {*stored, set});
  const std::optional<Instr> old = in.ConstantInstr(update.result);
  return old.has_value() && in.Reduce(Rule::kFoldIncDecL, {*stored, set, kPop, *old});
}

}  // namespace

void DoCGetL(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  const Type type = in.LocalType(local);
  if (in.is_rewriting() && !type.Could(kUninit) && !type.IsConstant()) {
    const LocalId lowest = in.LowestEqual(local);
    if (lowest != local && in.Reduce(Rule::kReadEqualLocal, {QuietRead(lowest)})) return;
    if (instr.op() == Op::kCGetL && in.Reduce(Rule::kReadSetLocalQuietly, {QuietRead(local)}))
      return;
  }
  in.Push(instr.op() == Op::kCGetL ? ReadLocalOrThrow(in, local) : type.AsRead(),
          in.GetLocalSource(local));
}

void DoCGetL2(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  const LocalId lowest = in.LowestEqual(local);
  if (lowest != local && in.Reduce(Rule::kReadEqualLocal,
                                   {Instr(Op::kCGetL2).set_named_local(in.func().named(lowest))})) {
    return;
  }
  const Source source = in.GetLocalSource(in.GetSourceLocal(0));
  const Type top = in.Pop();
  in.Push(ReadLocalOrThrow(in, local), in.GetLocalSource(local));
  in.PushWithoutClaim(top, source);
}

void DoCUGetL(Interp& in, const Instr& instr) { in.Push(in.LocalType(instr.local())); }

void DoPushL(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  // It is a precondition of PushL that the local is set.
  const Type type = in.LocalType(local).Without(kUninit);
  if (type.empty()) return in.Stop();
  const Instr unset = Instr(Op::kUnsetL).set_local(local);
  const std::optional<Instr> constant = in.ConstantInstr(in.LocalType(local));
  if (constant.has_value() && in.Reduce(Rule::kFoldPushL, {unset, *constant})) return;
  const LocalId lowest = in.LowestEqual(local);
  if (lowest != local && in.Reduce(Rule::kPushEqualLocal, {unset, QuietRead(lowest)})) return;
  in.SetLocal(local, kUninit);
  in.Push(type, lowest != local ? in.GetLocalSource(lowest) : Source{});
}

void DoIssetL(Interp& in, const Instr& instr) {
  Type type = in.LocalType(instr.local());
  const bool tests_unset = instr.op() == Op::kIsUnsetL;
  const Bits kinds = tests_unset ? kUninit : kInitCell & ~kNull;
  if (HH_FAULT(in.faults(), SeedIsUnsetReadsAsCell) && tests_unset) type = type.AsRead();
  const Test test{.op = instr.op(), .first = {in.GetLocalSource(instr.local()), kinds, ~kinds}};
  in.FinishTest(test, type.Could(kinds), type.Could(~kinds), true);
}

void DoSetL(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  const bool pops = instr.op() == Op::kPopL;
  const Type value = in.Top();
  const Type old = in.LocalType(local);
  LocalId original = in.GetSourceLocal(0);
  if (original != kNoLocal && in.LocalType(original).Could(kUninit)) original = kNoLocal;
  if (in.AreEqual(local, original) || (value == old && value.IsConstant())) {
    if (pops ? in.Reduce(Rule::kDropRedundantStore, {kPop})
             : in.Reduce(Rule::kDropRedundantStore, {}))
      return;
  }
  in.SetLocal(local, value, original == local ? kNoLocal : original);
  const uint32_t copy = in.slot().source.local == Source::kCellBelow ? 1 : 0;
  if (in.GetSourceLocal(copy) == kNoLocal && in.slot(copy).source.local != Source::kCellBelow) {
    in.slot(copy).source = in.GetLocalSource(local);
  }
  if (pops) in.Pop();
}

void DoUnsetL(Interp& in, const Instr& instr) {
  if (in.LocalType(instr.local()).Is(kUninit) && in.Reduce(Rule::kDropRedundantUnset, {})) return;
  in.SetLocal(instr.local(), kUninit);
}

void DoUpdateL(Interp& in, const Instr& instr) {
  const LocalId local = instr.local();
  const Type old = in.LocalType(local);
  const bool is_inc_dec = instr.op() == Op::kIncDecL;
  Update update = InferUpdate(in, instr, is_inc_dec ? old.Without(kUninit) : old.AsRead());
  if (update.stored.empty()) return in.Stop();
  if (update.is_safe && !old.Could(kUninit)) {
    if (FoldUpdate(in, instr, update)) return;
    in.MarkEffectFree();
  }
  if (HH_FAULT(in.faults(), IncDecKeepsOldLocalType) && is_inc_dec && !old.IsConstant()) {
    update.stored = old;
  }
  in.SetLocal(local, update.stored);
  in.Finish({update.result});
}

void DoSilence(Interp& in, const Instr& instr) {
  in.MarkNoThrow();
  if (instr.subop<SilenceOp>() == SilenceOp::kStart) in.SetLocal(instr.local(), kInt);
}

}  // namespace hhfuzz::opt
