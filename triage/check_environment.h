#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "oracle/check.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {

// All that it takes to check a program in worker processes.
struct CheckEnvironment {
  TestSubject subject;
  CheckOptions check;
  WorkerOptions workers;

  // For a list of programs that the worker of the first prefetches. Others would not have the
  // results.
  WorkerOptions GetWorkersForPrefetching() const {
    WorkerOptions options = workers;
    if (subject.capabilities.is_batched()) options.jobs = 1;
    return options;
  }
};

Signature GetSignature(const WorkerFailure& failure);

// The finding for a worker that crashed or hung, without its program.
Finding DescribeWorkerFailure(const WorkerFailure& failure, const CheckEnvironment& environment);

// The same with the program that `load` returns. That is called in a fresh worker, since it may be
// what failed, and the finding has no program if it fails again.
absl::StatusOr<Finding> DescribeWorkerFailure(const WorkerFailure& failure,
                                              const CheckEnvironment& environment,
                                              absl::FunctionRef<absl::StatusOr<Program>()> load);

}  // namespace hhfuzz
