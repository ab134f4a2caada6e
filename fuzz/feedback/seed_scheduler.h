#pragma once

#include <cstdint>
#include <map>

#include "fuzz/campaign/batch.h"
#include "fuzz/campaign/cases.h"
#include "fuzz/corpus/corpus.h"

namespace hhfuzz {

// Decides which cases are mutants, and of what. Each epoch has a plan, which is made when the epoch
// two before it ends.
class SeedScheduler {
 public:
  // Plans the first two epochs, from the corpus as it is.
  SeedScheduler(const CaseOptions& options, const Corpus& corpus);

  // Call after each result has been added to the corpus, in case order. `end` is the index after
  // its last case.
  void AddResult(uint64_t end, const BatchResult& result);
  // Fills in all but the failures. The batch must be one that the Schedule may hand out.
  void PlanBatch(Batch& batch) const;

 private:
  struct Plan {
    SeedWeights weights;
    uint64_t mutated_sixteenths = 0;
    RuleSet muted_rules;
  };

  Plan MakePlan() const;
  uint64_t GetMutatedSixteenths(const SeedWeights& weights) const;
  RuleSet GetMutedRules() const;

  const CaseOptions& options_;
  const Corpus& corpus_;
  uint64_t cases_ = 0;
  std::map<uint16_t, uint64_t> blame_counts_;  // By rule.
  std::map<uint64_t, Plan> plans_;             // By epoch.
};

}  // namespace hhfuzz
