#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "fuzz/campaign/batch.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {

// Hands out a campaign's cases in batches, and gives their results back in case order, so that
// nothing downstream can tell how many workers there were.
//
// Cases come in epochs, and none is handed out until all of the epoch two before it has been given
// back. So whatever is learned from that epoch can shape it without making the campaign depend on
// timing.
class Schedule {
 public:
  static constexpr uint64_t kBatchCases = 128;
  static_assert(kBatchCases <= Batch::kMaxCases);
  static constexpr uint64_t kSlowBatchCases = 4;  // An external tool takes milliseconds a case.
  // The first epoch is one batch, so that feedback starts soon. Epochs double up to this size.
  static constexpr uint64_t kMaxEpochBatches = 64;
  static uint64_t GetEpoch(const CaseOptions& options, uint64_t index);

  struct Finished {
    uint64_t end;  // Every index below this has now been given back.
    BatchResult result;
  };

  Schedule(const CaseOptions& options, uint64_t index_count)
      : options_(options), end_(index_count) {}

  // Null if every case that may run now has been handed out. The caller fills in the plan.
  Batch* NextBatch();
  // Each batch must get one of these two, named by its `begin`.
  void Finish(uint64_t begin, BatchResult result);
  // The case that the worker died on becomes a crashed_case, and the others are handed out again.
  void HandleWorkerFailure(uint64_t begin, const WorkerFailure& failure);
  // Nothing until the earliest cases that are outstanding have finished.
  std::optional<Finished> NextResult();

  // Starts no further cases.
  void Close() { end_ = issued_; }
  // Gives up on the batches that have not finished, so that later results can be taken.
  void Abandon();
  bool is_done() const { return slots_.empty() && issued_ == end_; }

 private:
  struct Slot {
    Batch batch;
    bool is_running = false;
    std::optional<BatchResult> result;
  };

  void Enqueue(Batch batch);

  const CaseOptions& options_;
  uint64_t end_;
  uint64_t issued_ = 0;
  std::map<uint64_t, Slot> slots_;  // By `begin`. All that has not been given back.
};

}  // namespace hhfuzz
