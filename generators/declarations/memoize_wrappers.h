#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Generates `func` as a memoize wrapper of the function named `implementation`.
void GenerateMemoizeWrapper(Builder& caller, const FunctionInfo& func_info, PendingFunc& func,
                            StringId implementation, Scope scope);

}  // namespace hhfuzz::gen
