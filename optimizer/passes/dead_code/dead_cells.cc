#include "optimizer/passes/dead_code/dead_cells.h"

namespace hhfuzz::opt {
namespace {

// Finding a cell costs its depth, so a function that reaches further down is left alone.
constexpr uint32_t kMaxAddressedCells = 64;

}  // namespace

DeadCells::CellId DeadCells::Push(CellId below, Location location, bool is_used) {
  const auto id = static_cast<CellId>(cells_.size());
  cells_.push_back({.below = below, .web = id, .push = location, .is_used = is_used});
  return id;
}

DeadCells::CellId DeadCells::FindWeb(CellId cell) {
  while (cells_[cell].web != cell) {
    cells_[cell].web = cells_[cells_[cell].web].web;
    cell = cells_[cell].web;
  }
  return cell;
}

void DeadCells::Reach(BlockId id, CellId top) {
  CellId known = entries_[id];
  if (known == kUnreached) {
    entries_[id] = top;
    pending_.push_back(id);
    return;
  }
  // Once two cells are in one web, so are those beneath them.
  for (; FindWeb(known) != FindWeb(top); known = cells_[known].below, top = cells_[top].below) {
    cells_[FindWeb(top)].web = FindWeb(known);
  }
}

DeadCells::CellId DeadCells::Step(CellId top, Location location) {
  const Node& node = editor_->graph().nodes[location.node];
  const Op op = node.instr.op();
  if (op == Op::kPopC || op == Op::kPopU) {
    pops_.push_back({top, location});
    return cells_[top].below;
  }
  for (uint32_t i = 0; i < node.pops; ++i, top = cells_[top].below) cells_[top].is_used = true;
  if (op == Op::kMemoGet || op == Op::kMemoGetEager) Reach(node.instr.label(), top);
  if (op == Op::kDup) {
    top = Push(top, location, /*is_used=*/false);
    cells_[top].is_under_copy = true;
    return Push(top, location, /*is_used=*/false);
  }
  const bool can_take_pop = node.pushes == 1 && !HasTargets(editor_->func(), node.instr) &&
                            !node.instr.info().is(OpInfo::kTerminal);
  for (uint32_t i = 0; i < node.pushes; ++i) top = Push(top, location, !can_take_pop);
  return top;
}

bool DeadCells::Trace(BlockId id) {
  const Block& block = editor_->block(id);
  if (block.handler != kNoBlock && HasHandlerEdge(editor_->code(id))) {
    Reach(block.handler, Push(kStackBottom, {}, /*is_used=*/true));
  }
  CellId top = entries_[id];
  for (uint32_t at = block.begin; at < block.end; ++at) {
    uint32_t addressed = AddressedCells(editor_->func(), editor_->graph().nodes[at]);
    if (addressed > kMaxAddressedCells) return false;
    for (CellId cell = top; addressed != 0; --addressed, cell = cells_[cell].below) {
      cells_[cell].is_used = true;
    }
    top = Step(top, {id, at});
  }
  if (HH_FAULT(editor_->faults(), DeadSlotAcrossSplitEdge)) {
    top = seeded::DeadCellFaults::SplitCarriedCell(*this, id, top);
  }
  if (block.next != kNoBlock) Reach(block.next, top);
  const Node* last = editor_->last_node(id);
  if (last == nullptr || last->instr.op() == Op::kMemoGet) return true;
  if (last->instr.op() == Op::kMemoGetEager) {
    Reach(last->instr.second_label(), top);
  } else {
    ForEachTarget(editor_->func(), last->instr, [&](BlockId target) { Reach(target, top); });
  }
  return true;
}

bool DeadCells::ChooseWebs() {
  const std::vector<Node>& nodes = editor_->graph().nodes;
  for (CellId id = 0; id < cells_.size(); ++id) {
    Cell& web = cells_[FindWeb(id)];
    if (cells_[id].is_used) {
      web.is_used = true;
    } else if (nodes[cells_[id].push.node].effect_free) {
      web.has_removable_push = true;
    }
  }
  bool found = false;
  for (const Pop& pop : pops_) {
    Cell& web = cells_[FindWeb(pop.cell)];
    if (web.is_used || web.is_decided || !web.has_removable_push ||
        cells_[pop.cell].push.block == pop.location.block) {
      continue;
    }
    web.is_decided = true;
    if (!editor_->Allow(Rule::kDeadCell, nodes[pop.location.node].origin)) continue;
    web.pop = nodes[pop.location.node].instr.op();
    found = true;
  }
  return found;
}

void DeadCells::Edit() {
  std::vector<Node>& nodes = editor_->graph().nodes;
  added_pops_.assign(nodes.size(), Op::kNop);
  is_edited_.assign(entries_.size(), false);
  for (const Pop& pop : pops_) {
    if (cells_[FindWeb(pop.cell)].pop == Op::kNop) continue;
    if (HH_FAULT(editor_->faults(), CrossBlockActionsFirstWins) &&
        seeded::FollowsErasedPop(*editor_, pop.location.block, pop.location.node)) {
      continue;
    }
    FunctionEditor::Erase(nodes[pop.location.node]);
    is_edited_[pop.location.block] = true;
  }
  for (CellId id = 0; id < cells_.size(); ++id) {
    const Op pop = cells_[FindWeb(id)].pop;
    if (pop == Op::kNop) continue;
    const Location push = cells_[id].push;
    if (cells_[id].is_under_copy) {
      FunctionEditor::Erase(nodes[push.node]);
    } else {
      added_pops_[push.node] = pop;
    }
    is_edited_[push.block] = true;
  }
  for (BlockId id = 0; id < is_edited_.size(); ++id) {
    if (!is_edited_[id]) continue;
    std::vector<Node>& code = editor_->Scratch();
    for (uint32_t at = editor_->block(id).begin; at < editor_->block(id).end; ++at) {
      if (!FunctionEditor::IsErased(nodes[at])) code.push_back(nodes[at]);
      if (added_pops_[at] == Op::kNop) continue;
      code.push_back(editor_->MakeNodeLike(nodes[at], Instr(added_pops_[at])));
    }
    editor_->SetCode(id, code);
  }
}

bool DeadCells::Run(FunctionEditor& editor) {
  editor_ = &editor;
  cells_.clear();
  pops_.clear();
  pending_.clear();
  entries_.assign(editor.graph().blocks.size(), kUnreached);
  Push(kStackBottom, {}, /*is_used=*/true);
  editor.graph().ForEachEntry([this](BlockId id) { Reach(id, kStackBottom); });
  while (!pending_.empty()) {
    const BlockId id = pending_.back();
    pending_.pop_back();
    if (!Trace(id)) return false;
  }
  if (!ChooseWebs()) return false;
  Edit();
  return true;
}

}  // namespace hhfuzz::opt
