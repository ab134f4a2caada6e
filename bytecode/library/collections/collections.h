#pragma once

// Building collections. Their elements are read and written through values/elements.h, so that a
// method and its `$c[$k]` form agree.

#include "bytecode/library/containers.h"

// The classes of a row, as the start of its signature.
#define HH_VECTORS "HH\\{Vector,ImmVector}::"
#define HH_MAPS "HH\\{Map,ImmMap}::"
#define HH_SETS "HH\\{Set,ImmSet}::"
#define HH_COLLECTIONS "HH\\{Vector,ImmVector,Pair,Map,ImmMap,Set,ImmSet}::"

namespace hhfuzz {

inline CollectionType GetReceiverType(const NativeCall& call) {
  return call.cls->collection.value_or(CollectionType::kVector);
}

// An empty Vector, Map or Set, in which to gather the elements of a collection of `type`.
Value NewMutableCollection(Host& host, CollectionType type);
// A collection of `type` with the elements of `builder`.
Value Finish(Host& host, CollectionType type, const Value& builder);
// Adds to a mutable collection. Only a Map uses the key.
Result<bool> Insert(Host& host, Value& collection, const Value& key, const Value& value);
// As Insert(), but a Map takes its key and value from `item`, a Pair.
Result<bool> InsertItem(Host& host, Value& collection, const Value& item);

// A collection of `type` with the elements of a Traversable, or with none for null.
Value Collect(Host& host, CollectionType type, const Value& source);
Value NewPair(Host& host, Value first, Value second);

// Since 2024 a key of a Map is checked first, as the upper bound of a parameter of `method`.
[[nodiscard]] bool CheckKeyBound(Host& host, const NativeCall& call, absl::string_view method);

// A method that converts any Traversable.
template <CollectionType kType>
Value ConvertTo(Host& host, const NativeCall& call) {
  if (call.cls->collection == kType && !IsMutableType(kType)) return Self(call);
  return Collect(host, kType, Self(call));
}

}  // namespace hhfuzz
