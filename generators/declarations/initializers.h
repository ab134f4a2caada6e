#pragma once

// The functions that compute the initial values of constants and properties.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns the subset of `type` from which a property's initial value is chosen.
Type GetInitialValueType(const GeneratorState& state, Type type);

// Adds an empty initializer method to `cls`. `name` is 86cinit, 86pinit, 86sinit or 86linit.
PendingFunc& AddInitializer(GeneratorState& state, PendingClass& cls, absl::string_view name);
// Generates `func` as the initializer of the global constant `state.members[index]`.
void DefineGlobalInitializer(GeneratorState& state, PendingFunc& func, uint32_t index);
// Generates the initializers of all classes. No member may be declared afterwards.
void DefineInitializers(GeneratorState& state);

}  // namespace hhfuzz::gen
