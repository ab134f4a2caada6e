#pragma once

// Runtime support for code that was lowered from 2017 or 2014. A PHP array is a dict with the
// legacy mark.

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Its static methods are the operators that have changed since, and guards. Where one cannot give
// PHP's result it is fatal, with a message that starts with kPhpFeaturePrefix.
inline constexpr absl::string_view kPhpClass = "__SystemLib\\PHP";
inline constexpr absl::string_view kPhpFeaturePrefix = "PHP's ";

// The attribute of a lowered unit, with its year. An error of the 2024 VM ends a run of such a
// unit, since the old VM continued or printed a different message.
inline constexpr absl::string_view kPhpAttribute = "__LoweredFrom";
// 0 for a unit without the attribute.
int64_t PhpYearOf(const Pool& pool, const Unit& unit);

// The replacement for the PHP library function `name`, or nullopt if no function behaves
// identically.
std::optional<absl::string_view> FindPhpFunctionReplacement(absl::string_view name);

}  // namespace hhfuzz
