#pragma once

// Which values are keys of which containers, and Hack's errors for the others.

#include "bytecode/ir/subops.h"
#include "bytecode/values/array.h"
#include "bytecode/values/host.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

inline bool IsArrayKey(const Value& value) { return value.is_int() || value.is_string(); }

// A class pointer becomes its name, and all else stays as it is. Charges for a long string, which
// a lookup compares.
Value NormalizeKey(Host& host, const Value& key);

// Normalizes `key`, and throws unless it is an int or a string. `kind` is the array's.
Value CheckedArrayKey(Host& host, Kind kind, const Value& key);
Failure ThrowInvalidArrayKey(Host& host, Kind kind, const Value& key);
// For a key that `array` lacks.
Failure ThrowMissingArrayKey(Host& host, const Value& array, const Value& key);

// The equivalents for collections. Vectors and pairs accept only int keys.
Value CheckedCollectionKey(Host& host, CollectionType type, const Value& key);
Failure ThrowMissingCollectionKey(Host& host, CollectionType type, const Value& key);

// Fatal for an object that is no collection.
Result<CollectionType> CollectionTypeOf(Host& host, const Object& base);
// For a base that has no elements at all.
[[nodiscard]] bool WarnScalarBase(Host& host);

constexpr bool IsSetType(CollectionType type) {
  return type == CollectionType::kSet || type == CollectionType::kImmSet;
}
constexpr bool IsMutableType(CollectionType type) {
  return type == CollectionType::kVector || type == CollectionType::kMap ||
         type == CollectionType::kSet;
}
constexpr bool IsMapType(CollectionType type) {
  return type == CollectionType::kMap || type == CollectionType::kImmMap;
}

}  // namespace hhfuzz
