#pragma once

#include "oracle/differential/differential.h"

namespace hhfuzz {

// Runs the program of `comparison`, which must be the latest of `differential` and about one
// program alone, on the optimizer's own virtual machine, unoptimized and optimized. `finding` gets
// those two runs, and a sentence on which of the three stands alone. Unless that is the optimized
// run, its signature becomes "engine:CAUSE:" followed by what it was. Returns whether
// the virtual machine itself showed the failure.
absl::StatusOr<bool> ConfirmNatively(Differential& differential, const Comparison& comparison,
                                     const CheckOptions& options, WorkerStatus& worker_status,
                                     Finding& finding);

// The signature that a check gives a finding before ConfirmNatively().
Signature GetUnconfirmedSignature(const Signature& signature);

}  // namespace hhfuzz
