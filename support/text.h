#pragma once

// Turns arbitrary bytes, numbers and durations into text that terminals and reports can carry.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace hhfuzz {

bool IsUtf8(absl::string_view bytes);

// Valid UTF-8 in which every character shows. Other bytes, controls but for tab and line feed, and
// characters that are invisible or reorder their neighbours become \xNN.
std::string EscapeNonPrintable(absl::string_view bytes);
// The same on one line, and cut after `max_bytes` of the input.
std::string EscapeLine(absl::string_view bytes, size_t max_bytes = 500);
// EscapeNonPrintable(), safe between tags and in a quoted attribute of HTML or XML.
std::string EscapeXml(absl::string_view bytes);

// At most `max_bytes`, and then a note of how many are left out.
std::string TruncateText(absl::string_view text, size_t max_bytes);
// Without their line feeds. A final line feed does not begin a line.
std::vector<absl::string_view> SplitLines(absl::string_view text);

// The line of `text` that holds the byte at `offset`: quoted, escaped and cut to a readable length.
std::string QuoteLineAt(absl::string_view text, size_t offset);
// The offset of the first byte in which `a` and `b` differ.
size_t CountCommonPrefixBytes(absl::string_view a, absl::string_view b);
// Counts from 1.
size_t GetLineNumberAt(absl::string_view text, size_t offset);

// "1,234,567".
std::string FormatNumber(uint64_t number);
// "1 finding", "2,000 findings".
std::string FormatCount(uint64_t count, absl::string_view noun);
// "0.4 s", "2 min 5 s", "3 h 20 min".
std::string FormatElapsedTime(absl::Duration time);

}  // namespace hhfuzz
