#pragma once

// Runs tests that are laid out like HHVM's. A case is X.hhas, with these beside it:
//
//   X.hhas.expect or .expectf   the output; a listing with neither is only included by others
//   X.hhas.with                 further units, one relative path a line
//   X.hhas.opts                 runtime options, one -vName=value a line
//   X.hhas.norepo               the case is not run optimized

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "bytecode/program_files.h"
#include "bytecode/round_trip.h"
#include "evaluator/evaluator.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {

struct ConformOptions {
  ProgramContext context;
  // If set, replaces each program by its optimized form. It is called in a worker.
  std::function<absl::Status(Program&)> optimize;
  bool twice = false;              // Optimize the listing of the optimized program once more.
  std::optional<Form> round_trip;  // Of the program that runs, so after optimizing.
  Budgets budgets;
  WorkerOptions workers;
};

struct ConformFailure {
  std::string file;
  std::string cause;  // One line.
};

struct ConformSummary {
  uint64_t passed = 0;
  uint64_t skipped = 0;
  std::vector<ConformFailure> failures;
};

// The cases in and below each directory, sorted, and each path that is itself a case. It is an
// error if a path yields none.
absl::StatusOr<std::vector<std::string>> FindCases(const std::vector<std::string>& paths);

// Runs the cases in workers, so that one that crashes or hangs only fails. `on_failure` hears of
// each failure in the order of `cases`.
absl::StatusOr<ConformSummary> Conform(const std::vector<std::string>& cases,
                                       const ConformOptions& options,
                                       absl::FunctionRef<void(const ConformFailure&)> on_failure);

}  // namespace hhfuzz
