#include "fuzz/corpus/corpus_loader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "fuzz/campaign/test_case_builder.h"
#include "fuzz/corpus/corpus_files.h"
#include "fuzz/feedback/executor.h"
#include "support/process/serialization.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// A larger program could be taken for a hang, unless the campaign is one of large programs.
constexpr uint64_t kMaxInstructions = 20'000;

void SetFinding(const std::string& file, Finding finding, LoadedFile& loaded) {
  finding.origin = file;
  loaded.problem = absl::StrCat(file, ": it fails: ", finding.signature.ToString());
  loaded.finding = std::move(finding);
}

absl::StatusOr<LoadedFile> CheckFile(const std::string& file, const CaseOptions& options,
                                     Executor& executor, WorkerStatus& worker_status) {
  worker_status.Enter(Stage::kReader);
  const absl::StatusOr<Program> program = LoadCorpusFile(file);
  if (!program.ok()) return LoadedFile{.problem = std::string(program.status().message())};
  const Semantics* required = options.generator.semantics;
  if (required != nullptr && program->semantics != required) {
    return LoadedFile{.problem = absl::StrCat(
                          file, ": its semantics are ", GetVersionName(program->semantics->version),
                          ", and the campaign's are ", GetVersionName(required->version))};
  }
  const uint64_t limit = std::max(kMaxInstructions, GetSizeLimit(options));
  if (CountInstructions(*program) > limit) {
    return LoadedFile{.problem = absl::StrCat(file, ": it has over ", limit, " instructions")};
  }

  CheckOptions check = options.environment.check;
  check.coverage = true;
  Execution execution;
  HH_RETURN_IF_ERROR(executor.Execute(
      *program, check, worker_status, [](const CheckResult& /*result*/) { return true; },
      execution));
  LoadedFile loaded;
  loaded.stats.Add(execution.result, execution.coverage);
  switch (execution.result.verdict) {
    case Verdict::kAgree:
      loaded.candidate = {execution.MakeEntry(*program, file), execution.features};
      break;
    case Verdict::kFinding:
      SetFinding(file, *std::move(execution.result.finding), loaded);
      break;
    case Verdict::kInconclusive:
      loaded.problem = absl::StrCat(file, ": inconclusive: ", execution.result.reason);
      break;
  }
  return loaded;
}

absl::Status PrefetchFiles(const std::vector<std::string>& files, const CaseOptions& options,
                           Oracle& oracle, WorkerStatus& worker_status) {
  absl::StatusOr<Program> program;
  const auto get_request = [&](size_t index) {
    worker_status.Enter(Stage::kReader);
    program = LoadCorpusFile(files[index]);
    return PrefetchRequest{program.ok() ? &*program : nullptr, &options.environment.check};
  };
  return oracle.Prefetch(files.size(), get_request, worker_status);
}

absl::StatusOr<LoadedFile> ReadReply(const std::string& file, const CaseOptions& options,
                                     const WorkerPool::Reply& reply) {
  if (!reply.failure) return Deserialize<LoadedFile>(reply.bytes);
  HH_VALUE_OR_RETURN(finding, DescribeWorkerFailure(*reply.failure, options.environment,
                                                    [&] { return LoadCorpusFile(file); }));
  LoadedFile loaded;
  SetFinding(file, std::move(finding), loaded);
  return loaded;
}

}  // namespace

absl::Status LoadCorpusFiles(const std::vector<std::string>& files, const CaseOptions& options,
                             absl::FunctionRef<absl::StatusOr<bool>(LoadedFile)> done) {
  std::optional<Executor> executor;  // Only workers need one.
  const auto work = [&](uint64_t item, WorkerStatus& worker_status) -> absl::StatusOr<std::string> {
    if (!executor) executor.emplace(options.environment.subject);
    if (item == 0)
      HH_RETURN_IF_ERROR(PrefetchFiles(files, options, executor->oracle(), worker_status));
    HH_VALUE_OR_RETURN(loaded, CheckFile(files[item], options, *executor, worker_status));
    return Serialize(loaded);
  };
  const auto receive = [&](const WorkerPool::Reply& reply) {
    HH_VALUE_OR_RETURN(loaded, ReadReply(files[reply.item], options, reply));
    HH_VALUE_OR_RETURN(should_continue, done(std::move(loaded)));
    return should_continue ? absl::OkStatus() : absl::CancelledError("stopped");
  };
  const absl::Status status =
      RunInWorkers(options.environment.GetWorkersForPrefetching(), files.size(), work, receive);
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace hhfuzz
