// The string functions that find, compare or replace substrings.

#include <algorithm>
#include <array>
#include <bitset>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "bytecode/library/arrays/sorter.h"
#include "bytecode/library/containers.h"
#include "bytecode/library/strings/bytes.h"

namespace hhfuzz {
namespace {

// The default of a length parameter.
constexpr int64_t kUnlimitedLength = 0x7fffffff;

// A needle that is no string is the code of a byte.
Value ToNeedle(Host& host, const Value& needle) {
  if (needle.is_string()) return needle;
  HH_TRY(code, ToInt(host, needle));
  return host.NewString(std::string(1, static_cast<char>(*code)));
}

Value ToPositionOrFalse(size_t position) {
  return position == kNowhere ? Value::Bool(false) : Value::Int(static_cast<int64_t>(position));
}

Value FindFirst(Host& host, const NativeCall& call, uint64_t offset, bool ignores_case) {
  const absl::string_view haystack = Text(call, 0);
  if (offset > haystack.size()) return WarnAndGiveFalse(host, "Offset not contained in string");
  HH_TRY(needle_string, ToNeedle(host, call.args[1]));
  const absl::string_view needle = needle_string.as_string().view();
  if (needle.empty()) {
    return ignores_case ? Value::Bool(false) : WarnAndGiveFalse(host, "Empty delimiter");
  }
  HH_DO(host.ChargeBytes(haystack.size() + needle.size()));
  return ToPositionOrFalse(
      ignores_case ? Search(absl::AsciiStrToLower(haystack), absl::AsciiStrToLower(needle), offset)
                   : Search(haystack, needle, offset));
}

template <bool kIgnoreCase>
Value Strpos(Host& host, const NativeCall& call) {
  return FindFirst(host, call, call.args[2].as_int(), kIgnoreCase);
}

template <bool kIgnoreCase>
Value Strstr(Host& host, const NativeCall& call) {
  HH_TRY(position, FindFirst(host, call, 0, kIgnoreCase));
  if (!position.is_int()) return position;
  return host.NewString(call.args[2].as_bool() ? Text(call, 0).substr(0, position.as_int())
                                               : Text(call, 0).substr(position.as_int()));
}

template <bool kIgnoreCase>
Value Strrpos(Host& host, const NativeCall& call) {
  const absl::string_view haystack = Text(call, 0);
  const int64_t offset = call.args[2].as_int();
  if (haystack.empty() || (call.args[1].is_string() && Text(call, 1).empty())) {
    return Value::Bool(false);
  }
  if (offset < -std::ssize(haystack) || offset > std::ssize(haystack)) {
    return WarnAndGiveFalse(host, "Offset is greater than the length of haystack string");
  }
  HH_TRY(needle_string, ToNeedle(host, call.args[1]));
  const absl::string_view needle = needle_string.as_string().view();
  HH_DO(host.ChargeBytes(haystack.size() + needle.size()));
  return ToPositionOrFalse(kIgnoreCase ? SearchBackwards(absl::AsciiStrToLower(haystack),
                                                         absl::AsciiStrToLower(needle), offset)
                                       : SearchBackwards(haystack, needle, offset));
}

Value CountSubstrings(Host& host, const NativeCall& call) {
  const absl::string_view needle = Text(call, 1);
  const auto offset = static_cast<uint64_t>(call.args[2].as_int());
  const int64_t length = call.args[3].as_int();
  if (needle.empty()) return WarnAndGiveFalse(host, "Invalid argument: needle: (empty)");
  if (offset > Text(call, 0).size()) {
    return WarnAndGiveFalse(host, "Invalid argument: offset: (out of range)");
  }
  absl::string_view text = Text(call, 0).substr(offset);
  if (length != kUnlimitedLength && (length <= 0 || length > std::ssize(text))) {
    return WarnAndGiveFalse(host, "Invalid argument: length: (out of range)");
  }
  text = text.substr(0, length);
  HH_DO(host.ChargeBytes(text.size()));
  int64_t count = 0;
  for (size_t at = Search(text, needle, 0); at != kNowhere;
       at = Search(text, needle, at + needle.size())) {
    ++count;
  }
  return Value::Int(count);
}

// The length of the prefix whose bytes all are, or all are not, in the second argument.
template <bool kAreListed>
Value MeasureSpan(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  if (call.args[2].as_int() > std::ssize(text)) return Value::Bool(false);
  HH_DO(host.ChargeBytes(text.size() + Text(call, 1).size()));
  const auto [begin, end] =
      ClampRange(std::ssize(text), call.args[2].as_int(), call.args[3].as_int());
  std::bitset<256> is_listed;
  for (const char byte : Text(call, 1)) is_listed.set(static_cast<uint8_t>(byte));
  int64_t at = begin;
  while (at < end && is_listed[static_cast<uint8_t>(text[at])] == kAreListed) ++at;
  return Value::Int(at - begin);
}

// The difference of the first two bytes that differ, or else of the lengths.
template <bool kIgnoreCase>
Value ComparePrefixes(Host& host, const NativeCall& call) {
  if (call.args[2].as_int() < 0) {
    return WarnAndGiveFalse(host, "Length must be greater than or equal to 0");
  }
  const auto length = static_cast<int32_t>(call.args[2].as_int());  // HHVM truncates it.
  const absl::string_view left = Text(call, 0).substr(0, std::max(length, 0));
  const absl::string_view right = Text(call, 1).substr(0, std::max(length, 0));
  HH_DO(host.ChargeBytes(left.size()));
  const auto fold = [](char byte) {
    return static_cast<uint8_t>(kIgnoreCase ? absl::ascii_tolower(byte) : byte);
  };
  const auto [in_left, in_right] = std::ranges::mismatch(left, right, {}, fold, fold);
  if (in_left == left.end() || in_right == right.end()) {
    return Value::Int(std::ssize(left) - std::ssize(right));
  }
  return Value::Int(fold(*in_left) - fold(*in_right));
}

template <bool kIgnoreCase>
Value CompareInNaturalOrder(Host& host, const NativeCall& call) {
  HH_DO(host.ChargeBytes(Text(call, 0).size() + Text(call, 1).size()));
  if (Text(call, 0).empty() || Text(call, 1).empty()) {
    return Value::Int(std::ssize(Text(call, 0)) - std::ssize(Text(call, 1)));
  }
  return Value::Int(std::clamp(CompareNaturally(Text(call, 0), Text(call, 1), kIgnoreCase), -1, 1));
}

Value ReplaceOne(Host& host, const Value& search, const Value& replacement, const Value& subject,
                 bool ignores_case) {
  HH_TRY(search_string, ToString(host, search));
  HH_TRY(replacement_string, ToString(host, replacement));
  const absl::string_view text = subject.as_string().view();
  const absl::string_view needle = search_string.as_string().view();
  if (needle.empty()) return subject;
  const absl::string_view inserted = replacement_string.as_string().view();
  if (!ignores_case) return ReplaceSubstrings(host, text, text, {{needle, inserted}});
  return ReplaceSubstrings(host, text, absl::AsciiStrToLower(text),
                           {{absl::AsciiStrToLower(needle), inserted}});
}

// An array of searches is applied in turn, each with its own replacement if that is an array too.
Value ReplaceAll(Host& host, const Value& search, const Value& replacement, const Value& subject,
                 bool ignores_case) {
  HH_TRY(result, ToString(host, subject));
  if (!search.is_array()) return ReplaceOne(host, search, replacement, result, ignores_case);
  HH_TRY(searches, ToArray(host, search, Kind::kVec));
  HH_TRY(replacement_string, replacement.is_array() ? ToArray(host, replacement, Kind::kVec)
                                                    : ToString(host, replacement));
  HH_DO(host.Charge(searches.as_array().size()));
  for (int64_t i = 0; i < searches.as_array().size() && !result.failed(); ++i) {
    const Value* own =
        replacement_string.is_array() ? replacement_string.as_array().Find(i) : &replacement_string;
    result = ReplaceOne(host, *searches.as_array().Find(i), own != nullptr ? *own : Value(), result,
                        ignores_case);
  }
  return result;
}

template <bool kIgnoreCase>
Value StrReplace(Host& host, const NativeCall& call) {
  if (!call.args[2].is_array())
    return ReplaceAll(host, call.args[0], call.args[1], call.args[2], kIgnoreCase);
  const Array& subjects = call.args[2].as_array();
  Value results = Array::New(host.heap(), Kind::kDict, subjects.size());
  for (uint32_t at = subjects.first(); at != subjects.end(); at = subjects.next(at)) {
    const Value& subject = subjects.value_at(at);
    HH_TRY(result, subject.is_array() || subject.is_object()
                       ? subject
                       : ReplaceAll(host, call.args[0], call.args[1], subject, kIgnoreCase));
    Array::Set(host.heap(), results, subjects.key_at(at), std::move(result));
  }
  return results;
}

Value TranslateBytes(Host& host, const NativeCall& call) {
  HH_TRY(from, ToString(host, call.args[1]));
  HH_TRY(to, ToString(host, call.args[2]));
  const size_t count = std::min(from.as_string().size(), to.as_string().size());
  HH_DO(host.ChargeBytes(count));
  std::array<char, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = static_cast<char>(byte);
  for (size_t i = 0; i < count; ++i) {
    table[static_cast<uint8_t>(from.as_string().data()[i])] = to.as_string().data()[i];
  }
  std::string text(Text(call, 0));
  for (char& byte : text) byte = table[static_cast<uint8_t>(byte)];
  return host.NewString(text);
}

Value Translate(Host& host, const NativeCall& call) {
  const absl::string_view text = Text(call, 0);
  if (text.empty()) return host.NewString("");
  if (!call.args[2].is_null()) return TranslateBytes(host, call);
  if (!call.args[1].is_array()) {
    return WarnAndGiveFalse(host, "Invalid argument: 2nd argument: (not array)");
  }
  const Array& pairs = call.args[1].as_array();
  if (pairs.Find(absl::string_view()) != nullptr) return Value::Bool(false);
  std::vector<Value> strings;  // Owns the text of `replacements`.
  std::vector<Replacement> replacements;
  HH_DO(
      ForEachElement(host, call.args[1], [&](const Value& key, const Value& value) -> Result<bool> {
        // Whether HHVM matches an int key depends on the number and the sizes of the keys.
        if (key.is_int()) return host.Unsupported("strtr with an int key");
        // HHVM converts a replacement only if it uses it, so a conversion must have no effects.
        if (value.kind() > Kind::kString)
          return host.Unsupported("strtr with a replacement that is no scalar");
        HH_TRY(replacement, ToString(host, value));
        replacements.push_back({key.as_string().view(), replacement.as_string().view()});
        strings.push_back(replacement);
        return true;
      }));
  return ReplaceSubstrings(host, text, text, replacements);
}

using enum Effects;
constexpr NativeDecl kStringSearchRows[] = {
    {"strpos(string $haystack, mixed $needle, int $offset = 0)[]: mixed", kPure, Strpos<false>},
    {"stripos(string $haystack, mixed $needle, int $offset = 0)[]: mixed", kPure, Strpos<true>},
    {"str_replace(mixed $search, mixed $replace, mixed $subject)[]: mixed", kPure,
     StrReplace<false>},
    {"str_ireplace(mixed $search, mixed $replace, mixed $subject): mixed", kPure, StrReplace<true>},
    {"strtr(string $str, mixed $from, mixed $to = null)[]: mixed", kPure, Translate},
    {"strrpos(string $haystack, mixed $needle, int $offset = 0)[]: mixed", kPure, Strrpos<false>},
    {"strripos(string $haystack, mixed $needle, int $offset = 0)[]: mixed", kPure, Strrpos<true>},
    {"strstr(string $haystack, mixed $needle, bool $before = false)[]: mixed", kPure,
     Strstr<false>},
    {"stristr(string $haystack, mixed $needle, bool $before = false)[]: mixed", kPure,
     Strstr<true>},
    {"substr_count(string $haystack, string $needle, int $offset = 0, int $length = 2147483647)[]",
     kPure, CountSubstrings},
    {"strspn(string $str, string $bytes, int $start = 0, int $length = 2147483647)[]", kPure,
     MeasureSpan<true>},
    {"strcspn(string $str, string $bytes, int $start = 0, int $length = 2147483647)[]", kPure,
     MeasureSpan<false>},
    {"strncmp(string $str1, string $str2, int $length)[]: mixed", kPure, ComparePrefixes<false>},
    {"strncasecmp(string $str1, string $str2, int $length)[]: mixed", kPure, ComparePrefixes<true>},
    {"strnatcmp(string $str1, string $str2)[]: int", kPure, CompareInNaturalOrder<false>},
    {"strnatcasecmp(string $str1, string $str2)[]: int", kPure, CompareInNaturalOrder<true>},
};

}  // namespace

absl::Span<const NativeDecl> StringSearchRows() { return kStringSearchRows; }

}  // namespace hhfuzz
