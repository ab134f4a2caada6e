#pragma once

#include "absl/functional/function_ref.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Calls `visit` with each name and string in the declarations and the code, including those within
// literals, and stores what it returns. A string may be used as a name, so a rename must change
// every occurrence. `visit` may also receive kNone. Named parameters and arguments are not sorted
// again, so the result verifies only if `visit` keeps their order.
void RemapNames(Program& program, absl::FunctionRef<StringId(StringId)> visit);

}  // namespace hhfuzz
