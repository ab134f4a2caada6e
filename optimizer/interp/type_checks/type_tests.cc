// Tests of a value's type, and the checks of type hints.

#include "bytecode/ir/semantics.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

Predicate GetPredicate(const Semantics& semantics, IsTypeOp op) {
  switch (op) {
    case IsTypeOp::kNull:
      return Predicate::OfKinds(kNull);
    case IsTypeOp::kBool:
      return Predicate::OfKinds(kBool);
    case IsTypeOp::kInt:
      return Predicate::OfKinds(kInt);
    case IsTypeOp::kDbl:
      return Predicate::OfKinds(kDbl);
    case IsTypeOp::kStr:
      return Predicate::OfKinds(kStringLike);
    case IsTypeOp::kObj:
      return Predicate::OfKinds(kObj);
    case IsTypeOp::kRes:
      return Predicate::OfKinds(kBottom);
    case IsTypeOp::kScalar:
      return Predicate::OfKinds(kBool | kNum | kStringLike | kFunc |
                                (semantics.labels_are_scalars ? kLabel : kBottom));
    case IsTypeOp::kKeyset:
      return Predicate::OfKinds(kKeyset);
    case IsTypeOp::kDict:
      return Predicate::OfKinds(kDict);
    case IsTypeOp::kVec:
      return Predicate::OfKinds(kVec);
    case IsTypeOp::kArrLike:
      return Predicate::OfKinds(kArray);
    case IsTypeOp::kClsMeth:
      return Predicate::OfKinds(kClsMeth | kRClsMeth);
    case IsTypeOp::kFunc:
      return Predicate::OfKinds(kFunc | kRFunc);
    case IsTypeOp::kLegacyArrLike:
      return {.may_pass = kVec | kDict};
    case IsTypeOp::kClass:
      return Predicate::OfKinds(kClassLike);
  }
  return Predicate::Unknown();
}

void Apply(Interp& in, const Predicate& test, Type value, Source source, bool is_safe) {
  in.FinishTest(source, test.Passing(in.types(), value), test.Failing(in.types(), value), is_safe);
}

void TestInstance(Interp& in, const ClassInfo* cls, const Slot& operand) {
  const Predicate test = cls != nullptr ? in.index().InstanceTest(*cls) : Predicate{};
  Apply(in, test, operand.type, operand.source,
        ConvertsWithoutWarning(in, operand.type.Only(test.may_pass)));
}

Rule RuleThatDrops(Op check) {
  if (check == Op::kVerifyRetTypeC) return Rule::kDropReturnCheck;
  return check == Op::kVerifyOutType ? Rule::kDropInOutCheck : Rule::kDropParamCheck;
}

// The names of the classes among `type`.
Type GetClassNames(Type type) {
  const Type classes = type.Only(kClassLike);
  if (classes.has(Detail::kName)) return Type::Named(kStr, classes.string());
  const ClassInfo* cls = NameableClass(classes);
  return cls != nullptr ? Type::Named(kStr, *cls->name) : kStr;
}

}  // namespace

const Constraint& GetConstraint(Interp& in, const Instr& instr) {
  static constexpr Constraint kNone{{.passes = kCell, .may_pass = kCell}};
  if (!instr.info().has(Imm::kLocal)) return *in.info().result;
  return instr.local() < in.info().params.size() ? in.info().params[instr.local()] : kNone;
}

void DoIsType(Interp& in, const Instr& instr) {
  const Predicate test = GetPredicate(in.semantics(), instr.subop<IsTypeOp>());
  if (instr.op() == Op::kIsTypeC) return Apply(in, test, in.Top(), in.slot().source, true);
  const Type type = in.LocalType(instr.local());
  bool is_safe = !type.Could(kUninit);
  if (HH_FAULT(in.faults(), IsTypeOnUnsetLocalFolds)) is_safe = true;
  if (!is_safe) in.RefineLocal(instr.local(), type.Without(kUninit));
  Apply(in, test, type.Without(kUninit), in.GetLocalSource(instr.local()), is_safe);
}

void DoInstanceOf(Interp& in, const Instr& /*instr*/) {
  const Type operand = in.Top();
  const ClassInfo* cls = operand.Is(kObj | kCls) ? NameableClass(operand) : nullptr;
  if (const String* name = KnownName(operand)) cls = in.index().FindClass(*name);
  if (cls == nullptr) return in.Finish({kBool});
  if (in.Reduce(Rule::kInstanceOfKnownClass,
                {kPop, Instr(Op::kInstanceOfD).set_class_name(cls->name_id)})) {
    return;
  }
  TestInstance(in, cls, in.slot(1));
}

void DoInstanceOfD(Interp& in, const Instr& instr) {
  const ClassInfo* cls = in.index().FindClass(in.string(instr.class_name()));
  const Type value = in.Top();
  if (cls != nullptr && cls->is_closure) return in.Finish({kBool, true});
  if (in.is_rewriting() && cls != nullptr && value.bits() == (kObj | kNull) &&
      IsSubtype(in.types(), value.Only(kObj), Type::SubclassOf(kObj, *cls)) &&
      in.Reduce(Rule::kInstanceOfToNullTest,
                {Instr(Op::kIsTypeC).set_subop(IsTypeOp::kNull), Instr(Op::kNot)})) {
    return;
  }
  TestInstance(in, cls, in.slot());
}

void DoIsLateBoundCls(Interp& in, const Instr& /*instr*/) {
  const Type cls = in.late_bound();
  if (!cls.has_class() || cls.cls().is_interface) return in.Finish({kBool});
  const Type instances = AsObject(cls).WithThis(false);
  const Predicate test{.objects_pass = instances.WithThis(!cls.has(Detail::kExact)),
                       .objects_may_pass = Type::SubclassOf(kObj, cls.cls())};
  Apply(in, test, in.Top(), in.slot().source, true);
}

HintCheck InferHintCheck(Interp& in, const Constraint& constraint, Type value) {
  const Predicate& test = constraint.predicate;
  const Type failing = test.Failing(in.types(), value);
  if (failing.empty()) return {.outcome = {value, true}, .always_passes = true};
  const bool always_converts = constraint.takes_classes && (test.passes & kStr) == kStr &&
                               (test.may_pass & kClassLike) == kBottom;
  if (always_converts && failing.Is(kClassLike)) {
    return {{Union(in.types(), value.Without(kClassLike), GetClassNames(value)),
             !in.options().class_string_hint_notices}};
  }
  const bool only_null_fails = failing.Is(kNull) && (test.may_pass & kNull) == 0;
  return {.outcome = {constraint.GetCheckedType(in.types(), value)},
          .equals_null_check = only_null_fails && !constraint.is_soft && !constraint.is_bounded};
}

// A return skips this check if the hint takes null, and VerifyRetNonNullC does not.
HintCheck InferNullCheck(Interp& in, const Instr& instr, Type value) {
  bool always_passes = !value.Could(kNull);
  if (HH_FAULT(in.faults(), NonNullReturnCheckDropped) && value.Is(kNull)) always_passes = true;
  if (always_passes) return {.outcome = {value, true}, .always_passes = true};
  const Constraint& constraint = *in.info().result;
  const bool may_be_skipped =
      instr.info().is(OpInfo::kReturn) && (constraint.predicate.may_pass & kNull) != 0;
  const bool may_return_null =
      may_be_skipped || constraint.is_soft ||
      in.func().return_hint.flags.has_any({HintFlag::kSoft, HintFlag::kUpperBound});
  return {{may_return_null ? value : value.Without(kNull)}};
}

void DoVerifyType(Interp& in, const Instr& instr) {
  const HintCheck check = InferHintCheck(in, GetConstraint(in, instr), in.Top());
  if (check.always_passes) {
    if (!in.Reduce(RuleThatDrops(instr.op()), {})) in.MarkEffectFree();
    return;
  }
  if (instr.op() == Op::kVerifyRetTypeC && check.equals_null_check &&
      in.Reduce(Rule::kReturnCheckToNonNull, {Instr(Op::kVerifyRetNonNullC)})) {
    return;
  }
  in.Finish(check.outcome);
}

void DoVerifyRetNonNullC(Interp& in, const Instr& instr) {
  const HintCheck check = InferNullCheck(in, instr, in.Top());
  if (!check.always_passes) return in.Finish(check.outcome);
  if (!in.Reduce(Rule::kDropNonNullCheck, {})) in.MarkEffectFree();
}

}  // namespace hhfuzz::opt
