#pragma once

#include "evaluator/link/class_linker.h"

namespace hhfuzz::eval {

// Computes the meaning of a type alias or a case type. `alias` has its declaration.
LinkFailure LinkAlias(const Definitions& definitions, LinkedAlias& alias);

}  // namespace hhfuzz::eval
