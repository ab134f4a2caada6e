#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/corpus/entry.h"
#include "oracle/oracle.h"

namespace hhfuzz {

// Every feature of a campaign is below this.
inline constexpr uint32_t kCampaignFeatures = kFocusReaches * kFeatureCount;

// One check, and what it covered. It can be reused, to keep its buffers.
struct Execution {
  CheckResult result;
  Coverage coverage;
  FocusReach reach = FocusReach::kNone;
  std::vector<uint32_t> features;  // Distinct. Empty unless the verdict is agreement.

  Entry MakeEntry(const Program& program, std::string name) const;
};

// Checks programs, and turns their coverage into a campaign's features.
class Executor {
 public:
  explicit Executor(const TestSubject& subject) : oracle_(subject) {}

  // Overwrites `execution`. `options` must ask for coverage. Errors are those of Oracle::Check().
  absl::Status Execute(const Program& program, const CheckOptions& options,
                       WorkerStatus& worker_status, Oracle::DescriptionFilter should_describe,
                       Execution& execution);
  Oracle& oracle() { return oracle_; }

 private:
  void CollectDistinctFeatures(Execution& execution);

  Oracle oracle_;
  // A bit for each feature, zero between checks.
  std::vector<uint64_t> is_listed_ = std::vector<uint64_t>(kFeatureCount / 64);
};

}  // namespace hhfuzz
