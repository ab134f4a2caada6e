// The natives behind the Str namespace of the Hack Standard Library. Offsets and lengths count the
// characters of the locale, which is the last argument.

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/library/strings/bytes.h"
#include "bytecode/library/strings/locale.h"
#include "bytecode/library/strings/utf8.h"

namespace hhfuzz {
namespace {

enum class StringEnd : uint8_t { kFront, kBack };
enum class Casing : uint8_t { kExact, kFolded };

absl::string_view View(const Value& string) { return string.as_string().view(); }

// HHVM replaces invalid bytes in a way that depends on the function.
bool CheckValidText(Host& host, Encoding encoding, const Value& argument) {
  if (encoding != Encoding::kUtf8) return true;
  if (argument.is_dict()) {
    return ForEachElement(host, argument,
                          [&](const Value& key, const Value& value) -> Result<bool> {
                            HH_DO(CheckValidText(host, encoding, key) &&
                                  (!value.is_string() || CheckValidText(host, encoding, value)));
                            return true;
                          });
  }
  absl::string_view text = argument.is_string() ? View(argument) : "";
  HH_DO(host.ChargeBytes(text.size()));
  while (!text.empty()) {
    if (!ConsumeCodePoint(text)) return host.Unsupported("invalid text in a UTF-8 locale");
  }
  return true;
}

template <Value (*kFunction)(Host&, const NativeCall&, Encoding)>
Value Run(Host& host, const NativeCall& call) {
  const Encoding encoding = GetEncoding(call.args.back());
  for (const Value& argument : call.args) HH_DO(CheckValidText(host, encoding, argument));
  return kFunction(host, call, encoding);
}

// The form of a normalized string that is searched. Only UTF-8 folds letters beyond ASCII.
Value FoldCase(Host& host, Encoding encoding, const Value& string, Casing casing) {
  if (casing == Casing::kExact) return string;
  return MapCase(host, encoding == Encoding::kUtf8 ? encoding : Encoding::kBytes, View(string),
                 LetterCase::kLower);
}

Value ToSearchForm(Host& host, Encoding encoding, const Value& string, Casing casing) {
  HH_TRY(normalized, Normalize(host, encoding, string));
  return FoldCase(host, encoding, normalized, casing);
}

// The byte position of the character `offset`, which counts from the end if it is negative.
Result<size_t> ResolveOffset(Host& host, Encoding encoding, absl::string_view text,
                             int64_t offset) {
  const int64_t length = CountCharacters(encoding, text);
  if (offset < -length || offset > length) {
    return InvalidArgument(
        host, absl::StrCat("Offset ", offset, " was out-of-bounds for length ", length));
  }
  return MeasureCharacters(encoding, text, offset < 0 ? offset + length : offset);
}

bool CheckLength(Host& host, int64_t length) {
  return length >= 0 || InvalidArgument(host, "Expected non-negative length.");
}

Value GetLength(Host& /*host*/, const NativeCall& call, Encoding encoding) {
  return Value::Int(CountCharacters(encoding, Text(call, 0)));
}

template <LetterCase kCase>
Value ChangeCase(Host& host, const NativeCall& call, Encoding encoding) {
  return MapCase(host, encoding, Text(call, 0), kCase);
}

// Unicode's word boundaries, for ASCII: some punctuation joins two letters or two digits.
Value ToTitleCase(Host& host, const NativeCall& call, Encoding /*encoding*/) {
  std::string text(Text(call, 0));
  bool is_in_word = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    const auto is_between = [&](bool (*test)(unsigned char)) {
      return at > 0 && test(text[at - 1]) && test(text[at + 1]);
    };
    // Versions of ICU disagree about ":" and "@".
    if (!absl::ascii_isascii(byte) || byte == '@' ||
        (byte == ':' && is_between(absl::ascii_isalpha))) {
      return host.Unsupported("the title case of text other than ASCII words");
    }
    if (absl::ascii_isalnum(byte)) {
      text[at] = is_in_word ? absl::ascii_tolower(byte) : absl::ascii_toupper(byte);
      is_in_word = true;
    } else {
      is_in_word &= byte == '_' ||
                    (absl::StrContains(".'", byte) && is_between(absl::ascii_isalpha)) ||
                    (absl::StrContains(".',;", byte) && is_between(absl::ascii_isdigit));
    }
  }
  return host.NewString(text);
}

// Cuts `size` characters at a time. The last of `limit` parts takes the rest.
Value CutCharacters(Host& host, Encoding encoding, absl::string_view text, int64_t size,
                    int64_t limit) {
  Value parts = Array::New(host.heap(), Kind::kVec);
  do {
    const size_t byte_count = --limit > 0 ? MeasureCharacters(encoding, text, size) : text.size();
    HH_DO(AppendSubstring(host, parts, text.substr(0, byte_count)));
    text.remove_prefix(byte_count);
  } while (!text.empty());
  return parts;
}

Value SplitIntoChunks(Host& host, const NativeCall& call, Encoding encoding) {
  const int64_t size = call.args[1].as_int();
  if (size < 1) return InvalidArgument(host, "chunk size can not be less than 1");
  return CutCharacters(host, encoding, Text(call, 0), size, std::numeric_limits<int64_t>::max());
}

Value Split(Host& host, const NativeCall& call, Encoding encoding) {
  int64_t limit =
      call.args[2].is_int() ? call.args[2].as_int() : std::numeric_limits<int64_t>::max();
  if (Text(call, 0).empty()) return CutCharacters(host, encoding, "", 1, 1);
  if (limit < 0) return InvalidArgument(host, "Limit must be >= 0");
  Value parts = Array::New(host.heap(), Kind::kVec);
  if (limit == 0) return parts;
  if (Text(call, 1).empty()) return CutCharacters(host, encoding, Text(call, 0), 1, limit);
  HH_TRY(string, Normalize(host, encoding, call.args[0]));
  HH_TRY(delimiter, Normalize(host, encoding, call.args[1]));
  absl::string_view text = View(string);
  HH_DO(host.ChargeBytes(text.size()));
  while (true) {
    const size_t end = --limit > 0 ? Search(text, View(delimiter), 0) : kNowhere;
    HH_DO(AppendSubstring(host, parts, text.substr(0, end)));
    if (end == kNowhere) return parts;
    text.remove_prefix(end + View(delimiter).size());
  }
}

template <Casing kCasing>
Value Collate(Host& host, const NativeCall& call, Encoding encoding) {
  if (encoding != Encoding::kBytes) return host.Unsupported("collation in a locale");
  return kCasing == Casing::kExact ? CompareBytes(host, Text(call, 0), Text(call, 1))
                                   : CompareBytesIgnoringCase(host, Text(call, 0), Text(call, 1));
}

bool MatchesAtEnd(absl::string_view text, absl::string_view affix, StringEnd end) {
  return end == StringEnd::kFront ? absl::StartsWith(text, affix) : absl::EndsWith(text, affix);
}

template <StringEnd kEnd, Casing kCasing>
Value HasAffix(Host& host, const NativeCall& call, Encoding encoding) {
  HH_DO(host.ChargeBytes(Text(call, 1).size()));
  if (MatchesAtEnd(Text(call, 0), Text(call, 1), kEnd)) return Value::Bool(true);
  HH_TRY(affix, ToSearchForm(host, encoding, call.args[1], kCasing));
  if (kCasing == Casing::kExact && MatchesAtEnd(Text(call, 0), View(affix), kEnd)) {
    return Value::Bool(true);
  }
  HH_TRY(text, ToSearchForm(host, encoding, call.args[0], kCasing));
  return Value::Bool(MatchesAtEnd(View(text), View(affix), kEnd));
}

template <StringEnd kEnd>
Value StripAffix(Host& host, const NativeCall& call, Encoding encoding) {
  HH_DO(host.ChargeBytes(Text(call, 1).size()));
  if (kEnd == StringEnd::kFront && MatchesAtEnd(Text(call, 0), Text(call, 1), kEnd)) {
    return host.NewString(Text(call, 0).substr(Text(call, 1).size()));
  }
  HH_TRY(text, Normalize(host, encoding, call.args[0]));
  HH_TRY(affix, Normalize(host, encoding, call.args[1]));
  if (!MatchesAtEnd(View(text), View(affix), kEnd)) return call.args[0];
  const size_t size = View(affix).size();
  return host.NewString(
      View(text).substr(kEnd == StringEnd::kFront ? size : 0, View(text).size() - size));
}

// The character position of the first or the last match, or -1.
template <StringEnd kEnd, Casing kCasing>
Value Find(Host& host, const NativeCall& call, Encoding encoding) {
  const int64_t offset = call.args[2].as_int();
  const bool is_empty = Text(call, 0).empty() || Text(call, 1).empty();
  if (is_empty && encoding != Encoding::kUtf8) return Value::Int(-1);
  HH_TRY(haystack, ToSearchForm(host, encoding, call.args[0], kCasing));
  HH_TRY(needle, ToSearchForm(host, encoding, call.args[1], kCasing));
  const absl::string_view text = View(haystack);
  if (encoding == Encoding::kUtf8 && offset != 0) {
    // HHVM then confuses characters with UTF-16 code units, and omits a check of the offset.
    const bool has_surrogate_pair =
        std::ranges::any_of(text, [](uint8_t byte) { return byte >= 0xf0; });
    if (has_surrogate_pair ||
        (kEnd == StringEnd::kBack && offset < -CountCharacters(encoding, text))) {
      return host.Unsupported("this offset of a search in a UTF-8 locale");
    }
  }
  HH_TRY(start, ResolveOffset(host, encoding, text, offset));
  if (is_empty) return Value::Int(-1);
  HH_DO(host.ChargeBytes(text.size() + View(needle).size()));
  const auto position = static_cast<int64_t>(*start);
  const size_t found = kEnd == StringEnd::kFront
                           ? Search(text, View(needle), *start)
                           : SearchBackwards(text, View(needle),
                                             offset < 0 ? position - std::ssize(text) : position);
  return Value::Int(found == kNowhere ? -1 : CountCharacters(encoding, text.substr(0, found)));
}

Value Slice(Host& host, const NativeCall& call, Encoding encoding) {
  HH_DO(CheckLength(host, call.args[2].as_int()));
  HH_TRY(start, ResolveOffset(host, encoding, Text(call, 0), call.args[1].as_int()));
  const absl::string_view tail = Text(call, 0).substr(*start);
  return host.NewString(tail.substr(0, MeasureCharacters(encoding, tail, call.args[2].as_int())));
}

Value Splice(Host& host, const NativeCall& call, Encoding encoding) {
  const int64_t length = call.args[3].is_int() ? call.args[3].as_int() : std::ssize(Text(call, 0));
  HH_DO(CheckLength(host, length));
  HH_TRY(string, Normalize(host, encoding, call.args[0]));
  HH_TRY(start, ResolveOffset(host, encoding, View(string), call.args[2].as_int()));
  const absl::string_view tail = View(string).substr(*start);
  return host.NewString(absl::StrCat(View(string).substr(0, *start), Text(call, 1),
                                     tail.substr(MeasureCharacters(encoding, tail, length))));
}

Value Reverse(Host& host, const NativeCall& call, Encoding encoding) {
  absl::string_view text = Text(call, 0);
  std::string reversed(text.size(), '\0');
  while (!text.empty()) {
    const size_t size = MeasureCharacters(encoding, text, 1);
    text.copy(&reversed[text.size() - size], size);
    text.remove_prefix(size);
  }
  return host.NewString(reversed);
}

template <StringEnd kEnd>
Value Pad(Host& host, const NativeCall& call, Encoding encoding) {
  const absl::string_view text = Text(call, 0);
  const absl::string_view pattern = Text(call, 2);
  if (pattern.empty()) return InvalidArgument(host, "padding string can not be empty");
  HH_DO(CheckLength(host, call.args[1].as_int()));
  const int64_t length = std::min<int64_t>(call.args[1].as_int(), String::kMaxSize);
  const int64_t missing = std::max<int64_t>(length - CountCharacters(encoding, text), 0);
  const int64_t period = CountCharacters(encoding, pattern);
  const size_t size =
      missing / period * pattern.size() + MeasureCharacters(encoding, pattern, missing % period);
  HH_DO(host.ReserveString(text.size() + size));
  Value padded = String::NewUninitialized(host.heap(), text.size() + size);
  char* bytes = String::MutableBytes(host.heap(), padded);
  Fill(bytes + (kEnd == StringEnd::kFront ? 0 : text.size()), size, pattern);
  std::ranges::copy(text, bytes + (kEnd == StringEnd::kFront ? size : 0));
  return padded;
}

template <bool kTrimsFront, bool kTrimsBack>
Value Trim(Host& host, const NativeCall& call, Encoding encoding) {
  absl::string_view text = Text(call, 0);
  const bool has_list = call.args[1].is_string();
  if (text.empty()) return call.args[0];
  if (encoding != Encoding::kUtf8) {
    return TrimBytes(host, text, has_list ? Text(call, 1) : absl::string_view(" \t\n\r\v\0", 6),
                     kTrimsFront, kTrimsBack);
  }
  constexpr absl::string_view kWhiteSpace =
      " \t\n\v\f\r\xc2\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
      "\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
  const absl::string_view list = has_list ? Text(call, 1) : kWhiteSpace;
  HH_DO(host.ChargeBytes(text.size() * list.size()));
  while (kTrimsFront && !text.empty()) {
    const size_t size = MeasureCharacters(encoding, text, 1);
    if (!absl::StrContains(list, text.substr(0, size))) break;
    text.remove_prefix(size);
  }
  while (kTrimsBack && !text.empty()) {
    size_t start = text.size() - 1;
    while (IsContinuationByte(text[start])) --start;
    if (!absl::StrContains(list, text.substr(start))) break;
    text = text.substr(0, start);
  }
  return host.NewString(text);
}

// `text` and `needle` are normalized if they are to be.
Value ReplaceNeedle(Host& host, Encoding encoding, const Value& text, const Value& needle,
                    const Value& replacement, Casing casing) {
  HH_TRY(searched_text, FoldCase(host, encoding, text, casing));
  HH_TRY(search_string, FoldCase(host, encoding, needle, casing));
  return ReplaceSubstrings(host, View(text), View(searched_text),
                           {{View(search_string), View(replacement)}});
}

template <Casing kCasing>
Value Replace(Host& host, const NativeCall& call, Encoding encoding) {
  if (Text(call, 0).empty() || Text(call, 1).empty()) return call.args[0];
  HH_TRY(text, Normalize(host, encoding, call.args[0]));
  HH_TRY(needle, Normalize(host, encoding, call.args[1]));
  return ReplaceNeedle(host, encoding, text, needle, call.args[2], kCasing);
}

// The normalized first argument, after a check of the pairs in the second. Null if there is nothing
// to replace.
Value StartReplacing(Host& host, const NativeCall& call, Encoding encoding) {
  if (Text(call, 0).empty() || call.args[1].as_array().empty()) return Value::Null();
  HH_DO(
      ForEachElement(host, call.args[1], [&](const Value& key, const Value& value) -> Result<bool> {
        if (!key.is_string() || !value.is_string()) {
          return InvalidArgument(host, "Keys and values passed to str_replace*() must be strings");
        }
        if (View(key).empty()) {
          return InvalidArgument(host, "Keys passed to str_replace*() must be non-empty strings");
        }
        return true;
      }));
  return Normalize(host, encoding, call.args[0]);
}

template <Casing kCasing>
Value ReplaceInTurn(Host& host, const NativeCall& call, Encoding encoding) {
  HH_TRY(text, StartReplacing(host, call, encoding));
  if (text.is_null()) return call.args[0];
  HH_DO(ForEachElement(
      host, call.args[1], [&](const Value& needle, const Value& value) -> Result<bool> {
        text = ReplaceNeedle(host, encoding, text, needle, value, kCasing);
        HH_DO(!text.failed());
        if (encoding != Encoding::kUtf8 || kCasing == Casing::kExact) return true;
        // Here HHVM also searches the text that it has inserted.
        HH_TRY(again,
               ReplaceNeedle(host, encoding, text, needle, String::New(host.heap(), ""), kCasing));
        if (!Identical(again, text)) return host.Unsupported("a replacement that creates a match");
        return true;
      }));
  return text;
}

template <Casing kCasing>
Value ReplaceAtOnce(Host& host, const NativeCall& call, Encoding encoding) {
  HH_TRY(text, StartReplacing(host, call, encoding));
  if (text.is_null()) return call.args[0];
  Value needles = Array::New(host.heap(), Kind::kKeyset);  // Owns the search strings.
  std::vector<Replacement> replacements;
  HH_DO(
      ForEachElement(host, call.args[1], [&](const Value& key, const Value& value) -> Result<bool> {
        HH_TRY(needle, ToSearchForm(host, encoding, key, kCasing));
        if (needles.as_array().Find(needle) != nullptr) {
          return InvalidArgument(host, "Duplicate replacement found after normalization");
        }
        Array::Append(host.heap(), needles, needle);
        replacements.push_back({View(needle), View(value)});
        return true;
      }));
  HH_TRY(searched_text, FoldCase(host, encoding, text, kCasing));
  return ReplaceSubstrings(host, View(text), View(searched_text), replacements);
}

// Every supported locale formats numbers alike.
Value Format(Host& host, const NativeCall& call) {
  HH_TRY(text, FormatString(host, Text(call, 1), call.args[2].as_array().elements()));
  return text.is_string() ? text : Value::Null();
}

#define HH_LOCALE "?HH\\Lib\\_Private\\_Locale\\Locale $locale"
#define HH_STR(head, result) "HH\\Lib\\_Private\\_Str\\" head ", " HH_LOCALE " = null)[]: " result
using enum StringEnd;
using enum Casing;
using enum Effects;
constexpr NativeDecl kHslStringRows[] = {
    {HH_STR("strlen_l(string $str", "int"), kPure, Run<GetLength>},
    {HH_STR("uppercase_l(string $str", "string"), kPure, Run<ChangeCase<LetterCase::kUpper>>},
    {HH_STR("lowercase_l(string $str", "string"), kPure, Run<ChangeCase<LetterCase::kLower>>},
    {HH_STR("foldcase_l(string $str", "string"), kPure, Run<ChangeCase<LetterCase::kLower>>},
    {HH_STR("chunk_l(string $str, int $size", "vec"), kPure, Run<SplitIntoChunks>},
    {HH_STR("strcoll_l(string $a, string $b", "int"), kPure, Run<Collate<kExact>>},
    {HH_STR("strcasecmp_l(string $a, string $b", "int"), kPure, Run<Collate<kFolded>>},
    {HH_STR("starts_with_l(string $str, string $affix", "bool"), kPure,
     Run<HasAffix<kFront, kExact>>},
    {HH_STR("starts_with_ci_l(string $str, string $affix", "bool"), kPure,
     Run<HasAffix<kFront, kFolded>>},
    {HH_STR("ends_with_l(string $str, string $affix", "bool"), kPure, Run<HasAffix<kBack, kExact>>},
    {HH_STR("ends_with_ci_l(string $str, string $affix", "bool"), kPure,
     Run<HasAffix<kBack, kFolded>>},
    {HH_STR("strip_prefix_l(string $str, string $prefix", "string"), kPure,
     Run<StripAffix<kFront>>},
    {HH_STR("strip_suffix_l(string $str, string $suffix", "string"), kPure, Run<StripAffix<kBack>>},
    {HH_STR("strpos_l(string $str, string $needle, int $offset", "int"), kPure,
     Run<Find<kFront, kExact>>},
    {HH_STR("stripos_l(string $str, string $needle, int $offset", "int"), kPure,
     Run<Find<kFront, kFolded>>},
    {HH_STR("strrpos_l(string $str, string $needle, int $offset", "int"), kPure,
     Run<Find<kBack, kExact>>},
    {HH_STR("strripos_l(string $str, string $needle, int $offset", "int"), kPure,
     Run<Find<kBack, kFolded>>},
    {HH_STR("slice_l(string $str, int $offset, int $length", "string"), kPure, Run<Slice>},
    {HH_STR("splice_l(string $str, string $replacement, int $offset, ?int $length = null",
            "string"),
     kPure, Run<Splice>},
    {HH_STR("split_l(string $str, string $delimiter, ?int $limit = null", "vec"), kPure,
     Run<Split>},
    {HH_STR("reverse_l(string $str", "string"), kPure, Run<Reverse>},
    {HH_STR("pad_left_l(string $str, int $length, string $padding = ' '", "string"), kPure,
     Run<Pad<kFront>>},
    {HH_STR("pad_right_l(string $str, int $length, string $padding = ' '", "string"), kPure,
     Run<Pad<kBack>>},
    {HH_STR("trim_l(string $str, ?string $what", "string"), kPure, Run<Trim<true, true>>},
    {HH_STR("trim_left_l(string $str, ?string $what", "string"), kPure, Run<Trim<true, false>>},
    {HH_STR("trim_right_l(string $str, ?string $what", "string"), kPure, Run<Trim<false, true>>},
    {HH_STR("replace_l(string $str, string $needle, string $replacement", "string"), kPure,
     Run<Replace<kExact>>},
    {HH_STR("replace_every_l(string $str, dict $replacements", "string"), kPure,
     Run<ReplaceInTurn<kExact>>},
    {HH_STR("replace_every_nonrecursive_l(string $str, dict $replacements", "string"), kPure,
     Run<ReplaceAtOnce<kExact>>},
    {HH_STR("replace_ci_l(string $str, string $needle, string $replacement", "string"), kPure,
     Run<Replace<kFolded>>},
    {HH_STR("replace_every_ci_l(string $str, dict $replacements", "string"), kPure,
     Run<ReplaceInTurn<kFolded>>},
    {HH_STR("replace_every_nonrecursive_ci_l(string $str, dict $replacements", "string"), kPure,
     Run<ReplaceAtOnce<kFolded>>},
    {HH_STR("titlecase_l(string $str", "string"), Effects::kAny, Run<ToTitleCase>},
    {"HH\\Lib\\_Private\\_Str\\vsprintf_l(" HH_LOCALE ", string $format, vec $args)[]: ?string",
     kPure, Format},
};
#undef HH_STR
#undef HH_LOCALE

}  // namespace

absl::Span<const NativeDecl> HslStringRows() { return kHslStringRows; }

}  // namespace hhfuzz
