#pragma once

#include "generators/builder/generator_state.h"

namespace hhfuzz::gen {

inline bool CanHaveCaseType(Type type) {
  return type.is(kPlainData) || (type.is(kPlainData | kObject) && type.detail != 0);
}

// Declares a union that accepts `type`, which must satisfy CanHaveCaseType(), and usually other
// types. Returns its name.
StringId DeclareCaseType(GeneratorState& state, Type type);

}  // namespace hhfuzz::gen
