#include "generators/code/instruction_sequences.h"

#include "bytecode/ir/semantics.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/magic_methods.h"

namespace hhfuzz::gen {
namespace {

constexpr absl::string_view kThrowableClasses[] = {"Exception",
                                                   "Exception",
                                                   "RuntimeException",
                                                   "InvalidOperationException",
                                                   "OutOfBoundsException",
                                                   "Error"};

void RefineFromCondition(Builder& b, const Condition& condition, bool outcome, Type before) {
  if (condition.variable == kNoLocal) return;
  const Type refined_type = outcome ? condition.if_true : condition.if_false;
  b.RefineType(condition.variable, refined_type ? refined_type : before);
}

}  // namespace

void EmitVariableDump(Builder& b, uint32_t max_count) {
  uint32_t excluded = ~b.GetVariablesOfKind(kAny);
  uint32_t count = 0;
  for (; count < max_count; ++count) {
    const LocalId variable = b.FindVariable(kAny | kUnset, excluded);
    if (variable == kNoLocal) break;
    excluded |= GetVariableBit(variable);
    if (count == 0) b.EmitFrame();
    b.EmitLocal(b.GetVariableType(variable).may_be(kUnset) ? Op::kCGetQuietL : Op::kCGetL,
                variable);
  }
  if (count == 0) return;
  b.EmitLibraryCall("var_dump", count);
  b.Emit(Op::kPopC);
}

void ConsumeValue(Builder& b, Type type) {
  const uint32_t selector = type ? b.random.DrawBelow(100) : 99;
  const LocalId variable = selector < 35 ? b.ChooseTarget(b.type_pinned_variables) : kNoLocal;
  if (variable != kNoLocal) {
    b.EmitStore(variable, type);
  } else if (selector >= 85) {
    b.Emit(Op::kPopC);
  } else if (type.is(kArrayKey)) {
    b.Emit(Op::kPrint, Op::kPopC);
  } else {
    const Temporary value(b);
    value.EmitStore();
    EmitVarDump(b, [&] { value.EmitMove(); });
  }
}

Type ReadVariable(Builder& b, LocalId variable) {
  b.EmitLocal(b.random.DrawChance(92) ? Op::kCGetL : Op::kCGetQuietL, variable);
  return b.GetVariableType(variable);
}

uint32_t EmitCastToKind(Builder& b, ValueKindMask value_kind) {
  struct Cast {
    ValueKindMask value_kind;
    Op op;
    uint32_t asserted;
  };
  static constexpr Cast kCasts[] = {
      {kBool, Op::kCastBool, AssertedType::kBool},
      {kInt, Op::kCastInt, AssertedType::kInt},
      {kDouble, Op::kCastDouble, AssertedType::kDouble},
      {kString, Op::kCastString, AssertedType::kStaticString | AssertedType::kCountedString},
      {kVec, Op::kCastVec, AssertedType::kStaticVec | AssertedType::kCountedVec},
      {kDict, Op::kCastDict, AssertedType::kStaticDict | AssertedType::kCountedDict},
      {kKeyset, Op::kCastKeyset, AssertedType::kStaticKeyset | AssertedType::kCountedKeyset},
  };
  for (const Cast& cast : kCasts) {
    if (cast.value_kind != value_kind) continue;
    b.Emit(cast.op);
    return cast.asserted;
  }
  return 0;
}

void PushOpaqueTyped(Builder& b, Type scalar) {
  PushLaundered(b, [&] { PushScalarLiteral(b, scalar); });
  EmitCastToKind(b, scalar.kinds);
}

void PushOpaqueBool(Builder& b, bool value) {
  if (b.random.DrawChance(50))
    return PushLaundered(b, [&] { b.Emit(value ? Op::kTrue : Op::kFalse); });
  b.EmitString(b.state.InternName("never"));
  b.Emit(Op::kIssetG);
  if (value) b.Emit(Op::kNot);
}

void PushKey(Builder& b, Type key) {
  if (b.ShouldInjectError()) {
    PushExpression(b, kAny);
    return;
  }
  if (b.opaque_key_percent != 0 && b.random.DrawChance(b.opaque_key_percent))
    return PushOpaqueTyped(b, key);
  const size_t before = b.func.code.size();
  MaybeMakeOpaque(
      b, 22, [&] { PushScalarLiteral(b, key); },
      [&] { PushScalarLiteral(b, ChooseKey(b.state, kDict)); });
  if (b.func.code.size() > before + 1 && b.random.DrawChance(50)) EmitCastToKind(b, key.kinds);
}

void PushName(Builder& b, StringId name) {
  // Only some opcodes accept a lazy class instead of a string.
  if (b.ShouldInjectFatalError()) {
    b.Emit(Op::kLazyClass).set_class_name(name);
    return;
  }
  MaybeMakeOpaque(b, 55, [&] { b.EmitString(name); }, [&] { PushNewValue(b, kScalar); });
}

ValueKindMask ChooseConcatenatedKinds(Builder& b) {
  return !b.state.semantics->concat_rejects_non_strings || b.ShouldInjectError(4) ? kScalar
                                                                                  : kArrayKey;
}

Type ChooseStringable(Builder& b) {
  if (b.state.ShouldUse(Feature::kClasses, b.state.bias.value_kind == kObject ? 50 : 15)) {
    if (b.state.ShouldUse(Feature::kPointers, 20)) return kClass;
    if (b.state.semantics->object_to_string_throws && !b.ShouldInjectError(4)) return kString;
    const ClassIndex cls = ChooseClass(b);
    if (const FunctionInfo* method = GetOrDefineMagicMethod(b, cls, MagicMethod::kToString))
      return {kObject, method->owner};
  }
  return b.random.DrawChance(60) ? kString : kArrayKey;
}

void PushStringable(Builder& b) {
  // Converting an object without __toString is a fatal error.
  if (b.ShouldInjectFatalError()) {
    PushExpression(b, kAny);
  } else {
    PushExpression(b, b.ShouldInjectError() ? kPlainData : ChooseStringable(b));
  }
}

void EmitBranch(Builder& b, const Condition& condition, bool when, Label target) {
  const Type before =
      condition.variable != kNoLocal ? b.GetVariableType(condition.variable) : Type();
  const bool is_negated = b.random.DrawChance(12);
  if (is_negated) b.Emit(Op::kNot);
  RefineFromCondition(b, condition, when, before);
  b.EmitJump(when != is_negated ? Op::kJmpNZ : Op::kJmpZ, target,
             when ? condition.probability : 100 - condition.probability);
  RefineFromCondition(b, condition, !when, before);
}

CompoundAssignment PushCompoundOperand(Builder& b, Type current) {
  using enum SetOpOp;
  DecisionSource& random = b.random;
  if (current.is(kString) || (current.is(kArrayKey) && random.DrawChance(10))) {
    if (random.DrawChance(90) || !current.is(kString)) {
      PushStringable(b);
      return {kConcatEqual, kString};
    }
    PushOperand(b, kString);
    return {random.PickOneOf({kAndEqual, kOrEqual, kXorEqual}), kString};
  }
  if (!current.is(kNum)) {
    b.may_throw = true;
    PushExpression(b, kScalar);
    return {random.PickEnumUpTo(kSrEqual), current};
  }
  if (current.is(kInt) && random.DrawChance(35)) {
    const SetOpOp op =
        random.PickOneOf({kModEqual, kAndEqual, kOrEqual, kXorEqual, kSlEqual, kSrEqual});
    b.may_throw |= op == kModEqual;
    PushOperand(b, kInt);
    return {op, kInt};
  }
  const SetOpOp op = random.PickOneOf({kPlusEqual, kPlusEqual, kPlusEqual, kMinusEqual, kMinusEqual,
                                       kMulEqual, kDivEqual, kPowEqual});
  b.may_throw |= op == kDivEqual;
  const Type right = PushOperand(b, random.DrawChance(85) ? current.kinds : kNum);
  const bool stays_int = current.is(kInt) && right.is(kInt) && op != kDivEqual && op != kPowEqual;
  return {op, stays_int ? kInt : current.is(kDouble) ? kDouble : kNum};
}

void EmitCatchAll(Builder& b, const Builder::Checkpoint& from) {
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  if (b.is_reachable()) b.EmitJump(Op::kJmp, end);
  // A handler that covers one instruction tests the optimizer's state at that instruction. A wide
  // handler joins many states.
  std::array<Label, 3> narrow{};
  uint32_t count = 0;
  if (b.state.ShouldUse(Feature::kNarrowHandlers, 50)) {
    for (uint32_t requested_count = b.random.DrawBetween(1, narrow.size()); count < requested_count;
         ++count) {
      narrow[count] = b.CreateLabel();
      if (!b.AddNarrowHandler(from, narrow[count])) break;
    }
  }
  b.AddHandler(from, handler);
  for (uint32_t i = 0; i < count; ++i) {
    b.BindLabel(narrow[i]);
    b.EmitJump(Op::kJmp, handler);
  }
  b.BindLabel(handler);
  EmitExceptionReport(b);
  if (b.random.DrawChance(12)) EmitVariableDump(b, 2);
  b.BindLabel(end);
}

void EmitExceptionReport(Builder& b) {
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 10) {
    b.Emit(Op::kPopC);
  } else if (selector < 15) {
    b.Emit(Op::kInstanceOfD).set_class_name(ChooseThrowableName(b.state));
    b.Emit(Op::kCastInt, Op::kPrint, Op::kPopC);
  } else {
    b.Emit(Op::kNullUninit);
    b.EmitMethodCallByName(selector < 30 ? "getLine" : "getMessage", 0);
    b.Emit(Op::kPrint, Op::kPopC);
  }
}

StringId ChooseThrowableName(GeneratorState& state) {
  const ClassIndex root = state.last_throwable;
  if (root == 0 || state.random.DrawChance(40))
    return state.InternName(state.random.PickFrom(kThrowableClasses));
  return state.GetClassName(state.random.DrawBetween(root, state.classes[root].end - 1));
}

void PushThrowable(Builder& b) {
  if (b.state.last_throwable != 0 && b.random.DrawChance(60)) {
    PushNewObject(b, b.state.last_throwable);
    return;
  }
  b.Emit(Op::kNewObjD).set_class_name(b.state.InternName(b.random.PickFrom(kThrowableClasses)));
  b.Emit(Op::kDup, Op::kNullUninit);
  PushNewValue(b, kString);
  b.EmitCall(Op::kFCallCtor, {.argument_count = 1});
  b.Emit(Op::kPopC);
}

}  // namespace hhfuzz::gen
