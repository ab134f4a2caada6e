#pragma once

// Blames a failure of an optimizer whose rewrites cannot be bisected, from its output alone.

#include <optional>
#include <vector>

#include "oracle/backends/optimizer_backend.h"

namespace hhfuzz {

struct SubstitutionBlame {
  Violation violation;  // Its explanation names the code at fault, and its site is in the original.
  FuncIndex func = 0;   // In the optimized program.
  std::vector<InstrIndex> marked_instrs;  // In that function. A false assertion is the first.
  std::optional<Kind> asserted_kind;      // Of the value that contradicts a false assertion.
};

// `optimized` verifies and shares the pool of `original`. Its run under `options` departs from
// `expected`, the outcome of `original`.
//
// It bisects over the functions, by running the optimized declarations with some optimized bodies
// and otherwise the original ones, and then compares the data flow of both forms of the function at
// fault.
SubstitutionBlame BlameBySubstitution(const Program& original, const OptimizeResult& optimized,
                                      const Outcome& expected, const RunOptions& options,
                                      Evaluator& evaluator);

// Whether the run ended at an AssertRATL or AssertRATStk that does not hold.
bool EndedAtFalseAssertion(const Outcome& outcome);

}  // namespace hhfuzz
