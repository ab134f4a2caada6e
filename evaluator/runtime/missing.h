#pragma once

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// For a name that turned out to be undefined: if HHVM's own library has it, ends the run as
// unsupported, since HHVM would not report an error. Also raises the error of an autoloaded unit
// that failed to define it. `kind` is as for HhvmDefines().
[[nodiscard]] bool CheckNotMissing(Machine& m, absl::string_view kind, absl::string_view name);

// CheckNotMissing() without regard to autoloaded units.
[[nodiscard]] bool CheckNotMissingFromLibrary(Machine& m, absl::string_view kind,
                                              absl::string_view name);

// The class that a computed `name` names, after CheckNotMissing(). Null if there is none.
Result<const LinkedClass*> FindClassByComputedName(Machine& m, absl::string_view name);

}  // namespace hhfuzz::eval
