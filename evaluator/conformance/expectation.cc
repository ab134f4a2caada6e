#include "evaluator/conformance/expectation.h"

#include <re2/re2.h>

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// Strips what PHP's trim() does, and ends every line, the last too, with a plain newline.
std::string Normalize(absl::string_view text) {
  constexpr absl::string_view kBlank(" \t\n\r\v\0", 6);
  const size_t first = text.find_first_not_of(kBlank);
  if (first == absl::string_view::npos) return "\n";
  text = text.substr(first, text.find_last_not_of(kBlank) + 1 - first);
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}}) + "\n";
}

std::string DescribeMismatch(absl::string_view expected, size_t expected_offset,
                             absl::string_view actual, size_t actual_offset) {
  return absl::StrCat("line ", GetLineNumberAt(actual, actual_offset), ": expected ",
                      QuoteLineAt(expected, expected_offset), ", got ",
                      QuoteLineAt(actual, actual_offset));
}

// Empty if the character names no placeholder.
absl::string_view RegexOfPlaceholder(char name) {
  constexpr std::pair<char, absl::string_view> kPlaceholders[] = {
      {'s', R"([^\r\n]+)"},
      {'S', R"([^\r\n]*)"},
      {'a', ".+?"},
      {'A', ".*?"},
      {'d', R"(\d+)"},
      {'i', R"([+-]?\d+)"},
      {'x', "[0-9a-fA-F]+"},
      {'f', R"([+-]?\.?\d+\.?\d*(?:[Ee][+-]?\d+)?)"},
      {'c', "."},
      {'w', R"(\s*?)"},
      {'e', "/"},
      {'%', "%%?"}};
  for (const auto& [letter, regex] : kPlaceholders) {
    if (letter == name) return regex;
  }
  return {};
}

// A pattern as a regular expression, which can be truncated after any line.
struct Translation {
  struct LineStart {
    size_t in_pattern = 0;
    size_t in_regex = 0;
  };
  std::string regex;
  std::vector<LineStart> lines = {{}};  // The last entry marks the end.
};

Translation Translate(absl::string_view pattern) {
  Translation result;
  for (size_t at = 0; at < pattern.size();) {
    const absl::string_view rest = pattern.substr(at);
    const size_t regex_end = absl::StartsWith(rest, "%r") ? rest.find("%r", 2) : rest.npos;
    if (regex_end != absl::string_view::npos) {
      absl::StrAppend(&result.regex, "(?:", rest.substr(2, regex_end - 2), ")");
      at += regex_end + 2;
    } else if (rest[0] == '%' && !RegexOfPlaceholder(rest[1]).empty()) {
      absl::StrAppend(&result.regex, RegexOfPlaceholder(rest[1]));
      at += 2;
    } else {
      const size_t size = rest[0] == '\n' ? 1 : rest.find_first_of("%\n", 1);
      result.regex += RE2::QuoteMeta(re2::StringPiece(rest.data(), size));
      at += size;
      if (rest[0] == '\n') result.lines.push_back({at, result.regex.size()});
    }
  }
  return result;
}

RE2::Options ByteOptions() {
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_log_errors(false);
  options.set_max_mem(int64_t{256} << 20);
  return options;
}

// Finds by bisection how many lines of the pattern match a prefix of the output.
std::string DescribeFirstMismatch(absl::string_view pattern, const Translation& translation,
                                  const std::string& actual) {
  size_t matching = 0;
  size_t failing = translation.lines.size();
  size_t consumed = 0;
  while (failing - matching > 1) {
    const size_t middle = (matching + failing) / 2;
    const RE2 prefix(translation.regex.substr(0, translation.lines[middle].in_regex),
                     ByteOptions());
    re2::StringPiece match;
    if (prefix.Match(actual, 0, actual.size(), RE2::ANCHOR_START, &match, 1)) {
      matching = middle;
      consumed = match.size();
    } else {
      failing = middle;
    }
  }
  return DescribeMismatch(pattern, translation.lines[matching].in_pattern, actual, consumed);
}

}  // namespace

std::optional<std::string> CompareWithText(absl::string_view expected, absl::string_view actual) {
  const std::string normalized = Normalize(expected);
  const std::string actual_output = Normalize(actual);
  if (normalized == actual_output) return std::nullopt;
  const size_t offset = CountCommonPrefixBytes(normalized, actual_output);
  return DescribeMismatch(normalized, offset, actual_output, offset);
}

std::optional<std::string> CompareWithPattern(absl::string_view pattern, absl::string_view actual) {
  const std::string normalized = Normalize(pattern);
  const std::string actual_output = Normalize(actual);
  const Translation translation = Translate(normalized);
  const RE2 regex(translation.regex, ByteOptions());
  if (!regex.ok()) return absl::StrCat("bad expectation: ", regex.error());
  if (RE2::FullMatch(actual_output, regex)) return std::nullopt;
  return DescribeFirstMismatch(normalized, translation, actual_output);
}

}  // namespace hhfuzz
