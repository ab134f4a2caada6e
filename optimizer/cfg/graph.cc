#include "optimizer/cfg/graph.h"

#include <algorithm>

namespace hhfuzz::opt {

void Graph::MakeNodes() {
  nodes.resize(func->code.size());
  for (InstrIndex index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    DescribeByRow(node, func->code[index], index);
    node.local = node.result = kCell;
  }
  ForEachInstrWhere(
      *func, [](const OpInfo& info) { return info.variable_input != 0; },
      [this](InstrIndex index) { CountCells(nodes[index]); });
}

void BlockOrder::Compute(const Graph& graph) {
  // An entry of pending_ is a block to enter, or with this bit, one whose successors are done.
  constexpr uint32_t kLeaving = uint32_t{1} << 31;
  order_.clear();
  ranks_.assign(graph.blocks.size(), kAbsent);
  pending_.clear();
  const auto push = [this](BlockId id) {
    if (ranks_[id] == kAbsent) pending_.push_back(id);
  };
  graph.ForEachEntry(push);
  std::ranges::reverse(pending_);
  while (!pending_.empty()) {
    const uint32_t id = pending_.back();
    pending_.pop_back();
    if ((id & kLeaving) != 0) {
      order_.push_back(id & ~kLeaving);
    } else if (ranks_[id] == kAbsent) {
      ranks_[id] = 0;
      pending_.push_back(id | kLeaving);
      // What is entered first comes last. Entering the blocks that were latest in the code first
      // puts a loop's body before its exit, so that the loop reaches its fixpoint before what
      // follows it.
      const auto first = static_cast<std::ptrdiff_t>(pending_.size());
      graph.ForEachSuccessor(id, push);
      if (graph.blocks[id].handler != kNoBlock) push(graph.blocks[id].handler);
      if (pending_.end() - pending_.begin() > first + 1) {
        std::sort(pending_.begin() + first, pending_.end());
      }
    }
  }
  std::ranges::reverse(order_);
  for (uint32_t rank = 0; rank < order_.size(); ++rank) ranks_[order_[rank]] = rank;
}

}  // namespace hhfuzz::opt
