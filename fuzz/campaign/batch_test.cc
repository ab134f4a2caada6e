#include "fuzz/campaign/batch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "oracle/backends/builtin/builtin_backend.h"

namespace hhfuzz {
namespace {

CaseOptions MakeFaultyOptions() {
  CaseOptions options = {.seed = 1, .environment = {.subject = CreateBuiltinSubject()}};
  options.environment.check.optimize =
      options.environment.subject.ResolveSettings({.faults = {"unused-read-of-unset-local"}})
          .value();
  return options;
}

TEST(BatchRunnerTest, ReportsAFailureThatShowsOnlyWithAMutedRuleOn) {
  const CaseOptions options = MakeFaultyOptions();
  Batch batch = {.end = Batch::kMaxCases};
  batch.plan.muted_rules.set(options.environment.subject.FindRule("unused-read").value());
  WorkerStatus worker_status;
  const BatchResult result = BatchRunner(options).Run(batch, worker_status).value();
  ASSERT_FALSE(result.unmuted_failures.empty());
  EXPECT_EQ(result.unmuted_failures.front().signature.origin, "unused-read");
  EXPECT_THAT(result.unmuted_failures.front().settings.disabled_rules, testing::IsEmpty());
}

TEST(BatchRunnerTest, MakesACrashedCaseAgainWithItsOwnSettings) {
  const CaseOptions options = MakeFaultyOptions();
  Program parent = Program::New();
  Generator().FromSeed(1, {}, parent);
  const Entry entry = {.bytes = EncodeProgram(parent), .name = "the parent", .steps = 10};
  const Batch batch = {
      .begin = 3,
      .end = 4,
      .crashed_case = DescribeWorkerFailure({.cause = "SIGSEGV"}, options.environment),
      .plan = {.groups = {{.parent = entry, .donor = entry.bytes}}}};
  WorkerStatus worker_status;
  const BatchResult result = BatchRunner(options).Run(batch, worker_status).value();
  const Finding finding = result.failures.at(0).example.value();
  EXPECT_EQ(finding.origin, "case 3 of seed 1, a mutant of the parent");
  EXPECT_EQ(finding.program,
            PrintProgram(TestCaseBuilder(options).Make(3, &batch.plan.groups[0], worker_status)));
  EXPECT_LT(finding.steps, uint64_t{kFuzzingStepBudget});
}

}  // namespace
}  // namespace hhfuzz
