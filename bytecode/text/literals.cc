#include "bytecode/text/literals.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz::text {
namespace {

// Each method returns Value::Failed() or false once it has set the cause.
class LiteralParser {
 public:
  LiteralParser(absl::string_view text, Pool& pool, Heap& heap, PhpArrays php_arrays)
      : size_(text.size()), rest_(text), pool_(pool), heap_(heap), php_arrays_(php_arrays) {}

  absl::StatusOr<Value> ParseAll() {
    Value value = Parse(0);
    if (!value.failed() && !absl::StripAsciiWhitespace(rest_).empty()) {
      value = Fail("text follows the value");
    }
    if (!value.failed()) return pool_.MakeStatic(value);
    return absl::InvalidArgumentError(
        absl::StrCat("bad serialized value, at its byte ", size_ - rest_.size(), ": ", cause_));
  }

 private:
  Value Fail(absl::string_view cause) {
    cause_ = std::string(cause);
    return Value::Failed();
  }

  bool Expect(absl::string_view text) {
    if (absl::ConsumePrefix(&rest_, text)) return true;
    cause_ = absl::StrCat("expected '", text, "'");
    return false;
  }

  template <typename Integer>
  bool ParseInteger(Integer& value) {
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) {
      cause_ = "expected an integer that is in range";
      return false;
    }
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    return true;
  }

  Value Parse(int depth) {
    if (absl::ConsumePrefix(&rest_, "N;")) return Value::Null();
    if (rest_.size() < 2 || rest_[1] != ':') return Fail("expected a value");
    const char letter = rest_[0];
    rest_.remove_prefix(2);
    switch (letter) {
      case 'b':
      case 'i': {
        int64_t number = 0;
        if (!ParseInteger(number) || !Expect(";")) return Value::Failed();
        return letter == 'b' ? Value::Bool(number != 0) : Value::Int(number);
      }
      case 'd':
        return ParseReal();
      case 's':
      case 'l':
      case 'e':
        return ParseText(letter);
      case 'v':
      case 'y':
      case 'x':
        return ParseArray(Kind::kVec, letter == 'x', depth);
      case 'D':
      case 'Y':
      case 'X':
      case 'a':
        return ParseArray(Kind::kDict,
                          letter == 'X' || (letter == 'a' && php_arrays_ == PhpArrays::kKept),
                          depth);
      case 'k':
        return ParseArray(Kind::kKeyset, false, depth);
      default:
        return Fail("only scalars, strings, class names, labels and arrays can be literals");
    }
  }

  Value ParseReal() {
    const absl::string_view digits = rest_.substr(0, rest_.find(';'));
    const std::optional<double> number = ParseDouble(digits);
    if (!number) return Fail("expected a floating-point number");
    rest_.remove_prefix(digits.size());
    return Expect(";") ? Value::Double(*number) : Value::Failed();
  }

  Value ParseText(char letter) {
    size_t size = 0;
    if (!ParseInteger(size) || !Expect(":\"")) return Value::Failed();
    if (size > rest_.size()) return Fail("the string is shorter than its length says");
    const String& text = pool_.string(pool_.Intern(rest_.substr(0, size)));
    rest_.remove_prefix(size);
    if (!Expect("\";")) return Value::Failed();
    if (letter == 's') return Value::Of(text);
    return letter == 'l' ? Value::LazyClass(text) : Value::EnumClassLabel(text);
  }

  Value ParseKey(int depth) {
    Value key = Parse(depth);
    if (key.is_lazy_class()) return Value::Of(key.as_string());
    if (key.failed() || key.is_int() || key.is_string()) return key;
    return Fail("a key must be an integer or a string");
  }

  Value ParseArray(Kind kind, bool marked, int depth) {
    if (depth == kMaxLiteralDepth) {
      return Fail(absl::StrCat("arrays nest deeper than the limit of ", kMaxLiteralDepth));
    }
    uint32_t size = 0;
    if (!ParseInteger(size) || !Expect(":{")) return Value::Failed();
    if ((elements_ += size) > kMaxLiteralElements) {
      return Fail(absl::StrCat("a literal has at most ", kMaxLiteralElements, " elements"));
    }
    Value array = Array::New(heap_, kind);
    for (uint32_t i = 0; i < size; ++i) {
      Value key = kind == Kind::kDict ? ParseKey(depth + 1) : Value();
      if (key.failed()) return Value::Failed();
      if (marked && php_arrays_ == PhpArrays::kKept && key.is_string()) {
        if (const auto number = ParseCanonicalInt(key.as_string().view()))
          key = Value::Int(*number);
      }
      Value element = kind == Kind::kKeyset ? ParseKey(depth + 1) : Parse(depth + 1);
      if (element.failed()) return element;
      if (kind == Kind::kDict) {
        Array::Set(heap_, array, key, std::move(element));
      } else {
        Array::Append(heap_, array, std::move(element));
      }
    }
    if (marked) Array::SetLegacyMark(heap_, array, true);
    return Expect("}") ? array : Value::Failed();
  }

  size_t size_;
  absl::string_view rest_;
  Pool& pool_;
  Heap& heap_;
  PhpArrays php_arrays_;
  int64_t elements_ = 0;
  std::string cause_;
};

void AppendText(absl::string_view letter, const String& text, std::string& out) {
  absl::StrAppend(&out, letter, ":", text.size(), ":\"", text.view(), "\";");
}

void AppendArray(absl::string_view letter, const Array& array, std::string& out) {
  absl::StrAppend(&out, letter, ":", array.size(), ":{");
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (array.kind == Kind::kDict) AppendLiteral(array.key_at(at), out);
    AppendLiteral(array.value_at(at), out);
  }
  out += '}';
}

}  // namespace

absl::StatusOr<Value> ParseLiteral(absl::string_view text, Pool& pool, Heap& scratch,
                                   PhpArrays php_arrays) {
  return LiteralParser(text, pool, scratch, php_arrays).ParseAll();
}

void AppendLiteral(const Value& value, std::string& out) {
  switch (value.kind()) {
    case Kind::kBool:
      out += value.as_bool() ? "b:1;" : "b:0;";
      return;
    case Kind::kInt:
      return absl::StrAppend(&out, "i:", value.as_int(), ";");
    case Kind::kDouble:
      return absl::StrAppend(&out, "d:", DoubleText(value.as_double()), ";");
    case Kind::kString:
      return AppendText("s", value.as_string(), out);
    case Kind::kLazyClass:
      return AppendText("l", value.as_string(), out);
    case Kind::kEnumClassLabel:
      return AppendText("e", value.as_string(), out);
    case Kind::kVec:
      return AppendArray(value.as_array().has_legacy_mark() ? "x" : "v", value.as_array(), out);
    case Kind::kDict:
      return AppendArray(value.as_array().has_legacy_mark() ? "X" : "D", value.as_array(), out);
    case Kind::kKeyset:
      return AppendArray("k", value.as_array(), out);
    default:
      out += "N;";
  }
}

std::optional<double> ParseDouble(absl::string_view text) {
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) return std::nullopt;
  return value;
}

std::string DoubleText(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace hhfuzz::text
