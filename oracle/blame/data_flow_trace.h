#pragma once

// Records how values flow through one function during a run.

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "evaluator/evaluator.h"

namespace hhfuzz {

// An index into a DataFlowTrace.
using EventIndex = uint32_t;
inline constexpr EventIndex kNoEvent = ~EventIndex{0};

// A value that an instruction read.
struct TracedValue {
  uint64_t digest = 0;  // Equal for values that print alike, even in different runs.
  Kind kind = Kind::kUninit;
  // What computed it. Instructions that only move a value are passed over. kNoEvent for a value
  // that the function had on entry.
  EventIndex producer = kNoEvent;
  // The latest condition of a branch that was computed from the local that held it, from which an
  // optimizer may have inferred more. That is the branch itself if the local was its condition.
  EventIndex test = kNoEvent;
  LocalId local = kNoLocal;  // Where it was last loaded from.
};

// One execution of an instruction.
struct TraceEvent {
  InstrIndex instr;
  InstrIndex next = kNoInstr;  // What its activation executed next.
  bool has_effect = false;     // It threw, raised, printed or wrote outside its frame.
  // The cells that it popped, deepest first, and then the other cells and locals that it read.
  absl::InlinedVector<TracedValue, 2> operands;
};

// All activations of the function, in the order of execution. A very long run is cut short.
using DataFlowTrace = std::vector<TraceEvent>;

// `program` must verify. `options.observer` is replaced.
DataFlowTrace TraceDataFlow(Evaluator& evaluator, const Program& program, FuncIndex func,
                            RunOptions options);

bool IsConditionalBranch(Op op);

// What computed the condition of the branch `event` of `func`, apart from negations and casts to
// bool. It is `event` itself if the condition is a value that was only loaded.
EventIndex FindCondition(const DataFlowTrace& trace, const Func& func, EventIndex event);

}  // namespace hhfuzz
