#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "bytecode/ir/program.h"
#include "support/process/worker_status.h"

namespace hhfuzz {

struct ExternalRun {
  // The detail of a signature, if the process did not exit by itself: "crash:SIGSEGV", "timeout" or
  // "endless-output".
  std::string abnormal_exit;
  int exit_status = 0;
  std::string output;
  std::string log;  // The end of its standard error, as lines to append to an explanation.
  std::string crash_evidence;  // From ExtractCrashEvidence(), if the process failed.
};

// Another implementation of the evaluator, given with --engine.
class VirtualMachine {
 public:
  virtual ~VirtualMachine() = default;

  // Errors are as those of OptimizerBackend::OptimizeBatch().
  virtual absl::StatusOr<ExternalRun> Run(const Program& program, absl::Duration timeout,
                                          WorkerStatus& worker_status) const = 0;
};

}  // namespace hhfuzz
