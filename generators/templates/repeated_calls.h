#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// A statement that defines a small function or method and calls it one to three times in one
// basic block. An optimizer may fold each call, or analyze the callee for its argument types.
// Returns false, with nothing emitted, if no function may be defined here.
bool EmitRepeatedCallsTemplate(Builder& b);

}  // namespace hhfuzz::gen
