#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "bytecode/edit/rewrite.h"
#include "bytecode/formats.h"
#include "oracle/backends/execution_monitor.h"
#include "oracle/backends/virtual_machine.h"
#include "oracle/findings/violation.h"
#include "support/process/worker_status.h"

namespace hhfuzz {

struct BackendCapabilities {
  // The form in which it receives programs. With kHhfuzz, it takes every program as it is.
  Dialect dialect = Dialect::kHhfuzz;
  // Whether each call starts a process. Such a backend gets fewer and larger programs, more time
  // for a reduction, and no property checks.
  bool is_slow = false;
  // How many programs are worth one call.
  uint32_t batch_size = 1;
  // Whether it links the programs of a call into one. They must then declare different names, and
  // cost one invocation for each set of runtime options. Each may have several units.
  bool links_batch = false;
  // Whether RunNatively() works.
  bool runs_natively = false;
  // Whether it obeys max_rewrites though it has no rules, and then may name its last rewrite.
  bool has_rewrite_limit = false;
  absl::Span<const NamedEntry> modes;  // Separate implementations. The first is the default.
  // If there are rules, it reports its rewrites, and obeys the options that bisect them.
  absl::Span<const NamedEntry> rules;
  RuleSet assertion_rules;  // They add type assertions, which expose the mistakes of other rules.
  absl::Span<const NamedEntry> faults;

  bool is_batched() const { return batch_size > 1; }
  bool supports_bisection() const { return !rules.empty(); }
};

// A backend ignores what its capabilities do not cover.
struct OptimizeOptions {
  static constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

  FaultSet faults;
  RuleSet disabled_rules;
  uint64_t max_rewrites = kNoLimit;
  RuleSet unlimited_rules;  // They neither count towards max_rewrites nor stop at it.
  // The wall-clock time that an external command may take.
  absl::Duration timeout = absl::Seconds(10);
  std::optional<uint8_t> mode;  // An index into the backend's modes. Absent, a campaign draws it.
  bool stops_at_first_failure = false;  // The rest of a batch may be skipped after a violation.
  bool identifies_crashes = true;       // Otherwise a crash in a batch may lack its evidence.
  bool ignores_stop = false;            // A stop that the worker's status requests is not obeyed.

  bool check_claims = false;      // OptimizeResult::monitor checks the analysis's claims.
  bool measure_coverage = false;  // Its features tell apart what the analysis inferred.
  bool export_origins = false;
  bool explain = false;  // OptimizeResult::log has the inferred types, as comments.
};

struct OptimizeResult {
  // A crash, a timeout, a failed invariant or unreadable output. If it is set, there is no program.
  std::optional<Violation> violation;
  bool is_skipped = false;  // See OptimizeOptions::stops_at_first_failure.
  Program program;          // Not yet verified. It shares the pool of the original.
  std::string listing;      // The text that `program` was read from, if any.
  std::string log;          // What else the optimizer printed.
  std::vector<Rewrite> rewrites;
  // If asked for: by function, the original instruction that each stands for, or kNoInstr.
  std::vector<std::vector<InstrIndex>> origins;
  // The same for a backend that adds or removes functions, if it knows. It is by the FuncIndex of
  // `program`.
  std::vector<std::vector<CodeSite>> source_sites;
  std::string last_rewrite_name;  // See BackendCapabilities::has_rewrite_limit.
  // Observes one run of the original program. It lasts until the backend's next call, and is null
  // if the backend has nothing to observe.
  ExecutionMonitor* monitor = nullptr;
};

// Runs of one program on the virtual machine that an optimizer belongs to.
struct NativeRuns {
  Program program;  // With the paths that its units had in these runs, which it may print.
  // From each of those paths to the original one, as absl::StrReplaceAll() takes them.
  std::vector<std::pair<std::string, std::string>> original_paths;
  ExternalRun unoptimized;
  ExternalRun optimized;
  bool checks_assertions = false;  // Whether a false type assertion aborts it.
  std::string version;
};

// An optimizer under test. It keeps memory from one call to the next, and no other state.
class OptimizerBackend {
 public:
  virtual ~OptimizerBackend() = default;

  virtual BackendCapabilities GetCapabilities() const = 0;

  // Overwrites each of `results` for the program with the same index, and reuses its buffers. The
  // programs must verify. An error means that the harness failed, and is never a verdict; it is
  // Cancelled if `worker_status` requested a stop.
  virtual absl::Status OptimizeBatch(absl::Span<const Program> programs,
                                     const OptimizeOptions& options, WorkerStatus& worker_status,
                                     absl::Span<OptimizeResult> results) = 0;

  // Errors are as those of OptimizeBatch().
  virtual absl::StatusOr<NativeRuns> RunNatively(const Program& /*program*/,
                                                 const OptimizeOptions& /*options*/,
                                                 WorkerStatus& /*worker_status*/) {
    return absl::UnimplementedError("the optimizer has no virtual machine");
  }

  // An instruction of which the analysis infers more when it knows less of an operand.
  virtual std::optional<Violation> FindMonotonicityViolation(const Program& /*program*/,
                                                             const OptimizeOptions& /*options*/) {
    return std::nullopt;
  }

  absl::Status Optimize(const Program& program, const OptimizeOptions& options,
                        WorkerStatus& worker_status, OptimizeResult& result) {
    return OptimizeBatch({&program, 1}, options, worker_status, {&result, 1});
  }
};

}  // namespace hhfuzz
