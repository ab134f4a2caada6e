#pragma once

// Class hierarchies. All classes of a hierarchy are declared together, and members are added on
// first use.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Declares a hierarchy, and returns a random class of it.
ClassIndex DeclareHierarchy(Builder& b);
// Declares an empty interface or trait, according to `kind`.
PendingClass& DeclareInterfaceOrTrait(GeneratorState& state, Attr kind, uint32_t unit);
// Returns the name of a class, an interface or a trait, or an undeclared name.
StringId ChooseAnyClassName(GeneratorState& state);
// Adds a unit at `path` with classes that no code uses. Many of them fail to link.
void DeclareUnusedClasses(GeneratorState& state, StringId path);

}  // namespace hhfuzz::gen
