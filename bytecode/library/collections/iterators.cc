// The iterators of the collections, which follow changes to their collection, and ArrayIterator.

#include <array>

#include "bytecode/library/collections/collections.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz {
namespace {

constexpr size_t kCollectionSlot = 0;
constexpr size_t kPositionSlot = 1;

// Null for an iterator that the program constructed itself.
const Array* GetIteratedArray(const Object& iterator) {
  const Value& collection = iterator.slots()[kCollectionSlot];
  return IsContainer(collection) ? &GetContainerArray(collection).as_array() : nullptr;
}
uint32_t GetPosition(const Object& iterator) {
  return static_cast<uint32_t>(iterator.slots()[kPositionSlot].as_int());
}
bool IsValid(const Object& iterator) {
  const Array* array = GetIteratedArray(iterator);
  const uint32_t at = GetPosition(iterator);
  return array != nullptr && at < array->end() && !array->value_at(at).is_uninit();
}

Value GetIterator(Host& host, const NativeCall& call) {
  const CollectionType type = GetReceiverType(call);
  const absl::string_view list = type == CollectionType::kPair ? "PairIterator" : "VectorIterator";
  HH_TRY(iterator, host.NewObject(IsMapType(type)   ? "MapIterator"
                                  : IsSetType(type) ? "SetIterator"
                                                    : list));
  const absl::Span<Value> slots = iterator.as_object().slots();
  slots[kCollectionSlot] = Self(call);
  slots[kPositionSlot] = Value::Int(ElementsOf(*call.self).as_array().first());
  return iterator;
}

Value DoNothing(Host& /*host*/, const NativeCall& /*call*/) { return Value::Null(); }

Value Valid(Host& /*host*/, const NativeCall& call) { return Value::Bool(IsValid(*call.self)); }

template <bool kKey>
Value Current(Host& host, const NativeCall& call) {
  if (!IsValid(*call.self)) return host.Throw("InvalidOperationException", "Iterator is not valid");
  const Array& array = *GetIteratedArray(*call.self);
  return kKey ? array.key_at(GetPosition(*call.self)) : array.value_at(GetPosition(*call.self));
}

template <bool kRewind>
Value Move(Host& /*host*/, const NativeCall& call) {
  if (const Array* array = GetIteratedArray(*call.self); array != nullptr) {
    call.self->slots()[kPositionSlot] =
        Value::Int(kRewind ? array->first() : array->next(GetPosition(*call.self)));
  }
  return Value::Null();
}

// An ArrayIterator holds a vec of keys and a vec of values.
enum ArrayIteratorSlot : uint8_t { kKeysSlot, kValuesSlot, kIndexSlot, kFlagsSlot };

Value ConstructArrayIterator(Host& host, const NativeCall& call) {
  const Value& source = call.args[0];
  const absl::Span<Value> slots = call.self->slots();
  Value flags = Value::Int(0);
  if (IsInstance(source, "ArrayIterator")) {
    const absl::Span<const Value> other = source.as_object().slots();
    slots[kKeysSlot] = other[kKeysSlot];
    slots[kValuesSlot] = other[kValuesSlot];
    flags = other[kFlagsSlot];
  } else if (source.is_array() || source.is_object()) {
    HH_TRY(array, source.is_array() ? source : PublicProperties(host, source.as_object()));
    HH_TRY(keys, GetKeys(host, array));
    HH_TRY(values, ToArray(host, array, Kind::kVec));
    slots[kKeysSlot] = keys;
    slots[kValuesSlot] = values;
  } else {
    return InvalidArgument(host, "ArrayIterator takes an array or object input.");
  }
  slots[kFlagsSlot] = call.args[1].is_null() ? flags : call.args[1];
  return Value::Null();
}

const Value* AtIndex(const Object& iterator, ArrayIteratorSlot slot) {
  const Value& list = iterator.slots()[slot];
  return list.is_vec() ? list.as_array().Find(iterator.slots()[kIndexSlot].as_int()) : nullptr;
}

template <ArrayIteratorSlot kSlot>
Value ArrayCurrent(Host& /*host*/, const NativeCall& call) {
  const Value* found = AtIndex(*call.self, kSlot);
  return found != nullptr ? *found : Value::Null();
}

Value ArrayValid(Host& /*host*/, const NativeCall& call) {
  return Value::Bool(AtIndex(*call.self, kValuesSlot) != nullptr);
}

Value ArrayNext(Host& /*host*/, const NativeCall& call) {
  Value& index = call.self->slots()[kIndexSlot];
  if (AtIndex(*call.self, kValuesSlot) != nullptr) index = Value::Int(index.as_int() + 1);
  return Value::Null();
}

Value ArrayRewind(Host& /*host*/, const NativeCall& call) {
  call.self->slots()[kIndexSlot] = Value::Int(0);
  return Value::Null();
}

#define HH_ITERATORS "{VectorIterator,PairIterator,MapIterator,SetIterator}::"

using enum Effects;
constexpr auto kIteratorRows = std::to_array<NativeDecl>({
    {HH_COLLECTIONS "getIterator()[]: HH\\Iterator", kAny, GetIterator},
    {"hack " HH_ITERATORS "__construct()[]: void", kAny, DoNothing},
    {HH_ITERATORS "current()[]", kAny, Current<false>},
    {HH_ITERATORS "key()[]: arraykey", kAny, Current<true>},
    {HH_ITERATORS "valid()[]: bool", kAny, Valid},
    {HH_ITERATORS "next()[write_props]: void", kAny, Move<false>},
    {HH_ITERATORS "rewind()[write_props]: void", kAny, Move<true>},

    {"hack ArrayIterator::__construct($array, ?int $flags = null)", kAny, ConstructArrayIterator},
    {"hack ArrayIterator::current()", kAny, ArrayCurrent<kValuesSlot>},
    {"hack ArrayIterator::key(): ?arraykey", kAny, ArrayCurrent<kKeysSlot>},
    {"hack ArrayIterator::valid(): bool", kAny, ArrayValid},
    {"hack ArrayIterator::next(): void", kAny, ArrayNext},
    {"hack ArrayIterator::rewind(): void", kAny, ArrayRewind},
    {"hack ArrayIterator::getFlags(): int", kAny, GetSlot<kFlagsSlot>},
    {"hack ArrayIterator::setFlags(int $flags): void", kAny, SetSlot<kFlagsSlot>},
});

}  // namespace

absl::Span<const NativeDecl> IteratorRows() { return kIteratorRows; }

}  // namespace hhfuzz
