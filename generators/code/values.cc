#include "generators/code/values.h"

#include <algorithm>
#include <utility>

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"

namespace hhfuzz::gen {
namespace {

// Returns a container type of `value_kind` with a new shape. `element` chooses an element type
// within a kind mask.
template <typename ChooseElement>
Type ChooseShape(GeneratorState& state, ValueKindMask value_kind, ChooseElement element) {
  DecisionSource& random = state.random;
  Shape shape;
  if (value_kind == kCollection) shape.collection = random.PickEnumUpTo(CollectionType::kImmSet);
  const Type type(value_kind, state.shapes.Add(shape));
  const ValueKindMask layout = state.GetLayoutKind(type);
  const uint32_t size = shape.collection == CollectionType::kPair
                            ? 2
                            : random.PickOneOf({0U, 1U, 1U, 1U, 2U, 2U, 2U, 3U});
  ValueKindMask element_kinds = random.DrawChance(25) ? kAny : kScalar;
  for (uint32_t i = 0; i < size; ++i) {
    const Type key = layout == kVec ? Type::MakeSmallInt(i) : ChooseKey(state, layout);
    const Type chosen = layout == kKeyset ? key : element(element_kinds);
    if (chosen.is(kScalar) && random.DrawChance(60)) element_kinds = chosen.kinds;
    state.SetEntry(shape, key, chosen);
  }
  state.shapes[type.detail] = shape;
  return type;
}

Type ChooseLiteralType(GeneratorState& state, ValueKindMask kinds, uint32_t remaining_depth) {
  const ValueKindMask value_kind =
      state.ChooseValueKind(kinds & (remaining_depth > 0 ? kPlainData : kScalar));
  if ((value_kind & kScalar) != 0) return {value_kind, 0, state.ChooseLiteralIndex()};
  return ChooseShape(state, value_kind, [&](ValueKindMask element) {
    return ChooseLiteralType(state, element, remaining_depth - 1);
  });
}

Type ChooseType(Builder& b, ValueKindMask kinds, uint32_t remaining_depth);

Type EnsureDetail(Builder& b, Type type, uint32_t remaining_depth) {
  if (type.detail != 0 || !type.may_be(kHasDetail)) return type;
  if (type.is(kObject | kClass)) return {type.kinds, ChooseClass(b)};
  if (type.is(kCallable)) return ChooseCallableType(b);
  const auto element = [&](ValueKindMask kinds) {
    return ChooseType(b, kinds & (remaining_depth > 1 ? ~kCallable : kScalar), remaining_depth - 1);
  };
  if (type.is(kAwaitable))
    return MakeSingletonType(b.state, kAwaitable, element(kAny & ~kAwaitable));
  return ChooseShape(b.state, type.kinds, element);
}

Type ChooseType(Builder& b, ValueKindMask kinds, uint32_t remaining_depth) {
  GeneratorState& state = b.state;
  Type type = state.ChooseValueKind(kinds);
  type.literal_index = state.ChooseLiteralIndex();
  type = EnsureDetail(b, type, remaining_depth);
  if (!state.ShouldUse(Feature::kJoins, 25)) return type;
  const ValueKindMask other = b.random.DrawChance(60) ? kNull : state.ChooseValueKind(kScalar);
  return type.with(other & kinds);
}

// Decides whether a class value replaces a string. Most opcodes convert it to its name, but there
// are many special cases.
bool ShouldUseClassAsString(GeneratorState& state) {
  return state.bias.class_as_string_percent != 0 && state.classes.size() > 1 &&
         state.random.DrawChance(state.bias.class_as_string_percent);
}

// An array result is reference-counted, not static.
Value BuildLiteral(GeneratorState& state, Type expected_type) {
  Type type = expected_type.only(state.ChooseValueKind(expected_type.only(kPlainData)));
  if (type.is(kString) && ShouldUseClassAsString(state)) {
    return Value::LazyClass(state.pool().string(state.GetClassName(state.ChooseRecentClass())));
  }
  if (type.is(kScalar))
    return GetScalarLiteral(state, {type.kinds, 0, state.ChooseLiteralIndexNear(type)});
  if (type.detail == 0) type = ChooseLiteralType(state, type.kinds, 1);
  const Shape& shape = state.GetShape(type);
  const Kind kind = type.is(kVec) ? Kind::kVec : type.is(kDict) ? Kind::kDict : Kind::kKeyset;
  Value array = Array::New(state.scratch_heap, kind, shape.size);
  for (uint32_t i = 0; i < shape.size; ++i) {
    const auto& [key, element] = shape.entries[i];
    Value value =
        kind == Kind::kKeyset ? GetScalarLiteral(state, key) : BuildLiteral(state, element);
    if (kind == Kind::kDict) {
      Array::Set(state.scratch_heap, array, GetScalarLiteral(state, key), std::move(value));
    } else {
      Array::Append(state.scratch_heap, array, std::move(value));
    }
  }
  return array;
}

bool HasOnlyStringKeys(const Shape& shape) {
  for (uint32_t i = 0; i < shape.size; ++i) {
    if (!shape.entries[i].key.is(kString)) return false;
  }
  return true;
}

void PushNewDict(Builder& b, const Shape& shape) {
  GeneratorState& state = b.state;
  if (shape.size > 0 && HasOnlyStringKeys(shape) && b.opaque_key_percent == 0 &&
      b.random.DrawChance(55)) {
    Value keys = Array::New(state.scratch_heap, Kind::kVec, shape.size);
    for (uint32_t i = 0; i < shape.size; ++i) {
      Array::Append(state.scratch_heap, keys, GetScalarLiteral(state, shape.entries[i].key));
      PushExpression(b, shape.entries[i].element);
    }
    b.EmitPopping(Op::kNewStructDict, shape.size).set_array(state.pool().InternArray(keys));
    return;
  }
  b.Emit(Op::kNewDictArray).set_count(shape.size);
  for (uint32_t i = 0; i < shape.size; ++i) {
    PushKey(b, shape.entries[i].key);
    PushExpression(b, shape.entries[i].element);
    b.Emit(Op::kAddElemC);
  }
}

void PushNewVecOrKeyset(Builder& b, ValueKindMask value_kind, const Shape& shape) {
  const uint32_t batch_count = shape.size > 0 && b.random.DrawChance(80) ? shape.size : 0;
  const auto push = [&](const Shape::Entry& entry) {
    if (value_kind == kKeyset) return PushKey(b, entry.key);
    PushExpression(b, entry.element);
  };
  for (uint32_t i = 0; i < batch_count; ++i) push(shape.entries[i]);
  if (batch_count > 0) {
    b.EmitPopping(value_kind == kVec ? Op::kNewVec : Op::kNewKeysetArray, batch_count);
  } else {
    PushArrayLiteral(
        b, Array::New(b.state.scratch_heap, value_kind == kVec ? Kind::kVec : Kind::kKeyset));
  }
  for (uint32_t i = batch_count; i < shape.size; ++i) {
    push(shape.entries[i]);
    b.Emit(Op::kAddNewElemC);
  }
}

void PushNewArray(Builder& b, Type type) {
  const Shape& shape = b.state.GetShape(type);
  if (shape.is_literal && b.opaque_percent + b.opaque_key_percent == 0 && b.random.DrawChance(40)) {
    PushArrayLiteral(b, BuildLiteral(b.state, type));
  } else if (type.is(kDict)) {
    PushNewDict(b, shape);
  } else {
    PushNewVecOrKeyset(b, type.kinds, shape);
  }
}

void PushNewCollection(Builder& b, Type type) {
  const Shape& shape = b.state.GetShape(type);
  if (shape.collection == CollectionType::kPair) {
    PushExpression(b, shape.entries[0].element);
    PushExpression(b, shape.entries[1].element);
    b.Emit(Op::kNewPair);
  } else if (shape.size == 0) {
    b.Emit(Op::kNewCol).set_subop(shape.collection);
  } else {
    // ColFromArray builds a set from a dict that maps each element to itself.
    const ValueKindMask layout = b.state.GetLayoutKind(type);
    PushNewArray(b, {layout, type.detail});
    if (layout == kKeyset) b.Emit(Op::kCastDict);
    b.Emit(Op::kColFromArray).set_subop(shape.collection);
  }
}

void PushOtherValue(Builder& b) {
  if (b.state.ShouldUse(Feature::kPost4165Forms, 60)) {
    b.Emit(Op::kEnumClassLabel).set_name(b.state.InternName(b.random.DrawChance(50) ? "A" : "B"));
  } else {
    b.Emit(Op::kNewObjD).set_class_name(b.state.InternName("stdClass"));
  }
}

}  // namespace

Type ChooseType(Builder& b, ValueKindMask kinds) { return ChooseType(b, kinds, 2); }
Type EnsureDetail(Builder& b, Type type) { return EnsureDetail(b, type, 2); }
Type ChooseLiteralType(GeneratorState& state, ValueKindMask kinds) {
  return ChooseLiteralType(state, kinds, 2);
}

Type ChooseKey(GeneratorState& state, ValueKindMask layout) {
  DecisionSource& random = state.random;
  if (layout == kVec) return Type::MakeSmallInt(random.DrawBelow(Shape::kMaxSize));
  const ValueKindMask value_kind = random.DrawChance(60) ? kString : kInt;
  const auto common = static_cast<LiteralIndex>(kZeroLiteralIndex + random.DrawBelow(4));
  return {value_kind, 0, random.DrawChance(85) ? common : state.ChooseLiteralIndex()};
}

Type ChooseRelatedType(GeneratorState& state, Type array) {
  if (!array.is(kArray) || array.detail == 0) return array.kinds;
  Shape old = state.GetShape(array);
  const uint32_t index = state.random.DrawBelow(std::max(old.size, 1U));
  Shape::Entry& entry = old.entries[index];
  const uint32_t change = old.size == 0 ? 0 : state.random.DrawBelow(6);
  if (change == 0 && old.size < Shape::kMaxSize) {
    const Type element = old.size > 0 ? entry.element : state.ChooseValueKind(kScalar);
    old.entries[old.size++] = {ChooseKey(state, kDict), element};
  } else if (change == 1) {
    --old.size;
  } else if (change == 2) {
    std::swap(entry, old.entries[old.size - 1]);
  } else if (change == 3) {
    entry.element = ChooseLiteralType(state, kPlainData, 1);
  } else {
    for (uint32_t i = 0; i < old.size; ++i) old.entries[i].key = ChooseKey(state, kDict);
  }
  Shape shape;
  for (uint32_t i = 0; i < old.size; ++i) {
    const Type key = array.is(kVec) ? Type::MakeSmallInt(i) : old.entries[i].key;
    state.SetEntry(shape, key, array.is(kKeyset) ? key : old.entries[i].element);
  }
  return {array.kinds, state.shapes.Add(shape)};
}

Type ChooseSimilarType(Builder& b, Type type) {
  GeneratorState& state = b.state;
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < (type.is(kScalar) ? 80 : 45)) return type;
  const Type container = type.only(kContainer);
  if (container.is(kArray) && selector < 70) return ChooseRelatedType(state, container);
  if (selector < (container.is(kCollection) ? 60 : 85) || container.detail == 0) return type.kinds;
  Shape shape = state.GetShape(container);
  const ValueKindMask layout = state.GetLayoutKind(container);
  const bool is_mutable =
      container.is(kArray) ? b.random.DrawChance(50) : shape.collection >= CollectionType::kPair;
  if (layout == kVec)
    shape.collection = is_mutable ? CollectionType::kVector : CollectionType::kImmVector;
  if (layout == kDict)
    shape.collection = is_mutable ? CollectionType::kMap : CollectionType::kImmMap;
  if (layout == kKeyset)
    shape.collection = is_mutable ? CollectionType::kSet : CollectionType::kImmSet;
  if (container.is(kCollection) || state.ShouldUse(Feature::kCollections, 30))
    return {kCollection, state.shapes.Add(shape)};
  return {kDict, container.detail};
}

Type MakeSingletonType(GeneratorState& state, ValueKindMask value_kind, Type element) {
  Shape shape;
  state.SetEntry(shape, Type::MakeSmallInt(0), element);
  return {value_kind, state.shapes.Add(shape)};
}

Value GetScalarLiteral(GeneratorState& state, Type scalar) {
  switch (scalar.kinds) {
    case kBool:
      return Value::Bool(scalar.literal_index > kZeroLiteralIndex);
    case kInt:
      return Value::Int(GetIntLiteral(scalar.literal_index));
    case kDouble:
      return Value::Double(GetDoubleLiteral(scalar.literal_index));
    case kString:
      return Value::Of(state.pool().string(state.names.GetStringLiteral(scalar.literal_index)));
    default:
      return Value::Null();
  }
}

Value MakeLiteral(GeneratorState& state, Type expected_type) {
  const Value value = BuildLiteral(state, expected_type);
  return value.is_array() ? state.pool().MakeStatic(value) : value;
}

Type PushNewValue(Builder& b, Type expected_type) {
  // A value of these kinds needs a new function, whose body may need another such value. Prefer
  // other kinds when the size budget is exhausted, and use null at kMaxNesting.
  constexpr ValueKindMask kNeedsFunction = kAwaitable | kCallable;
  constexpr uint32_t kMaxNesting = 6;
  if (expected_type.may_be(kNeedsFunction)) {
    const bool is_too_deep = b.state.function_buffers.size() >= kMaxNesting;
    if ((is_too_deep || b.state.is_over_budget()) && expected_type.may_be(kAny & ~kNeedsFunction)) {
      expected_type = expected_type.without(kNeedsFunction);
    } else if (is_too_deep) {
      expected_type = kNull;
    }
  }
  // An injected error replaces a key with any value, which may have keys too, so the depth needs a
  // limit.
  const ScopedOverride depth(b.value_depth, b.value_depth + 1);
  if (b.value_depth > kMaxNesting)
    expected_type = expected_type.may_be(kScalar) ? expected_type.only(kScalar) : kNull;
  Type type = expected_type.only(b.state.ChooseValueKind(expected_type));
  if (type.is(kString) && b.error_policy != ErrorPolicy::kNoErrors &&
      ShouldUseClassAsString(b.state)) {
    PushClassValue(b, b.scope.cls != 0 ? b.scope.cls : b.state.ChooseRecentClass());
    return kString;
  }
  if (type.is(kScalar)) {
    type.literal_index = b.state.ChooseLiteralIndexNear(type);
    (b.opaque_percent != 0 && b.random.DrawChance(b.opaque_percent) ? PushOpaqueTyped
                                                                    : PushScalarLiteral)(b, type);
    return type;
  }
  type = EnsureDetail(b, type);
  if (type.is(kArray)) PushNewArray(b, type);
  if (type.is(kCollection)) PushNewCollection(b, type);
  if (type.is(kAwaitable)) PushAwaitable(b, type);
  if (type.is(kObject)) return PushNewObject(b, type.detail);
  if (type.is(kClass)) return PushClassValue(b, type.detail);
  if (type.is(kCallable)) PushCallable(b, type, false);
  if (type.is(kThrowable)) PushThrowable(b);
  if (type.is(kOther)) PushOtherValue(b);
  return type;
}

void PushScalarLiteral(Builder& b, Type scalar) {
  if (scalar.is(kString)) return b.EmitString(b.state.names.GetStringLiteral(scalar.literal_index));
  PushLiteral(b, GetScalarLiteral(b.state, scalar));
}

void PushLiteral(Builder& b, const Value& value) {
  if (value.is_array()) return PushArrayLiteral(b, value);
  if (value.is_int()) return b.EmitInt(value.as_int());
  if (value.is_double()) {
    b.Emit(Op::kDouble).set_real(value.as_double());
  } else if (value.is_string()) {
    b.EmitString(b.state.pool().Intern(value.as_string().view()));
  } else if (value.is_lazy_class()) {
    b.Emit(Op::kLazyClass).set_class_name(b.state.pool().Intern(value.as_string().view()));
  } else {
    b.Emit(value.is_null() ? Op::kNull : value.as_bool() ? Op::kTrue : Op::kFalse);
  }
}

void PushArrayLiteral(Builder& b, const Value& array) {
  const Op op = array.is_vec() ? Op::kVec : array.is_dict() ? Op::kDict : Op::kKeyset;
  b.Emit(op).set_array(b.state.pool().InternArray(array));
}

}  // namespace hhfuzz::gen
