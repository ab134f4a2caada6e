#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "fuzz/campaign/campaign_stats.h"
#include "fuzz/campaign/cases.h"
#include "fuzz/corpus/entry.h"
#include "oracle/findings/finding.h"
#include "support/process/serialization.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {

// What one file of a corpus is good for. It has a candidate, or else a problem, which may be a
// finding.
struct LoadedFile {
  std::optional<Candidate> candidate;  // With all of its features.
  std::optional<Finding> finding;
  std::string problem;  // Starts with the file's name.
  CampaignStats stats;

  HH_SERIALIZABLE(candidate, finding, problem, stats)
};

// Loads and checks each file in a worker, and passes the results to `done` in order, until that
// returns false. An error is that of `done`, or means that the harness failed.
absl::Status LoadCorpusFiles(const std::vector<std::string>& files, const CaseOptions& options,
                             absl::FunctionRef<absl::StatusOr<bool>(LoadedFile)> done);

}  // namespace hhfuzz
