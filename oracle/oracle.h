#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "oracle/check.h"
#include "support/process/worker_status.h"

namespace hhfuzz {

// Decides whether the subject treats a program correctly. It keeps its memory from one program to
// the next, and no other state. To survive a crash or a hang, call it in a WorkerPool.
class Oracle {
 public:
  // To describe a finding costs more than to detect it. This is asked first.
  using DescriptionFilter = absl::FunctionRef<bool(const CheckResult& result)>;

  explicit Oracle(const TestSubject& subject);
  ~Oracle();

  // Has a batched optimizer process many programs in few invocations, and keeps the results for
  // Check() until the next call. A failure in a batch is checked again alone before it is
  // described. It does nothing for any other subject. If `worker_status` requests a stop, the
  // programs that are left become inconclusive, for kSkippedReason. An error means that the harness
  // failed.
  absl::Status Prefetch(size_t count, PrefetchSource get_request, WorkerStatus& worker_status);

  // Overwrites `result`, and publishes each stage in `worker_status`. An error means that the
  // harness failed; it is Cancelled if `worker_status` requested a stop.
  absl::Status Check(const Program& program, const CheckOptions& options,
                     WorkerStatus& worker_status, CheckResult& result);
  // The same, and overwrites `coverage` if `options` asks for it.
  absl::Status Check(const Program& program, const CheckOptions& options,
                     WorkerStatus& worker_status, CheckResult& result, Coverage& coverage,
                     DescriptionFilter should_describe);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hhfuzz
