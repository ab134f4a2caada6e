// Strategies that remove instructions, knowing only what they do to the stack.

#include <algorithm>

#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

constexpr InstrIndex kLongestUnmendedRun = 4;

// How far apart the two ends of a change may be, so that a function has a bounded number of
// candidates for each instruction.
InstrIndex ReachIn(const Body& body) {
  constexpr InstrIndex kSmallFunction = 100;
  return body.size() <= kSmallFunction ? 40 : 6;
}

int64_t StackEffect(const Subject& subject, const Body& body, InstrIndex index) {
  const Instr& instr = body.func.code[index];
  return int64_t{PushCount(body.func, instr)} - PopCount(subject.pool, body.func, instr);
}

// Whether a function can do without the instruction, whatever else goes with it.
bool StandsAlone(const Instr& instr) {
  return !ControlsLoop(instr) && instr.op() != Op::kCreateCont;
}

// The pure opcodes that take the same operand as `instr`, and have this effect on the stack.
void AddSiblings(const Instr& instr, int64_t effect, Code& siblings) {
  const auto operand_of = [](const OpInfo& info) {
    return info.imm_list[0] == Imm::kNamedLocal ? Imm::kLocal : info.imm_list[0];
  };
  if (instr.info().imm_count == 0) return;
  const Imm operand = operand_of(instr.info());
  if (operand != Imm::kLocal && operand != Imm::kLabel) return;
  for (int number = 0; number < kOpCount; ++number) {
    const OpInfo& info = kOpTable[number];
    if (info.imm_count != 1 || info.imm_list[0] != operand || !info.is(OpInfo::kPure) ||
        info.fixed_outputs - info.fixed_inputs != effect) {
      continue;
    }
    Instr& sibling = siblings.emplace_back(static_cast<Op>(number));
    operand == Imm::kLocal ? sibling.set_local(instr.local()) : sibling.set_label(instr.label());
  }
}

}  // namespace

// A statement runs from one empty stack to the next.
void RemoveStatements(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  const Code& code = body.func.code;
  InstrIndex begin = 0;
  for (InstrIndex end = 1; end < body.size(); ++end) {
    if (body.shapes[end].depth != 0) continue;
    if (std::all_of(code.begin() + begin, code.begin() + end, StandsAlone)) {
      edits.push_back({{{begin, end}}});
    }
    begin = end;
  }
}

void RemoveRuns(const Subject& /*subject*/, const Body& body, CodeEdits& edits) {
  for (InstrIndex end = 1; end < body.size(); ++end) {
    const StackShape& after = body.shapes[end];
    std::optional<Instr> top;
    if (!body.trace->tops[end].empty()) top = body.trace->tops[end].front();
    for (InstrIndex begin = end; begin-- > end - std::min(end, ReachIn(body));) {
      const StackShape& before = body.shapes[begin];
      const auto propose = [&](Code bridge) {
        if (bridge.size() < end - begin) edits.push_back({{{begin, end, std::move(bridge)}}});
      };
      // Either the top cell is replaced by the value that it had, or as little is done as can be.
      if (top && after.depth <= before.depth) propose(Bridge(before, after, after.depth - 1, top));
      propose(Bridge(before, after, after.depth, top));
      // A path that ends by throwing may leave any cells behind.
      if (after.depth != before.depth && end - begin <= kLongestUnmendedRun) propose({});
    }
  }
}

// Such as what pushes a cell and what pops it, with other work between them.
void RemovePairs(const Subject& subject, const Body& body, CodeEdits& edits) {
  for (InstrIndex second = 2; second < body.size(); ++second) {
    const int64_t effect = StackEffect(subject, body, second);
    for (InstrIndex first = second - std::min(second, ReachIn(body)); first + 1 < second; ++first) {
      if (StackEffect(subject, body, first) + effect != 0) continue;
      edits.push_back({{{first, first + 1}, {second, second + 1}}});
    }
  }
}

// SetL, PopC becomes PopL; Not, JmpZ becomes JmpNZ.
void FusePairs(const Subject& subject, const Body& body, CodeEdits& edits) {
  for (InstrIndex first = 0; first + 1 < body.size(); ++first) {
    const int64_t effect =
        StackEffect(subject, body, first) + StackEffect(subject, body, first + 1);
    Code siblings;
    AddSiblings(body.func.code[first], effect, siblings);
    AddSiblings(body.func.code[first + 1], effect, siblings);
    for (const Instr& sibling : siblings) edits.push_back({{{first, first + 2, {sibling}}}});
  }
}

}  // namespace hhfuzz::reduce
