#pragma once

// In a unit that was lowered from PHP's bytecode, an error of the 2024 VM occurs where the old VM
// coerced, continued, or printed a different message. The run stops there as unsupported.

#include <string>

#include "absl/strings/string_view.h"
#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

[[nodiscard]] bool IsLoweredFromPhp(const Machine& m);

// Returns the old VM's message for an error that is about to be raised or thrown in such a unit.
// Ends the run and fails if the old VM had no such error.
Result<std::string> TranslatePhpError(Machine& m, absl::string_view message);

// Whether a diagnostic can be printed in the 2024 format. If not, it ends the run.
[[nodiscard]] bool CheckDiagnosticFormat(Machine& m);

}  // namespace hhfuzz::eval
