#include "optimizer/passes/dead_code/dead_code.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "optimizer/check.h"
#include "optimizer/passes/control_flow/jumps.h"

namespace hhfuzz::opt {
namespace {

constexpr int64_t kBelowAnyStack = std::numeric_limits<int64_t>::min();

// Whether pops can stand for a node that has no effect, once its results are unused.
bool IsExpression(const Func& func, const Node& node) {
  const OpInfo& info = node.instr.info();
  if (!HasPoppableInputs(info)) return false;
  return !info.is(OpInfo::kControlFlow) || (info.has(Imm::kCall) && !HasTargets(func, node.instr));
}

Rule RuleForUnused(const Node& node) {
  const OpInfo& info = node.instr.info();
  switch (node.instr.op()) {
    case Op::kNullUninit:
      return Rule::kUnusedMarker;
    case Op::kSetOpL:
    case Op::kIncDecL:
      return Rule::kDeadUpdate;
    case Op::kNewDictArray:
    case Op::kNewVec:
    case Op::kNewKeysetArray:
    case Op::kNewStructDict:
    case Op::kAddElemC:
    case Op::kAddNewElemC:
    case Op::kNewCol:
    case Op::kNewPair:
    case Op::kColFromArray:
      return Rule::kUnusedArray;
    default:
      if (info.has(Imm::kCall)) return Rule::kUnusedCall;
      if (node.pops != 0) return Rule::kUnusedOperation;
      return info.has_local() ? Rule::kUnusedRead : Rule::kUnusedValue;
  }
}

// Changes how a node reads or writes its local. What is known of that local stays true.
void ChangeOp(Node& node, Op op) {
  const Instr old = node.instr;
  const OpInfo& info = InfoOf(op);
  node.instr = Instr(op, old.line()).set_local(old.local());
  if (info.has(Imm::kNamedLocal)) node.instr.set_named_local(old.named_local());
  node.pops = info.fixed_inputs;
  node.pushes = info.fixed_outputs;
  if (old.op() == Op::kCGetL2) node.result = kCell;
  if (info.is(OpInfo::kPure)) {
    node.may_throw = false;
    node.effect_free = true;
  }
}

}  // namespace

bool DeadCode::AreUnused(uint32_t count) const {
  auto cell = unused_.rbegin();
  for (int64_t height = height_; height > height_ - count && height > floor_; --height, ++cell) {
    if (cell->height != height) return false;
  }
  return true;
}

inline void DeadCode::UseAbove(int64_t height) {
  while (unused_.back().height > height) unused_.pop_back();
  floor_ = std::min(floor_, height);
}

DeadCode::SlotUse DeadCode::PopSlotUse() {
  SlotUse slot_use = height_ <= floor_ ? kDiscardedAtExit : kUsed;
  if (unused_.back().height == height_) slot_use = unused_.back().slot_use;
  UseAbove(--height_);
  return slot_use;
}

void DeadCode::PushSlotUse(SlotUse slot_use) {
  ++height_;
  if (slot_use != kUsed) unused_.push_back({height_, slot_use});
}

DeadCode::SlotUse DeadCode::AddPop(Op op, bool is_new) {
  pops_.push_back({.position = position_, .op = op, .is_new = is_new});
  return static_cast<SlotUse>(pops_.size() - 1);
}

void DeadCode::Cancel(SlotUse slot_use) {
  is_edited_ = true;
  if (slot_use == kDiscardedAtExit) return;
  Pop& pop = pops_[slot_use];
  pop.is_cancelled = true;
  if (!pop.is_new) Erase(code_[pop.position]);
}

void DeadCode::Erase(Node& node) {
  FunctionEditor::Erase(node);
  is_edited_ = true;
}

inline void DeadCode::KeepNode(const Node& node) {
  move_ = nullptr;
  liveness_->StepBack(node);
  height_ -= node.pushes;
  UseAbove(height_);
  height_ += node.pops;
  const uint32_t addressed = AddressedCells(editor_->func(), node);
  if (addressed == 0) return;
  if (HH_FAULT(editor_->faults(), MemberKeyBelowPoppedSlots) &&
      node.instr.info().is(OpInfo::kMemberFinal)) {
    return;
  }
  UseAbove(height_ - addressed);
}

// Replaces the nodes from `first` to position_, of which only the last touches the stack.
bool DeadCode::ReplaceWithPops(Rule rule, uint32_t first) {
  const Node& node = code_[position_];
  if (!editor_->Allow(rule, node.origin)) return false;
  for (uint32_t i = 0; i < node.pushes; ++i) Cancel(PopSlotUse());
  for (uint32_t input = 0; input < node.pops; ++input) {
    PushSlotUse(AddPop(PopForInput(editor_->func(), node, input), /*is_new=*/true));
  }
  for (uint32_t i = first; i <= position_; ++i) Erase(code_[i]);
  position_ = first;
  return true;
}

bool DeadCode::VisitUnused(Node& node) {
  const Instr& instr = node.instr;
  if (node.pushes == 0) return false;
  bool is_effect_free = node.effect_free;
  if (HH_FAULT(editor_->faults(), UnusedReadOfUnsetLocal) && instr.op() == Op::kCGetL) {
    is_effect_free = true;
  }
  if (!is_effect_free || !AreUnused(node.pushes) || !IsExpression(editor_->func(), node) ||
      (instr.info().is(OpInfo::kWritesLocal) && liveness_->IsLive(instr.local()))) {
    return false;
  }
  return ReplaceWithPops(RuleForUnused(node), position_);
}

bool DeadCode::VisitStore(Node& node) {
  const LocalId local = node.instr.local();
  if (!liveness_->IsLive(local)) {
    if (node.instr.op() == Op::kPopL) return ReplaceWithPops(Rule::kDeadStore, position_);
    if (!editor_->Allow(Rule::kDeadStore, node.origin)) return false;
    Erase(node);
    return true;
  }
  if (node.instr.op() == Op::kSetL) {
    if (!IsUnused() || !editor_->Allow(Rule::kUnusedStoreResult, node.origin)) return false;
    Cancel(PopSlotUse());
    ChangeOp(node, Op::kPopL);
    KeepNode(node);
    return true;
  }
  const auto is_cancelled = [](const Pop& pop) { return pop.is_cancelled; };
  if (move_ == nullptr || move_->instr.local() != local ||
      !std::all_of(pops_.begin() + static_cast<ptrdiff_t>(pops_after_move_), pops_.end(),
                   is_cancelled) ||
      !editor_->Allow(Rule::kDeadTemporary, node.origin)) {
    return false;
  }
  Node& move = *move_;
  KeepNode(node);
  Erase(node);
  Erase(move);
  return true;
}

bool DeadCode::VisitDup(Node& node) {
  const SlotUse upper = PopSlotUse();
  const SlotUse lower = PopSlotUse();
  if ((upper == kUsed && lower == kUsed) || !editor_->Allow(Rule::kUnusedCopy, node.origin)) {
    height_ += 2;
    return false;
  }
  Cancel(upper != kUsed ? upper : lower);
  PushSlotUse(upper != kUsed ? lower : upper);
  Erase(node);
  return true;
}

bool DeadCode::VisitReadBeneath(Node& node) {
  const SlotUse top = PopSlotUse();
  if (IsUnused() && node.effect_free && editor_->Allow(Rule::kUnusedRead, node.origin)) {
    Cancel(PopSlotUse());
    PushSlotUse(top);
    Erase(node);
    return true;
  }
  if (top == kUsed || !editor_->Allow(Rule::kUnusedCellAboveRead, node.origin)) {
    PushSlotUse(kUsed);
    return false;
  }
  Cancel(top);
  ChangeOp(node, Op::kCGetL);
  KeepNode(node);
  PushSlotUse(AddPop(Op::kPopC, /*is_new=*/true));
  return true;
}

// No pop takes a capture that may be unset, so the captures must go in the same step.
bool DeadCode::VisitClosure(Node& node) {
  if (!IsUnused() || !node.effect_free || node.pops > position_) return false;
  const absl::Span<Node> captures = code_.subspan(position_ - node.pops, node.pops);
  const auto only_pushes = [this](const Node& capture) {
    const OpInfo& info = capture.instr.info();
    return capture.effect_free && capture.pops == 0 && capture.pushes == 1 &&
           !info.is(OpInfo::kControlFlow) && !IsMemberInstr(info) &&
           !(info.is(OpInfo::kWritesLocal) && liveness_->IsLive(capture.instr.local()));
  };
  if (!std::all_of(captures.rbegin(), captures.rend(), only_pushes) ||
      !editor_->Allow(Rule::kUnusedClosure, node.origin)) {
    return false;
  }
  Cancel(PopSlotUse());
  Erase(node);
  for (Node& capture : captures) Erase(capture);
  position_ -= static_cast<uint32_t>(captures.size());
  return true;
}

bool DeadCode::VisitMemberFinal(Node& node) {
  if (node.may_throw || !AreUnused(node.pushes)) return false;
  if (const std::optional<uint32_t> first = StartOfSafeElementWrite(code_, position_)) {
    return !liveness_->IsLive(code_[*first].instr.local()) &&
           ReplaceWithPops(Rule::kDeadMemberWrite, *first);
  }
  if (node.instr.op() != Op::kQueryM) return false;
  for (uint32_t first = position_; code_[first].effect_free; --first) {
    if (code_[first].instr.info().is(OpInfo::kMemberBase)) {
      return ReplaceWithPops(Rule::kUnusedMemberRead, first);
    }
  }
  return false;
}

bool DeadCode::VisitRead(Node& node) {
  if (IsUnused() && VisitUnused(node)) return true;
  if (liveness_->IsLive(node.instr.local())) return false;
  if (node.instr.op() != Op::kPushL) {
    if (node.local.Could(kUninit) || !editor_->Allow(Rule::kMoveLastUse, node.origin)) return false;
    ChangeOp(node, Op::kPushL);
  }
  KeepNode(node);
  move_ = &node;
  pops_after_move_ = pops_.size();
  return true;
}

inline bool DeadCode::Visit(Node& node) {
  switch (node.instr.op()) {
    case Op::kPopC:
    case Op::kPopU:
      PushSlotUse(AddPop(node.instr.op(), /*is_new=*/false));
      return true;
    case Op::kPopU2:
      if (IsUnused() && VisitUnused(node)) return true;
      PopSlotUse();
      PushSlotUse(AddPop(Op::kPopU2, /*is_new=*/false));
      PushSlotUse(kUsed);
      return true;
    case Op::kCGetL:
    case Op::kCGetQuietL:
    case Op::kPushL:
      return VisitRead(node);
    case Op::kSetL:
    case Op::kPopL:
      return VisitStore(node);
    case Op::kUnsetL:
      return !liveness_->IsLive(node.instr.local()) && ReplaceWithPops(Rule::kDeadUnset, position_);
    case Op::kDup:
      return VisitDup(node);
    case Op::kCGetL2:
      return VisitReadBeneath(node);
    case Op::kCreateCl:
      return VisitClosure(node);
    case Op::kUnsetM:
      return VisitMemberFinal(node);
    case Op::kMemoGet:
    case Op::kMemoGetEager:
      // The analysis pushes nothing for a lookup that never hits, but the verifier counts a cell.
      if (HH_FAULT(editor_->faults(), MemoMissStackMismatch)) {
        Check(!node.result.empty(), "dead-code-stack");
      }
      return false;
    default:
      if (!IsUnused()) return false;
      return node.instr.info().is(OpInfo::kMemberFinal) ? VisitMemberFinal(node)
                                                        : VisitUnused(node);
  }
}

void DeadCode::Rebuild(BlockId id) {
  const auto is_inserted = [](const Pop& pop) { return pop.is_new && !pop.is_cancelled; };
  if (std::ranges::none_of(pops_, is_inserted)) return editor_->RemoveErasedNodes(id);
  std::vector<Node>& code = editor_->Scratch();
  auto pop = pops_.rbegin();
  for (uint32_t position = 0; position < code_.size(); ++position) {
    const Node& node = code_[position];
    for (; pop != pops_.rend() && pop->position == position; ++pop) {
      if (is_inserted(*pop)) code.push_back(editor_->MakeNodeLike(node, Instr(pop->op)));
    }
    if (!FunctionEditor::IsErased(node)) code.push_back(node);
  }
  editor_->SetCode(id, code);
}

// `liveness_` must be positioned at the block's exit.
void DeadCode::RemoveEmptyLoop(BlockId id) {
  Node* init = editor_->last_node(id);
  if (init == nullptr || !init->instr.info().is(OpInfo::kIterInit)) return;
  Block& block = editor_->block(id);
  const absl::Span<const Node> body = editor_->code(block.next);
  if (body.size() != 1 || !body[0].instr.info().is(OpInfo::kIterNext)) return;
  const Instr& next = body[0].instr;
  const auto is_removable = [this](const Node& step) {
    if (step.may_throw || !step.local.Is(kArray)) return false;
    if (!step.instr.info().has(Imm::kLoop)) return true;
    const LoopArgs& loop = editor_->func().loop_of(step.instr);
    return !liveness_->IsLive(loop.value) && (loop.key == kNoLocal || !liveness_->IsLive(loop.key));
  };
  if (next.label() != block.next || editor_->block(block.next).next != init->instr.label() ||
      !is_removable(*init) || !is_removable(body[0]) ||
      !editor_->Allow(Rule::kDeadLoop, init->origin)) {
    return;
  }
  block.next = init->instr.label();
  FunctionEditor::Erase(*init);
  editor_->RemoveErasedNodes(id);
  editor_->EdgesChanged();
  liveness_->StartAtExit(id);
}

void DeadCode::VisitBlock(BlockId id) {
  code_ = editor_->code(id);
  const bool has_successors = editor_->block(id).next != kNoBlock ||
                              (!code_.empty() && HasTargets(editor_->func(), code_.back().instr));
  height_ = 0;
  floor_ = has_successors ? kBelowAnyStack : 0;
  unused_.clear();
  unused_.push_back({kBelowAnyStack, kUsed});
  pops_.clear();
  is_edited_ = false;
  move_ = nullptr;
  for (position_ = static_cast<uint32_t>(code_.size()); position_-- != 0;) {
    Node& node = code_[position_];
    if (!Visit(node)) KeepNode(node);
  }
  if (is_edited_) Rebuild(id);
}

DeadCode::RemainingWork DeadCode::Run(FunctionEditor& editor, Liveness& liveness, bool revisits) {
  editor_ = &editor;
  liveness_ = &liveness;
  liveness.Prepare(editor);
  RemainingWork remaining_work;
  bool has_empty_blocks = revisits;
  const absl::Span<const BlockId> blocks = editor.Blocks();
  for (const BlockId id : std::views::reverse(blocks)) {
    // The arms of a branch may just have become empty, which frees its condition.
    if (has_empty_blocks) SimplifyExits(editor, id);
    liveness.StartAtExit(id);
    RemoveEmptyLoop(id);
    VisitBlock(id);
    remaining_work.in_handlers |=
        is_edited_ && (editor.is_handler(id) || editor.block(id).handler != kNoBlock);
    has_empty_blocks = has_empty_blocks || editor.code(id).empty();
    if (liveness.FinishAtEntry(id) && editor.is_loop_header(id)) remaining_work.in_loops = true;
    const auto is_popped = [](const UnusedCell& cell) { return cell.slot_use < kDiscardedAtExit; };
    if (!editor.is_handler(id) && std::ranges::any_of(unused_, is_popped)) {
      remaining_work.across_blocks = true;
    }
  }
  return remaining_work;
}

}  // namespace hhfuzz::opt
