#pragma once

// Chooses random opcodes and immediates, based on the opcode table.

#include <optional>

#include "generators/mutators/mutation_context.h"

namespace hhfuzz::mutate {

// Returns a name for the immediate `imm` that the program declares or uses, or kNone.
StringId ChooseName(MutationContext& context, Imm imm);
// Returns a member key that uses no stack cell.
MemberKey ChooseMemberKey(MutationContext& context, bool is_property);
// Returns a random instruction that pops and pushes a fixed number of values, pushes at least one,
// and falls through.
std::optional<Instr> ChooseOperation(MutationContext& context);

}  // namespace hhfuzz::mutate
