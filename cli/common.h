#pragma once

// What the commands share: the translation of arguments into options, and printing.
//
// Each command returns its exit status. An error is printed by main(): an Internal one, which is
// the fault of the code under test, gives kExitFailure, and any other gives kExitError.

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "fuzz/replay_input.h"
#include "support/output_guard.h"
#include "triage/pipeline.h"

namespace hhfuzz {

// For `check` and `conform`: fewer steps than `run` allows, so that a few endless cases do not hold
// up a suite.
inline constexpr Budgets kTestBudgets = {.steps = 500'000'000};

absl::StatusOr<CheckEnvironment> MakeEnvironment(const Arguments& args, Budgets default_budgets);
absl::StatusOr<ReplayRequest> MakeReplayRequest(const Arguments& args);
// The semantics that --semantics, --to or an external command requires of generated programs, or
// null for any. Fails if they conflict.
absl::StatusOr<const Semantics*> GetRequiredSemantics(const Arguments& args);
// The known list is from --known, or else corpus/known.txt if the current directory has one.
absl::StatusOr<TriageOptions> MakeTriageOptions(const Arguments& args);
// Protects the store, and each file that the arguments name as an input. If `may_replace_input`,
// `output` may be the main input file, for a conversion in place.
absl::StatusOr<OutputGuard> MakeOutputGuard(const Arguments& args, const std::string& output,
                                            bool may_replace_input);

// Reads and verifies a file with the additional units and options of `args`, and warns of a cycle.
absl::StatusOr<Program> LoadInput(const std::string& path, const Arguments& args);
// Writes a command's result exactly. main() reports a failure to.
absl::StatusOr<int> WriteToStandardOutput(absl::string_view bytes);
// Writes a program's files to `args.output`, which is standard output for "-".
absl::StatusOr<int> WriteProgramOutput(const Arguments& args,
                                       absl::Span<const std::string> contents);

// Each escapes `text`, which may come from a file, a store or another program.
void PrintOutput(absl::string_view text);
void PrintDiagnostic(absl::string_view text);
// Prints the error on standard error, and returns the exit status for it.
int ReportError(const absl::Status& error);
// Says so on standard error, unless `cycle`, from DescribeCycle(), is empty.
void WarnOfCycle(const std::string& path, const std::string& cycle);
// Prints in full each finding that the store would not take.
void PrintUnstored(const TriageResult& result, const Arguments& args);

// Prints the pipeline's notes on standard error.
class NotePrinter final : public TriageListener {
 public:
  void OnNote(absl::string_view note) override;
};

// These are for suggested commands. The first word is "hhfuzz", or the path of ./run.
std::string GetCommandName();
// Nothing, or " --db FILE".
std::string FormatDatabaseFlag(const Arguments& args);
// The flags of `args` that say how to check a program, with `settings` for the optimizer's.
std::string FormatCheckFlags(const OptimizerSettings& settings, const Arguments& args);

}  // namespace hhfuzz
