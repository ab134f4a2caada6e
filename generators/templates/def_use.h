#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Emits a statement that tests or uses a variable. Returns false if no variable is set or no block
// depth remains.
bool EmitUseOfAnyVariable(Builder& b);

}  // namespace hhfuzz::gen
