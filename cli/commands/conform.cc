#include "evaluator/conformance/conform.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/common.h"
#include "cli/json.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

struct ConformArguments : Arguments {
  bool twice = false;
};

Json ToJson(const ConformSummary& summary) {
  Json failures = Json::array();
  for (const ConformFailure& failure : summary.failures)
    failures.push_back({{"file", failure.file}, {"cause", failure.cause}});
  return {{"passed", summary.passed},
          {"failed", summary.failures.size()},
          {"skipped", summary.skipped},
          {"failures", failures}};
}

absl::StatusOr<int> ConformCommand(const ConformArguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, kTestBudgets));
  HH_VALUE_OR_RETURN(cases, FindCases(args.files));
  ConformOptions options{.context = args.context,
                         .twice = args.twice,
                         .round_trip = args.round_trip,
                         .budgets = environment.check.budgets,
                         .workers = environment.workers};
  const std::unique_ptr<OptimizerBackend> backend = environment.subject.create_backend();
  if (args.optimize) {
    options.optimize = [&](Program& program) {
      HH_VALUE_OR_RETURN(optimized,
                         OptimizeAndVerify(*backend, program, environment.check.optimize));
      program = std::move(optimized.program);
      return absl::OkStatus();
    };
  }

  const auto print_failure = [&](const ConformFailure& failure) {
    if (!args.json) PrintOutput(absl::StrCat("FAIL ", failure.file, ": ", failure.cause, "\n"));
  };
  HH_VALUE_OR_RETURN(summary, Conform(cases, options, print_failure));
  if (args.json) {
    PrintJson(ToJson(summary));
  } else {
    absl::PrintF("%d passed, %d failed, %d skipped\n", summary.passed, summary.failures.size(),
                 summary.skipped);
  }
  return summary.failures.empty() ? kExitSuccess : kExitFailure;
}

}  // namespace

void DeclareConform(Command& program) {
  Command command = program.Add("conform", "Run tests that are laid out like HHVM's");
  ConformArguments& args = command.Runs(ConformCommand);
  SharedFlags(command, args)
      .Files("PATH", "Directories of cases, or single cases")
      .OptionalOptimizer()
      .RoundTrip()
      .Steps()
      .Workers()
      .Json();
  command.Flag("--twice", args.twice, "Optimize the optimized listing once more")
      .Needs("--twice", "--optimize");
}

}  // namespace hhfuzz
