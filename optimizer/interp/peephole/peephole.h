#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "optimizer/cfg/graph.h"
#include "optimizer/faults/faults.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/rules.h"

namespace hhfuzz::opt {

// Receives the instructions that the rewriting interpreter has run, each with its facts. It turns
// those with a constant result into literals, and rewinds over the ones before to combine them:
//
//   Int 1; Int 2; Add; SetL $x; PopC   =>   Int 3; PopL $x
//
// Every rewrite here leaves the locals and the stack as the original would have, so the
// interpreter's state needs no rewinding.
class Peephole {
 public:
  Peephole(ConstantFolder& constant_folder, const Faults& faults)
      : constant_folder_(constant_folder), faults_(faults) {}

  void Start(Graph& graph, RewriteController& controller);
  // Replaces the graph's nodes by the output.
  void Finish() { graph_->nodes.swap(out_); }

  void BeginBlock() { block_begin_ = out_.size(); }
  void EndBlock(Block& block) const {
    block.begin = static_cast<uint32_t>(block_begin_);
    block.end = static_cast<uint32_t>(out_.size());
  }

  void Append(const Node& node);
  // Appends `node` without rewriting it.
  void Copy(const Node& node) { out_.push_back(node); }
  const Node& last() const { return out_.back(); }

 private:
  // In peephole.cc.
  bool FoldConstant();
  // How many of the last nodes compute the top of the stack and do nothing else, or 0.
  size_t RemovableCount() const;
  void Remove(size_t count);
  void PopPending(const Node& cause);
  bool AbsorbPop(const Node& cause);

  // In peephole_patterns.cc. Each returns whether it has replaced `node`.
  bool Combine(const Node& node);
  bool CombineAfterStore(const Node& node);
  bool CombineStore(const Node& node);
  bool CombineCGetL2(const Node& node);
  bool CombineNot(const Node& node);
  bool CombineJump(const Node& node);
  bool CombineSame(const Node& node);
  bool CombineIsType(const Node& node);
  bool FoldCaptures(const Node& node);

  // In peephole_concats.cc, likewise. An operand is named by the distance of its last node.
  bool CombineConcat(const Node& node);
  bool JoinAppendedLiterals(const Node& node);
  bool CombineOperand(const Node& node, size_t operand, bool is_deepest);
  // Whether the other operands of `node` are converted in the same way without this one.
  bool MayDropOperand(const Node& node, size_t operand) const;
  // The node that pushes the text of two literals, if it is short enough.
  std::optional<Node> JoinLiterals(const Node& left, const Node& right);
  // Removes a node, and appends in place of `node` the concatenation of `count` operands.
  // `from_the_left` says that two of them may be converted in that order.
  void ConcatWithout(size_t distance, const Node& node, uint32_t count, bool from_the_left);
  // How many nodes compute the operand without touching what is under it, or 0.
  size_t LengthOfOperand(size_t operand) const;

  // The node `distance` before the end of this block's output, or a Nop.
  const Node& PeekOutput(size_t distance = 0) const {
    return out_.size() - block_begin_ > distance ? out_[out_.size() - 1 - distance] : nop_;
  }
  bool Allow(Rule rule, const Node& node) { return controller_->Allow(rule, node.origin); }
  // A node for `instr` with the position and the facts of `model`.
  Node MakeNodeLike(const Node& model, Instr instr) const;
  // Replaces the last `count` nodes.
  void Rewind(size_t count, Node replacement);

  ConstantFolder& constant_folder_;
  const Faults& faults_;
  Graph* graph_ = nullptr;
  RewriteController* controller_ = nullptr;
  std::vector<Node> out_;
  size_t block_begin_ = 0;
  std::vector<Op> pending_pops_;  // The top of the stack is last.
  const Node nop_;
};

}  // namespace hhfuzz::opt
