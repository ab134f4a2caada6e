#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "triage/check_environment.h"

namespace hhfuzz {

// The result of checking a finding's program again.
struct Replay {
  // As it fails now, perhaps with another signature. It is inconclusive too if there is no program,
  // or if the settings name a fault or a rule that this version lacks.
  CheckResult result;
  // Absent unless the old signature blames a rule.
  std::optional<bool> blamed_rule_fires;
  // It has the old signature only with claims unchecked, as in a campaign `--without claims`.
  bool without_claims = false;

  HH_SERIALIZABLE(result, blamed_rule_fires, without_claims)
};

// `environment` with the settings, step budget and timeout of `finding`, and with the property
// checks that its signature needs, if it has one. Fails on an unknown fault or rule.
absl::StatusOr<CheckEnvironment> ApplySettings(const Finding& finding,
                                               CheckEnvironment environment);

// For a batched optimizer, to describe a finding takes several invocations. With kReused, one that
// still has its signature keeps its explanation and outcomes.
enum class Description : uint8_t { kFresh, kReused };

// Checks each finding's program under ApplySettings(), in fresh workers, so that crashes and hangs
// replay too. An error means that the harness failed.
absl::StatusOr<std::vector<Replay>> ReplayFindings(absl::Span<const Finding> findings,
                                                   const CheckEnvironment& environment,
                                                   Description description = Description::kFresh);
absl::StatusOr<Replay> ReplayFinding(const Finding& finding, const CheckEnvironment& environment,
                                     Description description = Description::kFresh);

}  // namespace hhfuzz
