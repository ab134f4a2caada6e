#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/func.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

using BlockId = uint32_t;
inline constexpr BlockId kNoBlock = ~BlockId{0};

inline bool IsConditionalJump(Op op) { return op == Op::kJmpZ || op == Op::kJmpNZ; }

inline bool HasTargets(const Func& func, const Instr& instr) {
  const OpInfo& info = instr.info();
  return info.has_labels() ||
         (info.has(Imm::kCall) && func.call_of(instr).eager_target != kNoInstr);
}

// An instruction in a graph, with what is known of it. The defaults claim nothing.
struct Node {
  Instr instr;
  InstrIndex origin = kNoInstr;  // The original instruction that it is, or that it replaces.
  uint32_t pops = 0;
  uint32_t pushes = 0;
  bool may_throw = true;
  // It always completes, and does nothing but pop, push, jump and write its own locals: if none of
  // that matters, pops can replace it. In a member sequence, the flag covers only this instruction.
  bool effect_free = false;
  Type local = kCell;   // The type of its Local or NamedLocal before it runs.
  Type result = kCell;  // The top of the stack after it, if it pushes.
};

// A block may be empty. Only its last instruction can jump, and a member sequence lies within one.
struct Block {
  uint32_t begin = 0;  // Into Graph::nodes.
  uint32_t end = 0;
  BlockId next = kNoBlock;     // Where it falls through. A Jmp is this edge, and in no block.
  BlockId handler = kNoBlock;  // Where its exceptions go.
  // The original instructions that it came from, a final Jmp included.
  InstrIndex origin = kNoInstr;
  InstrIndex origin_end = kNoInstr;
  // False if the analysis found that no run enters it, though edges may still lead to it.
  bool reachable = true;
};

// The control-flow graph of one function.
//
// To edit a block, change its nodes in place and lower its `end`, or append new code to `nodes` and
// point the block there. Nodes outside every block, and blocks that no edge leads to, are ignored.
struct Graph {
  const Pool* pool = nullptr;
  // The function being built. Its `code` and `handlers` mean nothing until it is emitted. Until
  // then every target is a BlockId: in a node, a call, a switch or a parameter's default entry. So
  // ForEachTarget() and RemapTargets() work on nodes.
  Func* func = nullptr;
  std::vector<Node> nodes;
  std::vector<Block> blocks;  // Block 0 is the main entry.

  absl::Span<Node> code(BlockId id) {
    return {nodes.data() + blocks[id].begin, blocks[id].end - blocks[id].begin};
  }
  absl::Span<const Node> code(BlockId id) const {
    return {nodes.data() + blocks[id].begin, blocks[id].end - blocks[id].begin};
  }

  // A node with its stack effect, and the facts that its opcode's row gives.
  Node MakeNode(const Instr& instr, InstrIndex origin) const {
    Node node;
    Describe(node, instr, origin);
    return node;
  }
  // MakeNode() for a `node` that is already in a vector.
  void Describe(Node& node, const Instr& instr, InstrIndex origin) const {
    DescribeByRow(node, instr, origin);
    if (instr.info().variable_input != 0) CountCells(node);
  }
  // Replaces `nodes` by one for each instruction of `func`.
  void MakeNodes();

  // The main entry, then the default-value entries.
  template <typename Visit>
  void ForEachEntry(Visit visit) const {
    visit(BlockId{0});
    for (const Param& param : func->params) {
      if (param.default_entry != kNoInstr) visit(param.default_entry);
    }
  }
  // Jump targets, then the fall-through; not the handler. A block may be visited twice.
  template <typename Visit>
  void ForEachSuccessor(BlockId id, Visit visit) const {
    const Block& block = blocks[id];
    if (block.begin != block.end) ForEachTarget(*func, nodes[block.end - 1].instr, visit);
    if (block.next != kNoBlock) visit(block.next);
  }

 private:
  static void DescribeByRow(Node& node, const Instr& instr, InstrIndex origin) {
    const OpInfo& info = instr.info();
    node.instr = instr;
    node.origin = origin;
    node.pops = info.fixed_inputs;
    node.pushes = info.fixed_outputs;
    node.effect_free = instr.is_pure();
    node.may_throw = !node.effect_free;
  }
  void CountCells(Node& node) const {
    node.pops = PopCount(*pool, *func, node.instr);
    node.pushes = PushCount(*func, node.instr);
  }
};

// The blocks that edges lead to from the entries, handlers included, in reverse postorder. It
// keeps its memory from one graph to the next.
class BlockOrder {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  void Compute(const Graph& graph);

  absl::Span<const BlockId> blocks() const { return order_; }
  // The block's index in blocks(), or kAbsent.
  uint32_t rank(BlockId id) const { return ranks_[id]; }

 private:
  std::vector<BlockId> order_;
  std::vector<uint32_t> ranks_;
  std::vector<uint32_t> pending_;
};

}  // namespace hhfuzz::opt
