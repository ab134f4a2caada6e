// Casts, extensions and lookups of arrays and collections.

#include "bytecode/ir/program_limits.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// Pushes a key that `container` may or may not have. Returns the type of the element if the key is
// present.
Type PushLookupKey(Builder& b, Type container) {
  GeneratorState& state = b.state;
  const Shape& shape = state.GetShape(container.only(kContainer));
  if (shape.size > 0 && b.random.DrawChance(55)) {
    const Shape::Entry entry = shape.entries[b.random.DrawBelow(shape.size)];
    PushKey(b, entry.key);
    return entry.element;
  }
  if (b.random.DrawChance(50)) {
    PushKey(b, ChooseKey(state, kDict));
  } else {
    PushOperand(b, kArrayKey | kNull);
  }
  return state.GetElementType(container);
}

Type PushIdx(Builder& b, Type expected_type) {
  const bool takes_any = expected_type.kinds == kAny;
  if (!takes_any && b.random.DrawChance(50)) return {};
  const bool only_arrays = b.random.DrawChance(30);
  const Type container_type = !takes_any    ? MakeSingletonType(b.state, kVec, expected_type)
                              : only_arrays ? Type(kArray)
                                            : Type(kContainer | kNull | kString);
  const bool is_ill_typed = only_arrays ? b.ShouldInjectFatalError() : b.ShouldInjectError();
  const Type base = takes_any ? PushExpression(b, is_ill_typed ? kAny : container_type)
                              : PushNewValue(b, container_type);
  const Type element = PushLookupKey(b, base);
  const Type fallback = PushLeaf(b, expected_type);
  b.Emit(only_arrays ? Op::kArrayIdx : Op::kIdx);
  return takes_any ? b.state.JoinTypes(element, fallback) : expected_type;
}

Condition PushKeyExists(Builder& b) {
  const LocalId variable = b.FindVariable(kContainer);
  const Type container = variable != kNoLocal ? b.GetVariableType(variable)
                                              : ChooseType(b, kContainer).without(kScalar);
  PushLookupKey(b, container);
  if (variable != kNoLocal) {
    ReadVariable(b, variable);
  } else {
    PushOperand(b, container);
  }
  b.Emit(Op::kAKExists);
  return {.value = kBool, .variable = variable};
}

Type PushArrayCast(Builder& b, Type expected_type) {
  if (expected_type.detail != 0) return {};
  GeneratorState& state = b.state;
  const Type source = PushOperand(b, kContainer);
  b.Emit(expected_type.is(kVec)    ? Op::kCastVec
         : expected_type.is(kDict) ? Op::kCastDict
                                   : Op::kCastKeyset);
  if (expected_type.is(kKeyset)) b.may_throw |= !state.GetElementType(source).is(kArrayKey);
  if (!source.is(kContainer) || source.detail == 0) return expected_type.kinds;
  const Shape old = state.GetShape(source);
  Shape shape;
  for (uint32_t i = 0; i < old.size && !expected_type.is(kKeyset); ++i) {
    state.SetEntry(shape, expected_type.is(kVec) ? Type::MakeSmallInt(i) : old.entries[i].key,
                   old.entries[i].element);
  }
  return {expected_type.kinds, state.shapes.Add(shape)};
}

// The cast guarantees that AddElemC or AddNewElemC gets the array kind that it requires.
Type PushExtendedArray(Builder& b, Type expected_type) {
  GeneratorState& state = b.state;
  const Type old = PushExpression(b, expected_type);
  b.Emit(expected_type.is(kVec)    ? Op::kCastVec
         : expected_type.is(kDict) ? Op::kCastDict
                                   : Op::kCastKeyset);
  if (expected_type.is(kDict))
    PushOperand(b, expected_type.detail != 0 ? Type(kInt, 0, kLiteralCount / 2) : kArrayKey);
  PushExpression(b, expected_type.is(kKeyset) && !b.ShouldInjectError()
                        ? kArrayKey
                        : state.GetElementType(old));
  b.Emit(expected_type.is(kDict) ? Op::kAddElemC : Op::kAddNewElemC);
  return old;
}

// Pushes a keyset of computed keys, which may contain duplicates.
Type PushComputedKeyset(Builder& b, Type expected_type) {
  if (expected_type.detail != 0) return {};
  const uint32_t count = b.random.DrawBetween(1, 4);
  Type key = kArrayKey;
  for (uint32_t i = 0; i < count; ++i) {
    const Type pushed = PushOperand(b, key);
    if (i == 0 && pushed.is(kArrayKey)) key = pushed;
  }
  b.EmitPopping(Op::kNewKeysetArray, count);
  return kKeyset;
}

Type PushComputedDict(Builder& b, Type expected_type) {
  if (expected_type.detail != 0) return {};
  b.Emit(Op::kNewDictArray).set_count(1);
  for (uint32_t count = b.random.DrawBetween(1, 2); count > 0; --count) {
    PushOperand(b, b.state.ShouldUse(Feature::kPointers, 20) ? kClass : kArrayKey);
    PushExpression(b, kAny);
    b.Emit(Op::kAddElemC);
  }
  return kDict;
}

// Pushes a vec of arbitrary expressions, so that the values of variables become array elements.
Type PushComputedVec(Builder& b, Type expected_type) {
  if (expected_type.detail != 0) return {};
  Shape shape;
  const uint32_t count = b.random.PickOneOf({1U, 1U, 2U, 3U});
  for (uint32_t i = 0; i < count; ++i) {
    b.state.SetEntry(shape, Type::MakeSmallInt(i), PushExpression(b, kAny));
  }
  b.EmitPopping(Op::kNewVec, count);
  return {kVec, b.state.shapes.Add(shape)};
}

// Pushes an array whose length or nesting depth is near a likely limit of an optimizer's type
// representation.
Type PushLargeArray(Builder& b, Type expected_type) {
  if (expected_type.detail != 0 || !b.is_likely()) return {};
  GeneratorState& state = b.state;
  if (expected_type.is(kVec) && b.random.DrawChance(35)) {
    PushLeaf(b, kAny);
    for (uint32_t depth = b.random.DrawBetween(3, 9); depth > 0; --depth)
      b.EmitPopping(Op::kNewVec, 1);
    return kVec;
  }
  if (expected_type.is(kVec) && b.random.DrawChance(15)) {
    const uint32_t cells = b.random.DrawBetween(kMaxElementsOnStack - 2, kMaxElementsOnStack);
    PushLeaf(b, kAny);
    for (uint32_t i = 1; i < cells; ++i) b.Emit(Op::kDup);
    b.EmitPopping(Op::kNewVec, cells);
    return kVec;
  }
  const uint32_t size = (1U << b.random.DrawBetween(3, 7)) + b.random.DrawBelow(3) - 1;
  const ValueKindMask element = expected_type.is(kKeyset) ? kArrayKey
                                : b.random.DrawChance(50) ? kScalar
                                                          : state.ChooseValueKind(kScalar);
  Value array = Array::New(state.scratch_heap, Kind::kVec, size);
  for (uint32_t i = 0; i < size; ++i) {
    Array::Append(state.scratch_heap, array,
                  i + 2 < size ? Value::Int(i) : MakeLiteral(state, element));
  }
  PushArrayLiteral(b, array);
  if (b.random.DrawChance(50)) {
    PushExpression(b, element);
    b.Emit(Op::kAddNewElemC);
  }
  if (!expected_type.is(kVec)) EmitCastToKind(b, expected_type.kinds);
  return expected_type.kinds;
}

Type PushLongString(Builder& b, Type /*expected_type*/) {
  b.EmitFrame();
  PushScalarLiteral(b, {kString, 0, b.state.ChooseLiteralIndex()});
  b.EmitInt((1 << b.random.DrawBetween(5, 11)) + b.random.DrawBelow(2));
  b.EmitLibraryCall("str_repeat", 2);
  return kString;
}

Type PushLegacyMarked(Builder& b, Type expected_type) {
  const Type type = PushExpression(b, expected_type);
  PushOperand(b, kBool);
  b.Emit(b.random.DrawChance(65) ? Op::kArrayMarkLegacy : Op::kArrayUnmarkLegacy);
  return type;
}

Type PushCountCall(Builder& b, Type /*expected_type*/) {
  b.EmitFrame();
  PushOperand(b, kContainer);
  b.EmitLibraryCall("count", 1);
  return Type::MakeSmallInt(1);
}

Type PushShapesCall(Builder& b, Type expected_type) {
  constexpr absl::string_view kMethods[] = {"idx", "idx", "keyExists", "at"};
  const LocalId variable = expected_type.kinds == kAny ? b.FindVariable(kDict) : kNoLocal;
  if (variable == kNoLocal || b.error_policy == ErrorPolicy::kNoErrors) return {};
  b.EmitFrame();
  const Shape& shape = b.state.GetShape(ReadVariable(b, variable));
  const uint32_t entry = b.random.DrawBelow(shape.size + 1);
  PushScalarLiteral(b, entry < shape.size ? shape.entries[entry].key : ChooseKey(b.state, kDict));
  const uint32_t method = b.random.DrawBelow(std::size(kMethods));
  if (method == 0) PushLeaf(b, kAny);
  b.EmitCall(Op::kFCallClsMethodD, {.argument_count = method == 0 ? 3U : 2U})
      .set_class_name(b.state.InternName("HH\\Shapes"))
      .set_name(b.state.InternName(kMethods[method]));
  b.may_throw |= kMethods[method] == "at";
  return kAny;
}

// Emits SetRangeM, which overwrites part of a string variable with the bytes of a value.
bool EmitSetRange(Builder& b) {
  const LocalId variable = b.FindWritable(kString);
  if (variable == kNoLocal || b.error_policy == ErrorPolicy::kNoErrors) return false;
  b.EmitInt(b.random.DrawBelow(2));
  const Type source = PushLeaf(b, kBool | kNum | kString);
  b.EmitInt(source.is(kString) && b.random.DrawChance(50) ? 1 : -1);
  b.EmitLocal(Op::kBaseL, variable).set_subop(MOpMode::kDefine);
  const uint32_t size = source.is(kNum) ? 1U << b.random.DrawBelow(4) : 1;
  const SetRangeOp op =
      source.is(kString) ? b.random.PickEnumUpTo(SetRangeOp::kReverse) : SetRangeOp{};
  b.EmitPopping(Op::kSetRangeM, 0).set_element_size(size).set_subop(op);
  b.may_throw = true;
  return true;
}

constexpr ExpressionGenerator kContainerExpressions[] = {
    {PushIdx, kAny, Feature::kMembers, 3},
    {PushArrayCast, kArray, Feature::kCasts, 14},
    {PushExtendedArray, kArray, Feature::kNonCanonicalBytecode, 5},
    {PushComputedKeyset, kKeyset, Feature::kAlways, 24},
    {PushComputedDict, kDict, Feature::kAlways, 10},
    {PushComputedVec, kVec, Feature::kAlways, 20},
    {PushLargeArray, kArray, Feature::kLargeValues, 60},
    {PushLongString, kString, Feature::kLargeValues, 15},
    {PushLegacyMarked, kVec | kDict, Feature::kNonCanonicalBytecode, 2},
    {PushShapesCall, kAny, Feature::kLibrary, 4},
    {PushCountCall, kInt, Feature::kVecs, 4},
};
constexpr ConditionGenerator kContainerConditions[] = {{PushKeyExists, Feature::kDicts, 5}};
constexpr StatementGenerator kContainerStatements[] = {
    {EmitSetRange, Feature::kNonCanonicalBytecode, 3},
};

}  // namespace

constinit const CodeGeneratorTable kContainerGenerators = {
    kContainerExpressions, kContainerConditions, kContainerStatements};

}  // namespace hhfuzz::gen
