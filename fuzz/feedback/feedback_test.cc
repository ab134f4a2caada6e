// Whether feedback leads a campaign to programs that generation alone seldom makes.

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "fuzz/campaign/campaign.h"
#include "support/files.h"

namespace hhfuzz {
namespace {

constexpr NamedEntry kRules[200] = {};
constexpr size_t kRareHandlerCount = 8;

// Changes nothing, and reports rule N for a program with N exception handlers. So each count
// is a feature, and the high ones are rare.
class GradientBackend final : public OptimizerBackend {
 public:
  BackendCapabilities GetCapabilities() const override { return {.rules = kRules}; }

  absl::Status OptimizeBatch(absl::Span<const Program> programs, const OptimizeOptions& /*options*/,
                             WorkerStatus& /*worker_status*/,
                             absl::Span<OptimizeResult> results) override {
    size_t count = 0;
    ForEachFunc(programs.front(), [&](const Unit& /*unit*/, const Class* /*cls*/,
                                      const Func& func) { count += func.handlers.size(); });
    const auto rule = static_cast<uint16_t>(std::min(count, std::size(kRules) - 1));
    results.front() = {.program = programs.front(), .rewrites = {{rule, 0, kNoInstr}}};
    return absl::OkStatus();
  }
};

class SilentListener final : public CampaignListener {
 public:
  bool OnProgress(const CampaignState& /*state*/) override { return true; }
  void OnSkippedFile(absl::string_view /*problem*/) override {}
  void OnNote(absl::string_view /*note*/) override {}
};

// How many cases of a campaign had at least kRareHandlerCount handlers.
uint64_t CountRareCases(uint64_t seed, bool feedback) {
  const TestSubject subject = {.create_backend = [] { return std::make_unique<GradientBackend>(); },
                               .capabilities = GradientBackend().GetCapabilities()};
  const CampaignOptions options = {.cases = {.seed = seed,
                                             .generator = {.size = 20},
                                             .environment = {.subject = subject},
                                             .feedback = feedback},
                                   .case_limit = 8000};
  const TemporaryDirectory directory = TemporaryDirectory::Create().value();
  SilentListener listener;
  TriagePipeline pipeline({.database_path = directory.path() + "/store.db"},
                          options.cases.environment, listener);
  const CampaignState state = RunCampaign(options, pipeline, listener);
  EXPECT_EQ(state.error, absl::OkStatus());
  EXPECT_FALSE(pipeline.result().needs_attention());
  return std::reduce(state.stats.rule_counts.begin() + kRareHandlerCount,
                     state.stats.rule_counts.end());
}

TEST(FeedbackTest, ReachesRareFeaturesMoreOftenThanGeneration) {
  uint64_t with_feedback = 0;
  uint64_t without_feedback = 0;
  // The ratio of a single seed ranges from under 1 to over 3.
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    with_feedback += CountRareCases(seed, /*feedback=*/true);
    without_feedback += CountRareCases(seed, /*feedback=*/false);
  }
  EXPECT_GT(without_feedback, 0U);
  EXPECT_GT(with_feedback, without_feedback * 3 / 2);
}

}  // namespace
}  // namespace hhfuzz
