// Type tests and `as` expressions.

#include "generators/code/data/type_tests.h"

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

constexpr ValueKindMask kObjects = kObject | kCollection | kAwaitable | kThrowable;

// The kinds that each IsTypeOp accepts, in enumerator order. The result for kCallable and kOther
// values is not predictable.
constexpr ValueKindMask kAccepted[] = {kNull,
                                       kBool,
                                       kInt,
                                       kDouble,
                                       kString | kClass,
                                       kObjects,
                                       0,
                                       kScalar & ~kNull,
                                       kKeyset,
                                       kDict,
                                       kVec,
                                       kArray,
                                       kCallable,
                                       kCallable,
                                       kVec | kDict,
                                       kClass};

// Pushes the operand of a type test and stores its inferred type in `type`.
Condition PushTestedValue(Builder& b, Type& type) {
  const LocalId variable = b.random.DrawChance(80) ? b.FindVariable(kAny) : kNoLocal;
  type = variable != kNoLocal ? ReadVariable(b, variable) : PushExpression(b, kAny);
  return {.value = kBool, .variable = variable};
}

IsTypeOp ChooseTypeTest(Builder& b, Type type) {
  uint32_t relevant = 0;
  for (size_t op = 0; op < std::size(kAccepted); ++op) {
    if (type.may_be(kAccepted[op])) relevant |= 1U << op;
  }
  if (relevant == 0 || b.random.DrawChance(25)) return b.random.PickEnumUpTo(IsTypeOp::kClass);
  return static_cast<IsTypeOp>(b.random.PickSetBit(relevant));
}

Condition AddRefinements(Condition condition, Type type, IsTypeOp op) {
  const ValueKindMask accepted = kAccepted[static_cast<size_t>(op)];
  condition.if_true = type.only(op == IsTypeOp::kStr ? kString : accepted);
  condition.probability = !condition.if_true ? 0 : type.is(accepted) ? 100 : 50;
  if (op != IsTypeOp::kLegacyArrLike) condition.if_false = type.without(accepted & ~kCallable);
  return condition;
}

Condition PushIsTypeL(Builder& b) {
  const LocalId variable = b.FindOperand(kAny);
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable);
  const IsTypeOp op = ChooseTypeTest(b, type);
  b.EmitLocal(Op::kIsTypeL, variable).set_subop(op);

  return AddRefinements({.value = kBool, .variable = variable}, type.without(kUnset), op);
}

Condition PushIsTypeC(Builder& b) {
  Type type;
  const Condition condition = PushTestedValue(b, type);
  const IsTypeOp op = ChooseTypeTest(b, type);
  b.Emit(Op::kIsTypeC).set_subop(op);
  return AddRefinements(condition, type, op);
}

Condition PushInstanceOf(Builder& b) {
  Type type;
  Condition condition = PushTestedValue(b, type);
  const StringId name = ChooseClassNameFor(b.state, type);
  if (b.scope.cls != 0 && b.random.DrawChance(25)) {
    b.Emit(Op::kIsLateBoundCls);
  } else if (b.state.ShouldUse(Feature::kDynamicNames, 20)) {
    if (type.detail != 0 && type.may_be(kObject) && b.random.DrawChance(40)) {
      PushClassPointer(b, b.state.classes[type.detail].root);
    } else {
      PushName(b, name);
    }
    b.Emit(Op::kInstanceOf);
  } else {
    b.Emit(Op::kInstanceOfD).set_class_name(name);
  }
  condition.if_true = type.without(kNull);
  return condition;
}

void EmitIsTypeStruct(Builder& b, bool resolves) {
  const auto kind = b.state.ShouldUse(Feature::kPost4165Forms, 15) ? TypeStructEnforceKind::kShallow
                                                                   : TypeStructEnforceKind::kDeep;
  b.Emit(Op::kIsTypeStructC)
      .set_subop(resolves ? TypeStructResolveOp::kResolve : TypeStructResolveOp::kDontResolve)
      .set_enforce_kind(kind);
}

// Returns a structure for `type`, for one kind of `type`, or for an unrelated type.
TypeStructure ChooseRelatedStructure(Builder& b, Type type, bool may_not_resolve) {
  if (b.ShouldInjectFatalError()) return MakeNamedStructure(b.state, ChooseAnyClassName(b.state));
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 20) {
    type = ChooseType(b, kPlainData | kObject);
  } else if (selector < 60 || type.kinds == kAny) {
    type = type.only(b.state.ChooseValueKind(type));
  }
  return ChooseStructure(b.state, b.scope, type,
                         may_not_resolve || b.error_policy == ErrorPolicy::kAllowFatal);
}

Condition PushIsExpression(Builder& b) {
  Type type;
  Condition condition = PushTestedValue(b, type);
  if (HasOwnGeneric(b) && b.random.DrawChance(60)) {
    PushOwnGeneric(b);
    EmitIsTypeStruct(b, false);
    return condition;
  }
  const bool resolves = b.random.DrawChance(70);
  const TypeStructure structure = ChooseRelatedStructure(b, type, resolves);
  if (resolves) {
    MaybeMakeOpaque(
        b, 4, [&] { PushArrayLiteral(b, structure.dict); }, [&] { PushNewValue(b, kDict); });
  } else {
    PushResolvedStructure(b, structure);
  }
  EmitIsTypeStruct(b, resolves);
  condition.if_true = type.only(structure.accepts);
  condition.if_false = type.without(structure.accepts);
  return condition;
}

Type PushAsExpression(Builder& b, Type expected_type) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return {};
  const Temporary value(b);
  const Temporary resolved(b);
  const Label matched = b.CreateLabel();
  const Type type = PushOperand(b, expected_type);
  b.EmitLocal(Op::kSetL, value.local());
  PushResolvedStructure(
      b, ChooseStructure(b.state, b.scope, type.is(expected_type.kinds) ? type : expected_type));
  b.EmitLocal(Op::kSetL, resolved.local());
  b.Emit(Op::kIsTypeStructC).set_subop(TypeStructResolveOp::kDontResolve);
  b.EmitJump(Op::kJmpNZ, matched);
  value.EmitMove();
  resolved.EmitMove();
  const auto kind =
      b.error_policy == ErrorPolicy::kAllowFatal && b.state.HasFeature(Feature::kPost4165Forms)
          ? AsTypeStructExceptionKind::kError
          : AsTypeStructExceptionKind::kTypehint;
  b.Emit(Op::kThrowAsTypeStructException).set_subop(kind);
  b.BindLabel(matched);
  value.EmitMove();
  b.may_throw = true;
  return type.is(expected_type.kinds) ? type : expected_type;
}

// Emits UNSAFE_CAST, which checks nothing under the default options.
Type PushUnsafeCast(Builder& b, Type expected_type) {
  const Type type = PushExpression(b, expected_type);
  PushArrayLiteral(b, ChooseRelatedStructure(b, type, true).dict);
  b.Emit(Op::kVerifyTypeTS);
  return type;
}

bool EmitStructureUse(Builder& b) {
  if (HasOwnGeneric(b)) {
    PushOwnGeneric(b);
  } else {
    PushResolvedStructure(b, ChooseRelatedStructure(b, kAny, false));
  }
  ConsumeValue(b, b.random.DrawChance(50) ? kDict : Type());
  return true;
}

constexpr ExpressionGenerator kTypeTestExpressions[] = {
    {PushAsExpression, kAny, Feature::kTypeStructures, 2},
    {PushUnsafeCast, kAny, Feature::kTypeStructures, 1, HhvmVersion::k2026},
};
constexpr ConditionGenerator kTypeTestConditions[] = {
    {PushIsTypeL, Feature::kTypeTests, 14},
    {PushIsTypeC, Feature::kTypeTests, 8},
    {PushInstanceOf, Feature::kTypeTests, 8},
    {PushIsExpression, Feature::kTypeStructures, 14},
};
constexpr StatementGenerator kTypeTestStatements[] = {
    {EmitStructureUse, Feature::kTypeStructures, 4}};

}  // namespace

Condition PushTypeTest(Builder& b, Type inferred_type) {
  if (inferred_type.may_be(kObjects) && b.random.DrawChance(50)) return PushInstanceOf(b);
  const bool has_structure = inferred_type.may_be(kVec | kDict | kObject);
  return b.state.ShouldUse(Feature::kTypeStructures, has_structure ? 70 : 35) ? PushIsExpression(b)
                                                                              : PushIsTypeC(b);
}

constinit const CodeGeneratorTable kTypeTestGenerators = {kTypeTestExpressions, kTypeTestConditions,
                                                          kTypeTestStatements};

}  // namespace hhfuzz::gen
