#pragma once

#include <string>

#include "bytecode/ir/program.h"

namespace hhfuzz {

// Such as "cyclic inheritance: A -> B -> A", for the first cycle among the classes, the aliases or
// the global constants. Empty if there is none.
//
// HHVM loads such a program, so it verifies. But it fails with an error about an unknown name or an
// overflowed stack, which hides the cause.
std::string DescribeCycle(const Program& program);

}  // namespace hhfuzz
