#pragma once

#include "bytecode/ir/ids.h"

namespace hhfuzz {

// A location in a program's code. Without an instruction, it denotes the whole function.
struct CodeSite {
  FuncIndex func = 0;
  InstrIndex instr = kNoInstr;
};

}  // namespace hhfuzz
