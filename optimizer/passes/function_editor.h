#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "optimizer/cfg/stack_uses.h"
#include "optimizer/passes/passes.h"

namespace hhfuzz::opt {

// Edits the graph of one function for the passes, and caches its block order and edge counts.
class FunctionEditor {
 public:
  void Start(const PassContext& context);

  Graph& graph() const { return *graph_; }
  Func& func() const { return *graph_->func; }
  Block& block(BlockId id) const { return graph_->blocks[id]; }
  absl::Span<Node> code(BlockId id) const { return graph_->code(id); }
  // Null if the block is empty.
  Node* last_node(BlockId id) const { return code(id).empty() ? nullptr : &code(id).back(); }
  FuncAnalysis& analysis() const { return context_->analysis; }
  uint32_t preset_locals() const { return context_->preset_locals; }
  bool keeps_reported_names() const { return context_->keeps_reported_names; }
  const Faults& faults() const { return context_->faults; }
  [[nodiscard]] bool Allow(Rule rule, InstrIndex origin) const {
    return context_->controller.Allow(rule, origin);
  }

  // Whether the runtime itself reads or writes the local. It finds such a one by a name that no
  // source can spell, such as 0ReifiedGenerics or 86metadata.
  bool IsRuntimeLocal(LocalId local) const;

  // The blocks that edges lead to, each after one that leads to it. Any edge that goes backwards in
  // this order counts as closing a loop. It renews the answers below, which an edit leaves as they
  // were until the next call.
  absl::Span<const BlockId> Blocks() {
    if (!shape_is_current_) RecomputeShape();
    return order_;
  }
  // Whether one jump or fall-through is the block's only incoming edge.
  bool has_single_predecessor(BlockId id) const { return shapes_[id].in_degree == 1; }
  bool is_handler(BlockId id) const { return shapes_[id].is_handler; }
  bool is_loop_header(BlockId id) const { return shapes_[id].is_loop_header; }
  bool is_straight_line() { return Blocks().size() == 1 && shapes_[0].in_degree == 2; }
  bool has_loops() const { return has_loops_; }
  bool has_dead_blocks() const { return has_dead_blocks_; }
  bool has_handlers() const { return has_handlers_; }
  // Must be called after every edit of a target, a fall-through or a handler.
  void EdgesChanged() { shape_is_current_ = false; }
  // A cheaper EdgesChanged(), for when blocks were only merged into their single predecessors and
  // left empty. The edges that were removed with them still count.
  void RemoveMergedBlocks();
  bool have_edges_changed() const { return !shape_is_current_; }

  // A node for `instr`, with the line and the origin of `model`.
  Node MakeNodeLike(const Node& model, Instr instr) const {
    return graph_->MakeNode(instr.set_line(model.instr.line()), model.origin);
  }
  // Turns a block's final branch or switch into a pop, and goes on to `target`.
  void ReplaceBranch(BlockId id, BlockId target);

  // An erased node stays in its block until RemoveErasedNodes(), and means nothing meanwhile.
  static void Erase(Node& node) { node.pops = kErased; }
  static bool IsErased(const Node& node) { return node.pops == kErased; }
  void RemoveErasedNodes(BlockId id);
  // `nodes` must lie outside the graph. Pointers to the graph's nodes do not survive this.
  void SetCode(BlockId id, absl::Span<const Node> nodes);
  // An empty buffer in which to build a block's new code.
  std::vector<Node>& Scratch() {
    scratch_.clear();
    return scratch_;
  }

 private:
  static constexpr uint32_t kErased = ~uint32_t{0};

  struct Shape {
    uint32_t in_degree = 0;
    bool is_handler = false;
    bool is_loop_header = false;
    bool is_passed = false;
  };

  bool FollowOrder();
  void RecomputeShape();

  const PassContext* context_ = nullptr;
  Graph* graph_ = nullptr;
  BlockOrder search_;
  std::vector<BlockId> order_;
  std::vector<Shape> shapes_;
  std::vector<Node> scratch_;
  bool shape_is_current_ = false;
  bool has_loops_ = false;
  bool has_handlers_ = false;
  bool has_dead_blocks_ = false;
};

inline bool IsSwitch(Op op) { return op == Op::kSwitch || op == Op::kSSwitch; }
inline bool IsMemberInstr(const OpInfo& info) {
  return info.is(OpInfo::kMemberBase) || info.is(OpInfo::kMemberStep) ||
         info.is(OpInfo::kMemberFinal);
}

inline bool NamesLocals(const OpInfo& info) {
  return info.has_any(Imm::kLocal, Imm::kNamedLocal, Imm::kKey, Imm::kLocalRange);
}

// Whether the verifier follows an edge from this code to its handler.
bool HasHandlerEdge(absl::Span<const Node> code);

// Where the member sequence begins that ends at `last`, if it only changes an element of a local's
// array, at any depth.
std::optional<uint32_t> StartOfSafeElementWrite(absl::Span<const Node> code, uint32_t last);

// The pop for one of those inputs, counted from the deepest.
Op PopForInput(const Func& func, const Node& node, uint32_t input);

}  // namespace hhfuzz::opt
