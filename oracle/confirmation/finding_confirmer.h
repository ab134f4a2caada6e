#pragma once

#include <map>
#include <optional>

#include "oracle/differential/differential.h"
#include "oracle/oracle.h"

namespace hhfuzz {

// Turns a violation of an external subject into a finding, with the further invocations that this
// takes: it checks the program alone, bisects the tool's rewrite limit, and asks the tool's own
// virtual machine. Each of these may change the signature.
class FindingConfirmer {
 public:
  FindingConfirmer(const TestSubject& subject, Differential& differential)
      : subject_(subject), differential_(differential) {}

  // `comparison` has a violation, and is the latest of `differential`; `result` summarizes it. Both
  // are overwritten. Errors are as those of Oracle::Check().
  absl::Status Confirm(const Program& program, CheckOptions options, WorkerStatus& worker_status,
                       Oracle::DescriptionFilter should_describe, Comparison& comparison,
                       CheckResult& result);

  // Call it for each batch.
  void ForgetSignatures() { final_signatures_.clear(); }

 private:
  // The virtual machine's runs are of the program alone, so if they show its failure in the default
  // mode, the batch's output serves to describe that. This saves an invocation.
  absl::StatusOr<std::optional<Finding>> ConfirmFromBatch(const Program& program,
                                                          CheckOptions options,
                                                          WorkerStatus& worker_status,
                                                          Comparison& comparison);
  // `program` had `signature` in its batch, as `prefixed`. On success, `program` and `options` are
  // those under which it fails alone.
  absl::StatusOr<bool> CheckAlone(const Signature& signature, const Program& prefixed,
                                  Program& program, CheckOptions& options,
                                  WorkerStatus& worker_status, Comparison& comparison);
  absl::Status BlameRewriteByLimit(const Program& program, CheckOptions options,
                                   WorkerStatus& worker_status, Finding& finding);

  const TestSubject& subject_;
  Differential& differential_;
  // What each signature of this batch became. Its further occurrences cost no invocation.
  std::map<Signature, Signature> final_signatures_;
};

}  // namespace hhfuzz
