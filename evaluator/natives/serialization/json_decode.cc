// json_decode() and its variant.

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "bytecode/library/containers.h"
#include "bytecode/library/strings/utf8.h"
#include "bytecode/values/numbers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/serialization/serializable.h"
#include "evaluator/runtime/objects.h"

namespace hhfuzz::eval {
namespace {

// The JSON_ constants.
constexpr int64_t kBigIntAsString = 1 << 1;
constexpr int64_t kDarrays = 1 << 19;
constexpr int64_t kCollections = 3 << 23;  // Also JSON_FB_STABLE_MAPS.
constexpr int64_t kHackArrays = 1 << 25;
constexpr int64_t kDarraysAndVarrays = 1 << 29;
constexpr int64_t kThriftSimpleJson = int64_t{1} << 34;

constexpr absl::string_view kWhiteSpace = " \t\n\r";

struct JsonSettings {
  bool makes_dicts;  // Otherwise a JSON object becomes a stdClass.
  int64_t max_depth;
  int64_t options;

  bool has(int64_t option) const { return (options & option) != 0; }
};

// A failure is either a malformed input, which sets error(), or that of the Machine.
class JsonParser {
 public:
  JsonParser(Machine& m, absl::string_view text, const JsonSettings& settings)
      : m_(m), rest_(text), settings_(settings) {}

  JsonError error() const { return error_; }

  // Accepts only an array, an object or a string.
  Value ParseDocument() {
    SkipWhiteSpace();
    if (settings_.max_depth == 0) return Reject(JsonError::kDepth);
    if (rest_.empty() || !absl::StrContains("[{\"", rest_.front())) return RejectNextCharacter();
    HH_TRY(value, ParseValue(1));
    SkipWhiteSpace();
    if (!rest_.empty()) return RejectAfterValue();
    return value;
  }

 private:
  Failure Reject(JsonError error) {
    error_ = error;
    return {};
  }

  Failure RejectNextCharacter() {
    if (rest_.empty()) return Reject(JsonError::kSyntax);
    const std::optional<char32_t> character = ConsumeCodePoint(rest_);
    if (!character) return Reject(JsonError::kUtf8);
    const bool is_control =
        *character < ' ' && !absl::StrContains(kWhiteSpace, static_cast<char>(*character));
    return Reject(is_control ? JsonError::kControlCharacter : JsonError::kSyntax);
  }

  Failure RejectAfterValue() {
    return Accept("]") || Accept("}") ? Reject(JsonError::kStateMismatch) : RejectNextCharacter();
  }

  void SkipWhiteSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kWhiteSpace), rest_.size()));
  }

  bool Accept(absl::string_view token) {
    SkipWhiteSpace();
    return absl::ConsumePrefix(&rest_, token);
  }

  bool SkipDigits() {
    const size_t count = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    rest_.remove_prefix(count);
    return count != 0;
  }

  Value ParseValue(int64_t depth) {
    HH_DO(m_.Charge(1));
    if (Accept("null")) return Value::Null();
    if (Accept("true")) return Value::Bool(true);
    if (Accept("false")) return Value::Bool(false);
    if (Accept("\"")) return ParseString();
    const bool is_list = Accept("[");
    if (!is_list && !Accept("{")) return ParseNumber();
    if (depth >= settings_.max_depth) return Reject(JsonError::kDepth);
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check());
    return is_list ? ParseList(depth) : ParseMap(depth);
  }

  // As JSON, except that a fraction may have no digits.
  Value ParseNumber() {
    const absl::string_view start = rest_;
    const bool is_negative = absl::ConsumePrefix(&rest_, "-");
    if (!absl::ConsumePrefix(&rest_, "0") && !SkipDigits()) {
      if (is_negative && settings_.makes_dicts)
        return m_.Unsupported("json_decode of a lone minus sign");
      return RejectNextCharacter();
    }
    const size_t whole_size = start.size() - rest_.size();
    if (absl::ConsumePrefix(&rest_, ".")) SkipDigits();
    if (absl::ConsumePrefix(&rest_, "e") || absl::ConsumePrefix(&rest_, "E")) {
      if (!absl::ConsumePrefix(&rest_, "+")) absl::ConsumePrefix(&rest_, "-");
      if (!SkipDigits()) return RejectNextCharacter();
    }
    const absl::string_view text = start.substr(0, start.size() - rest_.size());
    if (text.size() == whole_size) {
      if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return Value::Int(integer);
      if (settings_.has(kBigIntAsString)) return m_.NewString(text);
    }
    return Value::Double(StringToDouble(text));
  }

  Result<char32_t> ParseHexEscape() {
    uint32_t unit = 0;
    const absl::string_view digits = rest_.substr(0, 4);
    const size_t count =
        std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin();
    rest_.remove_prefix(count);
    if (count != 4) return RejectNextCharacter();
    return unit;
  }

  Value ParseString() {
    constexpr absl::string_view kEscapes = "\"\\/bfnrt";
    constexpr absl::string_view kEscaped = "\"\\/\b\f\n\r\t";
    constexpr size_t kSurrogateSize = 3;
    std::string text;
    char32_t previous = 0;
    while (!absl::ConsumePrefix(&rest_, "\"")) {
      std::optional<char32_t> character;
      if (absl::ConsumePrefix(&rest_, "\\u")) {
        HH_TRY(unit, ParseHexEscape());
        character = *unit;
        if ((previous & ~0x3ff) == 0xd800 && (*unit & ~0x3ff) == 0xdc00) {
          text.resize(text.size() - kSurrogateSize);
          character = 0x10000 + ((previous & 0x3ff) << 10) + (*unit & 0x3ff);
        }
      } else if (absl::ConsumePrefix(&rest_, "\\")) {
        if (const size_t index = rest_.empty() ? kEscapes.npos : kEscapes.find(rest_.front());
            index != kEscapes.npos) {
          character = kEscaped[index];
          rest_.remove_prefix(1);
        }
      } else if (!rest_.empty() && static_cast<uint8_t>(rest_.front()) >= ' ') {
        character = ConsumeCodePoint(rest_);
      }
      if (!character) return RejectNextCharacter();
      AppendCodePoint(text, previous = *character);
    }
    return m_.NewString(text);
  }

  Value ParseList(int64_t depth) {
    const bool is_vec = settings_.has(kCollections | kHackArrays) ||
                        (settings_.has(kDarraysAndVarrays) && !settings_.has(kDarrays));
    Value list = Array::New(m_.heap(), is_vec ? Kind::kVec : Kind::kDict);
    for (bool is_first = true; !Accept("]"); is_first = false) {
      if (!is_first && !Accept(",")) return RejectAfterValue();
      HH_TRY(element, ParseValue(depth + 1));
      Array::Append(m_.heap(), list, std::move(element));
    }
    return settings_.has(kCollections) ? m_.NewCollection(CollectionType::kVector, list) : list;
  }

  Value ParseMap(int64_t depth) {
    if (!settings_.makes_dicts && settings_.has(kCollections)) {
      return m_.Unsupported("json_decode to collections without assoc");
    }
    Value entries = Array::New(m_.heap(), Kind::kDict);
    for (bool is_first = true; !Accept("}"); is_first = false) {
      if (!is_first && !Accept(",")) return RejectAfterValue();
      if (!Accept("\"")) return RejectNextCharacter();
      HH_TRY(key, ParseString());
      if (!Accept(":")) return RejectNextCharacter();
      HH_TRY(element, ParseValue(depth + 1));
      if (!settings_.makes_dicts && key.as_string().data()[0] == '\0') {
        if (key.as_string().size() != 0)
          return m_.Unsupported("json_decode of a mangled property name");
        key = String::New(m_.heap(), "_empty_");
      }
      const bool keeps_strings =
          !settings_.makes_dicts || settings_.has(kCollections | kHackArrays);
      Array::Set(m_.heap(), entries, keeps_strings ? key : ToIntishKey(key), std::move(element));
    }
    if (settings_.has(kCollections)) return m_.NewCollection(CollectionType::kMap, entries);
    if (settings_.makes_dicts) return entries;
    HH_TRY(object, m_.NewObject("stdClass"));
    if (!entries.as_array().empty()) object.as_object().dynamic_properties() = std::move(entries);
    Lock(object.as_object());
    return object;
  }

  Machine& m_;
  absl::string_view rest_;
  const JsonSettings& settings_;
  JsonError error_ = JsonError::kNone;
};

// What HHVM accepts as a whole document besides JSON's. Uninit if `text` is none of those.
Value ParseBareScalar(Machine& m, absl::string_view text, const JsonSettings& settings) {
  const size_t start = text.find_first_not_of(kWhiteSpace);
  if (start == absl::string_view::npos) return {};
  const absl::string_view trimmed =
      text.substr(start, text.find_last_not_of(kWhiteSpace) + 1 - start);
  if (absl::EqualsIgnoreCase(trimmed, "null")) return Value::Null();
  if (absl::EqualsIgnoreCase(trimmed, "true")) return Value::Bool(true);
  if (absl::EqualsIgnoreCase(trimmed, "false")) return Value::Bool(false);
  const Numeric numeric = ParseNumeric(text);
  if (numeric.overflow != 0 && settings.has(kBigIntAsString)) return m.NewString(trimmed);
  // HHVM first tries another parser when it makes dicts, and that one accepts more.
  if (numeric.number.is_uninit() && settings.makes_dicts &&
      (trimmed == "-" || !ParseNumeric(trimmed).number.is_uninit())) {
    if (const auto integer = ParseCanonicalInt(trimmed); integer && settings.options == 0) {
      return Value::Int(*integer);
    }
    return m.Unsupported("json_decode of an irregular number");
  }
  return numeric.number;
}

Value Decode(Machine& m, absl::string_view text, const JsonSettings& settings, JsonError& error) {
  if (text.empty()) return Value::Null();
  if (settings.max_depth < 0 || settings.max_depth > std::numeric_limits<int32_t>::max()) {
    error = JsonError::kDepth;
    return Value::Null();
  }
  if (settings.has(kThriftSimpleJson)) return m.Unsupported("JSON_FB_THRIFT_SIMPLE_JSON");
  HH_DO(m.ChargeBytes(text.size()));
  JsonParser parser(m, text, settings);
  Value value = parser.ParseDocument();
  if (parser.error() == JsonError::kNone) return value;
  HH_TRY(scalar, ParseBareScalar(m, text, settings));
  if (!scalar.is_uninit()) return scalar;
  if (settings.has(kJsonLoose)) return m.Unsupported("JSON_FB_LOOSE with invalid JSON");
  error = parser.error();
  return Value::Null();
}

// With `kReportsError`, the second parameter is the inout error.
template <bool kReportsError>
Value DecodeJson(Machine& m, const NativeCall& call) {
  const auto rest = call.args.last(3);
  JsonError error = JsonError::kNone;
  HH_TRY(value, Decode(m, call.args[0].as_string().view(),
                       {rest[0].as_bool(), rest[1].as_int(), rest[2].as_int()}, error));
  if (kReportsError) call.args[1] = DescribeJsonError(m, error);
  return value;
}

constexpr Binding kJsonDecodeBindings[] = {
    {"json_decode", DecodeJson<false>},
    {"json_decode_with_error", DecodeJson<true>},
};

}  // namespace

absl::Span<const Binding> JsonDecodeBindings() { return kJsonDecodeBindings; }

}  // namespace hhfuzz::eval
