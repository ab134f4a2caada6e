#pragma once

#include "bytecode/dialects/downgrade.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::text {

// An optimizer that merges locals leaves instructions that report a local by another name than its
// own. This gives each such name a form that the assembler takes. `func` must verify, and still
// does.
void DeclareReportedNames(Pool& pool, Func& func);

// Replaces each reachable instruction that 2026 lacks, and drops unreachable code. `func` must
// verify, and is a method of `cls` unless that is null. Only LayOutRegions() may use the result, in
// which an assertion can end a block.
UnsupportedFeature ConvertCodeTo2026(Pool& pool, const RuntimeOptions& options, const Class* cls,
                                     Func& func);

}  // namespace hhfuzz::text
