#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Each emits a statement, or returns false if it does not apply.
// Emits statements under a new implicit context, then restores the previous context. Where
// the semantics allow it, sometimes does not.
bool EmitImplicitContextScope(Builder& b);
// Prints a value of the implicit context, or its memo key.
bool DumpImplicitContext(Builder& b);

}  // namespace hhfuzz::gen
