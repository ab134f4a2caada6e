#pragma once

// Constants and enums. Each is declared on first use.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Each returns null if no constant can have `expected_type`.
const Member* DeclareClassConstant(Builder& b, ClassIndex cls, Type expected_type);
const Member* ChooseGlobalConstant(GeneratorState& state, Type expected_type);
// `expected_type` must intersect kArrayKey.
const Member& ChooseEnumCase(GeneratorState& state, Type expected_type);

// Declares a constant in `cls` whose value is the literal of `scalar`.
const Member& DeclareExactConstant(GeneratorState& state, ClassIndex cls, Type scalar);
// If `may_lack_value` is true, an abstract `cls` may leave the definition to its subclasses.
void DeclareTypeConstant(GeneratorState& state, ClassIndex cls, StringId name,
                         const Value& structure, bool may_lack_value = false);
StringId DeclareContextConstant(GeneratorState& state, ClassIndex cls);
StringId ChooseCoeffect(GeneratorState& state);

}  // namespace hhfuzz::gen
