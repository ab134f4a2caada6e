#include "optimizer/passes/local_slots.h"

#include <algorithm>
#include <ranges>

namespace hhfuzz::opt {
namespace {

// Whether the instruction's NamedLocal may appear in a message.
bool MayReportName(const Node& node) {
  return node.local.Could(kUninit) ||
         (node.instr.op() == Op::kBaseL && node.instr.readonly_op() != ReadonlyOp::kAny);
}

bool IsMove(const Node& first, const Node& second) {
  return first.instr.op() == Op::kPushL && second.instr.op() == Op::kPopL;
}

}  // namespace

void LocalSlots::KeepName(NamedLocal reported) {
  if (reported.name == StringId::kNone) return;
  const std::vector<StringId>& names = editor_->func().local_names;
  const auto id =
      editor_->func().named(reported.id).name == reported.name
          ? reported.id
          : static_cast<LocalId>(std::ranges::find(names, reported.name) - names.begin());
  if (id < names.size()) locals_[id].keeps_slot = locals_[id].is_reported = true;
}

// `liveness_` must be positioned before `node`.
void LocalSlots::RecordLocalUses(const Node& node) {
  const Instr& instr = node.instr;
  const OpInfo& info = instr.info();
  ForEachLocalUse(editor_->func(), instr, [&](LocalId id, LocalUse use) {
    Local& local = locals_[id];
    local.is_used = true;
    if (instr.op() == Op::kSilence || info.has(Imm::kLocalRange)) local.is_exclusive = true;
    if (info.has(Imm::kKey) || (info.has(Imm::kNamedLocal) && MayReportName(node))) {
      local.is_reported = true;
      if (editor_->keeps_reported_names()) {
        KeepName(info.has(Imm::kKey) ? instr.key().local() : instr.named_local());
        // A member key has no spelling for a name other than that of its slot.
        if (info.has(Imm::kKey)) local.keeps_slot = true;
      }
    }
    const uint32_t bit = liveness_->bit_of(id);
    if (use == LocalUse::kRead || bit >= bits_) return;
    Word* conflicts = conflicts_of(bit);
    for (uint32_t i = 0; i < words_; ++i) conflicts[i] |= liveness_->current()[i];
    if (use != LocalUse::kMayWrite) return;
    const uint32_t value = liveness_->bit_of(editor_->func().loop_of(instr).value);
    if (value < bits_) Liveness::Set(conflicts, value);
  });
}

void LocalSlots::FindConflicts() {
  bits_ = std::min(liveness_->bit_count(), Liveness::kMaxBits);
  words_ = Liveness::WordsFor(bits_);
  conflicts_.assign(size_t{bits_} * words_, 0);
  has_moves_ = false;
  locals_.assign(editor_->func().local_count, Local{});
  const absl::Span<const BlockId> blocks = editor_->Blocks();
  for (const BlockId id : std::views::reverse(blocks)) {
    liveness_->StartAtExit(id);
    const absl::Span<const Node> code = editor_->code(id);
    for (size_t at = code.size(); at-- != 0;) {
      liveness_->StepBack(code[at]);
      if (!NamesLocals(code[at].instr.info())) continue;
      RecordLocalUses(code[at]);
      if (at == 0 || !IsMove(code[at - 1], code[at])) continue;
      const LocalId from = code[at - 1].instr.local();
      const LocalId to = code[at].instr.local();
      has_moves_ = true;
      if (from != to) locals_[std::max(from, to)].partner = std::min(from, to);
    }
    liveness_->FinishAtEntry(id);
  }
  if (HH_FAULT(editor_->faults(), LocalSharesParameterSlot)) return;
  // The call writes every preset local, so all have the same conflicts there.
  Word at_entries[Liveness::WordsFor(Liveness::kMaxBits)] = {};
  editor_->graph().ForEachEntry([&](BlockId id) {
    const Word* live = liveness_->at_entry(id);
    for (uint32_t i = 0; i < liveness_->entry_words(); ++i) at_entries[i] |= live[i];
  });
  for (LocalId local = 0; local < editor_->preset_locals(); ++local) {
    Word* conflicts = conflicts_of(liveness_->bit_of(local));
    for (uint32_t i = 0; i < words_; ++i) conflicts[i] |= at_entries[i];
  }
}

bool LocalSlots::CanShare(LocalId local) const {
  const uint32_t bit = liveness_->bit_of(local);
  return bit != Liveness::kUntracked && bit < bits_ && !locals_[local].is_exclusive;
}

bool LocalSlots::CanUseSlot(LocalId local, uint32_t shared_slot) {
  const uint32_t bit = liveness_->bit_of(local);
  const Word* members = sets_of(shared_slot);
  if (Liveness::Has(members + words_, bit)) return false;
  for (uint32_t i = 0; i < words_; ++i) {
    if ((members[i] & conflicts_of(bit)[i]) != 0) return false;
  }
  return true;
}

void LocalSlots::AssignSharedSlot(LocalId local, uint32_t shared_slot) {
  const uint32_t bit = liveness_->bit_of(local);
  Word* members = sets_of(shared_slot);
  Liveness::Set(members, bit);
  for (uint32_t i = 0; i < words_; ++i) members[words_ + i] |= conflicts_of(bit)[i];
  locals_[local].slot = shared_slots_[shared_slot];
  locals_[local].shared_slot = shared_slot;
}

// Prefers the slot of `partner`, since the move between the two locals can then be removed.
bool LocalSlots::ShareSlot(LocalId local) {
  const auto count = static_cast<uint32_t>(shared_slots_.size());
  const LocalId partner = locals_[local].partner;
  uint32_t slot = partner == kNoLocal ? kNoLocal : locals_[partner].shared_slot;
  if (slot == kNoLocal || !CanUseSlot(local, slot)) {
    slot = 0;
    while (slot < count && !CanUseSlot(local, slot)) ++slot;
  }
  if (slot == count || !editor_->Allow(Rule::kShareLocalSlot, kNoInstr)) return false;
  AssignSharedSlot(local, slot);
  return true;
}

// Slots keep the order of their first locals. So the preset ones keep their slots, a range stays in
// one piece, and the named ones stay first. Returns whether any slot went.
bool LocalSlots::AssignSlots() {
  Func& func = editor_->func();
  shared_slots_.clear();
  slot_sets_.assign(size_t{2} * bits_ * words_, 0);
  needed_names_ = editor_->preset_locals();
  uint32_t slots = 0;
  uint32_t names = 0;
  for (LocalId id = 0; id < locals_.size(); ++id) {
    Local& local = locals_[id];
    if (id >= editor_->preset_locals() && !local.keeps_slot &&
        (local.is_used ? CanShare(id) && ShareSlot(id)
                       : editor_->Allow(Rule::kUnusedLocal, kNoInstr))) {
      continue;
    }
    local.slot = slots++;
    if (id < func.local_names.size()) {
      func.local_names[names++] = func.local_names[id];
      if (local.is_reported) needed_names_ = std::max(needed_names_, names);
    }
    if (!CanShare(id)) continue;
    shared_slots_.push_back(local.slot);
    AssignSharedSlot(id, static_cast<uint32_t>(shared_slots_.size() - 1));
  }
  func.local_names.resize(names);
  func.local_count = slots;
  return slots != locals_.size();
}

bool LocalSlots::DropNames() {
  std::vector<StringId>& names = editor_->func().local_names;
  if (names.size() <= needed_names_ || !editor_->Allow(Rule::kUnusedLocalNames, kNoInstr)) {
    return false;
  }
  names.resize(needed_names_);
  return true;
}

void LocalSlots::Renumber(Node& node) const {
  Func& func = editor_->func();
  Instr& instr = node.instr;
  const OpInfo& info = instr.info();
  if (info.has(Imm::kLocal)) {
    instr.set_local(locals_[instr.local()].slot);
    if (!info.has(Imm::kLoop)) return;
    LoopArgs& loop = func.loops[instr.loop_index()];
    loop.value = locals_[loop.value].slot;
    if (loop.key != kNoLocal) loop.key = locals_[loop.key].slot;
  } else if (info.has(Imm::kNamedLocal)) {
    instr.set_local(locals_[instr.local()].slot);
    if (!MayReportName(node)) instr.set_named_local(func.named(instr.local()));
  } else if (info.has(Imm::kKey) && instr.key().has_local()) {
    const MemberKey old = instr.key();
    MemberKey key = MemberKey::OfLocal(old.kind, {locals_[old.local().id].slot, old.local().name});
    key.readonly = old.readonly;
    instr.set_key(key);
  } else if (info.has(Imm::kLocalRange)) {
    const LocalRange range = instr.local_range();
    instr.set_local_range({range.count == 0 ? 0 : locals_[range.first].slot, range.count});
  }
}

void LocalSlots::RemoveSelfMoves(BlockId id) {
  const absl::Span<Node> code = editor_->code(id);
  bool found = false;
  for (size_t at = 1; at < code.size(); ++at) {
    if (IsMove(code[at - 1], code[at]) && code[at - 1].instr.local() == code[at].instr.local() &&
        editor_->Allow(Rule::kMoveWithinSlot, code[at].origin)) {
      FunctionEditor::Erase(code[at - 1]);
      FunctionEditor::Erase(code[at]);
      found = true;
    }
  }
  if (found) editor_->RemoveErasedNodes(id);
}

void LocalSlots::Run(FunctionEditor& editor, Liveness& liveness) {
  editor_ = &editor;
  liveness_ = &liveness;
  if (editor.func().local_count == editor.preset_locals()) return;
  // Such a local's name, and even its slot, may mean something to the runtime.
  for (LocalId local = editor.preset_locals(); local < editor.func().local_names.size(); ++local) {
    if (editor.IsRuntimeLocal(local)) return;
  }
  FindConflicts();
  const bool moved = AssignSlots();
  if (!DropNames() && !moved) return;
  for (const BlockId id : editor.Blocks()) {
    for (Node& node : editor.code(id)) {
      if (NamesLocals(node.instr.info())) Renumber(node);
    }
    if (has_moves_) RemoveSelfMoves(id);
  }
}

}  // namespace hhfuzz::opt
