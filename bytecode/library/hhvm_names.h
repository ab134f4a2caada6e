#pragma once

// The names that HHVM's library declares. Our library implements only a part of them.

#include "absl/strings/string_view.h"
#include "bytecode/values/string.h"

namespace hhfuzz {

struct Semantics;

// Whether HHVM's library or ours declares `name`, in which case a program's declaration of `name`
// never takes effect. The Hack Standard Library is exempt, as with Eval.HSLSystemlibEnabled=false.
// Case matters as it does in a lookup of that kind of name.
bool IsBuiltinFunction(const Semantics& semantics, const String& name);
bool IsBuiltinConstant(const Semantics& semantics, const String& name);
// A class, an interface, a trait or an enum.
bool IsBuiltinClass(const Semantics& semantics, const String& name);
// A class or a type alias: they share one namespace.
bool IsBuiltinType(const Semantics& semantics, const String& name);

// Whether a lookup of `name` may succeed in HHVM although the program does not declare it. `kind`
// is "function", "class", "alias", "constant", or "method" with a name such as
// "Exception::getMessage".
bool HhvmDefines(const Semantics& semantics, absl::string_view kind, absl::string_view name);

}  // namespace hhfuzz
