#pragma once

// Names a location in a program, for messages.

#include <string>

#include "bytecode/ir/program.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz {

// "C::f, instruction 7 (CGetL $x), line 12". `index` may be kNoInstr.
std::string DescribeLocation(const Program& program, FuncIndex func, InstrIndex index);
// The rule, the message and the location of `error`, which must be about `program`.
std::string DescribeVerifyError(const Program& program, const VerifyError& error);

}  // namespace hhfuzz
