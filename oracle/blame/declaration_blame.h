#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Gives `original` one kind of declaration of `optimized` at a time. Returns the evidence for the
// first kind with which it `fails`, such as "declarations:alias", or else "declarations".
std::string FindFailingDeclarations(const Program& original, const Program& optimized,
                                    absl::FunctionRef<bool(const Program&)> fails);

}  // namespace hhfuzz
