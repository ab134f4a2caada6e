#include "fuzz/campaign/schedule.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace hhfuzz {
namespace {

uint64_t GetBatchSize(const CaseOptions& options) {
  if (options.capabilities().is_batched()) return options.capabilities().batch_size;
  return options.capabilities().is_slow ? Schedule::kSlowBatchCases : Schedule::kBatchCases;
}

}  // namespace

uint64_t Schedule::GetEpoch(const CaseOptions& options, uint64_t index) {
  const uint64_t batches = index / GetBatchSize(options) + 1;
  return std::bit_width(std::min(batches, kMaxEpochBatches) / 2) +
         (std::max(batches, kMaxEpochBatches) / kMaxEpochBatches - 1);
}

Batch* Schedule::NextBatch() {
  auto waiting = std::ranges::find_if(
      slots_, [](const auto& slot) { return !slot.second.is_running && !slot.second.result; });
  if (waiting == slots_.end()) {
    const uint64_t oldest = slots_.empty() ? issued_ : slots_.begin()->first;
    if (issued_ == end_ || GetEpoch(options_, issued_) >= GetEpoch(options_, oldest) + 2)
      return nullptr;
    const uint64_t begin = issued_;
    issued_ += std::min(GetBatchSize(options_), end_ - issued_);
    Enqueue({.begin = begin, .end = issued_});
    waiting = slots_.find(begin);
  }
  waiting->second.is_running = true;
  return &waiting->second.batch;
}

void Schedule::Finish(uint64_t begin, BatchResult result) {
  slots_.at(begin).result = std::move(result);
}

void Schedule::HandleWorkerFailure(uint64_t begin, const WorkerFailure& failure) {
  const Batch batch = slots_.at(begin).batch;
  // Making the program again was fatal too, so the finding goes without it.
  if (batch.crashed_case) return Finish(begin, BatchResult::FromCrashedCase(options_, batch));

  slots_.erase(begin);
  const uint64_t index = std::clamp(failure.item, batch.begin, batch.end - 1);
  // While a batched optimizer's results are read, the item is still the last case. Bisection then
  // finds the case at fault in few invocations.
  const bool is_item_unknown = options_.capabilities().is_batched() && index + 1 == batch.end;
  const uint64_t middle = is_item_unknown ? std::midpoint(batch.begin, index) : index;
  Enqueue({.begin = batch.begin, .end = middle});
  Enqueue({.begin = middle, .end = index});
  Enqueue({.begin = index,
           .end = index + 1,
           .crashed_case = DescribeWorkerFailure(failure, options_.environment)});
  Enqueue({.begin = index + 1, .end = batch.end});
}

std::optional<Schedule::Finished> Schedule::NextResult() {
  if (slots_.empty() || !slots_.begin()->second.result) return std::nullopt;
  Slot slot = std::move(slots_.extract(slots_.begin()).mapped());
  return Finished{.end = slot.batch.end, .result = *std::move(slot.result)};
}

void Schedule::Abandon() {
  Close();
  for (auto& [begin, slot] : slots_) {
    if (slot.result) continue;
    slot.result = slot.batch.crashed_case ? BatchResult::FromCrashedCase(options_, slot.batch)
                                          : BatchResult();
  }
}

void Schedule::Enqueue(Batch batch) {
  const uint64_t begin = batch.begin;
  if (begin < batch.end) slots_[begin].batch = std::move(batch);
}

}  // namespace hhfuzz
