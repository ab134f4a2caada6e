#include "triage/sanitizer_log.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr size_t kMaxReportBytes = 64 << 10;

// SUMMARY: AddressSanitizer: heap-use-after-free /src/pool.cc:12:3 in hhfuzz::Pool::Get(int)
bool IsSummary(absl::string_view line) {
  return absl::StartsWith(line, "SUMMARY: ") && absl::StrContains(line, "Sanitizer: ");
}

bool BeginsReport(absl::string_view line) {
  return absl::StrContains(line, "Sanitizer: ") || absl::StrContains(line, ": runtime error: ");
}

// Our innermost function in a stack, whose lines are: #1 0x55d0 in hhfuzz::Pool::Get(int) /src/...
std::optional<std::string> FindInnermostFunction(absl::Span<const absl::string_view> report) {
  constexpr absl::string_view kOurs = " in hhfuzz::";
  for (const absl::string_view line : report) {
    const size_t start = line.find(kOurs);
    if (start == absl::string_view::npos) continue;
    const std::string name =
        absl::StrReplaceAll(line.substr(start + kOurs.size()), {{"(anonymous namespace)::", ""}});
    return name.substr(0, name.find_first_of("(<[ "));
  }
  return std::nullopt;
}

// "pool.cc" for "/src/pool.cc:12:3", and "target" for "(/out/target+0x4f2a)".
std::string GetFileName(absl::string_view location) {
  location.remove_prefix(location.rfind('/') + 1);
  return std::string(location.substr(0, location.find_first_of(":+")));
}

}  // namespace

std::optional<SanitizerLog> ParseSanitizerLog(absl::string_view log) {
  std::vector<absl::string_view> lines = SplitLines(absl::StripPrefix(log, "\xef\xbb\xbf"));
  for (absl::string_view& line : lines) line = absl::StripTrailingAsciiWhitespace(line);
  const auto summary = std::ranges::find_if(lines, IsSummary);
  if (summary == lines.end()) return std::nullopt;
  const auto first = std::find_if(lines.begin(), summary, BeginsReport);
  const absl::Span<const absl::string_view> report(&*first, summary - first + 1);

  std::vector<absl::string_view> words = absl::StrSplit(*summary, ' ', absl::SkipEmpty());
  words.resize(std::max<size_t>(words.size(), 4));
  const bool is_leak = absl::StrContains(*summary, " leaked in ");
  const std::string location =
      FindInnermostFunction(report).value_or(is_leak ? "" : GetFileName(words[3]));

  std::string explanation(absl::StripPrefix(*summary, "SUMMARY: "));
  if (absl::string_view preset = lines.front(); absl::ConsumePrefix(&preset, "preset: ")) {
    absl::StrAppend(&explanation, "\nIt shows in a build with the preset ", preset, ".");
  }
  return SanitizerLog{
      .signature = {SignatureKind::kSanitizer, location, std::string(is_leak ? "leak" : words[2])},
      .explanation = explanation,
      .report = TruncateText(absl::StrJoin(report, "\n"), kMaxReportBytes)};
}

}  // namespace hhfuzz
