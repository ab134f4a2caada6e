#pragma once

// Tests that the rule for each opcode is monotone: given a wider operand, it must not claim a
// narrower result, or fewer effects. A rule that does is either wrong for the wider operand, or is
// missing something for the narrower one.

#include <optional>

#include "optimizer/interp/interp.h"
#include "optimizer/optimizer.h"

namespace hhfuzz::opt {

// `interp` must have been started on `graph` in Mode::kSpeculate, after the analysis. Returns the
// first violation in block order.
std::optional<MonotonicityViolation> FindMonotonicityViolation(Interp& interp, const Graph& graph);

}  // namespace hhfuzz::opt
