#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "oracle/differential/differential.h"

namespace hhfuzz {

// Runs the checks of PropertyChecks on a program in which the differential check found nothing.
class PropertyChecker {
 public:
  // `primary` makes the comparisons that Check() is given.
  PropertyChecker(const TestSubject& subject, Differential& primary)
      : subject_(subject), primary_(primary) {}

  // Returns the first finding. It reproduces from its own program and settings, which may be
  // derived from those given. `comparison` gets the violation if they are not. An error means that
  // the harness failed.
  absl::StatusOr<std::optional<Finding>> Check(const Program& program, const CheckOptions& options,
                                               WorkerStatus& worker_status, Comparison& comparison);

 private:
  struct Request {
    const Program& program;
    const CheckOptions& options;
    WorkerStatus& worker_status;
    const OptimizeResult& optimized;
  };

  absl::StatusOr<std::optional<Violation>> CheckDeterminism(const Request& request);
  absl::StatusOr<std::optional<Finding>> CheckSubsets(const Request& request);
  // A differential check of another program or other options. `note` ends the explanation.
  absl::StatusOr<std::optional<Finding>> CheckDerived(const Program& program,
                                                      const CheckOptions& options,
                                                      WorkerStatus& worker_status,
                                                      absl::string_view note);
  absl::StatusOr<bool> FailsWith(const Program& program, const CheckOptions& options,
                                 WorkerStatus& worker_status);

  const TestSubject& subject_;
  Differential& primary_;
  std::optional<Differential> secondary_;  // Created on first use.
  Comparison derived_;
  OptimizeResult repeated_;
};

}  // namespace hhfuzz
