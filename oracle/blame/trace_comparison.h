#pragma once

// Finds the instruction at which the optimized form of a function departs from the original.
//
// Both runs must execute the same calls, prints and returns with the same operands, whatever else
// was rewritten. From the first of those that differs, the two data flows are followed backwards
// for as long as they have the same shape. For example, if `Print` gets true in one run and false
// in the other, and those come from `Same` and from a literal, then `Same` is blamed.

#include <optional>
#include <string>

#include "oracle/blame/code_alignment.h"
#include "oracle/blame/data_flow_trace.h"

namespace hhfuzz {

struct BlamedInstruction {
  InstrIndex instr = kNoInstr;  // In the original function; kNoInstr for its entry.
  // Opcodes and kinds only, for a signature: "Same", "Not-to-Gte" or "branch-on-Same:float".
  std::string evidence;
  std::string description;  // A sentence.
};

struct TracedFunc {
  const Func& func;
  DataFlowTrace trace;
};

// `origins` is as FuncOrigin::instrs. Nothing if the traces show no departure.
std::optional<BlamedInstruction> CompareTraces(const Pool& pool, const TracedFunc& original,
                                               const TracedFunc& optimized,
                                               const std::vector<InstrIndex>& origins);

// Nothing unless the trace ends at a StaticAnalysisError, which an optimizer writes where it has
// inferred that no run arrives.
std::optional<BlamedInstruction> BlameUnreachableCode(const TracedFunc& optimized,
                                                      const std::vector<InstrIndex>& origins);

// The source of the value that the last event of `traced`, a false assertion, read. The result's
// index is in `traced.func`.
BlamedInstruction FindAssertedValueSource(const TracedFunc& traced);

// The name of a kind in a signature.
absl::string_view GetKindName(Kind kind);

}  // namespace hhfuzz
