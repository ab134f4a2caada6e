#pragma once

// The checks that code uses an internal declaration only from the declaration's own module. The
// user is the top frame. All pass while Eval.EnforceModules is 0.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// `cls` is the class that `func` was looked up in, or null for a function.
[[nodiscard]] bool CheckModuleBoundary(Machine& m, const LinkedClass* cls, const LinkedFunc& func);
[[nodiscard]] bool CheckModuleBoundary(Machine& m, const LinkedClass& cls);
// `cls` is the class that `property` was looked up in.
[[nodiscard]] bool CheckModuleBoundary(Machine& m, const LinkedClass& cls,
                                       const LinkedProperty& property);

}  // namespace hhfuzz::eval
