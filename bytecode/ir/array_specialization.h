#pragma once

// What an assertion with AssertedType::kSpecialized says about an array's elements. In HHVM's
// spelling, which is also how it is stored:
//   (Int,Str)   empty, or exactly these elements      ([Int])   any number of this type
//   N(Int,Str)  the same, and not empty               (Int,...) any elements may follow these
// The keys are always 0, 1, 2 and so on. The last form is hhfuzz's, for a type that HHVM truncated.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/asserted_type.h"

namespace hhfuzz {

// An asserted type with its specialization parsed. Its views point into the parsed text.
struct TypeTree {
  enum class Shape : uint8_t { kTuple, kOpenTuple, kPacked };

  uint32_t bits = 0;
  absl::string_view class_name;
  // The remaining fields apply if `bits` has kSpecialized.
  Shape shape = Shape::kTuple;
  bool is_non_empty = false;
  std::vector<TypeTree> elements;
};

constexpr bool NamesClass(uint32_t bits) {
  return (bits & (AssertedType::kExactly | AssertedType::kSubclassOf)) != 0;
}

// `bits` must have kSpecialized. Returns nullopt if `specialization` is malformed.
std::optional<TypeTree> ParseSpecialization(uint32_t bits, absl::string_view specialization);

// Whether `bits`, and `detail` as the class name or the specialization, form a type that can be
// asserted.
bool IsValidAssertedType(uint32_t bits, absl::string_view detail);

// Removes the longest type name that starts `text`, and returns its bits, with kSpecialized if a
// specialization follows. Returns 0 if there is none.
uint32_t ConsumeTypeName(absl::string_view& text);

// Keeps the complete elements of a specialization that HHVM truncated, and closes it with "...".
// Returns the empty string if no element is complete.
std::string CloseTruncatedSpecialization(absl::string_view truncated);

// Replaces each class name in a valid specialization with what `visit` returns for it.
std::string RemapClassNames(absl::string_view specialization,
                            absl::FunctionRef<absl::string_view(absl::string_view)> visit);

}  // namespace hhfuzz
