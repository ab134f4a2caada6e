#include "optimizer/faults/pass_faults.h"

#include <algorithm>
#include <vector>

#include "optimizer/check.h"
#include "optimizer/passes/dead_code/dead_cells.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt::seeded {

void CheckClosuresAreCreatedOnce(FunctionEditor& editor) {
  std::vector<StringId> created;
  for (const BlockId id : editor.Blocks()) {
    for (const Node& node : editor.code(id)) {
      if (node.instr.op() == Op::kCreateCl) created.push_back(node.instr.class_name());
    }
  }
  std::ranges::sort(created);
  Check(std::ranges::adjacent_find(created) == created.end(), "closure-emitted-twice");
}

bool FollowsErasedPop(const FunctionEditor& editor, BlockId block, uint32_t node_index) {
  if (node_index == editor.block(block).begin) return false;
  const Node& before = editor.graph().nodes[node_index - 1];
  const Node& node = editor.graph().nodes[node_index];
  return FunctionEditor::IsErased(before) && before.origin == node.origin &&
         before.instr.op() == Op::kPopC && node.instr.op() == Op::kPopC;
}

uint32_t DeadCellFaults::SplitCarriedCell(DeadCells& pass, BlockId block, uint32_t top) {
  const FunctionEditor& editor = *pass.editor_;
  const BlockId next = editor.block(block).next;
  const Node* last = editor.last_node(block);
  if (top != pass.entries_[block] || next == kNoBlock || editor.has_single_predecessor(next) ||
      (last != nullptr && HasTargets(editor.func(), last->instr))) {
    return top;
  }
  const DeadCells::Cell carried = pass.cells_[top];
  const DeadCells::CellId copy = pass.Push(carried.below, carried.push, carried.is_used);
  pass.cells_[copy].is_under_copy = carried.is_under_copy;
  return copy;
}

}  // namespace hhfuzz::opt::seeded
