#include "optimizer/types/arrays.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"

namespace hhfuzz::opt {
namespace {

using Form = Elements::Form;
using Types = absl::InlinedVector<Type, 16>;

constexpr uint32_t kMaxWeight = 256;

uint32_t GetWeight(Type type) { return type.has(Detail::kElements) ? type.elements().weight : 1; }

// Whether an array with this element may become a literal. Two arrays that hold NaN are the same
// only if they are one allocation, which literals would make them.
bool IsLiteralElement(Type type) {
  return type.IsConstant() && !(type.has(Detail::kDouble) && std::isnan(type.real()));
}

Elements* NewElements(TypeContext& context, Form form, absl::Span<const Type> keys,
                      absl::Span<const Type> values) {
  context.fuel.Burn(static_cast<int64_t>(values.size()), "type-fuel");
  const absl::Span<Type> stored = context.arena.Copy(values);
  Elements elements{.form = form,
                    .is_constant = form != Form::kUniform,
                    .depth = 1,
                    .weight = 1,
                    .keys = context.arena.Copy(keys),
                    .values = stored};
  for (Type& value : stored) {
    // A write through an element copies it even if the write then fails.
    value = (value.Could(kArray) ? value.AnyStaticness() : value).WithThis(false);
    if (DetailDepth(value) >= kMaxDetailDepth || elements.weight + GetWeight(value) > kMaxWeight) {
      value = value.WithoutDetail();
    }
    elements.is_constant = elements.is_constant && IsLiteralElement(value);
    elements.depth = std::max(elements.depth, static_cast<uint8_t>(DetailDepth(value) + 1));
    elements.weight += GetWeight(value);
  }
  return context.arena.New(elements);
}

Elements* NewUniform(TypeContext& context, Type key, Type value) {
  return NewElements(context, Form::kUniform, {&key, 1}, {&value, 1});
}

Type UnionOfAll(TypeContext& context, absl::Span<const Type> types) {
  Type all;
  for (const Type type : types) all = Union(context, all, type);
  return all;
}

Bits AnyKey(Bits kinds) { return (kinds & (kFilledDict | kFilledKeyset)) != 0 ? kArrayKey : kInt; }
Bits AnyValue(Bits kinds) {
  return (kinds & (kFilledVec | kFilledDict)) != 0 ? kInitCell : kArrayKey;
}

// A counted array may be equal to a literal without sharing anything with it.
Type PartOfLiteral(Type array, Type part) {
  return array.Could(kFilledArray & kCounted) ? part.AnyStaticness() : part;
}

const Elements& SummarizeLiteral(TypeContext& context, Type array) {
  const Array& literal = array.literal();
  const Elements*& summary = context.long_literals[&literal];
  if (summary == nullptr) {
    Bits keys = kBottom;
    Bits values = kBottom;
    for (uint32_t at = literal.first(); at != literal.end(); at = literal.next(at)) {
      keys |= Type::Of(literal.key_at(at)).bits();
      values |= Type::Of(literal.value_at(at)).bits();
    }
    summary = NewUniform(context, keys, values);
  }
  return *NewUniform(context, PartOfLiteral(array, summary->keys[0]),
                     PartOfLiteral(array, summary->values[0]));
}

const Elements& ExpandLiteral(TypeContext& context, Type array) {
  const Array& literal = array.literal();
  if (literal.size() > kMaxElements) return SummarizeLiteral(context, array);
  const bool is_vec = literal.kind == Kind::kVec;
  Types keys;
  Types values;
  for (uint32_t at = literal.first(); at != literal.end(); at = literal.next(at)) {
    if (!is_vec) keys.push_back(PartOfLiteral(array, Type::Of(literal.key_at(at))));
    values.push_back(PartOfLiteral(array, Type::Of(literal.value_at(at))));
  }
  return *NewElements(context, is_vec ? Form::kTuple : Form::kShape, keys, values);
}

// The index of the constant `key` in `keys`, or keys.size() if it is absent.
size_t FindKeyIndex(absl::Span<const Type> keys, Type key) {
  const auto* found = std::ranges::find_if(keys, [&](Type other) { return IsSameKey(key, other); });
  return static_cast<size_t>(found - keys.begin());
}

// The index of the constant `key` in a tuple or a shape, or the element count if it is absent.
size_t FindElementIndex(const Elements& elements, Type key) {
  const size_t size = elements.values.size();
  if (elements.form == Form::kTuple) {
    return key.Is(kInt) ? std::min<uint64_t>(static_cast<uint64_t>(key.integer()), size) : size;
  }
  return FindKeyIndex(elements.keys, key);
}

bool MayBeKeyAt(const Elements& elements, size_t index, Type key) {
  if (elements.form == Form::kTuple) return key.Could(kInt);
  return key.Could(elements.keys[index].AnyStaticness().bits());
}

ElementType GetFilledElementType(TypeContext& context, Type array, Type key) {
  if (array.has(Detail::kLiteral) && key.IsConstant()) {
    const Value* found =
        key.Is(kInt) ? array.literal().Find(key.integer()) : array.literal().Find(key.string());
    if (found == nullptr) return {kBottom, false};
    if (HH_FAULT(context.faults, ElementOfKnownArrayIsStatic)) return {Type::Of(*found), true};
    return {PartOfLiteral(array, Type::Of(*found)), true};
  }
  const Elements& elements = GetElements(context, array);
  if (elements.leading != nullptr && key.IsConstant()) {
    const Fields fields = GetFields(elements);
    const size_t index = FindKeyIndex(fields.keys, key);
    if (index < fields.keys.size()) return {fields.values[index], true};
    return {CouldBe(context, fields.other_key.AnyStaticness(), key) ? fields.other_value : kBottom,
            false};
  }
  if (elements.form == Form::kUniform) {
    const Type keys = elements.keys[0].Only(AnyKey(array.bits()));
    if (!CouldBe(context, keys.AnyStaticness(), key)) return {kBottom, false};
    return {elements.values[0], array.Is(kFilledVec) && key == Type::Int(0)};
  }
  if (key.IsConstant()) {
    const size_t index = FindElementIndex(elements, key);
    if (index == elements.values.size()) return {kBottom, false};
    return {elements.values[index], true};
  }
  Type value;
  for (size_t i = 0; i < elements.values.size(); ++i) {
    if (MayBeKeyAt(elements, i, key)) value = Union(context, value, elements.values[i]);
  }
  return {value, false};
}

Type AddToUniform(TypeContext& context, Type array, Bits kinds, Type key, Type value) {
  return MakeUniform(context, kinds, Union(context, KeyType(context, array), key),
                     Union(context, ValueType(context, array), value));
}

Type SetInVec(TypeContext& context, Type vec, Type key, Type value) {
  if (vec.empty() || key.empty()) return kBottom;
  const Elements& elements = GetElements(context, vec);
  if (elements.form == Form::kUniform) return AddToUniform(context, vec, kFilledVec, kInt, value);
  Types values(elements.values.begin(), elements.values.end());
  if (key.IsConstant()) {
    const size_t index = FindElementIndex(elements, key);
    if (index == values.size()) return kBottom;
    values[index] = value;
  } else {
    for (Type& old : values) old = Union(context, old, value);
  }
  return MakeTuple(context, kFilledVec, values);
}

// Whether the one optional field that there can be has this constant key.
bool IsOnlyOtherKey(const Fields& fields, Type key) {
  return fields.other_key.IsConstant() && IsSameKey(fields.other_key, key);
}

Type SetField(TypeContext& context, Bits kinds, Fields fields, Type key, Type value) {
  Types keys(fields.keys.begin(), fields.keys.end());
  Types values(fields.values.begin(), fields.values.end());
  const bool is_known = key.IsConstant();
  const size_t index = is_known ? FindKeyIndex(keys, key) : keys.size();
  if (index < keys.size()) {
    if (kinds == kFilledDict) values[index] = value;
  } else if (is_known && (fields.other_key.empty() || IsOnlyOtherKey(fields, key))) {
    keys.push_back(Union(context, fields.other_key, key));
    values.push_back(kinds == kFilledDict ? value : keys.back());
    fields = {};
  } else {
    for (size_t i = 0; i < keys.size() && !is_known; ++i) {
      if (key.Could(keys[i].AnyStaticness().bits())) values[i] = Union(context, values[i], value);
    }
    fields.other_key = Union(context, fields.other_key, key);
    fields.other_value = Union(context, fields.other_value, value);
  }
  return MakeDict(context, kinds, {keys, values, fields.other_key, fields.other_value});
}

// For a dict or a keyset: `kinds` is its non-empty form.
Type Insert(TypeContext& context, Type array, Bits kinds, Type key, Type value) {
  if (array.empty() || key.empty()) return kBottom;
  const Type filled = array.Only(kFilledArray);
  if (!key.IsConstant() && array.Could(kEmptyArray)) {
    return AddToUniform(context, filled, kinds, key, value);
  }
  bool from_empty = filled.empty() || array.Could(kEmptyArray);
  if (HH_FAULT(context.faults, SetIgnoresMaybeEmptyBase)) from_empty = filled.empty();
  const Type single = from_empty ? MakeShape(context, kinds, {&key, 1}, {&value, 1}) : kBottom;
  if (filled.empty()) return single;
  return Union(context, single,
               SetField(context, kinds, GetFields(GetElements(context, filled)), key, value));
}

Type AppendToVec(TypeContext& context, Type vec, Type value) {
  const Type single = vec.Could(kEmptyVec) ? MakeTuple(context, kFilledVec, {&value, 1}) : kBottom;
  if (!vec.Could(kFilledVec)) return single;
  const Elements& elements = GetElements(context, vec);
  if (elements.form == Form::kUniform) return AddToUniform(context, vec, kFilledVec, kInt, value);
  Types values(elements.values.begin(), elements.values.end());
  values.push_back(value);
  return Union(context, single, MakeTuple(context, kFilledVec, values));
}

Type RemoveFrom(TypeContext& context, Type array, Bits kinds, Type key) {
  if (!array.Could(kFilledArray)) return array;
  const Bits filled = kinds & kFilledArray;
  const Type empty = Type(kinds & kEmptyArray).WithIrregular(false);
  Fields fields = kinds != kVec ? GetFields(GetElements(context, array)) : Fields{};
  if (fields.keys.empty() || !key.IsConstant()) {
    return Union(context, empty, AddToUniform(context, array, filled, kBottom, kBottom));
  }
  Types keys(fields.keys.begin(), fields.keys.end());
  Types values(fields.values.begin(), fields.values.end());
  if (const size_t index = FindKeyIndex(keys, key); index < keys.size()) {
    keys.erase(keys.begin() + index);
    values.erase(values.begin() + index);
  } else if (IsOnlyOtherKey(fields, key)) {
    fields = {};
  } else {
    return array.AnyStaticness();
  }
  const Type rest = MakeDict(context, filled, {keys, values, fields.other_key, fields.other_value});
  return keys.empty() || array.Could(kEmptyArray) ? Union(context, empty, rest) : rest;
}

bool AnyEmpty(absl::Span<const Type> types) {
  return std::ranges::any_of(types, [](Type type) { return type.empty(); });
}

}  // namespace

Type MakeTuple(TypeContext& context, Bits kinds, absl::Span<const Type> values) {
  if (AnyEmpty(values)) return kBottom;
  if (values.size() > kMaxElements) {
    return MakeUniform(context, kinds, kInt, UnionOfAll(context, values));
  }
  return Type::FromPointer(kinds, Detail::kElements,
                           NewElements(context, Form::kTuple, {}, values));
}

Type MakeShape(TypeContext& context, Bits kinds, absl::Span<const Type> keys,
               absl::Span<const Type> values) {
  if (AnyEmpty(keys) || AnyEmpty(values)) return kBottom;
  if (values.size() > kMaxElements) {
    return MakeUniform(context, kinds, UnionOfAll(context, keys), UnionOfAll(context, values));
  }
  return Type::FromPointer(kinds, Detail::kElements,
                           NewElements(context, Form::kShape, keys, values));
}

Type MakeUniform(TypeContext& context, Bits kinds, Type key, Type value) {
  if (!key.Could(kInt)) kinds = kinds & ~kFilledVec;
  if (!value.Could(kArrayKey)) kinds = kinds & ~kFilledKeyset;
  if (kinds == kBottom || key.empty() || value.empty()) return kBottom;
  key = key.Only(AnyKey(kinds));
  value = value.Only(AnyValue(kinds));
  if (key == Type(AnyKey(kinds)) && value == Type(AnyValue(kinds))) {
    return Type(kinds).WithIrregular(false);
  }
  return Type::FromPointer(kinds, Detail::kElements, NewUniform(context, key, value));
}

Fields GetFields(const Elements& elements) {
  if (elements.form == Form::kShape) return {elements.keys, elements.values, kBottom, kBottom};
  if (elements.leading == nullptr) return {{}, {}, elements.keys[0], elements.values[0]};
  return {elements.leading->keys, elements.leading->values, elements.trailing->keys[0],
          elements.trailing->values[0]};
}

Type MakeDict(TypeContext& context, Bits kinds, const Fields& fields) {
  if (fields.keys.empty()) return MakeUniform(context, kinds, fields.other_key, fields.other_value);
  if (fields.other_key.empty() || fields.other_value.empty()) {
    return MakeShape(context, kinds, fields.keys, fields.values);
  }
  if (AnyEmpty(fields.values)) return kBottom;
  const Type key = Union(context, UnionOfAll(context, fields.keys), fields.other_key);
  const Type value = Union(context, UnionOfAll(context, fields.values), fields.other_value);
  if (!Type(kinds).Is(kFilledDict)) return MakeUniform(context, kinds, key, value);
  Elements& elements = *NewUniform(context, key, value);
  elements.leading = NewElements(context, Form::kShape, fields.keys, fields.values);
  elements.trailing = NewUniform(context, fields.other_key, fields.other_value);
  for (const Elements* part : {elements.leading, elements.trailing}) {
    elements.depth = std::max(elements.depth, part->depth);
    elements.weight += part->weight;
  }
  return Type::FromPointer(kinds, Detail::kElements, &elements);
}

const Elements& GetElements(TypeContext& context, Type array) {
  if (array.has(Detail::kElements)) return array.elements();
  if (array.has(Detail::kLiteral)) return ExpandLiteral(context, array);
  static constexpr Type kInts[] = {kInt};
  static constexpr Type kKeys[] = {kArrayKey};
  static constexpr Type kValues[] = {kInitCell};
  static constexpr Elements kOfVec{Form::kUniform, false, 1, 1, kInts, kValues};
  static constexpr Elements kOfKeyset{Form::kUniform, false, 1, 1, kKeys, kKeys};
  static constexpr Elements kOfAny{Form::kUniform, false, 1, 1, kKeys, kValues};
  if (AnyKey(array.bits()) == kInt) return kOfVec;
  return AnyValue(array.bits()) == kArrayKey ? kOfKeyset : kOfAny;
}

Type KeyType(TypeContext& context, Type array) {
  if (!array.Could(kFilledArray)) return kBottom;
  const Bits kinds = AnyKey(array.bits());
  const std::optional<uint32_t> size = FilledSize(array);
  if (kinds == kInt && size.has_value()) return size == 1U ? Type::Int(0) : kInt;
  return UnionOfAll(context, GetElements(context, array).keys).Only(kinds);
}

Type ValueType(TypeContext& context, Type array) {
  if (!array.Could(kFilledArray)) return kBottom;
  return UnionOfAll(context, GetElements(context, array).values).Only(AnyValue(array.bits()));
}

std::optional<uint32_t> FilledSize(Type array) {
  if (array.has(Detail::kLiteral)) return array.literal().size();
  if (!array.has(Detail::kElements) || array.elements().form == Form::kUniform) return std::nullopt;
  return static_cast<uint32_t>(array.elements().values.size());
}

int DetailDepth(Type type) {
  if (type.has(Detail::kAwaitable)) return 1 + DetailDepth(type.awaited());
  return type.has(Detail::kElements) ? type.elements().depth : 0;
}

bool IsSameKey(Type a, Type b) {
  if (a.detail() != b.detail()) return false;
  return a.has(Detail::kInt) ? a.integer() == b.integer() : a.string().Equals(b.string());
}

ElementType GetElementType(TypeContext& context, Type array, Type key) {
  if (!array.Could(kFilledArray) || key.empty()) return {kBottom, false};
  ElementType element = GetFilledElementType(context, array.Only(kFilledArray), key);
  element.always_present = element.always_present && !array.Could(kEmptyArray);
  return element;
}

Type WithElement(TypeContext& context, Type array, Type key, Type value) {
  const Type vec = SetInVec(context, array.Only(kFilledVec), key.Only(kInt), value);
  const Type dict = Insert(context, array.Only(kDict), kFilledDict, key, value);
  return Union(context, vec, dict).WithIrregular(array.may_be_irregular());
}

Type WithAppended(TypeContext& context, Type array, Type value) {
  Type result = AppendToVec(context, array.Only(kVec), value);
  if (array.Could(kDict)) {
    result = Union(context, result, Insert(context, array.Only(kDict), kFilledDict, kInt, value));
    // A dict that has used the largest key only warns.
    if (array.may_be_irregular()) result = Union(context, result, array.Only(kEmptyDict));
  }
  if (array.Could(kKeyset)) {
    const Type key = AsKey(context, value);
    result = Union(context, result, Insert(context, array.Only(kKeyset), kFilledKeyset, key, key));
  }
  return result.WithIrregular(array.may_be_irregular());
}

Type WithoutElement(TypeContext& context, Type array, Type key) {
  Type result;
  for (const Bits kinds : {kVec, kDict, kKeyset}) {
    result = Union(context, result, RemoveFrom(context, array.Only(kinds), kinds, key));
  }
  return result.AnyStaticness().WithIrregular(array.may_be_irregular() ||
                                              (array.Could(kFilledDict) && key.Could(kInt)));
}

Type ConvertedArray(TypeContext& context, Type array, Bits kinds) {
  Type result = array.Could(kEmptyArray) ? kinds & kEmptyArray : kBottom;
  if (array.Could(kFilledArray)) {
    const Type value = ValueType(context, array).AnyStaticness();
    const Type key = KeyType(context, array).AnyStaticness();
    Type filled;
    if (kinds == kKeyset) {
      filled = MakeUniform(context, kFilledKeyset, AsKey(context, value), AsKey(context, value));
    } else if (kinds == kDict) {
      filled = MakeUniform(context, kFilledDict, key, value);
    } else if (FilledSize(array).value_or(kMaxElements) < kMaxElements) {
      filled = MakeTuple(context, kFilledVec, GetElements(context, array).values);
    } else {
      filled = MakeUniform(context, kFilledVec, kInt, value);
    }
    result = Union(context, result, filled);
  }
  return result.WithIrregular(array.may_be_irregular());
}

Type AsKey(const TypeContext& context, Type type) {
  if (!type.Could(kClassLike)) return type.Only(kArrayKey);
  if (type.has(Detail::kName)) return Type::Named(kStr, type.string());
  if (type.has(Detail::kExact)) return Type::Named(kStr, *type.cls().name);
  if (HH_FAULT(context.faults, InexactClassAsConstantKey) && type.has_class()) {
    return Type::Named(kStr, *type.cls().name);
  }
  return (type.bits() & kInt) | kStr;
}

}  // namespace hhfuzz::opt
