#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "triage/reducer/reducer.h"

namespace hhfuzz {

// C-Reduce's convention: the command runs in a new directory that holds only the candidate, and
// exit status 0 means interesting.
struct TestCommand {
  std::string command;    // For the shell. A script that it starts with may have a relative path.
  std::string file_name;  // Of the candidate.
};

// Reduce() with `test` as the interestingness test. The workers' timeout limits each of its runs.
// It is an error if the test rejects `program` itself.
absl::StatusOr<Reduced> ReduceWithCommand(const Program& program, const TestCommand& test,
                                          const ReduceOptions& options);

}  // namespace hhfuzz
