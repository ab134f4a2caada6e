#pragma once

// Reduction for a test whose cost is that of starting it, so that the number of questions counts,
// and not the number of candidates.
//
// One question holds hundreds of changes from all strategies. The changes that succeed are merged,
// and the next question holds both the merged programs and further changes to the smallest of them,
// in the expectation that it is interesting too.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "triage/reducer/candidate.h"
#include "triage/reducer/reducer.h"
#include "triage/reducer/strategy.h"

namespace hhfuzz::reduce {

class BatchSearch {
 public:
  using Test =
      absl::FunctionRef<absl::StatusOr<std::vector<Interest>>(absl::Span<const Candidate>)>;
  using TraceSource = absl::FunctionRef<absl::StatusOr<Trace>(const Program&)>;

  // Both functions must outlive this. Their errors end the search.
  BatchSearch(Test test, TraceSource get_trace) : test_(test), get_trace_(get_trace) {}

  // An interesting candidate that ranks below `best`, or nothing if no change gives one. `best`
  // must be what the previous call returned, if there was one.
  absl::StatusOr<std::optional<Candidate>> FindSmaller(const Candidate& best);

 private:
  struct Question {
    std::vector<Candidate> candidates;
    std::vector<const Candidate*> parents;  // Of each; null for a merged program.
    absl::flat_hash_set<uint64_t> fingerprints;
  };

  bool Add(Candidate candidate, const Candidate* parent, Question& question) const;
  // Adds up to `count` changes of `parent`, from the coarsest strategies first.
  absl::Status AddChanges(const Candidate& parent, size_t count, Question& question) const;
  size_t AddPlan(const Candidate& parent, const Plan& plan, bool in_chunks, size_t count,
                 Question& question) const;
  absl::StatusOr<Question> MakeQuestion(const Candidate& best) const;

  Test test_;
  TraceSource get_trace_;
  absl::flat_hash_set<uint64_t> rejected_;
  std::vector<Candidate> merged_;  // Each ranks below the one before it.
  // Whether the test stops at the first interesting candidate, as it must for one that crashes a
  // tool.
  bool answers_one_ = false;
  size_t question_size_ = 0;  // While `answers_one_` is set.
};

}  // namespace hhfuzz::reduce
