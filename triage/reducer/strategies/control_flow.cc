// Strategies that take away paths through a function.

#include <algorithm>
#include <map>

#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

constexpr uint32_t kMostCellsPopped = 16;

// Each successor of the instruction, once, in order.
std::vector<InstrIndex> SuccessorsOf(const Body& body, InstrIndex index) {
  const Instr& instr = body.func.code[index];
  std::vector<InstrIndex> successors;
  if (!instr.info().is(OpInfo::kTerminal)) successors.push_back(index + 1);
  ForEachTarget(body.func, instr, [&](InstrIndex target) { successors.push_back(target); });
  std::ranges::sort(successors);
  successors.erase(std::unique(successors.begin(), successors.end()), successors.end());
  return successors;
}

// A loop's instructions and a call do more than choose a path.
bool IsBranch(const Instr& instr) {
  const OpInfo& info = instr.info();
  return info.has_labels() && !ControlsLoop(instr) &&
         (info.fixed_inputs != 0 || info.fixed_outputs != 0);
}

// Replaces an instruction by code that always goes to `target`.
CodeEdit GoTo(const Body& body, InstrIndex index, InstrIndex target) {
  Code code = Bridge(body.shapes[index], body.shapes[target], body.shapes[index].depth);
  if (target != index + 1) code.push_back(Instr(Op::kJmp).set_label(target));
  return {{{index, index + 1, std::move(code)}}};
}

// An empty range is dropped when the edit is applied.
CodeEdit WithoutHandler(size_t number) {
  return {.prepare = [number](Program&, Func& func) {
    func.handlers[number].end = func.handlers[number].begin;
  }};
}

// A loop's own handler must stay for as long as the loop does. In a listing for HHVM, a handler
// can be a jump to the real one.
bool IsLoopHandler(const Func& func, const Handler& handler) {
  const Instr& first = func.code[handler.target];
  return ControlsLoop(first.op() == Op::kJmp ? func.code[first.label()] : first);
}

void DropCases(const Body& body, InstrIndex index, CodeEdits& edits) {
  const Instr& instr = body.func.code[index];
  if (!instr.info().has(Imm::kLabels) && !instr.info().has(Imm::kCases)) return;
  for (size_t position = 0; position < body.func.switch_of(instr).size(); ++position) {
    edits.push_back({.prepare = [position, entry = instr.switch_index()](Program&, Func& func) {
      func.switches[entry].erase(func.switches[entry].begin() + static_cast<ptrdiff_t>(position));
    }});
  }
}

}  // namespace

void RemoveUnreachable(Picker& picker, Program& program) {
  for (Func* func : ListFuncs(program)) {
    if (picker.Take()) RemoveUnreachableCode(*program.pool, *func);
  }
}

void DropWhatNeverRan(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  const std::vector<FuncTrace::Step>& steps = body.trace->steps;
  if (!body.trace->ran()) {
    Code stub = ReturnFrom(body.func, {});
    if (body.func.flags.has(FuncFlag::kGenerator)) stub.back() = Instr(Op::kThrow);
    if (stub.size() < body.size()) edits.push_back({{{0, body.size(), std::move(stub)}}});
    return;
  }
  for (size_t number = 0; number < body.func.handlers.size(); ++number) {
    const Handler& handler = body.func.handlers[number];
    if (!steps[handler.target].ran && !IsLoopHandler(body.func, handler)) {
      edits.push_back(WithoutHandler(number));
    }
  }
  for (InstrIndex index = 0; index < body.size(); ++index) {
    const FuncTrace::Step& step = steps[index];
    if (IsBranch(body.func.code[index]) && step.next != kNoInstr && !step.went_several_ways) {
      edits.push_back(GoTo(body, index, step.next));
    }
  }
}

void RemoveHandlers(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  for (size_t number = 0; number < body.func.handlers.size(); ++number) {
    if (!IsLoopHandler(body.func, body.func.handlers[number]))
      edits.push_back(WithoutHandler(number));
  }
}

// What is left of a loop runs its body once, with null for each key and value that it reads.
void RemoveLoops(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  std::map<uint32_t, size_t> open_loops;
  for (InstrIndex index = 0; index < body.size(); ++index) {
    const Instr& instr = body.func.code[index];
    const OpInfo& info = instr.info();
    if (!info.has_any(Imm::kLoop, Imm::kIterArgs, Imm::kIterator)) continue;
    const uint32_t iterator = body.func.iterator_of(instr);
    if (info.is(OpInfo::kIterInit) || !open_loops.contains(iterator)) {
      open_loops[iterator] = edits.size();
      edits.emplace_back();
    }
    Code stack_effect = Bridge({.depth = info.fixed_inputs}, {.depth = info.fixed_outputs}, 0);
    edits[open_loops[iterator]].splices.push_back({index, index + 1, std::move(stack_effect)});
  }
}

void StraightenBranches(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  for (InstrIndex index = 0; index < body.size(); ++index) {
    const Instr& instr = body.func.code[index];
    DropCases(body, index, edits);
    if (!IsBranch(instr) && !(ControlsLoop(instr) && instr.info().has_labels())) continue;
    for (const InstrIndex target : SuccessorsOf(body, index)) {
      edits.push_back(GoTo(body, index, target));
    }
  }
  // Starting a function in its handler.
  for (const Handler& handler : body.func.handlers) {
    edits.push_back(GoTo(body, handler.begin, handler.target));
  }
}

// Those nearest the start remove the most, so they come last.
void EndEarly(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  for (InstrIndex index = body.size(); index-- > 0;) {
    const StackShape& shape = body.shapes[index];
    if (shape.depth != 0) edits.push_back({{{index, index + 1, {Instr(Op::kThrow)}}}});
    if (shape.depth > kMostCellsPopped) continue;
    edits.push_back({{{index, index + 1, ReturnFrom(body.func, shape)}}});
  }
}

}  // namespace hhfuzz::reduce
