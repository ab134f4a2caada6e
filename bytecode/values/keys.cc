#include "bytecode/values/keys.h"

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz {

Value NormalizeKey(Host& host, const Value& key) {
  if (IsClassPointer(key)) return ClassToString(host, key, "string key conversion");
  if (key.is_string()) HH_DO(host.ChargeBytes(key.as_string().size()));
  return key;
}

Value CheckedArrayKey(Host& host, Kind kind, const Value& key) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (!IsArrayKey(normal)) return ThrowInvalidArrayKey(host, kind, normal);
  return normal;
}

Failure ThrowInvalidArrayKey(Host& host, Kind kind, const Value& key) {
  return host.Throw("InvalidArgumentException",
                    absl::StrCat("Invalid ", DataTypeName(kind), " key: expected a key of type ",
                                 kind == Kind::kVec ? "int" : "int or string", ", ",
                                 DescribeType(key), " given"));
}

Failure ThrowMissingArrayKey(Host& host, const Value& array, const Value& key) {
  if (array.is_vec() && !key.is_int()) return ThrowInvalidArrayKey(host, Kind::kVec, key);
  // HHVM formats a C string, so the key ends at its first NUL.
  const std::string index =
      key.is_int() ? absl::StrCat(key.as_int()) : absl::StrCat("\"", key.as_string().data(), "\"");
  return host.Throw("OutOfBoundsException", absl::StrCat("Out of bounds ", ArrayTypeName(array),
                                                         " access: invalid index ", index));
}

Value CheckedCollectionKey(Host& host, CollectionType type, const Value& key) {
  HH_TRY(normal, NormalizeKey(host, key));
  if (normal.is_int() || (normal.is_string() && (IsMapType(type) || IsSetType(type)))) {
    return normal;
  }
  absl::string_view message = "Only integer keys may be used with Vectors";
  if (IsMapType(type)) message = "Only integer keys and string keys may be used with Maps";
  if (IsSetType(type)) message = "Only integer values and string values may be used with Sets";
  if (type == CollectionType::kPair) message = "Only integer keys may be used with Pairs";
  return host.Throw("InvalidArgumentException", message);
}

Failure ThrowMissingCollectionKey(Host& host, CollectionType type, const Value& key) {
  constexpr size_t kMaxShown = 100;
  if (key.is_int()) {
    const bool hashed = IsMapType(type) || IsSetType(type);
    return host.Throw("OutOfBoundsException",
                      absl::StrCat("Integer key ", key.as_int(), " is ",
                                   hashed ? "not defined" : "out of bounds"));
  }
  const absl::string_view text = key.as_string().view();
  return host.Throw("OutOfBoundsException",
                    absl::StrCat("String key \"", text.substr(0, kMaxShown), "\" ",
                                 text.size() > kMaxShown ? "(truncated) " : "", "is not defined"));
}

Result<CollectionType> CollectionTypeOf(Host& host, const Object& base) {
  if (const auto& type = base.cls().collection) return *type;
  return host.Fatal("Cannot use array access on an object");
}

bool WarnScalarBase(Host& host) {
  return host.Raise(Severity::kWarning, "Cannot use a scalar value as an array");
}

}  // namespace hhfuzz
