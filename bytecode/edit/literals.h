#pragma once

#include <optional>

#include "bytecode/ir/instr.h"
#include "bytecode/ir/pool.h"

namespace hhfuzz {

// The instruction that pushes `value`, which must satisfy IsLiteral().
Instr InstrOfLiteral(Pool& pool, const Value& value);
// The inverse of InstrOfLiteral(). Returns nullopt for any other instruction.
std::optional<Value> LiteralOfInstr(const Pool& pool, const Instr& instr);

}  // namespace hhfuzz
