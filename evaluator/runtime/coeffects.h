#pragma once

// Coeffects: a function requires a set of capabilities, and its caller must provide them all.

#include "evaluator/runtime/calls.h"

namespace hhfuzz::eval {

bool EnforcesCoeffects(const RuntimeOptions& options);

// Returns what `func` requires for this call, after the warning or exception if the caller does
// not provide that. `bottom` is as for EnterFunction(), with one cell for each parameter.
Result<Coeffects> CheckCoeffects(Machine& m, const LinkedFunc& func, const Value* bottom,
                                 const CallSite& site);

}  // namespace hhfuzz::eval
