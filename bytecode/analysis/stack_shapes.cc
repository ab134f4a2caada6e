#include "bytecode/analysis/stack_shapes.h"

#include <algorithm>

#include "bytecode/edit/code_editor.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz {
namespace {

// For each instruction, the target of its innermost handler.
std::vector<InstrIndex> FindHandlerTargets(const Func& func) {
  std::vector<InstrIndex> handler_targets(func.code.size(), kNoInstr);
  std::vector<const Handler*> open;
  auto next = func.handlers.begin();
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    while (!open.empty() && open.back()->end <= index) open.pop_back();
    for (; next != func.handlers.end() && next->begin <= index; ++next) open.push_back(&*next);
    if (!open.empty()) handler_targets[index] = open.back()->target;
  }
  return handler_targets;
}

}  // namespace

StackShape StackShape::Popped(uint32_t count) const {
  const uint32_t left = depth - std::min(count, depth);
  return {is_reachable, left, left < 64 ? markers & ((uint64_t{1} << left) - 1) : markers};
}

std::vector<StackShape> FindStackShapes(const Pool& pool, const Func& func) {
  std::vector<StackShape> shapes(func.code.size());
  std::vector<InstrIndex> pending;
  const auto reach = [&](InstrIndex target, StackShape shape) {
    if (target >= shapes.size() || shapes[target].is_reachable) return;
    shapes[target] = {true, shape.depth, shape.markers};
    pending.push_back(target);
  };
  reach(0, {});
  for (const Param& param : func.params) reach(param.default_entry, {});

  const std::vector<InstrIndex> handler_targets = FindHandlerTargets(func);
  while (!pending.empty()) {
    const InstrIndex index = pending.back();
    pending.pop_back();
    const Instr& instr = func.code[index];
    const OpInfo& info = instr.info();
    if (MayThrow(instr)) reach(handler_targets[index], {.depth = 1});

    StackShape after = shapes[index].Popped(PopCount(pool, func, instr));
    if (instr.op() == Op::kMemoGet || instr.op() == Op::kMemoGetEager) reach(instr.label(), after);
    if ((info.outputs == "U" || info.outputs == "X") && after.depth < 64) {
      after.markers |= uint64_t{1} << after.depth;
    }
    after.depth += PushCount(func, instr);
    ForEachTarget(func, instr, [&](InstrIndex target) { reach(target, after); });
    if (!info.is(OpInfo::kTerminal)) reach(index + 1, after);
  }
  return shapes;
}

void RemoveUnreachableCode(const Pool& pool, Func& func) {
  const std::vector<StackShape> shapes = FindStackShapes(pool, func);
  std::erase_if(func.handlers, [&](const Handler& handler) {
    return handler.target >= shapes.size() || !shapes[handler.target].is_reachable;
  });
  CodeEditor editor(func);
  for (InstrIndex index = 0; index < shapes.size(); ++index) {
    if (!shapes[index].is_reachable) editor.Remove(index, index + 1);
  }
  if (editor.has_edits()) editor.Apply();
}

}  // namespace hhfuzz
