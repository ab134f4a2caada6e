#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "reports/store/database.h"
#include "reports/store/records.h"

namespace hhfuzz {

// Campaigns and findings in an SQLite file; docs/store.md has the schema. Several processes may
// share a file. Each write happens whole or not at all, and is on the disk when it returns.
//
// All that is written through one Store belongs to one run, which is at most one campaign.
class Store {
 public:
  enum class Access : uint8_t { kRead, kWrite };

  // Writing creates the file, or upgrades an older schema. A file that is not a store, or has a
  // newer schema, is refused and left as it was.
  static absl::StatusOr<Store> Open(const std::string& path, Access access);

  // Adds to the counts. An example is kept if it has fewer instructions than each unfixed one of
  // the same backend and build. A fixed finding becomes regressed, with the new example and no
  // reduced program.
  absl::Status Record(const std::vector<FindingOccurrences>& batch, absl::Time now);
  // A reduced program for a stored finding with the same signature. The smallest is kept.
  absl::Status RecordReduced(const Finding& reduced, absl::Time now);
  // Marks the examples as fixed. A finding becomes fixed if its replay is complete and no example
  // remains, such as one of another backend.
  absl::Status RecordPassing(const std::vector<PassingExamples>& replays);
  // Makes a regressed finding count as one that was never fixed.
  absl::Status Reopen(const Signature& signature);
  // Shows two stored findings in one group. Each keeps its status, count and examples.
  absl::Status MarkDuplicate(const Signature& duplicate, const Signature& first);
  // Call it at the start, every few seconds and at the end.
  absl::Status SaveCampaign(const CampaignRecord& campaign);

  // Adds all that the stores at these paths hold, and leaves them as they are. The result is the
  // same in any order, however often it is repeated, and if some of them began as copies.
  // With `statuses`, it adds only the findings that have one of them, and no campaign or group.
  absl::Status Merge(const std::vector<std::string>& paths,
                     const std::vector<FindingStatus>& statuses = {});

  // The most frequent first.
  absl::StatusOr<std::vector<FindingSummary>> LoadSummaries();
  // By signature, by ID, or by a prefix that only one ID has. Otherwise NotFound.
  absl::StatusOr<StoredFinding> Find(absl::string_view key);
  // Those that are not fixed first, and then the smallest first.
  absl::StatusOr<std::vector<StoredExample>> LoadExamples(const Signature& signature);
  // The reduced examples that share the culprit or the symptom of `finding`, in the order of their
  // signatures. Only those three fields are set.
  absl::StatusOr<std::vector<Finding>> FindRelated(const Finding& finding);

  // The newest first. Only the first `detailed` have their timeline, rules and reasons.
  absl::StatusOr<std::vector<CampaignRecord>> LoadCampaigns(size_t detailed);
  // The rules of the newest campaign that counted any, with their totals over all campaigns.
  absl::StatusOr<std::vector<NamedCount>> LoadRuleTotals();

  // The reads in `body` see one state of the file. Keep it short.
  absl::Status Snapshot(absl::FunctionRef<absl::Status()> body) { return database_.Snapshot(body); }
  // Reads the whole file, to see that it is not damaged.
  absl::Status Verify();

 private:
  explicit Store(Database database);

  absl::Status AddExample(const Finding& example, bool is_reduced, const std::string& time);
  absl::Status MarkFixed(const PassingExamples& replay);

  Database database_;
  std::string run_;  // Random, so that no other store has it but by a copy or a merge.
  uint64_t example_count_ = 0;
};

}  // namespace hhfuzz
