#pragma once

#include <optional>

#include "absl/types/span.h"
#include "evaluator/evaluator.h"
#include "oracle/backends/virtual_machine.h"
#include "oracle/findings/finding.h"
#include "oracle/findings/violation.h"

namespace hhfuzz {

struct MachineDivergence {
  Violation violation;
  RunRecord run;  // Of a machine that differs from the evaluator.
};

// Compares the evaluator's outcome with the runs of one or two virtual machines. With two, the
// signature's origin names the outlier.
std::optional<MachineDivergence> CompareMachines(const Outcome& outcome,
                                                 absl::Span<const ExternalRun> runs);

}  // namespace hhfuzz
