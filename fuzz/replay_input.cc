#include "fuzz/replay_input.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "fuzz/engines/all_targets.h"
#include "fuzz/engines/inputs.h"
#include "reports/store/store.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// For a stored hang whose limit was not recorded.
constexpr absl::Duration kDefaultHangTimeout = absl::Seconds(10);

// What a worker makes of an engine's input.
struct EngineInput {
  bool is_choices = false;
  std::optional<Finding> finding;

  HH_SERIALIZABLE(is_choices, finding)
};

// Whether a file was meant as a listing or a binary program, however damaged it is.
bool IsMeantAsProgram(const SourceFile& file, const ProgramContext& context) {
  if (IsBinaryProgram(file.bytes) || context.dialect || !context.additional_units.empty())
    return true;
  for (const char* extension : {".hhas", ".php", ".hack"}) {
    if (absl::EndsWithIgnoreCase(file.name, extension)) return true;
  }
  for (const char* word :
       {"hhas-dialect", ".filepath ", ".adata ", ".function ", ".class ", ".main "}) {
    if (absl::StrContains(file.bytes, word)) return true;
  }
  return false;
}

// A report's listing ends in comments that give its signature. Only two kinds of signature change
// how a file is replayed: one that blames a rule, and one that blames an external command.
Signature FindNotedSignature(absl::string_view listing) {
  const size_t end_of_code = listing.rfind("\n}");
  if (end_of_code == absl::string_view::npos) return {};
  for (absl::string_view line : absl::StrSplit(listing.substr(end_of_code), '\n')) {
    if (!absl::ConsumePrefix(&line, "# ")) continue;
    line = absl::StripAsciiWhitespace(line);
    Signature signature = Signature::Parse(line);
    const bool is_relevant =
        signature.kind == SignatureKind::kRule || !signature.GetCommandFlag().empty();
    if (is_relevant && !signature.detail.empty() && !absl::StrContains(line, ' ')) return signature;
  }
  return {};
}

absl::StatusOr<Program> LoadFile(const std::string& path, SourceFile file,
                                 const ProgramContext& context) {
  const bool is_binary = IsBinaryProgram(file.bytes);
  absl::StatusOr<Program> program = LoadProgramFile(path, std::move(file), context);
  if (program.ok() || !is_binary) return program;
  return absl::InvalidArgumentError(absl::StrCat(
      program.status().message(),
      "\nIf an engine wrote this file, --target differential reads it as the engine did."));
}

// In a worker, since it may be the very thing that crashes on these bytes.
absl::Status ReadAsEngine(absl::string_view bytes, const ReplayRequest& request,
                          ReplayInput& input) {
  CheckEnvironment environment = request.environment;
  environment.check.budgets.steps = request.step_budget.value_or(kFuzzingStepBudget);
  input.finding.steps = environment.check.budgets.steps;
  const bool is_differential = !request.target || *request.target == TargetNames().front();
  const auto work = [&](uint64_t /*item*/, WorkerStatus& worker_status) {
    worker_status.Enter(is_differential ? Stage::kGenerator : Stage::kReader);
    if (!is_differential) {
      return Serialize(
          EngineInput{.finding = MakeTarget(*request.target, environment.check)->Check(bytes)});
    }
    InputReader reader;
    Program& program = reader.Read(bytes);
    for (const std::string& setting : request.context.runtime_settings) {
      program.options.Set(setting).IgnoreError();  // The flag has checked it.
    }
    input.finding.SetProgram(program);
    return Serialize(EngineInput{reader.was_choices(), input.finding});
  };
  const auto receive = [&](const WorkerPool::Reply& reply) {
    HH_VALUE_OR_RETURN(read, reply.failure ? EngineInput{.finding = DescribeWorkerFailure(
                                                             *reply.failure, environment)}
                                           : Deserialize<EngineInput>(reply.bytes));
    input.is_choices = read.is_choices;
    if (read.finding) read.finding->origin = input.name;
    if (is_differential && !reply.failure) {
      input.finding = *std::move(read.finding);
    } else {
      input.target_result =
          read.finding.transform(CheckResult::FromFinding).value_or(CheckResult());
    }
    return absl::OkStatus();
  };
  return RunInWorkers(environment.workers, 1, work, receive);
}

void ApplyFlags(const ReplayRequest& request, Finding& finding) {
  const auto add = [](const std::vector<std::string>& given, std::vector<std::string>& names) {
    for (const std::string& name : given) {
      if (!std::ranges::contains(names, name)) names.push_back(name);
    }
  };
  add(request.settings.faults, finding.settings.faults);
  add(request.settings.disabled_rules, finding.settings.disabled_rules);
  if (request.settings.max_rewrites) finding.settings.max_rewrites = request.settings.max_rewrites;
  if (request.step_budget) finding.steps = *request.step_budget;
  if (finding.signature.kind == SignatureKind::kHang && !finding.timeout)
    finding.timeout = kDefaultHangTimeout;
  if (request.timeout) finding.timeout.reset();  // The environment has it.
}

absl::Status AddName(const std::string& name, const absl::Status& status) {
  return absl::FailedPreconditionError(absl::StrCat(name, ": ", status.message()));
}

absl::StatusOr<ReplayInput> ReadStoredFinding(const std::string& key,
                                              const ReplayRequest& request) {
  const auto not_found = [&key](absl::string_view cause) {
    return absl::NotFoundError(absl::StrCat(key, ": there is no such file, and ", cause));
  };
  if (!FileExists(request.database_path))
    return not_found(absl::StrCat("no store ", request.database_path));
  HH_VALUE_OR_RETURN(store, Store::Open(request.database_path, Store::Access::kRead));
  const absl::StatusOr<StoredFinding> stored = store.Find(key);
  if (absl::IsNotFound(stored.status())) return not_found(stored.status().message());
  HH_RETURN_IF_ERROR(stored.status());
  const ProgramContext& context = request.context;
  if (request.target || context.dialect || !context.additional_units.empty() ||
      !context.runtime_settings.empty()) {
    return absl::InvalidArgumentError(
        "a stored finding is a whole program; --with, --from, -v and --target are for files");
  }

  HH_VALUE_OR_RETURN(examples, store.LoadExamples(stored->signature));
  const TestSubject& subject = request.environment.subject;
  std::erase_if(examples, [&](const StoredExample& example) {
    return !request.has_own_test && !subject.CheckCanReplay(example.finding).ok();
  });
  if (examples.empty()) return AddName(key, subject.CheckCanReplay(stored->smallest()));
  for (StoredExample& example : examples) ApplyFlags(request, example.finding);
  return ReplayInput{.name = stored->id,
                     .finding = examples.front().finding,
                     .stored = static_cast<const FindingSummary&>(*stored),
                     .is_reduced = examples.front().is_reduced,
                     .alternatives = {examples.begin() + 1, examples.end()}};
}

// Why it proves nothing that `finding` passes. Empty if it does.
std::string ExplainWeakAgreement(const ReplayInput& input, const Finding& finding) {
  if (input.is_choices)
    return "these are the generator's raw choices, and it may have changed since they failed";
  const bool needs_sanitizer = !finding.sanitizer_report.empty() || !finding.build.empty();
  if (needs_sanitizer && GetBuildKind().empty())
    return "a build with sanitizers found it, and this build has none";
  return "";
}

absl::StatusOr<Replay> ReplayExample(const ReplayInput& input, const Finding& finding,
                                     const ReplayRequest& request) {
  HH_VALUE_OR_RETURN(replay, ReplayFinding(finding, request.environment));
  if (std::string reason = ExplainWeakAgreement(input, finding);
      !reason.empty() && !replay.result.finding) {
    replay.result.verdict = Verdict::kInconclusive;
    replay.result.reason = std::move(reason);
  }
  return std::move(replay);
}

}  // namespace

absl::StatusOr<ReplayInput> ReadReplayFile(const std::string& path, const ReplayRequest& request) {
  HH_VALUE_OR_RETURN(file, ReadSourceFile(path));
  const TestSubject& subject = request.environment.subject;
  ReplayInput input = {.name = path, .finding = {.origin = path, .command = subject.command}};
  ApplyFlags(request, input.finding);
  if (request.target || !IsMeantAsProgram(file, request.context)) {
    HH_RETURN_IF_ERROR(ReadAsEngine(file.bytes, request, input));
    return input;
  }
  input.dialect = request.context.dialect.value_or(DialectOfFile(file.bytes));
  input.finding.signature = FindNotedSignature(file.bytes);
  if (!input.finding.signature.GetCommandFlag().empty() && !request.has_own_test) {
    const absl::Status status = subject.CheckCanReplay({.signature = input.finding.signature});
    if (!status.ok()) return AddName(path, status);
  }
  HH_VALUE_OR_RETURN(program, LoadFile(path, std::move(file), request.context));
  input.finding.SetProgram(program);
  return input;
}

absl::StatusOr<ReplayInput> ReadReplayInput(const std::string& name, const ReplayRequest& request) {
  return name == "-" || FileExists(name) ? ReadReplayFile(name, request)
                                         : ReadStoredFinding(name, request);
}

absl::StatusOr<Replay> RunReplay(ReplayInput& input, const ReplayRequest& request) {
  if (input.target_result) return Replay{.result = *input.target_result};
  HH_VALUE_OR_RETURN(replay, ReplayExample(input, input.finding, request));
  for (const StoredExample& example : input.alternatives) {
    if (replay.result.finding) break;
    HH_VALUE_OR_RETURN(other, ReplayExample(input, example.finding, request));
    if (other.result.verdict == Verdict::kAgree) continue;
    input.finding = example.finding;
    input.is_reduced = example.is_reduced;
    replay = std::move(other);
  }
  return std::move(replay);
}

}  // namespace hhfuzz
