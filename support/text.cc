#include "support/text.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace hhfuzz {
namespace {

struct Character {
  char32_t code;
  size_t size;
};

bool IsContinuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

// Requires at least one byte.
std::optional<Character> DecodeFirstCharacter(absl::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return Character{lead, 1};
  if (lead < 0xc0 || lead >= 0xf8) return std::nullopt;
  const size_t size = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (bytes.size() < size) return std::nullopt;
  char32_t code = lead & (0x7fU >> size);
  for (const char c : bytes.substr(1, size - 1)) {
    if (!IsContinuation(c)) return std::nullopt;
    code = code << 6 | (static_cast<unsigned char>(c) & 0x3fU);
  }
  constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastOfSize[size] || code > 0x10ffff || is_surrogate) return std::nullopt;
  return Character{code, size};
}

bool IsPrintable(char32_t code) {
  // Controls; zero-width, separating and directional marks; what XML forbids.
  constexpr std::pair<char32_t, char32_t> kHidden[] = {
      {0, 0x08},        {0x0b, 0x1f},     {0x7f, 0x9f},     {0x200b, 0x200f},
      {0x2028, 0x202e}, {0x2060, 0x2069}, {0xfeff, 0xfeff}, {0xfffe, 0xffff}};
  return std::ranges::none_of(
      kHidden, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

// It does not split a character.
absl::string_view TakePrefix(absl::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  size_t size = max_bytes;
  while (size > 0 && size + 3 > max_bytes && IsContinuation(text[size])) --size;
  return text.substr(0, size);
}

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  while (!bytes.empty()) {
    const std::optional<Character> character = DecodeFirstCharacter(bytes);
    if (!character) return false;
    bytes.remove_prefix(character->size);
  }
  return true;
}

std::string EscapeNonPrintable(absl::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::optional<Character> character = DecodeFirstCharacter(bytes);
    if (character && IsPrintable(character->code)) {
      text.append(bytes.data(), character->size);
      bytes.remove_prefix(character->size);
    } else {
      absl::StrAppendFormat(&text, "\\x%02x", bytes.front());
      bytes.remove_prefix(1);
    }
  }
  return text;
}

std::string EscapeLine(absl::string_view bytes, size_t max_bytes) {
  const absl::string_view kept = TakePrefix(bytes, max_bytes);
  std::string line = EscapeNonPrintable(kept);
  absl::StrReplaceAll({{"\n", "\\x0a"}}, &line);
  if (kept.size() < bytes.size()) line += "…";
  return line;
}

std::string EscapeXml(absl::string_view bytes) {
  return absl::StrReplaceAll(
      EscapeNonPrintable(bytes),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string TruncateText(absl::string_view text, size_t max_bytes) {
  const absl::string_view kept = TakePrefix(text, max_bytes);
  if (kept.size() == text.size()) return std::string(text);
  return absl::StrCat(kept, "\n… ", FormatCount(text.size() - kept.size(), "more byte"));
}

std::vector<absl::string_view> SplitLines(absl::string_view text) {
  if (text.empty()) return {};
  return absl::StrSplit(absl::StripSuffix(text, "\n"), '\n');
}

std::string QuoteLineAt(absl::string_view text, size_t offset) {
  constexpr size_t kContext = 160;
  if (offset > text.size() || text.empty()) return "the end";
  const size_t line_begin = text.substr(0, offset).rfind('\n') + 1;
  if (line_begin == text.size()) return "the end";
  const size_t line_end = std::min(text.find('\n', offset), text.size());
  const size_t begin = std::max(line_begin, offset - std::min(offset, kContext));
  const size_t end = std::min(line_end, offset + kContext);
  return absl::StrCat(begin > line_begin ? "..." : "", "`",
                      absl::StrReplaceAll(absl::CHexEscape(text.substr(begin, end - begin)),
                                          {{"\\\"", "\""}, {"\\'", "'"}, {"\\\\", "\\"}}),
                      "`", end < line_end ? "..." : "");
}

size_t CountCommonPrefixBytes(absl::string_view a, absl::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

size_t GetLineNumberAt(absl::string_view text, size_t offset) {
  const absl::string_view before = text.substr(0, offset);
  return std::ranges::count(before, '\n') + 1;
}

std::string FormatNumber(uint64_t number) {
  std::string digits = absl::StrCat(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string FormatCount(uint64_t count, absl::string_view noun) {
  return absl::StrCat(FormatNumber(count), " ", noun, count == 1 ? "" : "s");
}

std::string FormatElapsedTime(absl::Duration time) {
  const int64_t seconds = absl::ToInt64Seconds(time);
  if (seconds < 60) return absl::StrFormat("%.1f s", absl::ToDoubleSeconds(time));
  if (seconds < 3600) return absl::StrCat(seconds / 60, " min ", seconds % 60, " s");
  return absl::StrCat(seconds / 3600, " h ", seconds / 60 % 60, " min");
}

}  // namespace hhfuzz
