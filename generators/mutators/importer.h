#pragma once

#include "generators/mutators/mutation_context.h"

namespace hhfuzz::mutate {

// Translates `context.snippet`, which holds code of the donor, into the program's pool. Copies
// every function, class, constant and alias that it references, transitively, into
// `context.added_declarations` under a new name. Returns false if they exceed
// `context.size_budget`, or have an opcode that the program's instruction set lacks.
bool ImportSnippet(MutationContext& context);

}  // namespace hhfuzz::mutate
