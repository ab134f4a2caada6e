#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "bytecode/verifier/verifier.h"
#include "oracle/blame/blame.h"
#include "oracle/blame/substitution.h"
#include "oracle/check.h"
#include "oracle/differential/batch_prefetcher.h"
#include "oracle/differential/difference.h"

namespace hhfuzz {

// One optimization of a program, and the result of running it.
struct OptimizedRun {
  OptimizeResult optimized;
  std::optional<VerifyError> verify_error;
  Outcome outcome;
  bool has_outcome = false;
};

// All that one differential check produced. It can be reused, to keep its buffers.
struct Comparison {
  std::optional<Violation> violation;
  std::optional<Blame> blame;                           // If the violation is blamed on a rewrite.
  std::optional<SubstitutionBlame> substitution_blame;  // If the rewrites are not known.
  bool is_from_batch = false;       // The program was optimized together with others.
  std::string inconclusive_reason;  // Empty if the check was decided.
  Outcome original;
  // What observed the original run; null if there was none. It lasts until the next check.
  const ExecutionMonitor* monitor = nullptr;
  OptimizedRun run;
  std::optional<RunRecord> machine_run;  // That of the virtual machine at fault.

  void Clear();
  Verdict GetVerdict() const {
    if (violation) return Verdict::kFinding;
    return inconclusive_reason.empty() ? Verdict::kAgree : Verdict::kInconclusive;
  }
};

// Compares the subject with the evaluator: the optimizer's claims with a run of the program, and
// that run with one of the optimized program and with those of the virtual machines.
class Differential {
 public:
  explicit Differential(const TestSubject& subject);

  // `program` must verify. An error means that the harness failed.
  absl::Status Check(const Program& program, const CheckOptions& options,
                     WorkerStatus& worker_status, Comparison& comparison);
  // Checks a prefetched program again, with its symbol prefix removed from both of its forms. That
  // is nearly always what the optimizer makes of it alone, and takes no invocation.
  absl::Status CheckWithoutPrefix(const Program& program, const CheckOptions& options,
                                  WorkerStatus& worker_status, Comparison& comparison);
  // As Oracle::Prefetch(). The subject must be batched.
  absl::Status Prefetch(size_t count, PrefetchSource get_request, WorkerStatus& worker_status);
  // Requires that `comparison` has a violation, and was made from these arguments.
  absl::StatusOr<Finding> DescribeFinding(const Program& program, const CheckOptions& options,
                                          WorkerStatus& worker_status,
                                          const Comparison& comparison);

  // A second instance of the subject's optimizer. To call it leaves every Comparison valid.
  OptimizerBackend& GetSpareBackend();
  // What an external subject received in the latest Check().
  const ToolInput& tool_input() const { return tool_input_; }
  Evaluator& evaluator() { return evaluator_; }

 private:
  struct Request {
    const Program& program;
    // What the subject receives, read back. It differs from `program` in another dialect.
    const Program& reference;
    const CheckOptions& options;
    WorkerStatus& worker_status;
    const OptimizeResult* prefetched = nullptr;
  };

  absl::Status CheckReference(const Request& request, Comparison& comparison);
  absl::Status CheckOptimizer(const Request& request, Comparison& comparison);
  absl::Status CheckVirtualMachines(const Request& request, Comparison& comparison);
  void RunOriginal(const Request& request, RunOptions run_options, ExecutionMonitor* monitor,
                   Comparison& comparison);
  // Verifies the optimized code, runs it if `original` is comparable, and compares.
  std::optional<Difference> RunOptimized(const Request& request, const Outcome& original,
                                         OptimizedRun& run);
  void BlameOutput(const Request& request, Difference difference, Comparison& comparison);
  absl::Status BlameRewrite(const Request& request, Difference difference, Comparison& comparison);

  const TestSubject& subject_;
  Evaluator evaluator_;
  std::unique_ptr<OptimizerBackend> backend_;
  std::unique_ptr<OptimizerBackend> spare_backend_;  // Created on first use.
  ExecutionMonitor plain_monitor_;
  ToolInput tool_input_;
  BatchPrefetcher prefetcher_;
  OptimizedRun bisection_run_;
};

}  // namespace hhfuzz
