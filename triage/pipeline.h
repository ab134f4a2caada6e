#pragma once

// The one path from a failing program to the store, for every command:
//
//   Submit        confirms a crash or a timeout, and counts the failure under its signature
//   Commit        stores it, which decides its status
//   AddReduction  stores its reduced program, and groups it with similar findings
//   Finish        stores or reports the other failures that reducing met
//
// A status belongs to one signature, and never passes to another.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "oracle/findings/known_findings.h"
#include "reports/store/store.h"
#include "triage/check_environment.h"
#include "triage/reducer/reduce_finding.h"
#include "triage/stored_findings.h"

namespace hhfuzz {

// Programs that failed with one signature.
struct FailureGroup {
  Signature signature;
  uint64_t count = 0;
  // The size of the smallest; the maximum if it has no program.
  uint64_t smallest_size = ~uint64_t{0};
  // The first of that size. It may be absent if the pipeline has one as small.
  std::optional<Finding> example;

  static FailureGroup FromFinding(Finding finding, uint64_t count = 1);

  HH_SERIALIZABLE(signature, count, smallest_size, example)
};

// A finding that fails in this run.
struct TrackedFinding {
  Finding example;     // The smallest, and of those the first.
  uint64_t count = 0;  // Zero if only programs that were counted elsewhere have shown it.
  // kKnown if it is listed, unless it had been fixed. Never kFixed.
  FindingStatus status = FindingStatus::kNew;
  bool is_replayed = false;  // One of its stored programs fails.
  // As of the last write to it, and of Finish(). Absent until it has been committed.
  std::optional<FindingSummary> stored;
  std::vector<Signature> similar;  // The others of its group, as of the same moment.

  const Signature& signature() const { return example.signature; }
};

// Crashes or timeouts with one signature that did not repeat. They fail no run.
struct FlakyFailure {
  Signature signature;
  uint64_t count = 0;
  std::string origin;  // Of the first.
};

// A stored finding whose programs all pass now.
struct FixedFinding {
  Signature signature;
  bool is_known = false;
};

struct TriageResult {
  std::vector<TrackedFinding> findings;  // In the order in which they were first seen.
  std::vector<FlakyFailure> flaky;
  // Those that were not fixed before, and listed ones.
  std::vector<FixedFinding> fixed;
  uint64_t replayed_count = 0;    // Stored findings that were decided.
  uint64_t unreplayed_count = 0;  // Those that there was no time for.

  // Whether a finding is new or regressed.
  bool needs_attention() const;
};

class TriageListener {
 public:
  virtual ~TriageListener() = default;
  // Called once for each signature, when the finding is safely in the store.
  virtual void OnFinding(const TrackedFinding& /*finding*/) {}
  // Anything else that the user should know, as one line.
  virtual void OnNote(absl::string_view note) = 0;
};

struct TriageOptions {
  std::string database_path;
  KnownFindings known;
  // Whether TakeUnreduced() gives listed findings too. To reduce one may meet unlisted signatures
  // of the same bug.
  bool reduces_known = false;
  // Whether the other failures that reducing meets become findings. Otherwise they get a note.
  bool stores_variants = false;
};

// Each error is a failure of the harness or of the store. Findings that could not be stored stay in
// result(), for the caller to print.
class TriagePipeline {
 public:
  // `environment` is what confirms and replays. The store is opened when it is first needed.
  TriagePipeline(TriageOptions options, CheckEnvironment environment, TriageListener& listener);

  absl::StatusOr<Store*> OpenStore();
  const TriageResult& result() const { return result_; }

  // Replays the stored findings, submits and commits those that fail, and marks those that pass.
  // Call it first, if at all. `should_continue` is asked between chunks.
  absl::Status ReplayStore(absl::FunctionRef<bool()> should_continue);

  // Does nothing unless `result` has a finding. If that is an abnormal exit, `result` becomes the
  // result of a second run, which is flaky unless it ends abnormally too.
  absl::Status Submit(CheckResult& result);
  // Several abnormal exits may share a group only once their signature has been confirmed.
  absl::Status Submit(FailureGroup failures);
  // The tracked signatures, with their smallest sizes and no examples.
  std::vector<FailureGroup> GetKnownFailures() const;

  bool has_uncommitted_signature() const { return committed_count_ < result_.findings.size(); }
  absl::Status Commit();

  // Committed findings for which the store has no reduced program, or only a partly reduced one.
  bool has_unreduced() const { return !unreduced_.empty(); }
  // The first example of the earliest.
  Finding TakeUnreduced();
  // Its finding must be in the store.
  absl::Status AddReduction(Reduction reduction);

  // Commits everything. What reducing met is held back until now, so that a campaign knows which of
  // those signatures its search has found too.
  absl::Status Finish();

 private:
  // What the pipeline needs for each of result_.findings.
  struct Bookkeeping {
    uint64_t smallest_size;
    std::optional<uint64_t> pending_count;  // Absent if there is nothing to commit.
    std::optional<Finding> first_example;   // Until it is committed.
  };
  struct Variant {
    Finding finding;
    std::optional<Signature> similar_to;
  };

  absl::Status ApplyReplay(const FindingSummary& stored, ReplayStatus& status);
  absl::Status Confirm(CheckResult& result);
  void Track(FailureGroup failures);
  absl::Status Refresh(TrackedFinding& finding);
  TrackedFinding* FindTracked(const Signature& signature);

  const TriageOptions options_;
  const CheckEnvironment environment_;
  TriageListener& listener_;
  std::optional<Store> store_;

  TriageResult result_;
  std::vector<Bookkeeping> bookkeeping_;
  std::map<Signature, size_t> indexes_;  // In both vectors.
  size_t committed_count_ = 0;           // The findings before this index have been announced.
  std::deque<Finding> unreduced_;
  std::vector<Variant> variants_;
  uint64_t undecided_count_ = 0;
};

}  // namespace hhfuzz
