#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Emits a loop over the container or iterator on top of the stack, which must be the only cell.
// `key` and `element` are its inferred types.
void EmitForeach(Builder& b, Type key, Type element, uint32_t trip_count);

}  // namespace hhfuzz::gen
