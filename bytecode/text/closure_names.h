#pragma once

#include "bytecode/ir/program.h"

namespace hhfuzz::text {

// When HHBBC flattens a trait into a class C, it copies each of its closures as "NAME;C". HHVM's
// disassembler keeps that suffix in instructions, but declares every copy as NAME. This gives the
// declarations their full names, by the order in which HHBBC emits them: that of their first
// CreateCl.
void RestoreClosureNames(const Pool& pool, Unit& unit);

}  // namespace hhfuzz::text
