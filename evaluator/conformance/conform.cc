#include "evaluator/conformance/conform.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "evaluator/conformance/expectation.h"
#include "evaluator/outcome_text.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

bool HasExpectation(const std::string& path) {
  return FileExists(path + ".expect") || FileExists(path + ".expectf");
}

absl::StatusOr<std::vector<std::string>> FindCasesAt(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> cases;
  std::error_code error;
  if (fs::is_directory(path, error)) {
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string& name = entry->path().native();
      if (absl::EndsWith(name, ".hhas") && HasExpectation(name)) cases.push_back(name);
    }
    std::ranges::sort(cases);
  } else if (HasExpectation(path)) {
    cases.push_back(path);
  }
  if (error) return absl::InvalidArgumentError(absl::StrCat(path, ": ", error.message()));
  if (cases.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": no listing here has a .expect or .expectf file"));
  }
  return cases;
}

// HHVM also runs nothing without an entry point, and also ends at a depth with a fatal error.
bool EndsAsHhvmWould(TerminationReason termination) {
  return IsConclusive(termination) || termination == TerminationReason::kNoEntryPoint ||
         termination == TerminationReason::kDepthBudget;
}

absl::Status CheckOutcome(const std::string& path, const Outcome& outcome) {
  if (!EndsAsHhvmWould(outcome.termination))
    return absl::UnknownError(DescribeTermination(outcome));
  const bool is_pattern = !FileExists(path + ".expect");
  HH_VALUE_OR_RETURN(expected, ReadSourceFile(path + (is_pattern ? ".expectf" : ".expect")));
  const auto mismatch =
      (is_pattern ? CompareWithPattern : CompareWithText)(expected.bytes, outcome.output);
  if (!mismatch) return absl::OkStatus();
  if (IsConclusive(outcome.termination)) return absl::UnknownError(*mismatch);
  return absl::UnknownError(absl::StrCat(DescribeTermination(outcome), "; ", *mismatch));
}

class CaseRunner {
 public:
  explicit CaseRunner(const ConformOptions& options) : options_(options) {}

  // An error's message is the cause of the failure.
  absl::Status Run(const std::string& path, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kReader);
    HH_VALUE_OR_RETURN(program, LoadProgramFile(path, options_.context));
    const bool optimize = options_.optimize != nullptr;
    if (optimize) HH_RETURN_IF_ERROR(Optimize(program, worker_status));
    if (optimize && options_.twice) {
      HH_RETURN_IF_ERROR(Reread(program, Form::kText, worker_status));
      HH_RETURN_IF_ERROR(Optimize(program, worker_status));
    }
    if (options_.round_trip)
      HH_RETURN_IF_ERROR(Reread(program, *options_.round_trip, worker_status));
    worker_status.Enter(optimize ? Stage::kOptimizedRun : Stage::kOriginalRun);
    evaluator_.Run(program, {.budgets = options_.budgets, .repo_mode = optimize, .autoloads = true},
                   outcome_);
    worker_status.Enter(Stage::kHarness);
    return CheckOutcome(path, outcome_);
  }

 private:
  absl::Status Optimize(Program& program, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kOptimizer);
    return options_.optimize(program);
  }

  static absl::Status Reread(Program& program, Form form, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kReader);
    HH_VALUE_OR_RETURN(copy, RoundTrip(program, form));
    program = std::move(copy);
    return absl::OkStatus();
  }

  const ConformOptions& options_;
  Evaluator evaluator_;
  Outcome outcome_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> FindCases(const std::vector<std::string>& paths) {
  std::vector<std::string> cases;
  for (const std::string& path : paths) {
    HH_VALUE_OR_RETURN(found, FindCasesAt(path));
    cases.append_range(found);
  }
  return cases;
}

absl::StatusOr<ConformSummary> Conform(const std::vector<std::string>& cases,
                                       const ConformOptions& options,
                                       absl::FunctionRef<void(const ConformFailure&)> on_failure) {
  std::vector<std::string> to_run;
  std::ranges::copy_if(cases, std::back_inserter(to_run), [&](const auto& path) {
    return !options.optimize || !FileExists(path + ".norepo");
  });
  ConformSummary summary{.skipped = cases.size() - to_run.size()};

  CaseRunner runner(options);
  // A reply is the cause of failure, which is never empty.
  const auto run = [&](uint64_t item, WorkerStatus& worker_status) {
    return std::string(runner.Run(to_run[item], worker_status).message());
  };
  const auto record = [&](const WorkerPool::Reply& reply) {
    const std::string cause = reply.failure ? reply.failure->ToString() : reply.bytes;
    if (cause.empty()) {
      ++summary.passed;
      return absl::OkStatus();
    }
    summary.failures.push_back({to_run[reply.item], absl::StrReplaceAll(cause, {{"\n", "\\n"}})});
    on_failure(summary.failures.back());
    return absl::OkStatus();
  };
  HH_RETURN_IF_ERROR(RunInWorkers(options.workers, to_run.size(), run, record));
  return summary;
}

}  // namespace hhfuzz
