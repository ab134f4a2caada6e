#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "optimizer/cfg/graph.h"
#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {

struct Local {
  Type type;
  // Locals that hold identical values form a ring. None of them is unset.
  LocalId next_equal;
  // Counts writes, so that a write need not look for the stack cells that copied the old value.
  uint32_t version;
};

// The local or the cell of which a stack cell is a copy.
struct Source {
  static constexpr LocalId kCellBelow = kNoLocal - 1;

  LocalId local = kNoLocal;  // What reading this local quietly gives, if its version is unchanged.
  uint32_t version = 0;
};

struct Slot {
  static constexpr uint32_t kNoTest = ~uint32_t{0};

  Type type;
  Source source;
  uint32_t test = kNoTest;  // The test whose result this is. Only within a block.
};

// The frame of a function at one point, abstractly. In a very large function only the first locals
// are tracked, and the others may hold anything. Likewise only the top of a very deep stack.
struct State {
  std::vector<Local> locals;
  std::vector<Slot> stack;
  uint32_t untracked_cells = 0;  // The number of cells beneath those of `stack`.

  bool Tracks(LocalId local) const { return local < locals.size(); }
  bool IsCurrent(Source source) const {
    return Tracks(source.local) && locals[source.local].version == source.version;
  }
  // `local` must be alone in its ring. Does nothing if the other's ring is full.
  void Link(LocalId local, LocalId other);
  // Adds to `stack` the untracked cells that `code` accesses, with unknown types.
  void RestoreUntrackedCells(const Func& func, absl::Span<const Node> code);
};

bool AreEqual(absl::Span<const Local> locals, LocalId a, LocalId b);
void Unlink(absl::Span<Local> locals, LocalId local);

// The state on entry to each block of one function.
class StateTable {
 public:
  // An entry keeps the first `local_count` locals, and at most `cell_count` cells.
  void Reset(size_t block_count, uint32_t local_count, uint32_t cell_count);

  // If true, a state needs RestoreUntrackedCells() before it runs any code.
  bool has_untracked_cells() const { return has_untracked_cells_; }
  uint32_t local_count() const { return local_count_; }
  bool is_reached(BlockId block) const { return entries_[block].first_local != kUnreached; }
  absl::Span<const Local> locals(BlockId block) const {
    return {locals_.data() + entries_[block].first_local, local_count_};
  }
  // Empty if the entry has untracked cells.
  absl::Span<const Slot> stack(BlockId block) const {
    const Entry& entry = entries_[block];
    return {slots_.data() + entry.first_slot, entry.untracked_cells == 0 ? entry.depth : 0};
  }

  void Load(BlockId block, State& state) const;
  // The types of a block that is visited often are widened, and finally saturated.
  void CountVisit(BlockId block) { ++entries_[block].visits; }
  // Joins the locals of `state`, and `stack`, into the block's entry. Returns whether that changed.
  // `stack` is that of `state`, or else has no untracked cells.
  bool Merge(TypeContext& context, BlockId block, const State& state, absl::Span<const Slot> stack);

 private:
  static constexpr size_t kUnreached = ~size_t{0};
  struct Entry {
    size_t first_local = kUnreached;
    size_t first_slot = 0;
    uint32_t depth = 0;
    uint32_t untracked_cells = 0;
    uint32_t visits = 0;
  };

  void Saturate(const Entry& entry);
  void UntrackCells(Entry& entry, uint32_t count);

  uint32_t local_count_ = 0;
  uint32_t cell_count_ = 0;
  bool has_untracked_cells_ = false;
  std::vector<Entry> entries_;
  std::vector<Local> locals_;
  std::vector<Slot> slots_;
};

}  // namespace hhfuzz::opt
