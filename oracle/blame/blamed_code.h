#pragma once

// Shows the code that a finding blames.

#include <optional>
#include <string>

#include "oracle/backends/optimizer_backend.h"
#include "oracle/blame/blame.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// The text of `program`, with these instructions of the function `func` marked.
MarkedListing PrintMarkedListing(const Program& program, FuncIndex func,
                                 absl::Span<const InstrIndex> instrs);

// Optimizes `program` again with a backend that supports bisection. An error is the backend's.
class BlameExplainer {
 public:
  BlameExplainer(OptimizerBackend& backend, const Program& program, WorkerStatus& worker_status)
      : backend_(backend), program_(program), worker_status_(worker_status) {}

  // The rule, whether it was confirmed, and the code before and after its one rewrite, as a diff.
  // `blame` must have a rewrite.
  absl::StatusOr<std::string> DescribeBlame(const Blame& blame);

  // Gives `finding` its optimized listing, if that verifies. Marks the instruction at `site` in the
  // original listing, and what became of it in the optimized one.
  absl::Status MarkBlamedCode(const OptimizeOptions& options, std::optional<CodeSite> site,
                              Finding& finding);

 private:
  absl::StatusOr<OptimizeResult> OptimizeWithOrigins(OptimizeOptions options);

  OptimizerBackend& backend_;
  const Program& program_;
  WorkerStatus& worker_status_;
};

}  // namespace hhfuzz
