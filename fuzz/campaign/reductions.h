#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "absl/time/time.h"
#include "fuzz/campaign/campaign.h"
#include "oracle/findings/finding.h"
#include "support/process/serialization.h"
#include "support/process/worker_status.h"
#include "triage/reducer/reduce_finding.h"

namespace hhfuzz {

struct ReductionJob {
  Finding finding;
  absl::Duration time;

  HH_SERIALIZABLE(finding, time)
};

// In a worker. The result has no reduced program if the finding does not reproduce.
absl::StatusOr<Reduction> RunReduction(const ReductionJob& job, const CampaignOptions& options,
                                       WorkerStatus& worker_status);

// Shares the workers' time between reducing and the search, and gives the reductions back in the
// order in which they began. Times count from the start of the campaign.
class Reductions {
 public:
  explicit Reductions(const CampaignOptions& options) : options_(options) {}

  // How long a reduction that starts now may take. Nothing if none may start.
  std::optional<absl::Duration> GetTimeBudget(absl::Duration now, bool is_searching) const;
  // Returns a reduction_id.
  uint64_t Start(absl::Duration now);
  void Finish(uint64_t reduction_id, Reduction reduction, absl::Duration now);
  std::optional<Reduction> NextResult();
  // Gives up on those that are running.
  void Abandon();
  bool is_idle() const { return slots_.empty(); }

 private:
  struct Slot {
    absl::Duration started;
    std::optional<Reduction> result;
  };

  const CampaignOptions& options_;
  uint64_t next_id_ = 0;
  std::map<uint64_t, Slot> slots_;
  absl::Duration spent_;  // By those that have finished.
};

}  // namespace hhfuzz
