#pragma once

#include "bytecode/ir/program.h"
#include "bytecode/text/printing/writer.h"

namespace hhfuzz::text {

// Appends the unit's directives to `out`, which records any feature that its dialect lacks.
void PrintUnit(const Unit& unit, Writer& out);

}  // namespace hhfuzz::text
