#include "optimizer/cfg/parse.h"

#include <algorithm>
#include <ranges>

#include "optimizer/cfg/local_uses.h"

namespace hhfuzz::opt {

void Parser::FindBlockStarts(const Func& func) {
  block_at_.resize(func.code.size() + 1);
  const auto mark = [this](InstrIndex index) { block_at_[index] = 0; };
  mark(0);
  for (InstrIndex i = 0; i < func.code.size(); ++i) {
    block_at_[i + 1] = func.code[i].info().is(OpInfo::kTerminal) ? 0 : kNoBlock;
  }
  ForEachJump(func, [&](InstrIndex i) {
    ForEachTarget(func, func.code[i], [&](InstrIndex target) {
      mark(target);
      mark(i + 1);
    });
  });
  for (const Handler& handler : func.handlers) {
    mark(handler.begin);
    mark(handler.end);
    mark(handler.target);
  }
  for (const Param& param : func.params) {
    if (param.default_entry != kNoInstr) mark(param.default_entry);
  }
}

// A handler's own code lies under the regions around it, so a block needs only its innermost one.
void Parser::AssignHandlers(const Func& func, Graph& graph) {
  open_.clear();
  auto next = func.handlers.begin();
  for (Block& block : graph.blocks) {
    while (!open_.empty() && open_.back()->end <= block.origin) open_.pop_back();
    for (; next != func.handlers.end() && next->begin == block.origin; ++next) {
      open_.push_back(&*next);
    }
    if (!open_.empty()) block.handler = block_at_[open_.back()->target];
  }
}

void Parser::Parse(const Pool& pool, Func& func, Graph& graph) {
  graph.pool = &pool;
  graph.func = &func;
  FindBlockStarts(func);
  const auto size = static_cast<InstrIndex>(func.code.size());
  graph.blocks.clear();
  const auto starts_block = [this](InstrIndex index) { return block_at_[index] != kNoBlock; };
  ForEachWhere(size, starts_block, [&](InstrIndex index) {
    block_at_[index] = static_cast<BlockId>(graph.blocks.size());
    graph.blocks.emplace_back().origin = index;
  });
  block_at_[size] = kNoBlock;
  AssignHandlers(func, graph);
  RemapAllTargets(func, [this](InstrIndex target) { return block_at_[target]; });
  graph.MakeNodes();

  InstrIndex end = size;
  for (auto& block : std::views::reverse(graph.blocks)) {
    const Instr& last = func.code[end - 1];
    const bool ends_in_jmp = last.op() == Op::kJmp;
    const BlockId following = last.info().is(OpInfo::kTerminal) ? kNoBlock : block_at_[end];
    block.next = ends_in_jmp ? last.label() : following;
    block.end = ends_in_jmp ? end - 1 : end;
    block.origin_end = end;
    block.begin = end = block.origin;
  }
}

uint32_t CountPresetLocals(const Pool& pool, const Func& func, uint32_t capture_count) {
  auto count = static_cast<uint32_t>(func.params.size());
  for (const absl::string_view name : {"0ReifiedGenerics", "0Coeffects"}) {
    if (count < func.local_names.size() && pool.text(func.local_names[count]) == name) ++count;
  }
  return count + capture_count;
}

}  // namespace hhfuzz::opt
