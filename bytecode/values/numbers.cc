#include "bytecode/values/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace hhfuzz {
namespace {

constexpr int64_t kMinInt = std::numeric_limits<int64_t>::min();
constexpr int64_t kMaxInt = std::numeric_limits<int64_t>::max();

bool IsOneOf(absl::string_view text, size_t at, char first, char second) {
  return at < text.size() && (text[at] == first || text[at] == second);
}

size_t SkipSign(absl::string_view text, size_t at) {
  return IsOneOf(text, at, '-', '+') ? at + 1 : at;
}

size_t SkipDigits(absl::string_view text, size_t at) {
  while (at < text.size() && absl::ascii_isdigit(text[at])) ++at;
  return at;
}

// The length of the decimal number, integer or float, at the start of `text`.
size_t DecimalLength(absl::string_view text) {
  const size_t start = SkipSign(text, 0);
  size_t end = SkipDigits(text, start);
  size_t digits = end - start;
  if (end < text.size() && text[end] == '.') {
    end = SkipDigits(text, end + 1);
    digits = end - start - 1;
  }
  if (digits == 0) return 0;
  if (!IsOneOf(text, end, 'e', 'E')) return end;
  const size_t exponent = SkipSign(text, end + 1);
  const size_t exponent_end = SkipDigits(text, exponent);
  return exponent_end == exponent ? end : exponent_end;
}

// Reads the integer at the start of `text`. False if it is out of range.
bool ReadInt(absl::string_view text, int64_t& value) {
  if (absl::StartsWith(text, "+") && SkipDigits(text, 1) > 1) text.remove_prefix(1);
  return std::from_chars(text.begin(), text.end(), value).ec != std::errc::result_out_of_range;
}

Numeric ParseHexadecimal(absl::string_view digits, TrailingText trailing) {
  const auto* end = std::ranges::find_if_not(digits, absl::ascii_isxdigit);
  if (end != digits.end() && trailing == TrailingText::kRefused) return {};
  int64_t value = 0;
  if (std::from_chars(digits.begin(), end, value, 16).ec != std::errc::result_out_of_range) {
    return {Value::Int(value)};
  }
  double large = 0;
  for (const char* at = digits.begin(); at != end; ++at) {
    large = large * 16 + (*at <= '9' ? *at - '0' : absl::ascii_tolower(*at) - 'a' + 10);
  }
  return {Value::Double(large), 1};
}

}  // namespace

int64_t DoubleToInt(double value) {
  if (value >= 0) return value < 0x1p64 ? static_cast<int64_t>(static_cast<uint64_t>(value)) : 0;
  return value >= -0x1p63 ? static_cast<int64_t>(value) : kMinInt;
}

int64_t StringToInt(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  int64_t value = 0;
  if (ReadInt(text, value)) return value;
  return text.front() == '-' ? kMinInt : kMaxInt;
}

double StringToDouble(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  double value = 0;
  return absl::SimpleAtod(text.substr(0, DecimalLength(text)), &value) ? value : 0;
}

Numeric ParseNumeric(absl::string_view text, TrailingText trailing) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (text.size() > 2 && text[0] == '0' && IsOneOf(text, 1, 'x', 'X')) {
    return ParseHexadecimal(text.substr(2), trailing);
  }
  const size_t length = DecimalLength(text);
  if (length == 0 || (length != text.size() && trailing == TrailingText::kRefused)) return {};
  const bool is_integer = SkipDigits(text, SkipSign(text, 0)) == length;
  if (int64_t value = 0; is_integer && ReadInt(text, value)) return {Value::Int(value)};
  const int sign = text.front() == '-' ? -1 : 1;
  return {Value::Double(StringToDouble(text)), is_integer ? sign : 0};
}

std::optional<int64_t> ParseCanonicalInt(absl::string_view text) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || absl::AlphaNum(value).Piece() != text) return std::nullopt;
  return value;
}

void AppendDouble(std::string& out, double value, int precision, char exponent_mark) {
  if (std::isnan(value)) return absl::StrAppend(&out, "NAN");
  if (std::signbit(value)) out += '-';
  if (std::isinf(value)) return absl::StrAppend(&out, "INF");

  // "d.ddde+xx". Copying the first digit onto the point leaves all the digits side by side.
  char buffer[64];
  const char* end = std::to_chars(buffer, std::end(buffer), std::fabs(value),
                                  std::chars_format::scientific, precision - 1)
                        .ptr;
  const absl::string_view scientific(buffer, end - buffer);
  const int64_t exponent = StringToInt(scientific.substr(scientific.find('e') + 1));
  buffer[1] = buffer[0];
  absl::string_view digits(buffer + 1, precision);
  while (digits.size() > 1 && digits.back() == '0') digits.remove_suffix(1);

  if (exponent >= precision || exponent < -4) {
    absl::StrAppend(&out, digits.substr(0, 1), ".", digits.size() > 1 ? digits.substr(1) : "0");
    out += exponent_mark;
    absl::StrAppend(&out, exponent < 0 ? "" : "+", exponent);
  } else if (exponent < 0) {
    out.append("0.").append(-exponent - 1, '0').append(digits.data(), digits.size());
  } else if (const size_t whole = exponent + 1; digits.size() <= whole) {
    out.append(digits.data(), digits.size()).append(whole - digits.size(), '0');
  } else {
    absl::StrAppend(&out, digits.substr(0, whole), ".", digits.substr(whole));
  }
}

}  // namespace hhfuzz
