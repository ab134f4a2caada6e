#include "reports/report.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "reports/store/store.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

absl::StatusOr<std::vector<FindingSummary>> FindEach(Store& store,
                                                     const std::vector<std::string>& keys) {
  std::vector<FindingSummary> findings;
  std::set<std::string> signatures;
  for (const std::string& key : keys) {
    HH_VALUE_OR_RETURN(finding, store.Find(key));
    if (signatures.insert(finding.signature.ToString()).second) findings.push_back(finding);
  }
  return findings;
}

absl::Status Load(Store& store, Report& report) {
  HH_VALUE_OR_RETURN(findings, SelectFindings(store, report.options));
  report.findings = std::move(findings);
  for (size_t i = 0; i < std::min(report.findings.size(), report.options.max_detailed); ++i) {
    HH_VALUE_OR_RETURN(finding, store.Find(report.findings[i].signature.ToString()));
    report.detailed.push_back(std::move(finding));
  }

  HH_VALUE_OR_RETURN(campaigns, store.LoadCampaigns(Report::kDetailedCampaigns));
  HH_VALUE_OR_RETURN(rules, store.LoadRuleTotals());
  report.campaigns = std::move(campaigns);
  CampaignRecord& totals = report.totals;
  totals.rules = std::move(rules);
  for (const CampaignRecord& campaign : report.campaigns) {
    totals.elapsed += campaign.elapsed;
    totals.cases += campaign.cases;
    totals.instructions += campaign.instructions;
    totals.instructions_reached += campaign.instructions_reached;
    totals.rewrites += campaign.rewrites;
    totals.inconclusive += campaign.inconclusive;
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t Report::CountWithStatus(FindingStatus status) const {
  return std::ranges::count_if(findings,
                               [&](const FindingSummary& f) { return f.status == status; });
}

std::string Report::Headline() const {
  if (findings.empty()) return "No findings";
  const FindingStatus first = findings.front().status;
  if (first == findings.back().status)
    return FormatCount(findings.size(), absl::StrCat(NameOf(first), " finding"));
  std::string text;
  for (const FindingStatus status : kFindingStatuses) {
    if (const uint64_t count = CountWithStatus(status); count > 0) {
      absl::StrAppend(&text, text.empty() ? "" : ", ", FormatNumber(count), " ", NameOf(status));
    }
  }
  return absl::StrCat(FormatCount(findings.size(), "finding"), ": ", text);
}

std::vector<std::string> Report::RulesThatNeverFired() const {
  std::vector<std::string> names;
  for (const NamedCount& rule : totals.rules) {
    if (rule.count == 0) names.push_back(rule.name);
  }
  return names;
}

absl::StatusOr<Report> LoadReport(Store& store, const ReportOptions& options) {
  Report report = {.options = options};
  HH_RETURN_IF_ERROR(store.Snapshot([&] { return Load(store, report); }));
  return report;
}

absl::StatusOr<std::vector<FindingSummary>> SelectFindings(Store& store,
                                                           const ReportOptions& options) {
  HH_VALUE_OR_RETURN(all,
                     options.keys.empty() ? store.LoadSummaries() : FindEach(store, options.keys));
  std::erase_if(all, [&](const FindingSummary& finding) {
    return !options.statuses.empty() && !std::ranges::contains(options.statuses, finding.status);
  });
  std::ranges::stable_sort(all, {}, &FindingSummary::status);
  return std::move(all);
}

uint64_t GetCaseRate(const CampaignRecord& campaign) {
  const double seconds = absl::ToDoubleSeconds(campaign.elapsed);
  return seconds > 0 ? static_cast<uint64_t>(static_cast<double>(campaign.cases) / seconds) : 0;
}

}  // namespace hhfuzz
