#pragma once

// Operations on byte strings that several string functions share.

#include <bitset>
#include <cstddef>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/library/library.h"
#include "bytecode/values/conversions.h"

namespace hhfuzz {

inline constexpr size_t kNowhere = absl::string_view::npos;

// The string argument at `index`.
inline absl::string_view Text(const NativeCall& call, size_t index) {
  return StringOf(call.args[index]).view();
}

Value WarnAndGiveFalse(Host& host, absl::string_view message);

// The first match at or after `from`, or kNowhere. Linear in time, unlike string_view::find().
size_t Search(absl::string_view text, absl::string_view search_string, size_t from);
// The last match as strrpos() finds it, or kNowhere: it starts at or after a positive `offset`, and
// at least -`offset` bytes before the end for a negative one, which must be within the text.
size_t SearchBackwards(absl::string_view text, absl::string_view search_string, int64_t offset);

[[nodiscard]] bool AppendSubstring(Host& host, Value& vec, absl::string_view substring);
[[nodiscard]] bool AppendText(Host& host, Value& string, absl::string_view text);
// Fills `count` bytes with copies of `pattern`.
void Fill(char* bytes, size_t count, absl::string_view pattern);

// Returns only the sign for differing bytes, and the length difference if one string is a prefix.
Value CompareBytes(Host& host, absl::string_view left, absl::string_view right);
// Unlike CompareBytes(), returns the difference of two bytes, or the sign of the length difference.
Value CompareBytesIgnoringCase(Host& host, absl::string_view left, absl::string_view right);

// A list of bytes, with ranges such as "a..z".
Result<std::bitset<256>> ParseByteList(Host& host, absl::string_view list);
// `list` is as for ParseByteList().
Value TrimBytes(Host& host, absl::string_view text, absl::string_view list, bool trims_front,
                bool trims_back);

struct Replacement {
  absl::string_view search_string;  // Not empty.
  absl::string_view replacement;
};
// Replaces in one pass, at each position the longest search string that matches. Matches are sought
// in `searched_text`, which is `text`, or a case-folded copy of the same size.
Value ReplaceSubstrings(Host& host, absl::string_view text, absl::string_view searched_text,
                        absl::Span<const Replacement> replacements);

// The result of sprintf(): a string, or false after a warning about the format.
Value FormatString(Host& host, absl::string_view format, absl::Span<const Value> arguments);

}  // namespace hhfuzz
