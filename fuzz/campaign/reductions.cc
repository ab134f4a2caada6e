#include "fuzz/campaign/reductions.h"

#include <algorithm>
#include <utility>

namespace hhfuzz {
namespace {

// Nearly every reduction ends by itself or at this limit, which is repeatable, as one of time is
// not.
constexpr uint64_t kMaxCandidates = 4000;
constexpr absl::Duration kMinTime = absl::Seconds(1);
constexpr absl::Duration kMaxTime = absl::Seconds(20);
constexpr uint64_t kBatchedCandidateFactor = 25;
constexpr int kSlowBackendFactor = 15;
// While the search goes on, reducing gets one part in this many of the workers' time.
constexpr int kShares = 4;

}  // namespace

absl::StatusOr<Reduction> RunReduction(const ReductionJob& job, const CampaignOptions& options,
                                       WorkerStatus& worker_status) {
  ReduceOptions reduce = {.environment = options.cases.environment,
                          .max_candidates = kMaxCandidates,
                          .time = job.time,
                          .should_stop = [&worker_status] {
                            worker_status.Enter(Stage::kHarness);
                            return false;
                          }};
  reduce.environment.workers.jobs = 1;
  if (options.cases.capabilities().is_batched()) reduce.max_candidates *= kBatchedCandidateFactor;
  return ReduceFinding(job.finding, reduce);
}

std::optional<absl::Duration> Reductions::GetTimeBudget(absl::Duration now,
                                                        bool is_searching) const {
  const absl::Duration limit = options_.time_limit.value_or(absl::InfiniteDuration());
  const absl::Duration each = std::clamp(limit / 20, kMinTime, kMaxTime) *
                              (options_.cases.capabilities().is_slow ? kSlowBackendFactor : 1);
  // A campaign may overrun its limit by that much, for what it found last.
  const absl::Duration left = limit + each - now;
  if (left <= absl::ZeroDuration()) return std::nullopt;
  if (is_searching) {
    absl::Duration spent = spent_;
    int running = 0;
    for (const auto& [reduction_id, slot] : slots_) {
      if (slot.result) continue;
      spent += now - slot.started;
      ++running;
    }
    const int jobs = options_.cases.environment.workers.jobs;
    if (spent * kShares > now * jobs || running * 2 >= jobs) return std::nullopt;
    // A slow one is resumed later, so that it does not take most of a short campaign.
    if (options_.cases.capabilities().is_slow) return std::min(each, limit / kShares);
  }
  return std::min(each, left);
}

uint64_t Reductions::Start(absl::Duration now) {
  slots_[next_id_].started = now;
  return next_id_++;
}

void Reductions::Finish(uint64_t reduction_id, Reduction reduction, absl::Duration now) {
  Slot& slot = slots_.at(reduction_id);
  spent_ += now - slot.started;
  slot.result = std::move(reduction);
}

std::optional<Reduction> Reductions::NextResult() {
  if (slots_.empty() || !slots_.begin()->second.result) return std::nullopt;
  return std::move(slots_.extract(slots_.begin()).mapped().result);
}

void Reductions::Abandon() {
  std::erase_if(slots_, [](const auto& slot) { return !slot.second.result; });
}

}  // namespace hhfuzz
