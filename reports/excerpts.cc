#include "reports/excerpts.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "support/sequence_matching.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

using Lines = absl::Span<const absl::string_view>;

constexpr size_t kMaxLineBytes = 300;
constexpr size_t kContextLines = 3;
// Only so many lines of each side are compared.
constexpr size_t kMaxAlignedLines = 200;
constexpr size_t kMaxDiffLines = 60;

ExcerptLine Gap(size_t lines) {
  return {ExcerptLine::kGap, absl::StrCat("… ", FormatCount(lines, "line"))};
}

// Which of `size` lines lie within `radius` of a centre, up to `max_lines` of them.
std::vector<bool> Near(const std::vector<size_t>& centres, size_t radius, size_t size,
                       size_t max_lines) {
  std::vector<bool> near(size);
  for (const size_t centre : centres) {
    const size_t end = std::min(size, centre + radius + 1);
    for (size_t i = centre - std::min(centre, radius); i < end && max_lines > 0; ++i) {
      if (!near[i]) --max_lines;
      near[i] = true;
    }
  }
  return near;
}

template <typename MakeLine>
Excerpt WithGaps(const std::vector<bool>& shown, MakeLine make_line) {
  Excerpt excerpt;
  size_t skipped = 0;
  for (size_t i = 0; i < shown.size(); ++i) {
    if (!shown[i]) {
      ++skipped;
      continue;
    }
    if (skipped > 0) excerpt.push_back(Gap(skipped));
    skipped = 0;
    excerpt.push_back(make_line(i));
  }
  if (skipped > 0) excerpt.push_back(Gap(skipped));
  return excerpt;
}

struct Edit {
  ExcerptLine::Kind kind;
  absl::string_view text;
};

// By their longest common subsequence.
void Align(Lines before, Lines after, std::vector<Edit>& edits) {
  size_t next = 0;  // In `before`.
  size_t first_added = 0;
  std::vector<uint32_t> matches = MatchLines(before, after);
  matches.push_back(static_cast<uint32_t>(before.size()));
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] == kUnmatched) continue;
    while (next < matches[i]) edits.push_back({ExcerptLine::kRemoved, before[next++]});
    while (first_added < i) edits.push_back({ExcerptLine::kAdded, after[first_added++]});
    if (i < after.size()) edits.push_back({ExcerptLine::kPlain, before[next++]});
    first_added = i + 1;
  }
}

// Both are cut at the same place, so that the first difference shows even on a very long line.
size_t StartOfInterest(absl::string_view before, absl::string_view after) {
  const size_t common = CountCommonPrefixBytes(before, after);
  return common < kMaxLineBytes / 2 ? 0 : common - kMaxLineBytes / 4;
}

Excerpt OutputDiff(Lines before, Lines after) {
  const size_t common =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first -
      before.begin();
  std::vector<Edit> edits;
  for (const absl::string_view line : before.first(common))
    edits.push_back({ExcerptLine::kPlain, line});
  before.remove_prefix(common);
  after.remove_prefix(common);
  Align(before.subspan(0, kMaxAlignedLines), after.subspan(0, kMaxAlignedLines), edits);

  std::vector<size_t> changes;
  for (size_t i = common; i < edits.size(); ++i) {
    if (edits[i].kind != ExcerptLine::kPlain) changes.push_back(i);
  }
  if (changes.empty()) changes.push_back(common);
  const bool both_go_on = !before.empty() && !after.empty();
  const size_t start = both_go_on ? StartOfInterest(before[0], after[0]) : 0;
  Excerpt diff = WithGaps(Near(changes, kContextLines, edits.size(), kMaxDiffLines), [&](size_t i) {
    const absl::string_view text = edits[i].text;
    const bool is_cut =
        start > 0 && (text.data() == before[0].data() || text.data() == after[0].data());
    return ExcerptLine{edits[i].kind,
                       absl::StrCat(is_cut ? "…" : "",
                                    EscapeLine(text.substr(is_cut ? start : 0), kMaxLineBytes))};
  });
  if (std::max(before.size(), after.size()) > kMaxAlignedLines) {
    diff.push_back({ExcerptLine::kGap, "… the rest was not compared"});
  }
  return diff;
}

bool LacksFinalNewline(const RunRecord& run) {
  return !run.output.empty() && !absl::EndsWith(run.output, "\n");
}

std::string EndingOf(const RunRecord& run) {
  return absl::StrCat(EscapeLine(run.termination), "; exit status ", run.exit_status);
}

}  // namespace

Excerpt ListingExcerpt(absl::string_view listing, const std::vector<uint64_t>& blamed_lines,
                       size_t max_lines) {
  const std::vector<absl::string_view> lines = SplitLines(listing);
  std::vector<bool> is_blamed(lines.size());
  std::vector<size_t> centres;
  for (const uint64_t number : blamed_lines) {
    if (number == 0 || number > lines.size()) continue;
    is_blamed[number - 1] = true;
    centres.push_back(number - 1);
  }
  size_t radius = max_lines;
  if (centres.empty() || lines.size() <= max_lines) {
    centres = {0};
  } else {
    radius = std::max(kContextLines, max_lines / centres.size() / 2);
  }
  return WithGaps(Near(centres, radius, lines.size(), max_lines), [&](size_t i) {
    return ExcerptLine{is_blamed[i] ? ExcerptLine::kBlamed : ExcerptLine::kPlain,
                       EscapeLine(lines[i], kMaxLineBytes), i + 1};
  });
}

Excerpt OutcomeDiff(const Finding& finding) {
  if (!finding.original || !finding.optimized) return {};
  const RunRecord& before = *finding.original;
  const RunRecord& after = *finding.optimized;
  if (before == after) return {};

  Excerpt diff = OutputDiff(SplitLines(before.output), SplitLines(after.output));
  if (!before.output.empty() && !after.output.empty() &&
      LacksFinalNewline(before) != LacksFinalNewline(after)) {
    diff.push_back({LacksFinalNewline(before) ? ExcerptLine::kRemoved : ExcerptLine::kAdded,
                    "[no line feed at the end]"});
  }
  const bool same_ending =
      before.termination == after.termination && before.exit_status == after.exit_status;
  diff.push_back({same_ending ? ExcerptLine::kPlain : ExcerptLine::kRemoved,
                  absl::StrCat("[", EndingOf(before), "]")});
  if (!same_ending) diff.push_back({ExcerptLine::kAdded, absl::StrCat("[", EndingOf(after), "]")});
  return diff;
}

std::string PrintDiff(const Excerpt& diff) {
  std::string text = "--- original\n+++ optimized\n";
  for (const ExcerptLine& line : diff) {
    const char* sign = line.kind == ExcerptLine::kAdded ? "+" : " ";
    absl::StrAppend(&text, line.kind == ExcerptLine::kRemoved ? "-" : sign, line.text, "\n");
  }
  return text;
}

std::string DescribeOutcomes(const Finding& finding) {
  if (finding.original && finding.optimized) {
    return absl::StrCat("Both runs print the same and end alike: ", EndingOf(*finding.original),
                        ".");
  }
  const auto describe = [](const std::optional<RunRecord>& run) {
    return run ? EndingOf(*run) : "no outcome";
  };
  return absl::StrCat("Original run: ", describe(finding.original),
                      ". Optimized run: ", describe(finding.optimized), ".");
}

}  // namespace hhfuzz
