#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "oracle/backends/optimizer_backend.h"

namespace hhfuzz {

// How a tool failed on several programs at once. Programs are named by their index in the results.
struct InvocationFailure {
  Violation violation;
  std::map<size_t, Violation> culprits;  // Those that the tool named, each with its own failure.
  std::optional<size_t> suspect;         // A guess, if there is no culprit.
  std::vector<size_t> finished;          // Those that have their results nevertheless.
};

// Runs a tool once on the programs with these indexes, and stores their results unless it fails.
using Invocation =
    absl::FunctionRef<absl::StatusOr<std::optional<InvocationFailure>>(absl::Span<const size_t>)>;

// How often a failure has wasted the work of an invocation. The more frequent that is, the fewer
// programs one gets.
struct FailureRate {
  uint64_t program_count = 0;
  uint64_t failure_count = 0;
};

// Gives a result to each program of `indexes`. When an invocation fails, it finds a program that
// causes that, by bisection if need be, and goes on with the others.
absl::Status InvokeIsolatingFailures(std::vector<size_t> indexes, const OptimizeOptions& options,
                                     Invocation invoke, FailureRate& rate,
                                     absl::Span<OptimizeResult> results);

// The wall-clock time that one invocation may take for so many programs.
absl::Duration GetInvocationTimeout(const OptimizeOptions& options, size_t program_count);

}  // namespace hhfuzz
