#include "optimizer/passes/dead_code/dead_blocks.h"

#include <algorithm>
#include <ranges>

#include "bytecode/verifier/verifier.h"

namespace hhfuzz::opt {
namespace {

void RedirectDeadCases(FunctionEditor& editor, const Node& node) {
  std::vector<SwitchCase>& cases = editor.func().switches[node.instr.switch_index()];
  const auto is_live = [&editor](const SwitchCase& c) { return editor.block(c.target).reachable; };
  // The default is last, and the best choice: a case that goes there can then be dropped.
  const auto live = std::find_if(cases.rbegin(), cases.rend(), is_live);
  if (live == cases.rend() || std::ranges::all_of(cases, is_live) ||
      !editor.Allow(Rule::kDeadSwitchCase, node.origin)) {
    return;
  }
  for (SwitchCase& c : cases) {
    if (!is_live(c)) c.target = live->target;
  }
  editor.EdgesChanged();
}

void CutDeadEdges(FunctionEditor& editor, BlockId id) {
  const Node* last = editor.last_node(id);
  if (last == nullptr) return;
  if (IsSwitch(last->instr.op())) return RedirectDeadCases(editor, *last);
  if (!IsConditionalJump(last->instr.op())) return;
  const BlockId taken = last->instr.label();
  const BlockId next = editor.block(id).next;
  if (editor.block(taken).reachable != editor.block(next).reachable &&
      editor.Allow(Rule::kDeadBranch, last->origin)) {
    BlockId target = editor.block(taken).reachable ? taken : next;
    if (HH_FAULT(editor.faults(), DeadTargetIgnoresFallthrough)) target = taken;
    editor.ReplaceBranch(id, target);
  }
}

void MarkUnreachable(FunctionEditor& editor, BlockId id) {
  const absl::Span<Node> code = editor.code(id);
  if (code.size() == 1 && code[0].instr.op() == Op::kStaticAnalysisError) return;
  Block& block = editor.block(id);
  if (!editor.Allow(Rule::kDeadBlock, block.origin)) return;
  const int32_t line = code.empty() ? editor.func().lines.last : code[0].instr.line();
  const Node mark = editor.graph().MakeNode(Instr(Op::kStaticAnalysisError, line), block.origin);
  editor.SetCode(id, {mark});
  block.next = kNoBlock;
  block.handler = kNoBlock;
  editor.EdgesChanged();
}

bool OnlyRethrows(const FunctionEditor& editor, BlockId handler) {
  const absl::Span<Node> code = editor.code(handler);
  return code.size() == 1 && code[0].instr.op() == Op::kThrow &&
         editor.block(handler).handler != handler;
}

// In postorder, so that a chain of such handlers collapses from its far end.
void BypassRethrows(FunctionEditor& editor) {
  const absl::Span<const BlockId> blocks = editor.Blocks();
  for (const BlockId id : std::views::reverse(blocks)) {
    Block& block = editor.block(id);
    if (block.handler != kNoBlock && OnlyRethrows(editor, block.handler) &&
        editor.Allow(Rule::kDeadRethrow, block.origin)) {
      block.handler = editor.block(block.handler).handler;
      editor.EdgesChanged();
    }
  }
}

}  // namespace

void RemoveDeadBlocks(FunctionEditor& editor) {
  const absl::Span<const BlockId> blocks = editor.Blocks();
  if (!editor.has_dead_blocks()) return;
  for (const BlockId id : blocks) {
    if (editor.block(id).reachable) CutDeadEdges(editor, id);
  }
  for (const BlockId id : editor.Blocks()) {
    if (!editor.block(id).reachable) MarkUnreachable(editor, id);
  }
}

// Code that never runs counts too. Its Throw may need a handler in order to verify.
void DeadHandlers::FindNeededHandlers(FunctionEditor& editor) {
  const auto throws = [](const Node& node) {
    return (node.may_throw && MayThrow(node.instr)) || node.instr.op() == Op::kThrow;
  };
  decisions_.assign(editor.graph().blocks.size(), Decision::kUndecided);
  for (const BlockId id : editor.Blocks()) {
    const BlockId handler = editor.block(id).handler;
    if (handler == kNoBlock || decisions_[handler] == Decision::kKeep) continue;
    const absl::Span<Node> code = editor.code(id);
    if (std::ranges::any_of(code, throws)) decisions_[handler] = Decision::kKeep;
  }
}

void DeadHandlers::Run(FunctionEditor& editor) {
  editor.Blocks();
  if (!editor.has_handlers()) return;
  BypassRethrows(editor);
  FindNeededHandlers(editor);
  bool knows_loops = false;
  for (const BlockId id : editor.Blocks()) {
    BlockId& handler = editor.block(id).handler;
    if (handler == kNoBlock) continue;
    Decision& decision = decisions_[handler];
    if (decision == Decision::kUndecided) {
      if (!knows_loops) nest_.Compute(editor);
      knows_loops = true;
      const bool removes = nest_.loop_at(handler) == LoopNest::kOutside &&
                           editor.Allow(Rule::kDeadHandler, editor.block(handler).origin);
      decision = removes ? Decision::kRemove : Decision::kKeep;
    }
    if (decision == Decision::kRemove) {
      handler = kNoBlock;
      editor.EdgesChanged();
    }
  }
}

}  // namespace hhfuzz::opt
