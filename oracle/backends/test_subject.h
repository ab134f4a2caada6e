#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "oracle/backends/optimizer_backend.h"
#include "oracle/backends/virtual_machine.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// What is under test: an optimizer, virtual machines, or both. It is cheap to copy.
struct TestSubject {
  std::function<std::unique_ptr<OptimizerBackend>()> create_backend;    // Null if there is none.
  std::vector<std::shared_ptr<const VirtualMachine>> virtual_machines;  // At most two.
  BackendCapabilities capabilities;
  std::string command;  // Its identity, as Finding::command.

  // Whether `finding` came from this subject, in this kind of build.
  bool IsSourceOf(const Finding& finding) const;
  // Fails, and names the missing flag, unless this subject is of the kind that `finding` is about.
  absl::Status CheckCanReplay(const Finding& finding) const;

  // An unknown name is an error.
  absl::StatusOr<uint16_t> FindRule(absl::string_view name) const;
  absl::StatusOr<OptimizeOptions> ResolveSettings(const OptimizerSettings& settings) const;
  OptimizerSettings GetSettings(const OptimizeOptions& options) const;
};

// Optimizes a program in order to use the result. A violation, or optimized code that does not
// verify, is an Internal error.
absl::StatusOr<OptimizeResult> OptimizeAndVerify(OptimizerBackend& backend, const Program& program,
                                                 const OptimizeOptions& options);

}  // namespace hhfuzz
