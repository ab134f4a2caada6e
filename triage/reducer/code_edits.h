#pragma once

// What the strategies that change code share.

#include <functional>
#include <optional>
#include <vector>

#include "triage/reducer/strategy.h"

namespace hhfuzz::reduce {

using Code = std::vector<Instr>;

// Puts `code` in place of the instructions from `begin` up to `end`. A handler or a default
// value that starts strictly inside goes with them.
struct Splice {
  InstrIndex begin;
  InstrIndex end;
  Code code;
};

// A change to one function. Code that it leaves unreachable is removed.
struct CodeEdit {
  std::vector<Splice> splices;
  // Runs first, while every index is still the subject's.
  std::function<void(Program& program, Func& func)> prepare;
};
using CodeEdits = std::vector<CodeEdit>;

// Of edits that overlap, the last is made.
void ApplyEdits(absl::Span<const CodeEdit> edits, const Body& body, Program& program, Func& func);

// For a strategy that looks at one function at a time.
using Proposer = void (*)(const Subject& subject, const Body& body, CodeEdits& edits);
Plan PlanEdits(const Subject& subject, Proposer propose);
template <Proposer kPropose>
Plan Editing(const Subject& subject) {
  return PlanEdits(subject, kPropose);
}

// Turns one stack into the other, leaving at most `kept` cells alone. It pushes `top` last if that
// is given, and otherwise nulls.
Code Bridge(StackShape from, StackShape to, uint32_t kept, std::optional<Instr> top = {});
// Leaves the function from a stack of that shape, returning what is at its bottom.
Code ReturnFrom(const Func& func, StackShape shape);

// Whether the instruction starts, advances or frees an iterator.
inline bool ControlsLoop(const Instr& instr) {
  return (instr.info().flags & (OpInfo::kIterInit | OpInfo::kIterNext | OpInfo::kIterFree)) != 0;
}

// Where the code for each of the top `count` cells before `index` starts, lowest first, and then
// `index` itself. Empty if that code is not near, or not in one piece.
std::vector<InstrIndex> OperandBounds(const Body& body, InstrIndex index, uint32_t count);

// Removes an argument of the call at `index`, with its code. Absent if that cannot be found.
std::optional<CodeEdit> DropArgument(const Subject& subject, const Body& body, InstrIndex index,
                                     uint32_t argument);

}  // namespace hhfuzz::reduce
