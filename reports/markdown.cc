// Markdown for a CI summary or a bug report. Whatever comes from the store stands in a code span or
// a fenced block, where it is neither markup nor a link nor a mention.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "reports/excerpts.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// Well under GitHub's limit, so that a job may add to its summary.
constexpr size_t kMaxBytes = 900'000;
constexpr size_t kMaxTableRows = 100;
constexpr size_t kMaxCampaigns = 20;
constexpr size_t kMaxRules = 200;
constexpr size_t kMaxBlockBytes = 8 << 10;
constexpr size_t kMaxMarkdownListingLines = 150;

// Renderers disagree on how to escape a bar in a table's code span, so neither it nor the backtick
// appears.
std::string Code(absl::string_view bytes) {
  if (bytes.empty()) return "";
  return absl::StrCat(
      "`", absl::StrReplaceAll(EscapeLine(bytes, 120), {{"`", "\\x60"}, {"|", "\\x7c"}}), "`");
}

std::string Block(absl::string_view language, absl::string_view bytes) {
  const std::string text = EscapeNonPrintable(TruncateText(bytes, kMaxBlockBytes));
  size_t longest_run = 2;
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
  }
  const std::string fence(longest_run + 1, '`');
  return absl::StrCat(fence, language, "\n", absl::StripSuffix(text, "\n"), "\n", fence, "\n\n");
}

// Blame is marked with a comment, so that a whole listing can be pasted into a file.
std::string ListingBlock(absl::string_view listing, const std::vector<uint64_t>& blamed_lines) {
  std::string text;
  for (const ExcerptLine& line : ListingExcerpt(listing, blamed_lines, kMaxMarkdownListingLines)) {
    absl::StrAppend(&text, line.text, line.kind == ExcerptLine::kBlamed ? "  # <- blamed" : "",
                    "\n");
  }
  return Block("hhas", text);
}

std::string Folded(absl::string_view title, absl::string_view body) {
  return absl::StrCat("<details><summary>", title, "</summary>\n\n", body, "</details>\n\n");
}

std::string AndMore(size_t shown, size_t total, absl::string_view noun) {
  if (total <= shown) return "";
  return absl::StrCat("And ", FormatCount(total - shown, absl::StrCat("more ", noun)), ".\n\n");
}

std::string Introduction(const Report& report) {
  std::string text =
      absl::StrCat("# hhfuzz: ", report.Headline(), "\n\nVersion ", CampaignRecord::Version());
  if (!report.options.commit.empty())
    absl::StrAppend(&text, ", commit ", Code(report.options.commit));
  const CampaignRecord& totals = report.totals;
  if (!report.campaigns.empty()) {
    absl::StrAppend(&text, ". ", FormatCount(report.campaigns.size(), "campaign"), " checked ",
                    FormatCount(totals.cases, "program"), " in ", FormatElapsedTime(totals.elapsed),
                    "; ", FormatNumber(totals.inconclusive), " inconclusive");
  }
  return absl::StrCat(text, ".\n\n");
}

std::string FindingsTable(const Report& report) {
  if (report.findings.size() < 2) return "";
  std::string text = "| ID | Status | Signature | Count | Instructions |\n|---|---|---|--:|--:|\n";
  for (size_t i = 0; i < std::min(kMaxTableRows, report.findings.size()); ++i) {
    const FindingSummary& finding = report.findings[i];
    absl::StrAppendFormat(&text, "| %s | %s | %s | %s | %s |\n", Code(finding.id),
                          NameOf(finding.status), Code(finding.signature.ToString()),
                          FormatNumber(finding.count), FormatNumber(finding.fewest_instructions()));
  }
  return absl::StrCat(text, "\n", AndMore(kMaxTableRows, report.findings.size(), "finding"));
}

std::string FormatFactsAsMarkdown(const StoredFinding& finding) {
  const Finding& example = finding.smallest();
  std::string text = absl::StrFormat("- Finding %s, %s; seen %s, from %s to %s\n", Code(finding.id),
                                     NameOf(finding.status), FormatCount(finding.count, "time"),
                                     Code(finding.first_seen), Code(finding.last_seen));
  const auto add = [&text](absl::string_view label, absl::string_view value) {
    if (!value.empty()) absl::StrAppend(&text, "- ", label, ": ", Code(value), "\n");
  };
  add("Blamed", example.culprit);
  add("Origin", example.origin);
  add("External command", example.command);
  for (const Signature& other : finding.similar) add("Similar finding", other.ToString());
  return text + "\n";
}

std::string FindingSection(const StoredFinding& finding, const ReportOptions& options) {
  const Finding& example = finding.smallest();
  std::string text = FormatFactsAsMarkdown(finding) + Block("text", example.explanation);
  if (const Excerpt diff = OutcomeDiff(example); !diff.empty())
    text += Block("diff", PrintDiff(diff));
  if (!example.program.empty()) {
    const std::string file = GetListingName(finding);
    absl::StrAppend(&text, &example == &finding.example ? "The program" : "The reduced program",
                    ", ", Code(file), ", has ", FormatCount(example.instructions, "instruction"),
                    ":\n\n", ListingBlock(example.program, example.blamed_lines),
                    "To see it again, from that file or from the store:\n\n");
    text += Block(
        "sh", absl::StrCat(
                  FormatFileReproCommand(example, GetListingPath(options.listings_directory, file)),
                  "\n", FormatStoreReproCommand(finding, options.database_flag, &example)));
  }
  if (const MarkedListing& optimized = example.optimized_program; !optimized.text.empty()) {
    text += Folded("After optimizing", ListingBlock(optimized.text, optimized.marked_lines));
  }
  if (!example.sanitizer_report.empty()) {
    text += Folded("Sanitizer report", Block("text", example.sanitizer_report));
  }
  // Those that need no attention are folded, unless they were asked for.
  const bool is_folded = !finding.needs_attention() && options.keys.empty();
  return absl::StrCat("## ", Code(finding.signature.ToString()), "\n\n",
                      is_folded ? Folded(NameOf(finding.status), text) : text);
}

std::string CampaignsSection(const Report& report) {
  if (report.campaigns.empty()) return "";
  std::string commands;
  for (size_t i = 0; i < std::min(kMaxCampaigns, report.campaigns.size()); ++i) {
    const CampaignRecord& campaign = report.campaigns[i];
    absl::StrAppendFormat(&commands, "# %s UTC, version %s: %s in %s, %s a second%s\n%s\n",
                          absl::FormatTime("%Y-%m-%d %H:%M", campaign.started, absl::UTCTimeZone()),
                          EscapeLine(campaign.version), FormatCount(campaign.cases, "program"),
                          FormatElapsedTime(campaign.elapsed), FormatNumber(GetCaseRate(campaign)),
                          campaign.is_finished ? "" : "; unfinished",
                          FormatCampaignCommand(campaign));
    for (const NamedCount& failure : campaign.flaky_failures) {
      absl::StrAppend(&commands, "# flaky: ", EscapeLine(failure.name), ", ",
                      FormatCount(failure.count, "time"), "\n");
    }
  }
  return absl::StrCat("## Campaigns\n\n", Block("sh", commands),
                      AndMore(kMaxCampaigns, report.campaigns.size(), "campaign"));
}

std::string RulesSection(const Report& report) {
  const size_t rules = report.totals.rules.size();
  if (rules == 0) return "";
  const std::vector<std::string> idle = report.RulesThatNeverFired();
  std::string text =
      absl::StrCat("## Rules\n\n", rules - idle.size(), " of ", rules, " rules fired.");
  for (size_t i = 0; i < std::min(kMaxRules, idle.size()); ++i) {
    absl::StrAppend(&text, i == 0 ? " Never fired: " : ", ", Code(idle[i]));
  }
  return absl::StrCat(text, "\n\n", AndMore(kMaxRules, idle.size(), "rule"));
}

}  // namespace

std::string MarkdownReport(const Report& report) {
  std::string text = Introduction(report) + FindingsTable(report);
  const std::string ending = CampaignsSection(report) + RulesSection(report);
  size_t shown = 0;
  for (const StoredFinding& finding : report.detailed) {
    const std::string section = FindingSection(finding, report.options);
    if (text.size() + section.size() + ending.size() > kMaxBytes) break;
    text += section;
    ++shown;
  }
  if (shown < report.findings.size()) {
    absl::StrAppend(&text,
                    "Not shown in full: ", FormatCount(report.findings.size() - shown, "finding"),
                    ". `hhfuzz findings list` has them all.\n\n");
  }
  text += ending;
  text.pop_back();
  return text;
}

}  // namespace hhfuzz
