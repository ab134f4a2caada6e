#include "support/shell.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// Removes from `text` all up to and including the closing quote, and returns what precedes that.
absl::string_view ConsumeQuoted(absl::string_view& text, bool has_escapes) {
  size_t end = 0;
  while (end < text.size() && text[end] != '\'') end += has_escapes && text[end] == '\\' ? 2 : 1;
  const absl::string_view quoted = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return quoted;
}

}  // namespace

std::string QuoteShellWord(absl::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+./:,=@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (EscapeLine(word, word.size()) != word) return absl::StrCat("$'", absl::CEscape(word), "'");
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string QuoteShellWords(absl::Span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) absl::StrAppend(&text, " ", QuoteShellWord(word));
  return text;
}

std::vector<std::string> SplitShellWords(absl::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  while (!text.empty()) {
    if (absl::ConsumePrefix(&text, " ")) {
      is_in_word = false;
      continue;
    }
    std::string& word = std::exchange(is_in_word, true) ? words.back() : words.emplace_back();
    if (absl::ConsumePrefix(&text, "$'")) {
      std::string bytes;
      if (absl::CUnescape(ConsumeQuoted(text, /*has_escapes=*/true), &bytes)) word += bytes;
    } else if (absl::ConsumePrefix(&text, "'")) {
      absl::StrAppend(&word, ConsumeQuoted(text, /*has_escapes=*/false));
    } else {
      if (text.size() > 1) absl::ConsumePrefix(&text, "\\");
      word += text.front();
      text.remove_prefix(1);
    }
  }
  return words;
}

std::string QuotePathOperand(absl::string_view path) {
  const bool looks_like_flag = path.size() > 1 && path.front() == '-';
  return QuoteShellWord(absl::StrCat(looks_like_flag ? "./" : "", path));
}

}  // namespace hhfuzz
