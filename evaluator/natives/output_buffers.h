#pragma once

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Writes to the innermost output buffer, or to the run's output if there is none.
[[nodiscard]] bool WriteBuffered(Machine& m, absl::string_view text);
// For diagnostics, which HHVM writes to standard error.
[[nodiscard]] bool WriteUnbuffered(Machine& m, absl::string_view text);
// Flushes and removes every buffer, at the end of a run.
void FinishOutputBuffers(Machine& m);

}  // namespace hhfuzz::eval
