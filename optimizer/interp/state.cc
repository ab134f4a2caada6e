#include "optimizer/interp/state.h"

#include <algorithm>

#include "optimizer/cfg/stack_uses.h"
#include "optimizer/faults/interp_faults.h"

namespace hhfuzz::opt {
namespace {

constexpr uint32_t kMaxRingSize = 8;
constexpr uint32_t kVisitsBeforeWidening = 6;
constexpr uint32_t kVisitsBeforeSaturation = 32;

// The local of `source`, if the cell is still a copy of it at the end of the block.
LocalId GetSourceAtBlockExit(const State& state, Source source) {
  return source.local == Source::kCellBelow || state.IsCurrent(source) ? source.local : kNoLocal;
}

bool Join(TypeContext& context, Type& known, Type incoming, bool widens) {
  if (known == incoming || IsSubtype(context, incoming, known)) return false;
  known = widens ? Widen(context, known, incoming) : Union(context, known, incoming);
  return true;
}

// Keeps the equalities that `incoming` has too.
bool JoinRings(const Faults& faults, absl::Span<Local> known, absl::Span<const Local> incoming) {
  if (HH_FAULT(faults, JoinUnlinksWrongLocal)) return seeded::UnlinkWrongLocal(known, incoming);
  bool changed = false;
  for (bool again = true; again;) {
    again = false;
    for (LocalId local = 0; local < known.size(); ++local) {
      const LocalId next = known[local].next_equal;
      if (AreEqual(incoming, local, next)) continue;
      const bool keeps_others = AreEqual(incoming, local, known[next].next_equal);
      Unlink(known, keeps_others ? next : local);
      changed = again = true;
    }
  }
  return changed;
}

}  // namespace

bool AreEqual(absl::Span<const Local> locals, LocalId a, LocalId b) {
  LocalId at = a;
  do {
    if (at == b) return true;
    at = locals[at].next_equal;
  } while (at != a);
  return false;
}

void Unlink(absl::Span<Local> locals, LocalId local) {
  LocalId before = local;
  while (locals[before].next_equal != local) before = locals[before].next_equal;
  locals[before].next_equal = locals[local].next_equal;
  locals[local].next_equal = local;
}

void State::Link(LocalId local, LocalId other) {
  Check(local != other && locals[local].next_equal == local, "local-linked-twice");
  uint32_t size = 1;
  for (LocalId at = locals[other].next_equal; at != other; at = locals[at].next_equal) ++size;
  if (size == kMaxRingSize) return;
  locals[local].next_equal = locals[other].next_equal;
  locals[other].next_equal = local;
}

void State::RestoreUntrackedCells(const Func& func, absl::Span<const Node> code) {
  int64_t height = std::ssize(stack);
  int64_t lowest = 0;
  for (const Node& node : code) {
    lowest = std::min(lowest, height - std::max(node.pops, AddressedCells(func, node)));
    height += int64_t{node.pushes} - node.pops;
  }
  const auto count = static_cast<uint32_t>(std::min<int64_t>(-lowest, untracked_cells));
  stack.insert(stack.begin(), count, Slot{kInitCell});
  untracked_cells -= count;
  // A restored cell may be unset if the instruction that pops it allows that.
  height = lowest = std::ssize(stack);
  for (const Node& node : code) {
    height -= node.pops;
    for (; lowest > std::max<int64_t>(height, 0); --lowest) {
      Type& type = stack[static_cast<size_t>(lowest - 1)].type;
      if (type == Type(kInitCell) && !HasPoppableInputs(node.instr.info())) type = kCell;
    }
    height += node.pushes;
  }
}

void StateTable::Reset(size_t block_count, uint32_t local_count, uint32_t cell_count) {
  local_count_ = local_count;
  cell_count_ = cell_count;
  has_untracked_cells_ = false;
  entries_.assign(block_count, {});
  locals_.clear();
  slots_.clear();
}

void StateTable::Load(BlockId block, State& state) const {
  state.locals.assign(locals(block).begin(), locals(block).end());
  const Entry& entry = entries_[block];
  state.stack.assign(slots_.data() + entry.first_slot,
                     slots_.data() + entry.first_slot + entry.depth);
  state.untracked_cells = entry.untracked_cells;
}

// Stops tracking the `count` deepest cells of `entry`.
void StateTable::UntrackCells(Entry& entry, uint32_t count) {
  has_untracked_cells_ = true;
  entry.first_slot += count;
  entry.depth -= count;
  entry.untracked_cells += count;
  if (entry.depth != 0) slots_[entry.first_slot].source = {};
}

void StateTable::Saturate(const Entry& entry) {
  for (LocalId local = 0; local < local_count_; ++local) {
    Local& known = locals_[entry.first_local + local];
    known.type = kCell;
    known.next_equal = local;
  }
  for (uint32_t i = 0; i < entry.depth; ++i) {
    Slot& known = slots_[entry.first_slot + i];
    if (known.type.Could(kInitCell)) known.type = known.type.Or(kInitCell);
    known.source = {};
  }
}

bool StateTable::Merge(TypeContext& context, BlockId block, const State& state,
                       absl::Span<const Slot> stack) {
  Entry& entry = entries_[block];
  const size_t height =
      stack.size() + (stack.data() == state.stack.data() ? state.untracked_cells : 0);
  if (entry.first_local == kUnreached) {
    const uint32_t depth = std::min(static_cast<uint32_t>(stack.size()), cell_count_);
    entry = {locals_.size(), slots_.size(), depth, static_cast<uint32_t>(height - depth)};
    locals_.append_range(state.locals);
    for (const Slot& slot : stack.last(depth)) {
      slots_.push_back(
          {slot.type, {GetSourceAtBlockExit(state, slot.source), slot.source.version}});
    }
    if (entry.untracked_cells != 0) UntrackCells(entry, 0);
    return true;
  }
  Check(entry.depth + entry.untracked_cells == height, "stack-depths-differ");
  bool changed = stack.size() < entry.depth;
  if (changed) UntrackCells(entry, entry.depth - static_cast<uint32_t>(stack.size()));
  stack = stack.last(entry.depth);
  const bool widens = entry.visits >= kVisitsBeforeWidening;
  const absl::Span<Local> known(locals_.data() + entry.first_local, local_count_);
  const absl::Span<const Local> incoming = state.locals;
  bool rings_differ = false;
  for (LocalId local = 0; local < known.size(); ++local) {
    const Local& other = incoming[local];
    if (known[local].type != other.type)
      changed |= Join(context, known[local].type, other.type, widens);
    rings_differ |= known[local].next_equal != other.next_equal;
  }
  if (rings_differ) changed |= JoinRings(context.faults, known, state.locals);
  for (uint32_t i = 0; i < entry.depth; ++i) {
    Slot& slot = slots_[entry.first_slot + i];
    changed |= Join(context, slot.type, stack[i].type, widens);
    if (slot.source.local != kNoLocal &&
        slot.source.local != GetSourceAtBlockExit(state, stack[i].source)) {
      slot.source = {};
      changed = true;
    }
  }
  if (changed && entry.visits >= kVisitsBeforeSaturation) Saturate(entry);
  return changed;
}

}  // namespace hhfuzz::opt
