#pragma once

// Hack's casts and type tests, with the notices and exceptions of the host's Semantics.

#include <cstdint>
#include <string>

#include "bytecode/ir/subops.h"
#include "bytecode/values/host.h"
#include "bytecode/values/object.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

bool ToBoolSlow(const Value& value);
inline bool ToBool(const Value& value) {
  return value.is_bool() || value.is_int() ? value.as_int() != 0 : ToBoolSlow(value);
}
Result<int64_t> ToInt(Host& host, const Value& value);
Result<double> ToDouble(Host& host, const Value& value);
// The explicit cast, which Print also uses.
Value ToString(Host& host, const Value& value);
// `kind` is kVec, kDict or kKeyset. Runs an object's iterator if it has one.
Value ToArray(Host& host, const Value& value, Kind kind);

// The name of a class or lazy class that is used as a string, after the diagnostic that the options
// ask for, which may name `operation`. A string is returned as it is.
Value ClassToString(Host& host, const Value& value,
                    absl::string_view operation = "string conversion");
// The failure of casting a function pointer, a method pointer or a label to the type `target`.
Failure RefusePointerCast(Host& host, const Value& value, absl::string_view target);

inline bool IsClassPointer(const Value& value) { return value.is_class() || value.is_lazy_class(); }
// A string, or a class pointer, which converts to its name wherever a string is expected.
inline bool IsStringish(const Value& value) { return value.is_string() || IsClassPointer(value); }
inline const String& StringOf(const Value& stringish) {
  return stringish.is_class() ? *stringish.as_class().name : stringish.as_string();
}

// The elements of an array or a collection. Null for any other value.
const Value* ContainerElements(const Value& value);

// Follows getIterator() from aggregate to aggregate. Null if that leads to no iterator.
Value FindIterator(Host& host, Value object);

// The IsTypeC test.
Result<bool> IsType(Host& host, const Value& value, IsTypeOp op);

// HHVM's getDataTypeString(), tname() and describe_actual_type(): the three ways in which its
// messages name the type of a value.
absl::string_view DataTypeName(Kind kind);
absl::string_view InternalTypeName(const Value& value);
std::string DescribeType(const Value& value);
// DataTypeName(), but "varray" or "darray" for an array with the legacy mark.
absl::string_view ArrayTypeName(const Value& array);

}  // namespace hhfuzz
