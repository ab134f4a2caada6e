#include "oracle/backends/hhbbc/hhvm_binary.h"

#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bytecode/ir/hhvm_settings.h"
#include "bytecode/ir/semantics.h"
#include "oracle/backends/hhbbc/preload/protocol.h"
#include "oracle/backends/hhbbc/preload_library.h"
#include "oracle/backends/tool_process.h"
#include "re2/re2.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr NamedEntry kHhbbcModes[] = {
    {"local", "Every stage runs in one process."},
    {"workers", "Parsing and the index run in worker processes, as they do by default."},
    {"distributed", "The whole analysis runs in worker processes."},
};
static_assert(kHhbbcModes[kDistributedMode].name == "distributed");
// By mode.
constexpr std::pair<absl::string_view, absl::string_view> kHhbbcModeFlags[] = {
    {"-vUseLocalHHBBC=true", "-vParseInProcess=true"},
    {"-vUseLocalHHBBC=false", "-vUseExternWorkerForFullAnalysis=false"},
    {"-vUseLocalHHBBC=false", "-vUseExternWorkerForFullAnalysis=true"},
};

// Those of HHVM's own tests, which the evaluator assumes.
constexpr absl::string_view kTestRunnerSettings[] = {
    "PHP7.all=false",
    "Eval.AllowHhas=true",
    "Eval.AllowMockClass=true",
    "Eval.EnableArgsInBacktraces=false",
    "Eval.EnableIntrinsicsExtension=true",
    "Eval.EnableLogBridge=false",
    "Eval.FoldLazyClassKeys=false",
    "Eval.PerfPidMap=false",
};

constexpr absl::string_view kTrivialListing =
    R"(.function ["__EntryPoint"("""v:0:{}""")] (1,1) N main() {
  String "hello"
  Print
  RetC None
}
)";
constexpr absl::string_view kPreloadFile = "thread_restart.so";
// A hang may repeat in several stages, which must all fit into the timeout of their invocation.
constexpr int kThreadTimeoutDivisor = 10;
constexpr int kFirstMajorVersion = 6;

void AddSettingFlags(absl::string_view flag, const HhvmJob& job,
                     std::vector<std::string>& arguments) {
  for (const absl::string_view setting : kTestRunnerSettings)
    arguments.push_back(absl::StrCat(flag, setting));
  for (const std::string& setting :
       GetHhvmSettings(job.runtime_options, HhvmVersion::k2026, HhvmVersion::k2026)) {
    arguments.push_back(absl::StrCat(flag, setting));
  }
  arguments.push_back(absl::StrCat(flag, "Debug.CoreDumpReportDirectory=", job.directory));
}

// Only these name the function that HHBBC was working on, and have a stack trace.
std::string ReadCrashReports(const std::string& directory) {
  std::string reports;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (!absl::StartsWith(entry.path().filename().string(), "stacktrace.")) continue;
    if (const auto file = ReadSourceFile(entry.path().string()); file.ok()) reports += file->bytes;
    std::filesystem::remove(entry.path(), error);
  }
  return reports;
}

}  // namespace

absl::Span<const NamedEntry> GetHhbbcModes() { return kHhbbcModes; }

absl::StatusOr<HhvmBinary> HhvmBinary::Open(const std::string& path, absl::Duration timeout) {
  HH_VALUE_OR_RETURN(directory, TemporaryDirectory::Create());
  // It runs in other directories. A name without a slash is looked for on the PATH.
  std::error_code error;
  HhvmBinary binary(
      absl::StrContains(path, '/') ? std::filesystem::absolute(path, error).string() : path,
      std::make_shared<const TemporaryDirectory>(std::move(directory)));
  HH_RETURN_IF_ERROR(WriteFileAtomically(absl::StrCat(binary.directory_->path(), "/", kPreloadFile),
                                         GetPreloadLibrary()));
  absl::Status status = binary.ReadVersion({.timeout = timeout});
  if (status.ok()) status = binary.RunTrivialListing({.timeout = timeout});
  if (status.ok()) return binary;
  return absl::InvalidArgumentError(absl::StrCat("--hhvm ", path, ": ", status.message()));
}

absl::Status HhvmBinary::ReadVersion(const OptimizeOptions& options) {
  WorkerStatus worker_status;
  const HhvmJob job = {directory_->path(), {}, {}, options, worker_status};
  HH_VALUE_OR_RETURN(child, Invoke(job, {"--version"}, options.timeout));
  std::string number;
  int major_version = 0;
  if (!child.succeeded() ||
      !RE2::PartialMatch(child.output, R"((?m)^HipHop VM ((\d+)\S*))", &number, &major_version)) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is not HHVM: --version does not print \"HipHop VM\", but: ",
                     QuoteLineAt(child.output, 0)));
  }
  if (major_version < kFirstMajorVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is HHVM ", number, ", and one of late 2026 or later is needed"));
  }
  version_ = "HHVM " + number;
  if (std::string commit;
      RE2::PartialMatch(child.output, R"(Compiler: \S*-g([0-9a-f]{7,11}))", &commit))
    absl::StrAppend(&version_, " (", commit, ")");
  checks_assertions_ = absl::StrContains(child.output, "(dbg)");
  return absl::OkStatus();
}

absl::Status HhvmBinary::RunTrivialListing(const OptimizeOptions& options) const {
  HH_VALUE_OR_RETURN(directory, CreateJobDirectory());
  HH_RETURN_IF_ERROR(WriteFileAtomically(directory.path() + "/main.hhas", kTrivialListing));
  WorkerStatus worker_status;
  HH_VALUE_OR_RETURN(run, Run({directory.path(),
                               {"main.hhas"},
                               GetDefaultOptions(kSemantics2026),
                               options,
                               worker_status},
                              {}));
  if (run.output == "hello" && run.exit_status == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(version_, " does not run a listing of late 2026 that only prints a word. It ",
                   run.abnormal_exit.empty() ? "" : "ended in " + run.abnormal_exit + " and ",
                   "printed:\n", run.output));
}

absl::Status HhvmBinary::CheckHhbbcWorks(const OptimizeOptions& options,
                                         WorkerStatus& worker_status) const {
  HH_VALUE_OR_RETURN(directory, CreateJobDirectory());
  HH_RETURN_IF_ERROR(WriteFileAtomically(directory.path() + "/main.hhas", kTrivialListing));
  const HhvmJob job = {
      directory.path(), {"main.hhas"}, GetDefaultOptions(kSemantics2026), options, worker_status};
  HH_VALUE_OR_RETURN(build, DumpOptimized(job, options.timeout));
  if (build.succeeded() && FileExists(GetDumpPath(job, "main.hhas"))) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "--hhvm: the HHBBC of ", version_, " fails on a program that only prints a word (",
      build.succeeded() ? "no dump" : build.cause, ").", DescribeToolRun(build).log));
}

absl::StatusOr<TemporaryDirectory> HhvmBinary::CreateJobDirectory() const {
  return TemporaryDirectory::Create(directory_->path());
}

absl::StatusOr<SubprocessResult> HhvmBinary::Invoke(const HhvmJob& job,
                                                    std::vector<std::string> arguments,
                                                    absl::Duration timeout) const {
  // HHVM's tests take both streams as the output. Workers keep their files below $TMPDIR.
  arguments.insert(arguments.begin(),
                   {"sh", "-c", R"(ulimit -c 0; TMPDIR=$PWD exec "$0" "$@" 2>&1)", path_});
  // The path is relative, since LD_PRELOAD cannot hold a space.
  if (job.survives_crashes) {
    arguments[2].insert(0, absl::StrFormat(R"(export LD_PRELOAD="$LD_PRELOAD ../%s" %s=%d; )",
                                           kPreloadFile, kThreadSecondsVariable,
                                           absl::ToInt64Seconds(timeout / kThreadTimeoutDivisor)));
  }
  return RunTool(
      {.arguments = std::move(arguments), .directory = job.directory, .timeout = timeout},
      *directory_, job.options, job.worker_status);
}

absl::StatusOr<SubprocessResult> HhvmBinary::Build(const HhvmJob& job, bool uses_hhbbc,
                                                   std::vector<std::string> arguments,
                                                   absl::Duration timeout) const {
  HH_RETURN_IF_ERROR(WriteFileAtomically(job.directory + "/inputs.txt",
                                         absl::StrCat(absl::StrJoin(job.files, "\n"), "\n")));
  const auto& [first_flag, second_flag] =
      kHhbbcModeFlags[uses_hhbbc ? job.options.mode.value_or(0) : 0];
  arguments.insert(arguments.begin(),
                   {"--hphp", "-l1", "--input-list", "inputs.txt", "-vParserThreadCount=1",
                    "-vExternWorker.WorkingDir=" + job.directory,
                    uses_hhbbc ? "-vUseHHBBC=true" : "-vUseHHBBC=false", std::string(first_flag),
                    std::string(second_flag)});
  AddSettingFlags("-vRuntime.", job, arguments);
  HH_VALUE_OR_RETURN(child, Invoke(job, std::move(arguments), timeout));
  child.errors = std::exchange(child.output, "");
  if (!child.succeeded()) child.output = ReadCrashReports(job.directory);
  return std::move(child);
}

absl::StatusOr<SubprocessResult> HhvmBinary::DumpOptimized(const HhvmJob& job,
                                                           absl::Duration timeout) const {
  // A dump has line numbers only with debug information and a DumpHhas other than 0. A positive one
  // would end the process at the first unit.
  return Build(
      job, /*uses_hhbbc=*/true,
      {"-o", "dump", "-f", "hhas", "-vRuntime.Repo.DebugInfo=true", "-vRuntime.Eval.DumpHhas=-1"},
      timeout);
}

std::string HhvmBinary::GetDumpPath(const HhvmJob& job, const std::string& file) {
  return absl::StrCat(job.directory, "/dump/php/", file, ".hhas");
}

absl::StatusOr<ExternalRun> HhvmBinary::BuildAndRun(const HhvmJob& job, bool uses_hhbbc) const {
  const std::string repo = uses_hhbbc ? "optimized" : "unoptimized";
  HH_VALUE_OR_RETURN(build, Build(job, uses_hhbbc, {"-o", repo}, job.options.timeout));
  if (!build.succeeded()) {
    ExternalRun run = DescribeToolRun(build);
    run.output = std::move(build.errors);
    return run;
  }
  return Run(job, {"-vRepo.Authoritative=true",
                   absl::StrCat("-vRepo.Path=", job.directory, "/", repo, "/hhvm.hhbc")});
}

absl::StatusOr<ExternalRun> HhvmBinary::Run(const HhvmJob& job,
                                            std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"--no-config", "-vEval.Jit=0", "-vDebug.CoreDumpReport=false"});
  AddSettingFlags("-v", job, arguments);
  arguments.insert(arguments.end(), {"--file", job.files.front()});
  HH_VALUE_OR_RETURN(child, Invoke(job, std::move(arguments), job.options.timeout));
  if (child.end == SubprocessResult::End::kKilled) child.errors = child.output;
  ExternalRun run = DescribeToolRun(child);
  run.output = std::move(child.output);
  return run;
}

}  // namespace hhfuzz
