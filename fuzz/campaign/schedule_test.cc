#include "fuzz/campaign/schedule.h"

#include <gtest/gtest.h>

#include <set>

namespace hhfuzz {
namespace {

constexpr uint64_t kBatch = Schedule::kBatchCases;

// Its stats say which batch it is from.
BatchResult ResultOf(const Batch& batch) {
  return {.stats = {.cases = batch.end - batch.begin, .steps = batch.begin}};
}

Batch Next(Schedule& schedule) {
  const Batch* batch = schedule.NextBatch();
  EXPECT_NE(batch, nullptr);
  return batch != nullptr ? *batch : Batch();
}

TEST(ScheduleTest, GivesResultsBackInCaseOrder) {
  const CaseOptions options;
  Schedule schedule(options, kBatch + 5);
  const Batch first = Next(schedule);
  const Batch second = Next(schedule);
  EXPECT_EQ(schedule.NextBatch(), nullptr);

  schedule.Finish(second.begin, ResultOf(second));
  EXPECT_FALSE(schedule.NextResult().has_value());
  schedule.Finish(first.begin, ResultOf(first));
  EXPECT_EQ(schedule.NextResult().value().result.stats.cases, kBatch);
  EXPECT_EQ(schedule.NextResult().value().result.stats.cases, 5U);
  EXPECT_TRUE(schedule.is_done());
}

TEST(ScheduleTest, EpochsDoubleUpToALimit) {
  std::vector<uint64_t> batches(9);
  for (uint64_t index = 0; Schedule::GetEpoch({}, index) < batches.size(); index += kBatch) {
    ++batches[Schedule::GetEpoch({}, index)];
  }
  EXPECT_EQ(batches, (std::vector<uint64_t>{1, 2, 4, 8, 16, 32, 64, 64, 64}));
}

TEST(ScheduleTest, StaysWithinTwoEpochsOfTheOldestCase) {
  const CaseOptions options;
  Schedule schedule(options, 100 * kBatch);
  const Batch oldest = Next(schedule);
  const auto hand_out_all = [&] {
    uint64_t end = 0;
    while (const Batch* batch = schedule.NextBatch()) end = batch->end;
    return end;
  };
  EXPECT_EQ(hand_out_all(), (1 + 2) * kBatch);
  schedule.Finish(oldest.begin, ResultOf(oldest));
  EXPECT_EQ(schedule.NextResult().value().end, kBatch);
  EXPECT_EQ(hand_out_all(), (1 + 2 + 4) * kBatch);
}

TEST(ScheduleTest, ACrashCostsOnlyItsOwnCase) {
  const CaseOptions options = {.seed = 9, .shard_index = 1, .shard_count = 4};
  Schedule schedule(options, 10);
  const WorkerFailure failure = {.cause = "SIGSEGV", .stage = Stage::kGenerator, .item = 3};
  schedule.HandleWorkerFailure(Next(schedule).begin, failure);

  const Batch before = Next(schedule);
  const Batch crashed_case = Next(schedule);
  const Batch after = Next(schedule);
  EXPECT_EQ(crashed_case.crashed_case.value().signature.ToString(), "crash:generator:SIGSEGV");
  schedule.Finish(before.begin, ResultOf(before));
  schedule.Finish(after.begin, ResultOf(after));
  // Regenerating it kills a second worker, which must be the last.
  schedule.HandleWorkerFailure(crashed_case.begin, failure);
  EXPECT_EQ(schedule.NextBatch(), nullptr);

  EXPECT_EQ(schedule.NextResult().value().result.stats.cases, 3U);
  EXPECT_EQ(schedule.NextResult().value().result.failures.at(0).example.value().origin,
            "gen --seed 9 --case 13");
  EXPECT_EQ(schedule.NextResult().value().result.stats.cases, 6U);
  EXPECT_TRUE(schedule.is_done());
}

TEST(ScheduleTest, AbandoningKeepsWhatHadFinished) {
  const CaseOptions options;
  Schedule schedule(options, 10 * kBatch);
  Next(schedule);
  const Batch second = Next(schedule);
  schedule.Finish(second.begin, ResultOf(second));
  schedule.Abandon();
  EXPECT_EQ(schedule.NextResult().value().result.stats.cases, 0U);
  EXPECT_EQ(schedule.NextResult().value().result.stats.steps, kBatch);
  EXPECT_TRUE(schedule.is_done());
}

TEST(CasesTest, ShardsCoverEachCaseOnce) {
  std::multiset<uint64_t> numbers;
  for (uint64_t index = 0; index < 3; ++index) {
    const CaseOptions shard = {.shard_index = index, .shard_count = 3};
    for (uint64_t index = 0; index < shard.CountCasesBelow(8); ++index) {
      numbers.insert(shard.GetCaseNumber(index));
    }
  }
  EXPECT_EQ(numbers, (std::multiset<uint64_t>{0, 1, 2, 3, 4, 5, 6, 7}));
}

TEST(CasesTest, NeighbouringSeedsShareNoCase) {
  std::set<uint64_t> seeds;
  for (uint64_t i = 0; i < 10'000; ++i) seeds.insert(DeriveSeed(i / 100, i % 100));
  EXPECT_EQ(seeds.size(), 10'000U);
}

}  // namespace
}  // namespace hhfuzz
