#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "bytecode/edit/rewrite.h"
#include "reports/store/records.h"

namespace hhfuzz {

class Store;

struct ReportOptions {
  // What a printed command needs to use the same store: nothing, or " --db FILE".
  std::string database_flag;
  // Where the findings' listings are written; empty if they are not.
  std::string listings_directory;
  std::string commit;                  // Of the code under test, if it is known.
  absl::Span<const NamedEntry> rules;  // For their descriptions.
  // Only these findings, and only those with these statuses. Empty means all.
  std::vector<std::string> keys;
  std::vector<FindingStatus> statuses;
  size_t max_detailed = 200;
};

// What every format tells, read from the store at one moment.
struct Report {
  static constexpr size_t kDetailedCampaigns = 8;

  ReportOptions options;
  // By status, as in kFindingStatuses, and then the most frequent first.
  std::vector<FindingSummary> findings;
  std::vector<StoredFinding> detailed;    // The first of them, in full.
  std::vector<CampaignRecord> campaigns;  // The newest first.
  CampaignRecord totals;                  // Of all campaigns.

  uint64_t CountWithStatus(FindingStatus status) const;
  // "No findings", "2 new findings", or "3 findings: 2 new, 1 known".
  std::string Headline() const;
  std::vector<std::string> RulesThatNeverFired() const;
};

absl::StatusOr<Report> LoadReport(Store& store, const ReportOptions& options);
// In the order of Report::findings.
absl::StatusOr<std::vector<FindingSummary>> SelectFindings(Store& store,
                                                           const ReportOptions& options);

std::string HtmlReport(const Report& report);
// Under the 1 MiB that GitHub allows a job summary.
std::string MarkdownReport(const Report& report);
std::string JunitReport(const Report& report);
std::string JsonReport(const Report& report);

// Checked programs a second, on the clock.
uint64_t GetCaseRate(const CampaignRecord& campaign);

}  // namespace hhfuzz
