#pragma once

// Loading the units of a program.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Defines the main unit, and in repo mode all the others. With RunOptions::autoloads, any other
// unit is defined at the first lookup of a name that it declares, unless the program has an include
// and a string literal that ends in the unit's file name: such a unit waits for its include.
[[nodiscard]] bool LoadProgramUnits(Machine& m);

// For a type that is undefined: raises the error of the autoloaded unit that declares it, if any.
[[nodiscard]] bool CheckAutoloadedType(Machine& m, absl::string_view name);

// False if the program has no unit at `path`, which may be relative to the top frame's file.
Result<bool> IncludeUnit(Machine& m, absl::string_view path, bool is_once);

}  // namespace hhfuzz::eval
