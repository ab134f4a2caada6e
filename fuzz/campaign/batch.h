#pragma once

// The worker's side of a campaign.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bytecode/ir/program.h"
#include "fuzz/campaign/campaign_stats.h"
#include "fuzz/campaign/cases.h"
#include "fuzz/campaign/test_case_builder.h"
#include "fuzz/corpus/entry.h"
#include "fuzz/feedback/executor.h"
#include "fuzz/feedback/feature_set.h"
#include "support/process/serialization.h"
#include "support/process/worker_status.h"
#include "triage/pipeline.h"

namespace hhfuzz {

// What a batch is told of the cases before it.
struct BatchPlan {
  // These two decide the cases, and are as of two epochs earlier.
  std::vector<MutationGroup> groups;  // The cases of any other group are generated.
  RuleSet muted_rules;                // Off in most cases, as blaming them has taken too much time.

  // These two only spare the worker from sending what would be dropped, so they may be more recent.
  FeatureSet reached;
  std::vector<FailureGroup> failures;  // Without examples.

  const MutationGroup* FindGroup(uint64_t number) const;

  HH_SERIALIZABLE(groups, muted_rules, reached, failures)
};

// The cases at the index_count [begin, end) of the shard.
struct Batch {
  // Beyond this many cases of a batch, the features that they reach are not counted.
  static constexpr uint64_t kMaxCases = 255;

  uint64_t begin = 0;
  uint64_t end = 0;
  // If set, the batch is one case that killed a worker. It is made again for this finding, and not
  // checked again.
  std::optional<Finding> crashed_case;
  BatchPlan plan;

  HH_SERIALIZABLE(begin, end, crashed_case, plan)
};

struct BatchResult {
  CampaignStats stats;
  // An abnormal exit has a group of its own until the plan shows that its signature is confirmed.
  std::vector<FailureGroup> failures;
  std::vector<Candidate> candidates;  // In the order of checking.
  std::vector<FeatureHits> hits;
  // What showed only when a case was checked again with the muted rules on.
  std::vector<Finding> unmuted_failures;

  // Of a batch with a crashed_case, which has its program if that could be made.
  static BatchResult FromCrashedCase(const CaseOptions& options, const Batch& batch);

  HH_SERIALIZABLE(stats, failures, candidates, hits, unmuted_failures)
};

// A result depends only on the options and the batch, never on what ran before.
class BatchRunner {
 public:
  explicit BatchRunner(const CaseOptions& options)
      : options_(options), builder_(options), executor_(options.environment.subject) {}

  // Returns early if `worker_status` asks it to, or at a finding that stops the campaign.
  // An error means that the harness failed.
  absl::StatusOr<BatchResult> Run(Batch batch, WorkerStatus& worker_status);

 private:
  absl::Status Prefetch();
  bool ShouldStop() const;
  bool HasUnlistedFailure() const;
  // Makes the program of a case, and chooses how it is checked.
  void Prepare(uint64_t index);
  // A case has the mode and the runtime options of its batch, so that one invocation serves all.
  void MakeWithBatchSettings();
  absl::Status RunCase(uint64_t index);
  // Null if `signature` is new to both the batch and its plan.
  const FailureGroup* FindEarlierFailures(const Signature& signature) const;
  bool IsSmallestFailure(const CheckResult& result) const;
  absl::Status AddFailure();
  void CountFeatures();
  absl::Status AddCandidateIfNew();
  bool IsMuted() const;
  absl::StatusOr<CheckResult> CheckUnmuted();

  const CaseOptions& options_;
  TestCaseBuilder builder_;
  Executor executor_;
  // By feature, for this batch. Bytes keep the table in the processor's cache.
  std::vector<uint8_t> hit_counts_ = std::vector<uint8_t>(kCampaignFeatures);

  Batch batch_;
  std::vector<uint64_t> order_;  // The indexes of its cases, as they are checked.
  WorkerStatus* worker_status_ = nullptr;
  BatchResult result_;
  // The first index of the latest batch whose runtime options were drawn, and those options.
  std::optional<std::pair<uint64_t, RuntimeOptions>> batch_options_;

  // The case at hand.
  uint64_t index_ = 0;
  const MutationGroup* group_ = nullptr;
  const Program* program_ = nullptr;
  Program with_batch_options_;
  CheckOptions check_;
  Execution execution_;
};

}  // namespace hhfuzz
