#include "oracle/backends/hhbbc/hhbbc_backend.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/analysis/static_writes.h"
#include "bytecode/edit/names.h"
#include "oracle/backends/batch_isolation.h"
#include "oracle/backends/hhbbc/crash_reports.h"
#include "oracle/backends/hhbbc/dump_repair.h"
#include "oracle/backends/hhbbc/hhvm_binary.h"
#include "oracle/backends/hhbbc/line_tags.h"
#include "oracle/backends/tool_process.h"
#include "support/shell.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr uint32_t kHhbbcBatchSize = 2048;

BackendCapabilities GetHhbbcCapabilities() {
  return {.dialect = Dialect::k2026,
          .is_slow = true,
          .batch_size = kHhbbcBatchSize,
          .links_batch = true,
          .runs_natively = true,
          .modes = GetHhbbcModes()};
}

// HHVM assembles only a file whose name ends in ".hhas", and its unit must have that path.
std::string GetUnitFileName(size_t program_index, size_t unit_index) {
  return absl::StrCat("case", program_index, "_", unit_index, ".hhas");
}

// Writes each unit to its own path in the job's directory.
absl::Status AddUnitFiles(const Program& program, HhvmJob& job) {
  HH_VALUE_OR_RETURN(listings, PrintUnitsAs(program, Dialect::k2026));
  for (size_t i = 0; i < listings.size(); ++i) {
    job.files.emplace_back(program.pool->text(program.units[i].path));
    // No reader can see the file yet, so it need not be renamed into place.
    const std::string path = absl::StrCat(job.directory, "/", job.files.back());
    if (!(std::ofstream(path, std::ios::binary) << listings[i] << std::flush))
      return absl::UnavailableError(absl::StrCat("cannot write ", path));
  }
  return absl::OkStatus();
}

OptimizeResult ReadDumps(const HhvmJob& job, size_t index, const Program& original) {
  OptimizeResult result = {.program = {.pool = original.pool}};
  result.program.SetSemantics(*original.semantics);
  for (size_t i = 0; i < original.units.size(); ++i) {
    const auto dump = ReadSourceFile(HhvmBinary::GetDumpPath(job, GetUnitFileName(index, i)));
    absl::Status status = dump.status();
    if (status.ok())
      status =
          ReadListing("the dump", CloseOpenRegions(dump->bytes), Dialect::k2026, result.program);
    if (status.ok() && result.program.units.size() != i + 1)
      status = absl::InvalidArgumentError("the dump is not one unit");
    if (dump.ok()) result.listing += dump->bytes;
    if (!status.ok()) {
      result.violation = MakeOptimizerViolation(
          "unreadable-output", absl::StrCat("wrote what cannot be read: ", status.message()));
      return result;
    }
    result.program.units.back().path = original.units[i].path;
  }
  result.program.options = original.options;
  result.source_sites = RestoreLines(original, result.program);
  RepairDump(original, result.source_sites, result.program);
  return result;
}

class HhbbcBackend final : public OptimizerBackend {
 public:
  explicit HhbbcBackend(HhvmBinary binary) : binary_(std::move(binary)) {}

  BackendCapabilities GetCapabilities() const override { return GetHhbbcCapabilities(); }

  absl::Status OptimizeBatch(absl::Span<const Program> programs, const OptimizeOptions& options,
                             WorkerStatus& worker_status,
                             absl::Span<OptimizeResult> results) override {
    std::map<std::pair<std::vector<std::string>, bool>, std::vector<size_t>> groups;
    for (size_t i = 0; i < programs.size(); ++i) {
      groups[{programs[i].GetOptionSettings(), MayWriteAnyStaticProperty(programs[i])}].push_back(
          i);
    }
    for (auto& [key, indexes] : groups) {
      const Request request = {programs, options, worker_status, results};
      if (options.mode == kDistributedMode && indexes.size() > 1 && !options.stops_at_first_failure)
        HH_RETURN_IF_ERROR(RemoveLocalCrashes(request, indexes));
      HH_RETURN_IF_ERROR(OptimizeGroup(request, std::move(indexes)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<NativeRuns> RunNatively(const Program& program, const OptimizeOptions& options,
                                         WorkerStatus& worker_status) override {
    // An include names its unit by a string, which must follow the unit to its file.
    Program renamed = program;
    std::map<StringId, StringId> new_paths;
    NativeRuns runs = {.checks_assertions = binary_.checks_assertions(),
                       .version = binary_.version()};
    HH_VALUE_OR_RETURN(directory, binary_.CreateJobDirectory());
    // HHVM names a file by its real path.
    std::error_code error;
    const std::string root = std::filesystem::canonical(directory.path(), error).string() + "/";
    for (size_t i = 0; i < program.units.size(); ++i) {
      const StringId path = program.units[i].path;
      renamed.units[i].path = program.pool->Intern(GetUnitFileName(0, i));
      if (path != StringId::kEmpty) new_paths[path] = renamed.units[i].path;
      for (const std::string& name : {root + GetUnitFileName(0, i), GetUnitFileName(0, i)})
        runs.original_paths.emplace_back(name, program.pool->text(path));
    }
    RemapNames(renamed, [&](StringId id) { return new_paths.contains(id) ? new_paths[id] : id; });

    HhvmJob job = {directory.path(), {}, program.options, options, worker_status};
    HH_RETURN_IF_ERROR(AddUnitFiles(renamed, job));
    for (ExternalRun* run : {&runs.unoptimized, &runs.optimized}) {
      HH_VALUE_OR_RETURN(finished, binary_.BuildAndRun(job, /*uses_hhbbc=*/run == &runs.optimized));
      *run = std::move(finished);
    }
    for (size_t i = 0; i < renamed.units.size(); ++i)
      renamed.units[i].path = renamed.pool->Intern(root + job.files[i]);
    runs.program = std::move(renamed);
    return runs;
  }

 private:
  // The arguments of OptimizeBatch().
  struct Request {
    absl::Span<const Program> programs;
    const OptimizeOptions& options;
    WorkerStatus& worker_status;
    absl::Span<OptimizeResult> results;
  };

  absl::Status OptimizeGroup(const Request& request, std::vector<size_t> indexes) {
    const auto invoke = [&](absl::Span<const size_t> batch) { return Invoke(request, batch); };
    return InvokeIsolatingFailures(std::move(indexes), request.options, invoke,
                                   failure_rates_[request.options.mode.value_or(0)],
                                   request.results);
  }

  // No crash of a worker process is survived, so each costs an invocation. Most also happen in the
  // default mode, where one invocation finds them all. Those programs get that result.
  absl::Status RemoveLocalCrashes(const Request& request, std::vector<size_t>& indexes) {
    OptimizeOptions options = request.options;
    options.mode.reset();
    std::vector<OptimizeResult> results(request.results.size());
    HH_RETURN_IF_ERROR(OptimizeGroup(
        {request.programs, options, request.worker_status, absl::MakeSpan(results)}, indexes));
    std::erase_if(indexes, [&](size_t index) {
      const std::optional<Violation>& violation = results[index].violation;
      if (!violation || !violation->signature.IsAbnormalExit()) return false;
      request.results[index] = std::move(results[index]);
      return true;
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<InvocationFailure>> Invoke(const Request& request,
                                                          absl::Span<const size_t> indexes) {
    const auto& [programs, options, worker_status, results] = request;
    HH_VALUE_OR_RETURN(created, binary_.CreateJobDirectory());
    const BatchDirectory directory(std::move(created), worker_status);
    HhvmJob job = {directory.path(), {}, programs[indexes.front()].options, options, worker_status};
    job.survives_crashes = indexes.size() > 1;
    ProgramNames names;
    for (const size_t index : indexes) {
      worker_status.Enter(Stage::kOptimizer);
      Program tagged = TagLines(programs[index]);
      for (size_t i = 0; i < tagged.units.size(); ++i) {
        tagged.units[i].path = tagged.pool->Intern(GetUnitFileName(index, i));
      }
      names.AddProgram(index, tagged);
      HH_RETURN_IF_ERROR(AddUnitFiles(tagged, job));
    }
    HH_VALUE_OR_RETURN(build,
                       binary_.DumpOptimized(job, GetInvocationTimeout(options, indexes.size())));
    const std::vector<SurvivedCrash> crashes = ListSurvivedCrashes(build.errors);
    InvocationFailure failure;
    HH_VALUE_OR_RETURN(unexplained_stacks, FindCulprits(request, crashes, names, failure));
    if (!unexplained_stacks.empty() && !failure.culprits.empty())
      return InvokeWithoutCulprits(request, indexes, unexplained_stacks, std::move(failure));
    if (!build.succeeded() && failure.culprits.empty()) {
      failure.violation = DescribeFailedBuild(build);
      absl::StrAppend(&failure.violation.explanation, "\nThe optimizer is HHBBC of ",
                      binary_.version(), ".");
      if (const auto index = names.FindProgram(build.errors + build.output);
          index && crashes.empty()) {
        failure.culprits[*index] = failure.violation;
      }
    }
    // Unless a program is named, the binary or the machine may be at fault, for every program
    // alike.
    const bool has_output =
        build.succeeded() && FileExists(HhvmBinary::GetDumpPath(job, job.files.front()));
    if (failure.culprits.empty() && !has_output &&
        working_modes_.insert(options.mode.value_or(0)).second) {
      HH_RETURN_IF_ERROR(binary_.CheckHhbbcWorks(options, worker_status));
    }
    if (!build.succeeded() || !unexplained_stacks.empty()) return failure;
    const std::set<size_t> passed_alone(failure.finished.begin(), failure.finished.end());
    for (const size_t index : indexes) {
      if (failure.culprits.contains(index) || passed_alone.contains(index)) continue;
      worker_status.Enter(Stage::kReader);
      OptimizeResult result = ReadDumps(job, index, programs[index]);
      if (result.violation && !crashes.empty()) continue;
      results[index] = std::move(result);
      failure.finished.push_back(index);
    }
    const bool has_failed = !failure.culprits.empty() || failure.finished.size() < indexes.size();
    return has_failed ? std::optional(std::move(failure)) : std::nullopt;
  }

  // A crash leaves results missing, on which HHBBC crashes again without naming a program. The call
  // stacks of such crashes are learned from a batch that passes without its culprits.
  absl::StatusOr<std::optional<InvocationFailure>> InvokeWithoutCulprits(
      const Request& request, absl::Span<const size_t> indexes,
      const std::set<std::string>& unexplained_stacks, InvocationFailure failure) {
    std::vector<size_t> rest(indexes.begin(), indexes.end());
    std::erase_if(rest, [&](size_t index) { return failure.culprits.contains(index); });
    if (rest.empty()) return failure;
    HH_VALUE_OR_RETURN(again, Invoke(request, rest));
    failure.finished = again ? std::move(again->finished) : std::move(rest);
    if (again) failure.culprits.merge(again->culprits);
    if (!failure.finished.empty()) secondary_stacks_.insert_range(unexplained_stacks);
    return failure;
  }

  // Adds the program of each crash to `failure`, as finished if it passes alone. Returns the call
  // stacks of the crashes that neither name a program nor are known to follow from another.
  absl::StatusOr<std::set<std::string>> FindCulprits(const Request& request,
                                                     absl::Span<const SurvivedCrash> crashes,
                                                     const ProgramNames& names,
                                                     InvocationFailure& failure) {
    std::set<std::string> unexplained_stacks;
    std::set<size_t> seen;
    for (const SurvivedCrash& crash : crashes) {
      const std::optional<size_t> index = names.FindProgram(crash.report);
      if (!index && request.options.identifies_crashes &&
          !secondary_stacks_.contains(crash.stack_key))
        unexplained_stacks.insert(crash.stack_key);
      if (!index || !seen.insert(*index).second) continue;
      if (!request.options.identifies_crashes) {
        failure.culprits[*index] =
            MakeOptimizerViolation(std::string(kCrashDetailPrefix), "crashed.");
        continue;
      }
      // HHVM prints only its first failed assertion, so a new call stack needs a run of its own.
      if (!violations_by_stack_.contains(crash.stack_key)) {
        HH_VALUE_OR_RETURN(alone, Invoke(request, {*index}));
        if (!alone) {
          failure.finished.push_back(*index);
          continue;
        }
        violations_by_stack_[crash.stack_key] = std::move(alone->violation);
      }
      failure.culprits[*index] = violations_by_stack_[crash.stack_key];
    }
    return unexplained_stacks;
  }

  HhvmBinary binary_;
  std::map<std::string, Violation> violations_by_stack_;  // By SurvivedCrash::stack_key.
  std::set<std::string> secondary_stacks_;                // See InvokeWithoutCulprits().
  std::map<uint8_t, FailureRate> failure_rates_;          // By mode.
  std::set<uint8_t> working_modes_;  // Those that have been tried on a trivial program.
};

}  // namespace

absl::StatusOr<TestSubject> CreateHhbbcSubject(const std::string& path, absl::Duration timeout) {
  HH_VALUE_OR_RETURN(binary, HhvmBinary::Open(path, timeout));
  return TestSubject{.create_backend = [binary] { return std::make_unique<HhbbcBackend>(binary); },
                     .capabilities = GetHhbbcCapabilities(),
                     .command = QuoteShellWords({"--hhvm", path}).substr(1)};
}

}  // namespace hhfuzz
