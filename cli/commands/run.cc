#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/library/php.h"
#include "cli/common.h"
#include "evaluator/evaluator.h"
#include "evaluator/outcome_text.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::StatusOr<int> RunCommand(const Arguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, Budgets()));
  HH_VALUE_OR_RETURN(program, LoadInput(args.files.front(), args));
  if (args.optimize) {
    HH_VALUE_OR_RETURN(optimized, OptimizeAndVerify(*environment.subject.create_backend(), program,
                                                    environment.check.optimize));
    program = std::move(optimized.program);
  }

  Outcome outcome;
  Evaluator().Run(
      program,
      {.budgets = environment.check.budgets, .repo_mode = args.optimize, .autoloads = true},
      outcome);
  absl::PrintF("%s", outcome.output);
  if (IsConclusive(outcome.termination)) return outcome.exit_status;
  // HHVM too runs nothing then, and says nothing.
  if (outcome.termination == TerminationReason::kNoEntryPoint) return kExitSuccess;

  if (outcome.termination == TerminationReason::kUnsupported &&
      PhpYearOf(*program.pool, program.units[0]) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(args.files.front(),
                     ": the run needs a feature that today's bytecode lacks: ", outcome.detail));
  }

  PrintDiagnostic(absl::StrCat(
      "inconclusive: ", DescribeTermination(outcome),
      outcome.termination == TerminationReason::kStepBudget ? "; raise it with --steps" : "",
      "\n"));
  return kExitInconclusive;
}

}  // namespace

void DeclareRun(Command& program) {
  Command command = program.Add("run", "Evaluate a program, as HHVM would");
  SharedFlags(command, command.Runs(RunCommand)).File().OptionalOptimizer().Steps();
}

}  // namespace hhfuzz
