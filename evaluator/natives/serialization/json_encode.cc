// json_encode() and its variants.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/library/containers.h"
#include "bytecode/library/strings/utf8.h"
#include "bytecode/values/numbers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/serialization/serializable.h"

namespace hhfuzz::eval {
namespace {

// The JSON_ constants.
constexpr int64_t kHexTag = 1 << 0;
constexpr int64_t kHexAmpersand = 1 << 1;
constexpr int64_t kHexApostrophe = 1 << 2;
constexpr int64_t kHexQuote = 1 << 3;
constexpr int64_t kForceObject = 1 << 4;
constexpr int64_t kNumericCheck = 1 << 5;
constexpr int64_t kUnescapedSlashes = 1 << 6;
constexpr int64_t kPrettyPrint = 1 << 7;
constexpr int64_t kUnescapedUnicode = 1 << 8;
constexpr int64_t kPartialOutput = 1 << 9;
constexpr int64_t kPreserveZeroFraction = 1 << 10;
constexpr int64_t kUnlimited = 1 << 21;
constexpr int64_t kExtraEscapes = 1 << 22;
constexpr int64_t kForcePhpArrays = 1 << 26;
constexpr int64_t kSupportedOptions =
    (2 * kPreserveZeroFraction - 1) | kJsonLoose | kUnlimited | kExtraEscapes | kForcePhpArrays;

class JsonEncoder {
 public:
  JsonEncoder(Machine& m, int64_t options, int64_t max_depth)
      : m_(m), options_(options), max_depth_(static_cast<uint64_t>(max_depth)) {}

  const std::string& text() const { return out_; }
  JsonError error() const { return error_; }  // The last one.

  bool Write(const Value& value) {
    HH_DO(m_.Charge(1) && m_.Reserve(out_.size()));
    switch (value.kind()) {
      case Kind::kUninit:
      case Kind::kNull:
        return Put("null");
      case Kind::kBool:
        return Put(value.as_bool() ? "true" : "false");
      case Kind::kInt:
        return Put(value.as_int());
      case Kind::kDouble:
        return WriteDouble(value.as_double());
      case Kind::kString:
      case Kind::kClass:
      case Kind::kLazyClass:
        return !ClassToString(m_, value, "serialization").failed() && WriteString(StringOf(value));
      case Kind::kEnumClassLabel:
        return WriteString(value.as_string());
      case Kind::kVec:
      case Kind::kDict:
      case Kind::kKeyset:
        if (value.as_array().empty()) return WriteArray(value);
        return WriteNested(value, [&] { return WriteArray(value); });
      case Kind::kObject:
        return WriteObject(value);
      case Kind::kFunc:
        if (Linked(value.as_func()).is(Attr::kIsMethCaller)) break;
        return WriteString(*value.as_func().name);
      case Kind::kClsMeth: {
        std::array names = {Value::Of(*value.as_cls_meth().cls->name),
                            Value::Of(*value.as_cls_meth().method->name)};
        return WriteArray(Array::NewVec(m_.heap(), absl::MakeSpan(names)));
      }
      case Kind::kRFunc:
      case Kind::kRClsMeth:
      case Kind::kFailed:
        break;
    }
    return RefusePointer(m_, value);
  }

 private:
  bool Has(int64_t option) const { return (options_ & option) != 0; }

  template <typename... Parts>
  bool Put(const Parts&... parts) {
    absl::StrAppend(&out_, parts...);
    return true;
  }

  bool PutError(JsonError error, absl::string_view replacement) {
    error_ = error;
    return Put(replacement);
  }

  bool WriteDouble(double value) {
    constexpr int kPrecision = 14;
    if (!std::isfinite(value)) return PutError(JsonError::kInfinityOrNan, "0");
    std::string digits;
    AppendDouble(digits, value, kPrecision, 'e');
    return Put(digits, Has(kPreserveZeroFraction) && !absl::StrContains(digits, '.') ? ".0" : "");
  }

  bool WriteString(const String& string) {
    const Value number = Has(kNumericCheck) ? ParseNumeric(string.view()).number : Value();
    return number.is_uninit() ? WriteQuoted(string.view()) : Write(number);
  }

  bool IsWrittenInHex(char32_t character) const {
    switch (character) {
      case '"':
        return Has(kHexQuote);
      case '<':
        return Has(kHexTag | kExtraEscapes);
      case '>':
        return Has(kHexTag);
      case '&':
        return Has(kHexAmpersand);
      case '\'':
        return Has(kHexApostrophe);
      default:
        return (character == '@' || character == '%') && Has(kExtraEscapes);
    }
  }

  void PutCharacter(char32_t character) {
    constexpr std::u32string_view kEscaped = U"\"\\/\b\f\n\r\t";
    constexpr absl::string_view kEscapes = "\"\\/bfnrt";
    const size_t escape = kEscaped.find(character);
    const auto code = static_cast<uint32_t>(character);
    if (IsWrittenInHex(character)) {
      absl::StrAppendFormat(&out_, "\\u%04X", code);
    } else if (escape != kEscaped.npos && !(character == '/' && Has(kUnescapedSlashes))) {
      Put("\\", kEscapes.substr(escape, 1));
    } else if (code >= ' ' && (code < 0x80 || Has(kUnescapedUnicode))) {
      AppendCodePoint(out_, character);
    } else if (code < 0x10000) {
      absl::StrAppendFormat(&out_, "\\u%04x", code);
    } else {
      absl::StrAppendFormat(&out_, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
                            0xdc00 + (code & 0x3ff));
    }
  }

  bool WriteQuoted(absl::string_view text) {
    HH_DO(m_.ChargeBytes(text.size()) && m_.Reserve(out_.size() + 6 * text.size()));
    const size_t start = out_.size();
    out_ += '"';
    while (!text.empty()) {
      const std::optional<char32_t> character = ConsumeCodePoint(text);
      if (!character) {
        if (Has(kJsonLoose)) return m_.Unsupported("JSON_FB_LOOSE with invalid UTF-8");
        out_.resize(start);
        return PutError(JsonError::kUtf8, "null");
      }
      PutCharacter(*character);
    }
    return Put("\"");
  }

  // A container is cut at its third occurrence on the path from the root. As in printing.cc,
  // identical arrays count as one.
  template <typename WriteContents>
  bool WriteNested(const Value& container, WriteContents write_contents) {
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.ChargeBytes(open_.size() * sizeof(Value)));
    if (open_.size() >= max_depth_) error_ = JsonError::kDepth;
    const auto last_object = std::find_if(open_.rbegin(), open_.rend(),
                                          [](const Value* open) { return open->is_object(); });
    const auto is_same = [&](const Value* open) { return Identical(*open, container); };
    if (std::count_if(last_object, open_.rend(), is_same) >= 2) {
      return PutError(JsonError::kRecursion, "null");
    }
    open_.push_back(&container);
    HH_DO(write_contents());
    open_.pop_back();
    return true;
  }

  // `may_be_list` is false for entries that are always written as an object.
  bool WriteEntries(const Value& entries, bool may_be_list, bool is_always_list = false) {
    bool is_list = may_be_list && !Has(kForceObject);
    int64_t index = 0;
    HH_DO(ForEachElement(m_, entries, [&](const Value& key, const Value&) -> Result<bool> {
      return is_list = is_list && key.is_int() && key.as_int() == index++;
    }));
    is_list |= is_always_list;
    const bool is_multiline = Has(kPrettyPrint) && !entries.as_array().empty();
    const auto break_line = [&] {
      return !is_multiline || Put("\n", std::string(4 * indent_level_, ' '));
    };
    Put(is_list ? "[" : "{");
    ++indent_level_;
    absl::string_view separator;
    HH_DO(ForEachElement(m_, entries, [&](const Value& key, const Value& value) -> Result<bool> {
      HH_DO(Put(std::exchange(separator, ",")) && break_line());
      if (!is_list) {
        HH_DO(key.is_int() ? Put("\"", key.as_int(), "\"") : WriteQuoted(key.as_string().view()));
        Put(is_multiline ? ": " : ":");
      }
      HH_DO(Write(value));
      return true;
    }));
    --indent_level_;
    return break_line() && Put(is_list ? "]" : "}");
  }

  bool WriteArray(const Value& array) {
    const bool is_php_array = Has(kForcePhpArrays) || array.as_array().has_legacy_mark();
    return WriteEntries(array, is_php_array || array.is_vec(), !is_php_array && array.is_keyset());
  }

  bool WriteObject(const Value& value) {
    Object& object = value.as_object();
    if (object.cls().IsA("JsonSerializable")) {
      HH_TRY(substitute, m_.CallMethod(object, "jsonSerialize", {}));
      if (!substitute.is_array() && !substitute.is_object()) return Write(substitute);
      if (substitute.cell() != value.cell())
        return WriteNested(value, [&] { return Write(substitute); });
    }
    return WriteNested(value, [&]() -> bool {
      if (const auto type = object.cls().collection) {
        if (IsSetType(*type) && Has(kForceObject))
          return m_.Unsupported("a Set with JSON_FORCE_OBJECT");
        const bool is_map = IsMapType(*type);
        HH_TRY(entries, ToArray(m_, value, is_map ? Kind::kDict : Kind::kVec));
        return WriteEntries(entries, !is_map);
      }
      if (object.cls().is_closure) return PutError(JsonError::kUnsupportedType, "null");
      HH_DO(!GetSerializedProperties(m_, object).failed());
      HH_TRY(properties, PublicProperties(m_, object));
      return WriteEntries(properties, /*may_be_list=*/false);
    });
  }

  Machine& m_;
  int64_t options_;
  uint64_t max_depth_;
  std::string out_;
  JsonError error_ = JsonError::kNone;
  size_t indent_level_ = 0;
  std::vector<const Value*> open_;
};

// With `kReportsError`, the second parameter is the inout error.
template <bool kReportsError>
Value EncodeJson(Machine& m, const NativeCall& call) {
  const int64_t options = call.args[kReportsError ? 2 : 1].as_int();
  if ((options & ~kSupportedOptions) != 0) return m.Unsupported("these options of json_encode");
  JsonEncoder encoder(m, options, call.args.back().as_int());
  HH_DO(encoder.Write(call.args[0]));
  if (kReportsError) call.args[1] = DescribeJsonError(m, encoder.error());
  const bool is_partial = (options & kPartialOutput) != 0;
  if (encoder.error() == JsonError::kUnsupportedType) {
    HH_DO(
        m.Raise(Severity::kWarning, absl::StrCat("json_encode(): type is unsupported, encoded as ",
                                                 is_partial ? "null" : "false")));
  }
  if (encoder.error() != JsonError::kNone && !is_partial) return Value::Bool(false);
  return m.NewString(encoder.text());
}

constexpr Binding kJsonEncodeBindings[] = {
    {"json_encode", EncodeJson<false>},
    {"json_encode_with_error", EncodeJson<true>},
    {"json_encode_pure", EncodeJson<true>},
};

}  // namespace

absl::Span<const Binding> JsonEncodeBindings() { return kJsonEncodeBindings; }

}  // namespace hhfuzz::eval
