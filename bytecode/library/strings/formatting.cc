// The printf family. PHP's formats resemble C's, and differ in most details.

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "bytecode/library/containers.h"
#include "bytecode/library/strings/bytes.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

// %[argument$][flags][width][.precision][l]letter
struct Conversion {
  int64_t argument = 0;  // 1-based.
  char padding = ' ';
  bool left_aligned = false;
  bool always_signed = false;
  int64_t width = 0;
  int64_t precision = -1;
  char letter = '\0';
};

std::string FormatDouble(double value, const Conversion& conversion) {
  constexpr int64_t kMaxPrecision = 40;
  const auto precision = static_cast<int>(
      conversion.precision < 0 ? 6 : std::min(conversion.precision, kMaxPrecision));
  const char exponent_mark = absl::ascii_isupper(conversion.letter) ? 'E' : 'e';
  const char letter = absl::ascii_tolower(conversion.letter);
  std::string text;
  if (letter == 'g') {
    AppendDouble(text, value, std::max(precision, 1), exponent_mark);
    return text;
  }
  if (value == 0) value = 0;  // These two have no "-0".
  if (letter == 'f') return absl::StrFormat("%.*f", precision, value);
  text = absl::StrFormat("%.*e", precision, value);
  const size_t mark = text.find('e');
  text[mark] = exponent_mark;
  if (text[mark + 2] == '0') text.erase(mark + 2, 1);  // The exponent is not padded.
  return text;
}

std::string FormatUnsigned(uint64_t value, int base) {
  char digits[64];
  return {digits, std::to_chars(digits, std::end(digits), value, base).ptr};
}

class Formatter {
 public:
  Formatter(Host& host, absl::string_view format, absl::Span<const Value> arguments)
      : host_(host), rest_(format), arguments_(arguments) {}

  // A string, or false after a warning about the format.
  Value Run() {
    HH_DO(host_.ChargeBytes(rest_.size()));
    while (!rest_.empty()) {
      if (const char byte = Take(); byte != '%' || absl::ConsumePrefix(&rest_, "%")) {
        out_ += byte;
        continue;
      }
      Conversion conversion;
      if (const absl::string_view error = Parse(conversion); !error.empty()) {
        HH_DO(host_.Raise(Severity::kWarning, absl::StrCat("Invalid argument: ", error)));
        return Value::Bool(false);
      }
      HH_DO(host_.Charge(1) && Convert(conversion, arguments_[conversion.argument - 1]));
    }
    return host_.NewString(out_);
  }

 private:
  char Take() {
    const char byte = rest_.empty() ? '\0' : rest_.front();
    rest_ = rest_.substr(rest_.empty() ? 0 : 1);
    return byte;
  }

  size_t LeadingDigits() const {
    return std::min(rest_.find_first_not_of("0123456789"), rest_.size());
  }

  int64_t TakeNumber() {
    const absl::string_view digits = rest_.substr(0, LeadingDigits());
    rest_.remove_prefix(digits.size());
    return StringToInt(digits);
  }

  void ParseFlags(Conversion& conversion) {
    while (true) {
      if (absl::StartsWith(rest_, " ") || absl::StartsWith(rest_, "0") ||
          (rest_.size() > 1 && absl::ConsumePrefix(&rest_, "'"))) {
        conversion.padding = Take();
      } else if (absl::ConsumePrefix(&rest_, "-")) {
        conversion.left_aligned = true;
      } else if (absl::ConsumePrefix(&rest_, "+")) {
        conversion.always_signed = true;
      } else {
        return;
      }
    }
  }

  // Returns an error message, or an empty string on success.
  absl::string_view Parse(Conversion& conversion) {
    if (absl::StartsWith(rest_.substr(LeadingDigits()), "$")) {
      conversion.argument = TakeNumber();
      Take();
      if (conversion.argument == 0 || conversion.argument >= INT_MAX) {
        return "argnum: must be greater than zero";
      }
    } else {
      conversion.argument = ++last_argument_;
    }
    ParseFlags(conversion);
    conversion.width = TakeNumber();
    if (conversion.width >= INT_MAX)
      return "width: must be greater than zero and less than 2147483647";
    if (absl::ConsumePrefix(&rest_, ".") && LeadingDigits() != 0)
      conversion.precision = TakeNumber();
    if (conversion.precision >= INT_MAX) {
      return "precision: must be greater than zero and less than 2147483647";
    }
    absl::ConsumePrefix(&rest_, "l");
    conversion.letter = Take();
    return static_cast<size_t>(conversion.argument) > arguments_.size() ? "arguments: (too few)"
                                                                        : "";
  }

  bool Convert(const Conversion& conversion, const Value& argument) {
    const char letter = conversion.letter;
    if (letter == 's') {
      HH_TRY(string, ToString(host_, argument));
      return Pad(string.as_string().view().substr(0, conversion.precision), conversion);
    }
    if (absl::StrContains("eEfFgG", letter)) {
      HH_TRY(real, ToDouble(host_, argument));
      if (std::isfinite(*real)) return PadSigned(FormatDouble(*real, conversion), conversion);
      return Pad(std::isnan(*real) ? "NaN" : "INF", {});
    }
    if (absl::StrContains("ducboxX", letter)) {
      HH_TRY(integer, ToInt(host_, argument));
      return ConvertInt(conversion, *integer);
    }
    if (letter == '%') out_ += letter;
    return true;
  }

  bool ConvertInt(Conversion conversion, int64_t value) {
    const char letter = conversion.letter;
    if (letter == 'c') return Pad(std::string(1, static_cast<char>(value)), {});
    if (letter == 'd' || letter == 'u') {
      if (conversion.left_aligned && conversion.padding == '0') conversion.padding = ' ';
      if (letter == 'd') return PadSigned(absl::StrCat(value), conversion);
      return Pad(FormatUnsigned(value, 10), conversion);
    }
    // With any precision, HHVM prints no digits at all.
    if (conversion.precision >= 0) return Pad("", conversion);
    const std::string digits = FormatUnsigned(value, letter == 'b' ? 2 : (letter == 'o' ? 8 : 16));
    return Pad(letter == 'X' ? absl::AsciiStrToUpper(digits) : digits, conversion);
  }

  // Zeros go between the sign and the digits.
  bool PadSigned(std::string text, Conversion conversion) {
    if (conversion.always_signed && text.front() != '-') text.insert(0, 1, '+');
    if (absl::ascii_isdigit(text.front()) || conversion.left_aligned || conversion.padding != '0') {
      return Pad(text, conversion);
    }
    out_ += text.front();
    --conversion.width;
    return Pad(absl::string_view(text).substr(1), conversion);
  }

  bool Pad(absl::string_view text, const Conversion& conversion) {
    const size_t padding = std::max<int64_t>(conversion.width - std::ssize(text), 0);
    HH_DO(host_.ReserveString(out_.size() + text.size() + padding));
    if (!conversion.left_aligned) out_.append(padding, conversion.padding);
    out_.append(text.data(), text.size());
    if (conversion.left_aligned) out_.append(padding, conversion.padding);
    return true;
  }

  Host& host_;
  absl::string_view rest_;
  absl::Span<const Value> arguments_;
  int64_t last_argument_ = 0;
  std::string out_;
};

Value Sprintf(Host& host, const NativeCall& call) {
  HH_TRY(format, ToString(host, call.args[0]));
  HH_TRY(arguments, CastToValues(host, call.args[1]));
  return FormatString(host, format.as_string().view(), arguments.as_array().elements());
}

Value Printf(Host& host, const NativeCall& call) {
  HH_TRY(text, Sprintf(host, call));
  if (!text.is_string()) return text;
  HH_DO(host.Write(text.as_string().view()));
  return Value::Int(text.as_string().size());
}

constexpr NativeDecl kFormattingRows[] = {
    {"sprintf(mixed $format, mixed ...$args)[]: mixed", Effects::kPure, Sprintf},
    {"vsprintf(mixed $format, mixed $args)[]: mixed", Effects::kPure, Sprintf},
    {"printf(mixed $format, mixed ...$args): mixed", Effects::kAny, Printf},
    {"vprintf(mixed $format, mixed $args): mixed", Effects::kAny, Printf},
};

}  // namespace

Value FormatString(Host& host, absl::string_view format, absl::Span<const Value> arguments) {
  return Formatter(host, format, arguments).Run();
}

absl::Span<const NativeDecl> FormattingRows() { return kFormattingRows; }

}  // namespace hhfuzz
