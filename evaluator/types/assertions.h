#pragma once

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Whether the assertion of an AssertRATL or AssertRATStk holds. `type` must have been verified.
bool HoldsAssertion(const Machine& m, const Value& value, AssertedType type);

}  // namespace hhfuzz::eval
