#pragma once

// Literals as a listing spells them: PHP's serialization, with HHVM's letters for Hack's values.

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/pool.h"

namespace hhfuzz::text {

// What the letter 'a' gives: a dict, or one with the legacy mark and PHP's integer keys.
enum class PhpArrays : uint8_t { kAsDicts, kKept };

// The result is static. `scratch` holds nothing of it afterwards.
absl::StatusOr<Value> ParseLiteral(absl::string_view text, Pool& pool, Heap& scratch,
                                   PhpArrays php_arrays = PhpArrays::kAsDicts);
// `value` must satisfy IsLiteral().
void AppendLiteral(const Value& value, std::string& out);

std::optional<double> ParseDouble(absl::string_view text);
// The shortest text that reads back as the same number. All NaNs print alike.
std::string DoubleText(double value);

}  // namespace hhfuzz::text
