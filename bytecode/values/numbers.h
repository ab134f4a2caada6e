#pragma once

// Numbers to and from text, by PHP's rules. None of this needs a Host.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

inline bool IsNumber(const Value& value) { return value.is_int() || value.is_double(); }
inline bool IsNan(const Value& value) { return value.is_double() && std::isnan(value.as_double()); }
inline double NumberAsDouble(const Value& number) {
  return number.is_int() ? static_cast<double>(number.as_int()) : number.as_double();
}

// What HHVM gives on x86-64, also out of range and for NaN.
int64_t DoubleToInt(double value);

// The casts. Each reads the longest prefix that it can, and gives 0 if there is none.
int64_t StringToInt(absl::string_view text);
double StringToDouble(absl::string_view text);

struct Numeric {
  Value number;      // An int, a double, or Uninit if the text is no number.
  int overflow = 0;  // The sign of an integer that was too large, and became a double.
};
enum class TrailingText : uint8_t { kRefused, kIgnored };
// A numeric string: white space, then a decimal or hexadecimal integer, or a float.
Numeric ParseNumeric(absl::string_view text, TrailingText trailing = TrailingText::kRefused);

// The integer that is spelled exactly so, with no space, plus sign or leading zero.
std::optional<int64_t> ParseCanonicalInt(absl::string_view text);

// PHP's "%.14G": 0.1, 1.0E+25, -0, INF, NAN. `precision` is from 1 to 40.
void AppendDouble(std::string& out, double value, int precision = 14, char exponent_mark = 'E');

}  // namespace hhfuzz
