#pragma once

// Classifies opcodes for the mutations that choose one.

#include "absl/types/span.h"
#include "bytecode/ir/opcodes.h"

namespace hhfuzz::mutate {

// Returns the opcodes that often accept the same operand types as `op`, or an empty span.
absl::Span<const Op> GetOpcodeFamily(Op op);

// Returns the opcodes that need only values on the stack, and accept values of many kinds.
absl::Span<const Op> GetOperators();

// Whether `op` is valid only in a generator, in an async function or in a generator's methods.
bool NeedsResumableFunction(Op op);

// Whether `op` needs a kind of function or operand that a random choice would almost never provide.
bool NeedsSpecialContext(Op op);

}  // namespace hhfuzz::mutate
