#include "cli/common.h"

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/analysis/cycles.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/dialects/features.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/program_output.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "oracle/backends/hhbbc/hhbbc_backend.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr char kDefaultKnownFile[] = "corpus/known.txt";

absl::StatusOr<TestSubject> CreateSubject(const ExternalCommands& external,
                                          absl::Duration timeout) {
  if (external.empty()) return CreateBuiltinSubject();
  if (external.hhvm.empty()) return CreateCommandSubject(external, timeout);
  return CreateHhbbcSubject(external.hhvm, timeout);
}

}  // namespace

absl::StatusOr<CheckEnvironment> MakeEnvironment(const Arguments& args, Budgets default_budgets) {
  const absl::Duration command_timeout = args.timeout.value_or(
      args.external.hhvm.empty() ? OptimizeOptions().timeout : kDefaultHhbbcTimeout);
  HH_VALUE_OR_RETURN(subject, CreateSubject(args.external, command_timeout));
  HH_VALUE_OR_RETURN(optimize, subject.ResolveSettings(args.optimizer));
  optimize.timeout = command_timeout;
  default_budgets.steps = args.steps.value_or(default_budgets.steps);
  return CheckEnvironment{
      .subject = subject,
      .check = {.optimize = optimize, .budgets = default_budgets, .claims = args.claims},
      .workers = {.jobs = args.jobs.value_or(CountAvailableProcessors()),
                  .timeout = args.timeout.value_or(WorkerOptions().timeout)}};
}

absl::StatusOr<ReplayRequest> MakeReplayRequest(const Arguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, kTestBudgets));
  environment.check.properties = PropertyChecks::All();
  // A check in process takes less time than handing it to another processor.
  if (!environment.subject.capabilities.is_slow) environment.workers.jobs = args.jobs.value_or(1);
  return ReplayRequest{.environment = environment,
                       .context = args.context,
                       .database_path = args.database,
                       .target = args.target,
                       .settings = args.optimizer,
                       .step_budget = args.steps,
                       .timeout = args.timeout};
}

absl::StatusOr<const Semantics*> GetRequiredSemantics(const Arguments& args) {
  if (args.external.empty() && !args.external.requested_dialect) return args.semantics;
  const Dialect dialect = args.external.dialect();
  const Semantics& semantics = text::GetToolSemantics(dialect);
  if (args.semantics == nullptr || args.semantics == &semantics) return &semantics;
  if (!args.external.hhvm.empty()) {
    return absl::InvalidArgumentError("--semantics conflicts with --hhvm, which has those of 2026");
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--semantics ", GetVersionName(args.semantics->version), " conflicts with --to ",
                   text::NameOf(dialect), args.external.requested_dialect ? "" : " (the default)",
                   ", whose tools have the semantics of ", GetVersionName(semantics.version)));
}

absl::StatusOr<TriageOptions> MakeTriageOptions(const Arguments& args) {
  if (!args.known_file && !FileExists(kDefaultKnownFile))
    return TriageOptions{.database_path = args.database};
  HH_VALUE_OR_RETURN(known, KnownFindings::Read(args.known_file.value_or(kDefaultKnownFile)));
  return TriageOptions{.database_path = args.database, .known = known};
}

absl::StatusOr<OutputGuard> MakeOutputGuard(const Arguments& args, const std::string& output,
                                            bool may_replace_input) {
  OutputGuard guard;
  guard.Protect(args.database);
  guard.Protect(args.known_file.value_or(kDefaultKnownFile));
  for (const std::string& file : args.files) {
    if (!may_replace_input || !IsSameFile(file, output)) guard.Protect(file);
    HH_VALUE_OR_RETURN(companions, ListCompanionFiles(file, args.context));
    for (const std::string& companion : companions) guard.Protect(companion);
  }
  if (!args.external.hhvm.empty()) guard.Protect(args.external.hhvm);
  guard.ProtectFilesOfCommand(args.external.optimizer);
  for (const std::string& command : args.external.virtual_machines)
    guard.ProtectFilesOfCommand(command);
  return guard;
}

absl::StatusOr<Program> LoadInput(const std::string& path, const Arguments& args) {
  absl::StatusOr<Program> program = LoadProgramFile(path, args.context);
  if (program.ok()) WarnOfCycle(path, DescribeCycle(*program));
  return program;
}

absl::StatusOr<int> WriteToStandardOutput(absl::string_view bytes) {
  absl::PrintF("%s", bytes);
  return kExitSuccess;
}

absl::StatusOr<int> WriteProgramOutput(const Arguments& args,
                                       absl::Span<const std::string> contents) {
  if (args.output == "-" && contents.size() == 1) return WriteToStandardOutput(contents.front());
  HH_VALUE_OR_RETURN(guard, MakeOutputGuard(args, args.output, /*may_replace_input=*/true));
  HH_RETURN_IF_ERROR(
      WriteProgramFiles(args.output == "-" ? "/dev/stdout" : args.output, contents, guard));
  return kExitSuccess;
}

void PrintOutput(absl::string_view text) { absl::PrintF("%s", EscapeNonPrintable(text)); }

void PrintDiagnostic(absl::string_view text) {
  std::fflush(stdout);
  absl::FPrintF(stderr, "%s", EscapeNonPrintable(text));
}

int ReportError(const absl::Status& error) {
  PrintDiagnostic(absl::StrCat(error.message(), "\n"));
  return absl::IsInternal(error) ? kExitFailure : kExitError;
}

void WarnOfCycle(const std::string& path, const std::string& cycle) {
  if (!cycle.empty()) PrintDiagnostic(absl::StrCat(path, ": warning: ", cycle, "\n"));
}

void PrintUnstored(const TriageResult& result, const Arguments& args) {
  for (const TrackedFinding& finding : result.findings) {
    if (finding.stored) continue;
    absl::FPrintF(args.json ? stderr : stdout, "\nThis finding could not be stored:\n%s",
                  PrintFinding(finding.example));
  }
}

void NotePrinter::OnNote(absl::string_view note) { PrintDiagnostic(absl::StrCat(note, "\n")); }

std::string GetCommandName() {
  // ./run passes its own path as argv[0], since hhfuzz need not be on the PATH then.
  const bool is_wrapped = absl::string_view(program_invocation_short_name) == "run";
  return is_wrapped ? QuoteShellWord(program_invocation_name) : "hhfuzz";
}

std::string FormatDatabaseFlag(const Arguments& args) {
  return args.database == Arguments().database ? "" : " --db " + QuotePathOperand(args.database);
}

std::string FormatCheckFlags(const OptimizerSettings& settings, const Arguments& args) {
  return absl::StrCat(settings.FormatFlags(),
                      args.external.empty() ? "" : args.external.FormatFlags(),
                      args.claims ? "" : " --without claims",
                      args.steps ? absl::StrCat(" --steps ", *args.steps) : "",
                      args.timeout ? " --timeout " + absl::FormatDuration(*args.timeout) : "");
}

}  // namespace hhfuzz
