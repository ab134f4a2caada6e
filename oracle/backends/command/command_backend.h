#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "oracle/backends/test_subject.h"

namespace hhfuzz {

// What is to be tested: an HHVM binary, or else shell commands in the syntax of ListingCommand.
struct ExternalCommands {
  std::string hhvm;       // Its path; empty if there is none.
  std::string optimizer;  // Empty if there is none.
  std::vector<std::string> virtual_machines;
  std::optional<Dialect> requested_dialect;

  Dialect dialect() const {
    return requested_dialect.value_or(hhvm.empty() ? Dialect::k2024 : Dialect::k2026);
  }
  bool empty() const { return hhvm.empty() && optimizer.empty() && virtual_machines.empty(); }
  // As command-line flags, quoted, each with a space before it.
  std::string FormatFlags() const;
};

// Tries each command on a trivial program first. The error says what is wrong with the command.
absl::StatusOr<TestSubject> CreateCommandSubject(const ExternalCommands& commands,
                                                 absl::Duration timeout);

}  // namespace hhfuzz
