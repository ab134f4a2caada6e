#include "optimizer/passes/control_flow/jumps.h"

#include <algorithm>
#include <ranges>

#include "absl/container/inlined_vector.h"
#include "optimizer/passes/control_flow/switches.h"

namespace hhfuzz::opt {
namespace {

// Deciding a branch interprets its block once for each path into it, so the block must be short.
constexpr size_t kMaxSkippedNodes = 12;
// Only a cycle of empty blocks is longer, since chains are shortened from their far end.
constexpr int kMaxEmptyBlocks = 8;

using Pops = absl::InlinedVector<Op, 4>;

// Whether all that the instruction can leave behind is on top of the stack.
bool IsSkippable(const Node& node) {
  const OpInfo& info = node.instr.info();
  return !info.is(OpInfo::kWritesLocal) && !info.has(Imm::kIterator) && !IsMemberInstr(info) &&
         HasPoppableInputs(info) && (!info.is(OpInfo::kControlFlow) || info.has(Imm::kCall));
}

// The pops that have the stack effect of `code`. False if it leaves a cell of its own.
bool GetEquivalentPops(const FunctionEditor& editor, absl::Span<const Node> code, Pops& pops) {
  uint32_t own_cells = 0;
  for (const Node& node : code) {
    if (&node != &code.back() && !IsSkippable(node)) return false;
    if (node.instr.op() == Op::kDup) {
      ++own_cells;
      continue;
    }
    for (uint32_t input = node.pops; input-- != 0;) {
      if (own_cells != 0) {
        --own_cells;
      } else {
        pops.push_back(PopForInput(editor.func(), node, input));
        if (HH_FAULT(editor.faults(), JumpThreadingPopsUninitAsCell)) pops.back() = Op::kPopC;
      }
    }
    own_cells += node.pushes;
  }
  return own_cells == 0;
}

bool ThreadFrom(FunctionEditor& editor, BlockId from) {
  const BlockId skipped = editor.block(from).next;
  if (!editor.block(from).reachable || skipped == kNoBlock || skipped == from ||
      editor.has_single_predecessor(skipped) || !editor.block(skipped).reachable) {
    return false;
  }
  const absl::Span<const Node> code = editor.code(skipped);
  if (code.empty() || code.size() > kMaxSkippedNodes) return false;
  const Op branch = code.back().instr.op();
  Pops pops;
  if ((!IsConditionalJump(branch) && !IsSwitch(branch)) || !GetEquivalentPops(editor, code, pops)) {
    return false;
  }
  const Node* last = editor.last_node(from);
  if (!pops.empty() && last != nullptr && HasTargets(editor.func(), last->instr)) return false;
  const BlockId target = editor.analysis().Speculate(from, skipped);
  if (target == kNoBlock || target == skipped ||
      !editor.Allow(Rule::kThreadDecidedBranch, code.back().origin)) {
    return false;
  }
  if (!pops.empty()) {
    std::vector<Node>& longer = editor.Scratch();
    longer.assign(editor.code(from).begin(), editor.code(from).end());
    for (const Op pop : pops) longer.push_back(editor.MakeNodeLike(code.back(), Instr(pop)));
    editor.SetCode(from, longer);
  }
  editor.block(from).next = target;
  editor.EdgesChanged();
  return true;
}

inline BlockId SkipEmptyBlocks(FunctionEditor& editor, BlockId target) {
  if (!editor.code(target).empty()) return target;
  BlockId end = target;
  for (int i = 0; i < kMaxEmptyBlocks && editor.code(end).empty(); ++i)
    end = editor.block(end).next;
  if (end == target || !editor.Allow(Rule::kThreadEmptyBlock, editor.block(target).origin)) {
    return target;
  }
  editor.EdgesChanged();
  return end;
}

// kNoBlock if the block has several, or does not end in a branch that could go.
BlockId GetSingleSuccessor(const FunctionEditor& editor, BlockId id, const Node& last) {
  const Op op = last.instr.op();
  if (IsConditionalJump(op)) {
    return last.instr.label() == editor.block(id).next ? last.instr.label() : kNoBlock;
  }
  if (!IsSwitch(op) || !last.effect_free) return kNoBlock;
  const std::vector<SwitchCase>& cases = editor.func().switch_of(last.instr);
  const BlockId target = cases.back().target;
  const auto agrees = [target](const SwitchCase& c) { return c.target == target; };
  return std::ranges::all_of(cases, agrees) ? target : kNoBlock;
}

// Joins to a block all the successors that it can take, in one copy.
class Merger {
 public:
  Merger(FunctionEditor& editor, BlockId id)
      : editor_(editor), id_(id), block_(editor.block(id)), tail_(editor.code(id)) {}

  bool Run() {
    std::vector<Node>* joined = nullptr;
    bool merged = false;
    while (CanTakeNext() && editor_.Allow(Rule::kMergeBlocks, editor_.block(block_.next).origin)) {
      Block& next = editor_.block(block_.next);
      tail_ = editor_.code(block_.next);
      if (joined == nullptr && block_.end == next.begin) {
        block_.end = next.end;
      } else {
        if (joined == nullptr) {
          joined = &editor_.Scratch();
          joined->assign(editor_.code(id_).begin(), editor_.code(id_).end());
        }
        joined->append_range(tail_);
      }
      block_.handler = handler_;
      block_.next = next.next;
      next = Block{.reachable = false};
      merged = true;
    }
    if (joined != nullptr) editor_.SetCode(id_, *joined);
    return merged;
  }

 private:
  // Also chooses handler_. Blocks with different handlers can join if one has no use for its own.
  bool CanTakeNext() {
    const BlockId next = block_.next;
    if (next == kNoBlock || next == id_ || !editor_.has_single_predecessor(next) ||
        (!tail_.empty() && HasTargets(editor_.func(), tail_.back().instr))) {
      return false;
    }
    uses_handler_ = uses_handler_ || HasHandlerEdge(tail_);
    handler_ = uses_handler_ ? block_.handler : editor_.block(next).handler;
    return handler_ == editor_.block(next).handler || !HasHandlerEdge(editor_.code(next));
  }

  FunctionEditor& editor_;
  BlockId id_;
  Block& block_;
  absl::Span<const Node> tail_;  // The code that was joined last.
  BlockId handler_ = kNoBlock;
  bool uses_handler_ = false;
};

}  // namespace

bool ThreadDecidedBranches(FunctionEditor& editor) {
  bool threaded = false;
  for (const BlockId id : editor.Blocks()) threaded = ThreadFrom(editor, id) || threaded;
  return threaded;
}

void SimplifyExits(FunctionEditor& editor, BlockId id) {
  Block& block = editor.block(id);
  if (block.next != kNoBlock) block.next = SkipEmptyBlocks(editor, block.next);
  Node* last = editor.last_node(id);
  if (last == nullptr || !HasTargets(editor.func(), last->instr) || last->instr.op() == Op::kEnter)
    return;
  RemapTargets(editor.func(), last->instr,
               [&editor](BlockId target) { return SkipEmptyBlocks(editor, target); });
  const BlockId only = GetSingleSuccessor(editor, id, *last);
  if (only != kNoBlock && editor.Allow(Rule::kMergeBranchTargets, last->origin)) {
    editor.ReplaceBranch(id, only);
  } else if (IsSwitch(last->instr.op())) {
    TrimSwitch(editor, *last);
  }
}

void SimplifyAllExits(FunctionEditor& editor) {
  const absl::Span<const BlockId> blocks = editor.Blocks();
  for (const BlockId id : std::views::reverse(blocks)) SimplifyExits(editor, id);
}

bool MergeBlocks(FunctionEditor& editor) {
  bool merged = false;
  for (const BlockId id : editor.Blocks()) {
    const BlockId next = editor.block(id).next;
    if (next != kNoBlock && editor.has_single_predecessor(next))
      merged = Merger(editor, id).Run() || merged;
  }
  if (merged) editor.RemoveMergedBlocks();
  return merged;
}

}  // namespace hhfuzz::opt
