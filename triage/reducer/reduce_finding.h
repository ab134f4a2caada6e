#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "oracle/findings/finding.h"
#include "support/process/serialization.h"
#include "triage/reducer/reducer.h"

namespace hhfuzz {

struct Reduction {
  // The smallest program found, with its explanation and outcomes, and the same origin. Absent if
  // the finding does not reproduce.
  std::optional<Finding> reduced;
  // The smallest example of each other signature that a candidate had.
  std::vector<Finding> others;
  uint64_t candidates = 0;  // How many were checked.
  bool finished = false;    // No limit cut it short.

  HH_SERIALIZABLE(reduced, others, candidates, finished)
};

// Shrinks a finding's program, keeping its signature. Candidates are checked in forks of the
// calling process, which may itself be a worker, so none can crash or hang it. An error means that
// the harness failed, or comes from `options.on_smaller`.
absl::StatusOr<Reduction> ReduceFinding(const Finding& finding, const ReduceOptions& options);

}  // namespace hhfuzz
