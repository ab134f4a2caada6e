#include "optimizer/cfg/emit.h"

#include <utility>

namespace hhfuzz::opt {

void Emitter::EmitBlock(Graph& graph, BlockId id, BlockId following) {
  std::vector<Instr>& code = graph.func->code;
  for (const Node& node : graph.code(id)) code.push_back(node.instr);
  const BlockId next = graph.blocks[id].next;
  if (next == kNoBlock || next == following) return;
  if (!graph.code(id).empty() && IsConditionalJump(code.back().op()) &&
      code.back().label() == following) {
    code.back().set_op(code.back().op() == Op::kJmpZ ? Op::kJmpNZ : Op::kJmpZ).set_label(next);
    return;
  }
  const int32_t line = code.empty() ? graph.func->lines.first : code.back().line();
  code.push_back(Instr(Op::kJmp, line).set_label(next));
}

void Emitter::Cover(Func& func, InstrIndex begin, BlockId handler) {
  const auto end = static_cast<InstrIndex>(func.code.size());
  if (handler == kNoBlock || begin == end) return;
  if (!func.handlers.empty() && func.handlers.back().end == begin &&
      func.handlers.back().target == handler) {
    func.handlers.back().end = end;
  } else {
    func.handlers.push_back({.begin = begin, .end = end, .target = handler});
  }
}

void Emitter::LayOut(const Graph& graph) {
  starts_.assign(graph.blocks.size(), kNoInstr);
  layout_.clear();
  const auto reach = [this](BlockId id) {
    if (std::exchange(starts_[id], 0) == kNoInstr) layout_.push_back(id);
  };
  graph.ForEachEntry(reach);
  for (size_t done = 0; done < layout_.size(); ++done) {
    const BlockId id = layout_[done];
    graph.ForEachSuccessor(id, reach);
    if (graph.blocks[id].handler != kNoBlock) reach(graph.blocks[id].handler);
  }
  layout_.clear();
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (starts_[id] != kNoInstr) layout_.push_back(id);
  }
}

void Emitter::Emit(Graph& graph, std::vector<InstrIndex>* origins) {
  LayOut(graph);
  Func& func = *graph.func;
  func.code.clear();
  func.handlers.clear();
  for (size_t i = 0; i < layout_.size(); ++i) {
    const BlockId id = layout_[i];
    starts_[id] = static_cast<InstrIndex>(func.code.size());
    EmitBlock(graph, id, i + 1 < layout_.size() ? layout_[i + 1] : kNoBlock);
    Cover(func, starts_[id], graph.blocks[id].handler);
    if (origins == nullptr) continue;
    for (const Node& node : graph.code(id)) origins->push_back(node.origin);
    origins->resize(func.code.size(), kNoInstr);
  }
  RemapAllTargets(func, [this](BlockId id) { return starts_[id]; });
}

}  // namespace hhfuzz::opt
