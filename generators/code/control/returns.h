#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns from `b.func_info`. The stack must be empty.
void EmitReturn(Builder& b);

}  // namespace hhfuzz::gen
