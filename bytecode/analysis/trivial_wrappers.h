#pragma once

#include "bytecode/ir/func.h"

namespace hhfuzz {

struct Semantics;

// Returns the function that `func` names in its attribute TrivialHHVMBuiltinWrapper, or null. If
// that function is defined, FCallFuncD and ResolveFunc use it in place of `func`.
const String* FindWrappedFunctionName(const Pool& pool, const Semantics& semantics,
                                      const Func& func);

}  // namespace hhfuzz
