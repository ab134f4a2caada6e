#pragma once

#include "bytecode/ir/program.h"

namespace hhfuzz {

// Whether `program`, which must verify, may write a static property whose name is not a literal. If
// a whole-program analysis does not know the class either, it must assume that any static property
// is written, even one of another program that is analysed with it.
bool MayWriteAnyStaticProperty(const Program& program);

}  // namespace hhfuzz
