#include "triage/check_environment.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace hhfuzz {

Signature GetSignature(const WorkerFailure& failure) {
  return {.kind = failure.hung ? SignatureKind::kHang : SignatureKind::kCrash,
          .origin = std::string(NameOf(failure.stage)),
          .detail = failure.cause};
}

Finding DescribeWorkerFailure(const WorkerFailure& failure, const CheckEnvironment& environment) {
  const Violation violation = {
      .signature = GetSignature(failure),
      .explanation = absl::StrCat("The worker ", failure.hung ? "hung" : "died of " + failure.cause,
                                  " in this stage: ", NameOf(failure.stage), ".")};
  Finding finding = MakeFinding(violation, environment.subject, environment.check);
  if (failure.hung) finding.timeout = environment.workers.timeout;
  return finding;
}

absl::StatusOr<Finding> DescribeWorkerFailure(const WorkerFailure& failure,
                                              const CheckEnvironment& environment,
                                              absl::FunctionRef<absl::StatusOr<Program>()> load) {
  Finding finding = DescribeWorkerFailure(failure, environment);
  const auto add_program = [&](uint64_t /*item*/, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kReader);
    if (const absl::StatusOr<Program> program = load(); program.ok()) finding.SetProgram(*program);
    return Serialize(finding);
  };
  const auto receive = [&](const WorkerPool::Reply& reply) {
    if (reply.failure) return absl::OkStatus();
    HH_VALUE_OR_RETURN(with_program, Deserialize<Finding>(reply.bytes));
    finding = std::move(with_program);
    return absl::OkStatus();
  };
  HH_RETURN_IF_ERROR(RunInWorkers(environment.workers, 1, add_program, receive));
  return finding;
}

}  // namespace hhfuzz
