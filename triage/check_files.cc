#include "triage/check_files.h"

#include <map>
#include <optional>
#include <utility>

#include "bytecode/analysis/cycles.h"
#include "oracle/oracle.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

class FileChecker {
 public:
  FileChecker(const std::vector<std::string>& files, const ProgramContext& context,
              const CheckEnvironment& environment)
      : files_(files), context_(context), environment_(environment) {
    // A pipe can be read only once, and a worker's crash would take the program with it.
    for (size_t i = 0; i < files.size(); ++i) {
      if (files.size() == 1 || files[i] == "-" || IsStream(files[i]))
        preloaded_.emplace(i, Load(i));
    }
  }

  absl::StatusOr<std::string> CheckInWorker(uint64_t item, WorkerStatus& worker_status) {
    if (!oracle_) oracle_.emplace(environment_.subject);
    if (item == 0 && files_.size() > 1) HH_RETURN_IF_ERROR(Prefetch(worker_status));
    FileCheck check{.file = files_[item]};
    worker_status.Enter(Stage::kReader);
    const absl::StatusOr<Program> program = Load(item);
    if (program.ok()) {
      check.cycle = DescribeCycle(*program);
      HH_RETURN_IF_ERROR(oracle_->Check(*program, environment_.check, worker_status, check.result));
    } else {
      check.bad_input = std::string(program.status().message());
    }
    return Serialize(check);
  }

  absl::StatusOr<FileCheck> ReadReply(const WorkerPool::Reply& reply) const {
    if (!reply.failure) return Deserialize<FileCheck>(reply.bytes);
    HH_VALUE_OR_RETURN(finding, DescribeWorkerFailure(*reply.failure, environment_,
                                                      [&] { return Load(reply.item); }));
    return FileCheck{.file = files_[reply.item],
                     .result = CheckResult::FromFinding(std::move(finding))};
  }

 private:
  absl::Status Prefetch(WorkerStatus& worker_status) {
    absl::StatusOr<Program> program;
    const auto get_request = [&](size_t index) {
      worker_status.Enter(Stage::kReader);
      program = Load(index);
      return PrefetchRequest{program.ok() ? &*program : nullptr, &environment_.check};
    };
    return oracle_->Prefetch(files_.size(), get_request, worker_status);
  }

  absl::StatusOr<Program> Load(uint64_t item) const {
    const auto found = preloaded_.find(item);
    return found != preloaded_.end() ? found->second : LoadProgramFile(files_[item], context_);
  }

  const std::vector<std::string>& files_;
  const ProgramContext& context_;
  const CheckEnvironment& environment_;
  std::map<uint64_t, absl::StatusOr<Program>> preloaded_;
  // Created in the worker. Created before it, its pages would be copied there and then freed here.
  std::optional<Oracle> oracle_;
};

}  // namespace

absl::Status CheckFiles(const std::vector<std::string>& files, const ProgramContext& context,
                        const CheckEnvironment& environment, TriagePipeline& pipeline,
                        absl::FunctionRef<void(const FileCheck&)> done) {
  FileChecker checker(files, context, environment);
  const auto work = [&](uint64_t item, WorkerStatus& worker_status) {
    return checker.CheckInWorker(item, worker_status);
  };
  return RunInWorkers(environment.GetWorkersForPrefetching(), files.size(), work,
                      [&](const WorkerPool::Reply& reply) {
                        HH_VALUE_OR_RETURN(check, checker.ReadReply(reply));
                        if (check.result.finding) check.result.finding->origin = check.file;
                        HH_RETURN_IF_ERROR(pipeline.Submit(check.result));
                        done(check);
                        return absl::OkStatus();
                      });
}

}  // namespace hhfuzz
