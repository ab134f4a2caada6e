#include "fuzz/corpus/corpus.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "fuzz/campaign/schedule.h"
#include "fuzz/corpus/distill.h"
#include "fuzz/feedback/seed_scheduler.h"

namespace hhfuzz {
namespace {

using ::testing::ElementsAre;

constexpr uint64_t kUsualCost = 100;
constexpr int kDraws = 4000;

Candidate MakeCandidate(std::vector<uint32_t> features, uint64_t instructions = kUsualCost,
                        FocusReach reach = FocusReach::kNone) {
  return {.entry = {.instructions = instructions, .reach = reach}, .features = std::move(features)};
}

// How often each entry is drawn as a parent.
std::vector<int> Turns(const Corpus& corpus) {
  const SeedWeights weights = corpus.ComputeWeights(/*prefer_rare=*/true);
  Random random(1);
  std::vector<int> turns(corpus.size());
  for (int i = 0; i < kDraws; ++i) ++turns.at(weights.DrawParent(random));
  return turns;
}

TEST(CorpusTest, OnlyTheUsersProgramsNeedNoNewFeature) {
  Corpus corpus(kUsualCost);
  EXPECT_TRUE(corpus.AddSeed(MakeCandidate({1, 2})));
  EXPECT_TRUE(corpus.AddSeed(MakeCandidate({1})));
  EXPECT_FALSE(corpus.AddIfNewCoverage(MakeCandidate({2, 1})));
  EXPECT_TRUE(corpus.AddIfNewCoverage(MakeCandidate({2, 3})));
  EXPECT_EQ(corpus.feature_count(), 3U);
  EXPECT_GT(Turns(corpus)[1], kDraws / 8);
}

TEST(CorpusTest, ARareFeatureIsFavouredUntilItIsCommon) {
  Corpus corpus(kUsualCost);
  corpus.AddIfNewCoverage(MakeCandidate({1}));
  corpus.AddIfNewCoverage(MakeCandidate({2}));
  corpus.Count({{1, 1000}, {2, 1}});
  EXPECT_GT(Turns(corpus)[1], kDraws * 3 / 4);
  corpus.Count({{2, 50'000}});
  EXPECT_LT(Turns(corpus)[1], kDraws / 4);
}

TEST(CorpusTest, ADearEntryGetsNoMoreTimeThanACheapOne) {
  Corpus corpus(kUsualCost);
  corpus.AddSeed(MakeCandidate({1}));
  corpus.AddSeed(MakeCandidate({2}, 20 * kUsualCost));
  const std::vector<int> turns = Turns(corpus);
  EXPECT_NEAR(20.0 * turns[1] / turns[0], 1, 0.3);
}

TEST(CorpusTest, TheFocusTakesEveryTurn) {
  Corpus corpus(kUsualCost);
  corpus.AddSeed(MakeCandidate({1}));
  corpus.AddIfNewCoverage(MakeCandidate({2}, kUsualCost, FocusReach::kFires));
  corpus.AddIfNewCoverage(MakeCandidate({3}, kUsualCost, FocusReach::kRuns));
  const std::vector<int> turns = Turns(corpus);
  EXPECT_EQ(turns[0], 0);
  EXPECT_GT(turns[1], 0);
  EXPECT_GT(turns[2], turns[1]);
}

BatchPlan PlanBatchAt(const SeedScheduler& scheduler, uint64_t begin) {
  Batch batch = {.begin = begin, .end = begin + Schedule::kBatchCases};
  scheduler.PlanBatch(batch);
  return batch.plan;
}

TEST(SeedSchedulerTest, AFrequentRuleIsMutedTwoEpochsLaterAndOnlyWhileItIsFrequent) {
  constexpr uint64_t kBatch = Schedule::kBatchCases;
  constexpr NamedEntry kRules[] = {{"other"}, {"frequent"}};
  const CaseOptions options = {.environment = {.subject = {.capabilities = {.rules = kRules}}}};
  const Corpus corpus(kUsualCost);
  SeedScheduler scheduler(options, corpus);
  const Signature signature = Signature::Parse("rule:frequent:output");
  scheduler.AddResult(kBatch, {.failures = {{.signature = signature, .count = 40}}});
  EXPECT_TRUE(PlanBatchAt(scheduler, kBatch).muted_rules.none());
  EXPECT_EQ(PlanBatchAt(scheduler, 3 * kBatch).muted_rules, RuleSet().set(1));

  for (uint64_t end = 2 * kBatch; end <= 100 * kBatch; end += kBatch) scheduler.AddResult(end, {});
  EXPECT_TRUE(PlanBatchAt(scheduler, 100 * kBatch).muted_rules.none());
}

TEST(DistillTest, KeepsEveryFeatureInFewAndSmallPrograms) {
  const std::vector<Candidate> candidates = {MakeCandidate({1, 2, 3}, 1000),
                                             MakeCandidate({1, 2, 3}), MakeCandidate({2}),
                                             MakeCandidate({9}, 5000), MakeCandidate({})};
  EXPECT_THAT(Distill(candidates), ElementsAre(1, 3));
}

TEST(DistillTest, DropsWhatLaterChoicesMadeRedundant) {
  const std::vector<Candidate> candidates = {MakeCandidate({1, 2, 3, 4}), MakeCandidate({1, 2, 5}),
                                             MakeCandidate({3, 4, 6})};
  EXPECT_THAT(Distill(candidates), ElementsAre(1, 2));
}

}  // namespace
}  // namespace hhfuzz
