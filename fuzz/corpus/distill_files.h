#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "fuzz/campaign/campaign_stats.h"
#include "triage/check_environment.h"

namespace hhfuzz {

struct DistillOptions {
  std::vector<std::string> paths;  // As for ListCorpusFiles().
  std::string output_directory;
  bool writes_listings = false;
  bool rules_only = false;  // The features are only the rules that fire and the opcodes that run.
  // Deletes each file below `output_directory` that was read, passed, and is not in the set. A file
  // that is a part of a program with several files stays.
  bool prunes = false;
};

struct DistillResult {
  uint64_t program_count = 0;  // Those that passed.
  uint64_t kept_count = 0;
  uint64_t skipped_count = 0;
  uint64_t failed_count = 0;
  uint64_t pruned_count = 0;
  uint64_t feature_count = 0;
  CampaignStats stats;  // Of those that passed.
};

// Adds to the output directory a small set of the programs that has the features of them all.
absl::StatusOr<DistillResult> DistillFiles(
    const DistillOptions& options, const CheckEnvironment& environment,
    absl::FunctionRef<void(absl::string_view problem)> on_skipped);

}  // namespace hhfuzz
