#pragma once

// Literals for mutations. Every returned value is static, and belongs to the program's pool.

#include "bytecode/edit/literals.h"
#include "generators/mutators/mutation_context.h"

namespace hhfuzz::mutate {

// Returns a random literal, often one that `context.func` already contains.
Value ChooseLiteral(MutationContext& context);
// Returns an integer or a string.
Value ChooseKey(MutationContext& context);
// Returns a value close to `literal`: an adjacent integer, a negated double, or an array with one
// change.
Value VaryLiteral(MutationContext& context, const Value& literal);
// Returns the number, text or elements of `literal` as another kind, or a random literal if there
// is no such conversion.
Value ConvertLiteral(MutationContext& context, const Value& literal);

}  // namespace hhfuzz::mutate
