#include "cli/campaign_display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/process/stop_signals.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(200);
constexpr absl::Duration kMinLogInterval = absl::Seconds(2);
constexpr absl::Duration kMaxLogInterval = absl::Minutes(1);
constexpr uint64_t kMaxSkipNotes = 20;
// More names than this would bury the findings. --json has them all.
constexpr size_t kMaxNames = 40;
constexpr size_t kSummaryIndent = 14;
constexpr size_t kSummaryWidth = 100;

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || absl::string_view(terminal) != "dumb");
}

size_t GetTerminalWidth() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string FormatAbbreviated(double number) {
  if (number >= 1e9) return absl::StrFormat("%.2fG", number / 1e9);
  if (number >= 1e6) return absl::StrFormat("%.2fM", number / 1e6);
  if (number >= 1e4) return absl::StrFormat("%.1fk", number / 1e3);
  return absl::StrFormat("%.0f", number);
}

std::string FormatRate(uint64_t count, absl::Duration elapsed) {
  return FormatAbbreviated(static_cast<double>(count) /
                           std::max(absl::ToDoubleSeconds(elapsed), 1e-6));
}

std::string FormatPercent(uint64_t part, uint64_t whole) {
  return absl::StrFormat(
      "%.1f%%", 100.0 * static_cast<double>(part) / std::max(static_cast<double>(whole), 1.0));
}

std::string DescribeActivity(const CampaignState& state) {
  const CampaignStats& stats = state.stats;
  switch (state.phase) {
    case Phase::kReplaying:
      return absl::StrCat("replayed ", FormatCount(state.triage->replayed_count, "stored finding"));
    case Phase::kLoading:
      return absl::StrCat("loaded ", FormatCount(state.corpus.loaded, "program"));
    case Phase::kReducing:
      return "reducing";
    case Phase::kSearching:
      break;
  }
  return absl::StrFormat("%s cases (%s/s)  %s instr/s  %s features  %s inconclusive",
                         FormatAbbreviated(static_cast<double>(stats.cases)),
                         FormatRate(stats.cases, state.elapsed),
                         FormatRate(stats.instructions, state.elapsed),
                         FormatAbbreviated(static_cast<double>(state.corpus.features)),
                         FormatPercent(stats.inconclusive, stats.cases));
}

std::string FormatStatusLine(const CampaignState& state) {
  return absl::StrCat(absl::FormatDuration(absl::Floor(state.elapsed, absl::Seconds(1))), "  ",
                      FormatCount(state.triage->findings.size(), "finding"), "  ",
                      DescribeActivity(state));
}

void AppendNames(absl::string_view label, std::vector<std::string> names, std::string& text) {
  if (names.empty()) return;
  if (const size_t count = names.size(); count > kMaxNames) {
    names.resize(kMaxNames);
    names.push_back(absl::StrCat("and ", count - kMaxNames, " more"));
  }
  std::string line = absl::StrFormat("  %-*s", kSummaryIndent - 3, label);
  for (const std::string& name : names) {
    if (line.size() + 1 + name.size() > kSummaryWidth) {
      absl::StrAppend(&text, line, "\n");
      line.assign(kSummaryIndent - 1, ' ');
    }
    absl::StrAppend(&line, " ", name);
  }
  absl::StrAppend(&text, line, "\n");
}

void AppendCoverage(const CampaignOptions& options, const CampaignState& state, std::string& text) {
  const CampaignStats& stats = state.stats;
  const absl::Span<const NamedEntry> rules = options.cases.capabilities().rules;
  if (!rules.empty()) {
    const std::vector<std::string> unfired_rules = stats.GetRulesNeverFired(rules);
    absl::StrAppendFormat(&text, "rewrites      %d, by %d of %d rules\n",
                          std::reduce(stats.rule_counts.begin(), stats.rule_counts.end()),
                          rules.size() - unfired_rules.size(), rules.size());
    AppendNames("never fired", unfired_rules, text);
  }
  absl::StrAppendFormat(&text, "opcodes       %d of %d ran\n", stats.opcodes.count(), kOpCount);
  AppendNames("never ran", stats.GetOpcodesNeverRun(), text);
  if (const auto rule = options.cases.focus_rule()) {
    absl::StrAppendFormat(&text, "focus         %s fired %s in %s; the rewritten code ran for %d\n",
                          rules[*rule].name, FormatCount(stats.focus.fired, "time"),
                          FormatCount(stats.focus.cases, "program"), stats.focus.ran);
  }
  const CorpusCounts& corpus = state.corpus;
  if (!options.cases.feedback && options.corpus_files.empty()) return;
  absl::StrAppendFormat(&text, "corpus        %d loaded, %d skipped, %d kept, %d saved; %s\n",
                        corpus.loaded, corpus.skipped, corpus.kept, corpus.saved,
                        FormatCount(corpus.features, "feature"));
}

void AppendFinding(const TrackedFinding& finding, std::string& text) {
  absl::StrAppendFormat(&text, "  %10d  %s  %-9s  %s", finding.count, finding.signature().GetId(),
                        NameOf(finding.status), finding.signature().ToString());
  if (finding.stored && finding.stored->reduced_instructions) {
    absl::StrAppend(&text, "  (reduced to ",
                    FormatCount(finding.stored->fewest_instructions(), "instruction"), ")");
  }
  if (!finding.similar.empty())
    absl::StrAppend(&text, "  (group ", finding.stored->group.GetId(), ")");
  text += "\n";
}

void AppendFindings(const TriageResult& result, std::string& text) {
  absl::StrAppendFormat(&text, "findings      %d\n", result.findings.size());
  // The findings of a group stand together, where its first one was seen.
  std::map<Signature, size_t> group_indexes;
  std::vector<std::string> groups;
  for (const TrackedFinding& finding : result.findings) {
    const Signature& group = finding.stored ? finding.stored->group : finding.signature();
    const auto [entry, is_new] = group_indexes.try_emplace(group, groups.size());
    AppendFinding(finding, is_new ? groups.emplace_back() : groups[entry->second]);
  }
  for (const std::string& group : groups) text += group;

  if (!result.flaky.empty())
    absl::StrAppendFormat(&text, "flaky         %d\n", result.flaky.size());
  for (const FlakyFailure& failure : result.flaky) {
    absl::StrAppendFormat(&text, "  %10d  %s  (did not repeat)\n", failure.count,
                          failure.signature.ToString());
  }
  if (!result.fixed.empty())
    absl::StrAppendFormat(&text, "fixed         %d\n", result.fixed.size());
  for (const FixedFinding& fixed : result.fixed) {
    absl::StrAppendFormat(&text, "%*s%s  %s%s\n", kSummaryIndent, "", fixed.signature.GetId(),
                          fixed.signature.ToString(),
                          fixed.is_known ? "  (take it off the list of known findings)" : "");
  }
}

}  // namespace

CampaignDisplay::CampaignDisplay()
    : is_terminal_(CanRedraw()), next_update_(is_terminal_ ? kRedrawInterval : kMinLogInterval) {}

void CampaignDisplay::Start(const CampaignOptions& options) {
  DeferStopSignals();
  absl::FPrintF(stderr, "fuzzing with --seed %d --jobs %d%s\n", options.cases.seed,
                options.cases.environment.workers.jobs, options.flags);
}

bool CampaignDisplay::OnProgress(const CampaignState& state) {
  elapsed_ = state.elapsed;
  if (state.elapsed >= next_update_) {
    if (is_terminal_) {
      // A line that wraps could not be redrawn.
      absl::FPrintF(stderr, "\r%s\033[K",
                    FormatStatusLine(state).substr(0, GetTerminalWidth() - 1));
      next_update_ = state.elapsed + kRedrawInterval;
    } else {
      absl::FPrintF(stderr, "%s\n", FormatStatusLine(state));
      next_update_ += std::clamp(next_update_, kMinLogInterval, kMaxLogInterval);
    }
  }
  return !StopSignalIsPending();
}

void CampaignDisplay::OnFinding(const TrackedFinding& finding) {
  const std::string when = finding.is_replayed
                               ? "from the store"
                               : absl::StrFormat("after %.2fs", absl::ToDoubleSeconds(elapsed_));
  OnNote(absl::StrCat(NameOf(finding.status), " finding ", finding.signature().GetId(), " ", when,
                      ": ", finding.signature().ToString()));
}

void CampaignDisplay::OnSkippedFile(absl::string_view problem) {
  if (++skipped_files_ <= kMaxSkipNotes) OnNote(absl::StrCat("skipped ", problem));
  if (skipped_files_ == kMaxSkipNotes + 1) OnNote("further skipped files are only counted");
}

void CampaignDisplay::OnNote(absl::string_view note) {
  EraseStatusLine();
  absl::FPrintF(stderr, "%s\n", EscapeNonPrintable(note));
}

void CampaignDisplay::EraseStatusLine() const {
  if (is_terminal_) absl::FPrintF(stderr, "\r\033[K");
}

std::string SummarizeCampaign(const CampaignOptions& options, const CampaignState& state) {
  const CampaignStats& stats = state.stats;
  std::string text =
      absl::StrFormat("cases         %d in %.1fs (%s/s), of which %s were mutants\n", stats.cases,
                      absl::ToDoubleSeconds(state.elapsed), FormatRate(stats.cases, state.elapsed),
                      FormatPercent(stats.mutants, stats.cases));
  absl::StrAppendFormat(&text, "instructions  %d (%s/s), of which %s ran\n", stats.instructions,
                        FormatRate(stats.instructions, state.elapsed),
                        FormatPercent(stats.instructions_reached, stats.instructions));
  AppendCoverage(options, state, text);
  absl::StrAppendFormat(&text, "inconclusive  %d (%s)\n", stats.inconclusive,
                        FormatPercent(stats.inconclusive, stats.cases));
  for (const CampaignStats::Reason& reason : stats.reasons) {
    absl::StrAppendFormat(&text, "  %10d  %s\n", reason.count, reason.name);
  }
  AppendFindings(*state.triage, text);
  return text;
}

}  // namespace hhfuzz
