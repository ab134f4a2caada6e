#include "optimizer/passes/function_editor.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz::opt {

void FunctionEditor::Start(const PassContext& context) {
  context_ = &context;
  graph_ = &context.graph;
  order_.clear();
  shape_is_current_ = false;
}

bool FunctionEditor::IsRuntimeLocal(LocalId local) const {
  const std::vector<StringId>& names = func().local_names;
  if (local >= names.size()) return false;
  const absl::string_view name = graph_->pool->text(names[local]);
  return !name.empty() && absl::ascii_isdigit(static_cast<unsigned char>(name[0]));
}

// Keeps those of order_ that an entry or an earlier one leads to. Returns false if that misses a
// block, which only a later one leads to.
bool FunctionEditor::FollowOrder() {
  shapes_.assign(graph_->blocks.size(), Shape{});
  has_loops_ = false;
  has_handlers_ = false;
  has_dead_blocks_ = false;
  size_t found = 0;
  // An entry or an exception edge counts twice, so that it is never taken for the only jump.
  const auto add_edge = [&](BlockId target, uint32_t ways) {
    Shape& shape = shapes_[target];
    found += shape.in_degree == 0 ? 1 : 0;
    shape.in_degree += ways;
    shape.is_loop_header |= shape.is_passed;
    has_loops_ |= shape.is_passed;
  };
  graph_->ForEachEntry([&](BlockId id) { add_edge(id, 2); });
  size_t kept = 0;
  for (const BlockId id : order_) {
    if (shapes_[id].in_degree == 0) continue;
    shapes_[id].is_passed = true;
    order_[kept++] = id;
    has_dead_blocks_ |= !block(id).reachable;
    graph_->ForEachSuccessor(id, [&](BlockId target) { add_edge(target, 1); });
    if (const BlockId handler = block(id).handler; handler != kNoBlock) {
      add_edge(handler, 2);
      shapes_[handler].is_handler = true;
      has_handlers_ = true;
    }
  }
  order_.resize(kept);
  return kept == found;
}

// A search is seldom needed. Code without backward jumps is in order as it stands, and removing or
// shortening edges mostly leaves an order good.
void FunctionEditor::RecomputeShape() {
  const bool is_first = order_.empty();
  if (is_first) {
    order_.resize(graph_->blocks.size());
    std::iota(order_.begin(), order_.end(), 0);
  }
  if (!FollowOrder() || (is_first && has_loops_)) {
    search_.Compute(*graph_);
    order_.assign(search_.blocks().begin(), search_.blocks().end());
    FollowOrder();
  }
  shape_is_current_ = true;
}

void FunctionEditor::RemoveMergedBlocks() {
  std::erase_if(order_,
                [this](BlockId id) { return code(id).empty() && block(id).next == kNoBlock; });
}

void FunctionEditor::ReplaceBranch(BlockId id, BlockId target) {
  Node& branch = code(id).back();
  branch = MakeNodeLike(branch, Instr(Op::kPopC));
  block(id).next = target;
  EdgesChanged();
}

void FunctionEditor::RemoveErasedNodes(BlockId id) {
  const absl::Span<Node> nodes = code(id);
  Node* end = std::remove_if(nodes.begin(), nodes.end(), IsErased);
  block(id).end -= static_cast<uint32_t>(nodes.end() - end);
}

void FunctionEditor::SetCode(BlockId id, absl::Span<const Node> nodes) {
  Block& target = block(id);
  std::vector<Node>& all = graph_->nodes;
  if (nodes.size() > target.end - target.begin) {
    target.begin = static_cast<uint32_t>(all.size());
    all.append_range(nodes);
  } else {
    std::ranges::copy(nodes, all.begin() + target.begin);
  }
  target.end = target.begin + static_cast<uint32_t>(nodes.size());
}

bool HasHandlerEdge(absl::Span<const Node> code) {
  return std::ranges::any_of(code, [](const Node& node) { return MayThrow(node.instr); });
}

// Whatever raises a notice may throw too, from an error handler.
std::optional<uint32_t> StartOfSafeElementWrite(absl::Span<const Node> code, uint32_t last) {
  const Instr& write = code[last].instr;
  if (!write.info().is(OpInfo::kMemberFinal) || write.op() == Op::kQueryM) return std::nullopt;
  uint32_t at = last;
  for (; code[at].instr.info().has(Imm::kKey); --at) {
    if (code[at].may_throw || code[at].instr.key().is_property()) return std::nullopt;
  }
  const Node& base = code[at];
  const bool is_safe = base.instr.op() == Op::kBaseL && base.effect_free && base.local.Is(kArray);
  return is_safe ? std::optional(at) : std::nullopt;
}

Op PopForInput(const Func& func, const Node& node, uint32_t input) {
  const OpInfo& info = node.instr.info();
  // Markers lie only beneath a call's arguments, and beneath the value of PopU2.
  if (info.variable_input == '@') {
    const uint32_t inouts = func.call_of(node.instr).result_count - 1;
    if (input < inouts) return Op::kPopU;
    input -= inouts;
  }
  return input < info.inputs.size() && info.inputs[input] == 'U' ? Op::kPopU : Op::kPopC;
}

}  // namespace hhfuzz::opt
