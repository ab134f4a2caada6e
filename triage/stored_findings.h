#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "reports/store/store.h"
#include "triage/check_environment.h"

namespace hhfuzz {

// What the examples of one stored finding do now.
struct ReplayStatus {
  PassingExamples passing;
  // The smallest example that fails with the finding's signature, of each kind.
  std::optional<Finding> original_failure;
  std::optional<Finding> reduced_failure;
  std::vector<Finding> other_failures;  // With other signatures.
  // Why the finding cannot be called fixed, even if no example fails with its signature.
  std::string inconclusive_reason;
};

// Replays each example that came from the subject of `environment`, with its own disabled rules and
// limits. The seeded faults are those of `environment`, since they stand for the optimizer's
// version.
absl::StatusOr<std::vector<ReplayStatus>> ReplayStoredFindings(
    Store& store, absl::Span<const FindingSummary> findings, const CheckEnvironment& environment);

}  // namespace hhfuzz
