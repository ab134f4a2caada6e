#pragma once

// HHBBC gives each instruction the line of the one that it came from. So if each instruction has a
// line of its own, the optimized code says where each of its instructions came from.

#include <vector>

#include "bytecode/ir/code_site.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// A copy in which no two instructions have the same line.
Program TagLines(Program program);

// `optimized` was made from TagLines(original). This gives it the lines of `original`, and returns
// its OptimizeResult::source_sites.
std::vector<std::vector<CodeSite>> RestoreLines(const Program& original, Program& optimized);

}  // namespace hhfuzz
