#pragma once

#include <vector>

#include "bytecode/ir/code_site.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// The original code that one optimized function stands for.
struct FuncOrigin {
  const Func* func = nullptr;      // In the original program; null if the function is new.
  std::vector<InstrIndex> instrs;  // For each optimized instruction. It may be kNoInstr.
};
using CodeAlignment = std::vector<FuncOrigin>;  // By the optimized program's FuncIndex.

// Matches functions by name, and their instructions by a longest common subsequence. Instructions
// that replace others stand for the last of those, which is the one whose result they compute.
CodeAlignment AlignByContent(const Program& original, const Program& optimized);

// `sites` has the original location of each instruction, as OptimizeResult::source_sites.
CodeAlignment AlignBySourceSites(const Program& original,
                                 const std::vector<std::vector<CodeSite>>& sites);

// The optimized instructions that stand for the original one at `index`, or else for the first one
// after it of which any is left. `origins` is as FuncOrigin::instrs.
std::vector<InstrIndex> FindSurvivors(InstrIndex index, const std::vector<InstrIndex>& origins);

}  // namespace hhfuzz
