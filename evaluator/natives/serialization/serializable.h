#pragma once

// What serialize(), unserialize() and the JSON functions share.

#include <cstdint>

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Ends the run as unsupported if the instances of `cls` have state besides their properties, or
// have other properties here than in HHVM.
[[nodiscard]] bool CheckPlainClass(Machine& m, const LinkedClass& cls);
// Host::Properties(), after CheckPlainClass(). An unset <<__LateInit>> property throws.
Value GetSerializedProperties(Machine& m, const Object& object);
// The failure for a function or method pointer that has no serialized form.
Failure RefusePointer(Machine& m, const Value& pointer);

// JSON_FB_LOOSE, which is an option of both json_encode() and json_decode().
inline constexpr int64_t kJsonLoose = 1 << 20;

// The numbers are those of the JSON_ERROR_ constants.
enum class JsonError : uint8_t {
  kNone,
  kDepth,
  kStateMismatch,
  kControlCharacter,
  kSyntax,
  kUtf8,
  kRecursion,
  kInfinityOrNan,
  kUnsupportedType,
};
// The inout result of the JSON functions: null, or a vec of the code and its message.
Value DescribeJsonError(Machine& m, JsonError error);

}  // namespace hhfuzz::eval
