#include "evaluator/runtime/missing.h"

#include "absl/strings/str_cat.h"
#include "bytecode/library/hhvm_names.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/units.h"

namespace hhfuzz::eval {

bool CheckNotMissing(Machine& m, absl::string_view kind, absl::string_view name) {
  if (kind == "class" || kind == "alias") HH_DO(CheckAutoloadedType(m, name));
  return CheckNotMissingFromLibrary(m, kind, name);
}

bool CheckNotMissingFromLibrary(Machine& m, absl::string_view kind, absl::string_view name) {
  return !HhvmDefines(m.semantics(), kind, name) || m.Unsupported(absl::StrCat(kind, " ", name));
}

Result<const LinkedClass*> FindClassByComputedName(Machine& m, absl::string_view name) {
  return FindClassOrMissing(m, StripLeadingBackslash(name));
}

}  // namespace hhfuzz::eval
