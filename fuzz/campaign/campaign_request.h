#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fuzz/campaign/campaign.h"

namespace hhfuzz {

// A campaign as the user asks for it. What is absent gets a default that suits the subject.
struct CampaignRequest {
  std::optional<uint64_t> seed;
  std::optional<uint64_t> case_limit;
  std::optional<absl::Duration> time_limit;
  uint64_t shard_index = 0;
  uint64_t shard_count = 1;
  bool stop_on_finding = false;
  bool reduce = true;
  bool feedback = true;
  bool swarm = true;
  Dialect dialect = Dialect::k2024;
  // That of every program. If null, generated programs have 4.165's or today's, and any may be
  // loaded.
  const Semantics* semantics = nullptr;
  std::optional<uint32_t> program_size;
  std::optional<int64_t> step_budget;
  std::optional<absl::Duration> timeout;
  std::optional<std::string> corpus_directory;
  std::vector<std::string> seed_paths;
  std::optional<std::string> focus_rule;
};

// Creates the corpus directory, and lists the files to load. It replaces the step budget and the
// workers' timeout of `environment`.
absl::StatusOr<CampaignOptions> PlanCampaign(const CampaignRequest& request,
                                             CheckEnvironment environment, KnownFindings known);

}  // namespace hhfuzz
