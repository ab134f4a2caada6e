// The HTML report: page/report.html, filled in. It reads well without its script.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "reports/html_findings.h"
#include "reports/plot.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kTemplate =
#include "reports/page/report.html.inc"
    ;
constexpr absl::string_view kStyle =
#include "reports/page/report.css.inc"
    ;
constexpr absl::string_view kScript =
#include "reports/page/report.js.inc"
    ;

constexpr size_t kMaxCampaignRows = 50;

std::string Percent(uint64_t part, uint64_t whole) {
  const double share =
      static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
  return absl::StrFormat("%.1f%%", 100 * share);
}

std::string StartOf(const CampaignRecord& campaign) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", campaign.started, absl::UTCTimeZone());
}

std::string Provenance(const Report& report) {
  std::string html = absl::StrCat("Version ", CampaignRecord::Version());
  if (!report.options.commit.empty()) {
    absl::StrAppend(&html, " · commit <code>", EscapeXml(report.options.commit), "</code>");
  }
  if (!report.campaigns.empty()) {
    absl::StrAppend(&html, " · ", FormatCount(report.campaigns.size(), "campaign"),
                    ", last started ", StartOf(report.campaigns.front()), " UTC");
  }
  return html;
}

std::string Totals(const Report& report) {
  if (report.campaigns.empty()) return "";
  const CampaignRecord& totals = report.totals;
  std::string html = R"(<dl class="totals">)";
  const auto add = [&html](absl::string_view term, absl::string_view value) {
    absl::StrAppend(&html, "<div><dt>", term, "</dt><dd>", value, "</dd></div>");
  };
  add("Programs checked", FormatNumber(totals.cases));
  add("Time", FormatElapsedTime(totals.elapsed));
  add("Programs a second", FormatNumber(GetCaseRate(totals)));
  if (const size_t rules = totals.rules.size(); rules > 0) {
    add("Rules fired", absl::StrCat(rules - report.RulesThatNeverFired().size(), " of ", rules));
  }
  add("Instructions reached", Percent(totals.instructions_reached, totals.instructions));
  add("Inconclusive", Percent(totals.inconclusive, totals.cases));
  return html + "</dl>";
}

double Seconds(int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

PlotSeries RateOverTime(const std::vector<CampaignSample>& timeline) {
  if (timeline.empty()) return {};
  // Cases arrive in batches, so a rate over a shorter time is mostly noise.
  const double length = Seconds(timeline.back().milliseconds);
  const double shortest = std::max(length / 40, std::min(length / 4, 1.0));
  PlotSeries points;
  CampaignSample start;
  for (const CampaignSample& sample : timeline) {
    const double interval = Seconds(sample.milliseconds) - Seconds(start.milliseconds);
    if (interval <= 0 || interval < shortest) continue;
    // A remainder that is too short for its own point joins this interval, so no case is omitted.
    const double remainder = length - Seconds(sample.milliseconds);
    if (&sample != &timeline.back() && remainder < shortest) continue;
    const double cases = static_cast<double>(sample.cases) - static_cast<double>(start.cases);
    points.push_back({Seconds(sample.milliseconds), cases / interval});
    start = sample;
  }
  return points;
}

PlotSeries TotalOverTime(const std::vector<CampaignSample>& timeline,
                         uint64_t CampaignSample::* total) {
  if (timeline.empty() || timeline.back().*total == 0) return {};
  PlotSeries points(1);
  for (const CampaignSample& sample : timeline) {
    points.push_back({Seconds(sample.milliseconds), static_cast<double>(sample.*total)});
  }
  return points;
}

std::string Plots(const Report& report) {
  std::vector<PlotSeries> rates;
  std::vector<PlotSeries> rules;
  std::vector<PlotSeries> features;
  for (size_t i = 0; i < std::min(report.campaigns.size(), Report::kDetailedCampaigns); ++i) {
    const std::vector<CampaignSample>& timeline = report.campaigns[i].timeline;
    rates.push_back(RateOverTime(timeline));
    rules.push_back(TotalOverTime(timeline, &CampaignSample::rules_fired));
    features.push_back(TotalOverTime(timeline, &CampaignSample::features));
  }
  return absl::StrCat(
      R"(<div class="plots">)", PlotFigure("Programs per second", rates),
      PlotFigure("Coverage: rules fired", rules, static_cast<double>(report.totals.rules.size())),
      PlotFigure("Coverage: features seen", features), "</div>");
}

// Its swatch is the plots' legend.
std::string CampaignRow(const CampaignRecord& campaign, size_t index) {
  const std::string swatch =
      absl::StrFormat(R"(<svg class="swatch series-%d" viewBox="0 0 28 8" aria-hidden="true">)"
                      R"(<polyline points="0,4 28,4"/></svg>)",
                      index);
  std::string reasons;
  for (const NamedCount& reason : campaign.inconclusive_reasons) {
    absl::StrAppend(&reasons, EscapeXml(EscapeLine(reason.name)), ": ", FormatNumber(reason.count),
                    "\n");
  }
  std::string notes = campaign.is_finished ? "" : " <small>unfinished</small>";
  for (const NamedCount& failure : campaign.flaky_failures) {
    absl::StrAppend(&notes, "<br><small>flaky: ", EscapeXml(EscapeLine(failure.name)), ", ",
                    FormatCount(failure.count, "time"), "</small>");
  }
  return absl::StrFormat(
      R"(<tr><td>%s</td><td class="nowrap">%s%s</td><td>%s</td><td class="number">%d</td>)"
      R"(<td class="number">%s</td><td class="number">%s</td><td class="number">%s</td>)"
      R"(<td class="number" title="%s">%s</td></tr>)"
      R"(<tr class="continued"><td></td><td colspan="7">%s</td></tr>)",
      campaign.timeline.empty() ? "" : swatch, StartOf(campaign), notes,
      EscapeXml(EscapeLine(campaign.version)), campaign.jobs, FormatElapsedTime(campaign.elapsed),
      FormatNumber(campaign.cases), FormatNumber(GetCaseRate(campaign)), reasons,
      FormatNumber(campaign.inconclusive), HtmlCommand(FormatCampaignCommand(campaign)));
}

std::string FormatCampaigns(const Report& report) {
  if (report.campaigns.empty()) return R"(<p class="note">The store holds no campaign.</p>)";
  std::string html =
      Plots(report) +
      R"(<div class="table" tabindex="0" role="group" aria-label="FormatCampaigns"><table><thead><tr>)"
      R"(<th>Line</th><th>Started, UTC</th><th>Version</th><th class="number">Jobs</th>)"
      R"(<th class="number">Time</th><th class="number">Programs</th>)"
      R"(<th class="number">Per second</th><th class="number">Inconclusive</th>)"
      "</tr></thead><tbody>";
  const size_t rows = std::min(report.campaigns.size(), kMaxCampaignRows);
  for (size_t i = 0; i < rows; ++i) html += CampaignRow(report.campaigns[i], i);
  html += "</tbody></table></div>";
  if (rows < report.campaigns.size()) {
    absl::StrAppend(&html, R"(<p class="note">And )",
                    FormatCount(report.campaigns.size() - rows, "older campaign"), ".</p>");
  }
  return html;
}

// Empty for a rule of another version.
absl::string_view DescriptionOf(const Report& report, absl::string_view rule) {
  for (const NamedEntry& entry : report.options.rules) {
    if (entry.name == rule) return entry.description;
  }
  return "";
}

std::string RuleTable(const Report& report, absl::string_view label,
                      absl::Span<const NamedCount> rules) {
  std::string html =
      absl::StrCat(R"(<div class="table" tabindex="0" role="group" aria-label=")", label,
                   R"("><table><thead><tr><th>Rule</th><th>What it does</th>)"
                   R"(<th class="number">Fired</th></tr></thead><tbody>)");
  for (const NamedCount& rule : rules) {
    absl::StrAppend(&html, R"(<tr><td class="nowrap"><code>)", EscapeXml(EscapeLine(rule.name)),
                    R"(</code></td><td class="wide">)", EscapeXml(DescriptionOf(report, rule.name)),
                    R"(</td><td class="number">)", FormatNumber(rule.count), "</td></tr>");
  }
  return html + "</tbody></table></div>";
}

std::string Rules(const Report& report) {
  std::vector<NamedCount> rules = report.totals.rules;
  if (rules.empty()) return R"(<p class="note">No campaign has counted them.</p>)";
  std::ranges::stable_sort(
      rules, [](const NamedCount& a, const NamedCount& b) { return a.count < b.count; });
  const size_t idle = report.RulesThatNeverFired().size();
  const absl::Span<const NamedCount> all = rules;
  return absl::StrCat(R"(<div id="never-fired">)",
                      idle == 0 ? R"(<p class="note">Every rule fired.</p>)"
                                : RuleTable(report, "Rules that never fired", all.first(idle)),
                      R"(</div><details class="more"><summary>The )",
                      FormatCount(rules.size() - idle, "rule"),
                      " that fired, the rarest first</summary>",
                      RuleTable(report, "Rules that fired", all.subspan(idle)), "</details>");
}

}  // namespace

std::string HtmlReport(const Report& report) {
  const bool is_failing = !report.findings.empty() && report.findings.front().needs_attention();
  // In one pass, so that a placeholder in a finding's text stays as it is.
  return absl::StrReplaceAll(kTemplate, {{"/*{{style}}*/", kStyle},
                                         {"/*{{script}}*/", kScript},
                                         {"{{headline}}", report.Headline()},
                                         {"{{verdict}}", is_failing ? "failing" : "passing"},
                                         {"{{provenance}}", Provenance(report)},
                                         {"{{totals}}", Totals(report)},
                                         {"{{findings}}", HtmlFindings(report)},
                                         {"{{campaigns}}", FormatCampaigns(report)},
                                         {"{{rules}}", Rules(report)}});
}

}  // namespace hhfuzz
