#include "optimizer/passes/liveness.h"

#include <algorithm>
#include <ranges>

namespace hhfuzz::opt {
namespace {

// Each sweep carries a fact around one more level of nested loops.
constexpr int kMaxSweeps = 48;
constexpr uint32_t kSetsPerSummary = 3;

constexpr uint32_t kExposed = ~uint32_t{0};
constexpr uint32_t kWithinBlocks = kExposed - 1;
constexpr uint32_t kUnnamed = kExposed - 2;

}  // namespace

void Liveness::FindExposedLocals() {
  bits_.assign(func_->local_count, kUnnamed);
  written_in_.assign(func_->local_count, kNoBlock);
  // A call writes these before the first block.
  std::fill_n(bits_.begin(), editor_->preset_locals(), kExposed);
  for (const BlockId id : editor_->Blocks()) {
    for (const Node& node : editor_->code(id)) {
      ForEachLocalUse(*func_, node.instr, [&](LocalId local, LocalUse use) {
        if (use == LocalUse::kOverwrite) written_in_[local] = id;
        if (written_in_[local] != id) {
          bits_[local] = kExposed;
        } else if (bits_[local] == kUnnamed) {
          bits_[local] = kWithinBlocks;
        }
      });
    }
  }
}

void Liveness::NumberLocals() {
  if (func_->local_count < kWordBits) {
    bits_.assign(func_->local_count, kExposed);
  } else {
    FindExposedLocals();
  }
  bit_count_ = kUntracked + 1;
  for (LocalId local = 0; local < bits_.size(); ++local) {
    uint32_t& bit = bits_[local];
    if (bit == kUnnamed || editor_->IsRuntimeLocal(local)) {
      bit = kUntracked;
    } else if (bit == kExposed) {
      bit = bit_count_ < kMaxBits ? bit_count_++ : kUntracked;
    }
  }
  crossing_bits_ = bit_count_;
  for (uint32_t& bit : bits_) {
    if (bit == kWithinBlocks) bit = bit_count_++;
  }
}

void Liveness::Summarize(BlockId id) {
  Word* reads = summaries_.data() + size_t{id} * kSetsPerSummary * words_;
  Word* from_exit = reads + words_;
  Word* from_handler = from_exit + words_;
  std::fill_n(from_exit, words_, ~Word{0});
  bool awaits_throw = editor_->block(id).handler != kNoBlock;
  for (const Node& node : editor_->code(id)) {
    if (awaits_throw && node.may_throw) {
      std::copy_n(from_exit, words_, from_handler);
      awaits_throw = false;
    }
    ForEachLocalUse(*func_, node.instr, [&](LocalId local, LocalUse use) {
      const uint32_t bit = bits_[local];
      if (bit == kUntracked || bit >= crossing_bits_) return;
      if (use == LocalUse::kOverwrite) {
        Clear(from_exit, bit);
      } else if (use != LocalUse::kMayWrite && Has(from_exit, bit)) {
        Set(reads, bit);
      }
    });
  }
}

void Liveness::Solve() {
  const absl::Span<const BlockId> blocks = editor_->Blocks();
  summaries_.assign(entries_.size() * kSetsPerSummary, 0);
  for (const BlockId id : blocks) Summarize(id);
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    bool changed = false;
    for (const BlockId id : std::views::reverse(blocks)) {
      StartAtExit(id);
      const Word* reads = summaries_.data() + size_t{id} * kSetsPerSummary * words_;
      const Word* from_exit = reads + words_;
      const Word* from_handler = from_exit + words_;
      for (uint32_t i = 0; i < words_; ++i) {
        current_[i] = reads[i] | (current_[i] & from_exit[i]);
        if (handler_ != kNoBlock) current_[i] |= at_entry(handler_)[i] & from_handler[i];
      }
      // Only a loop header is read by a block that this sweep has already passed.
      changed = (FinishAtEntry(id) && editor_->is_loop_header(id)) || changed;
    }
    if (!changed) return;
  }
  for (uint32_t bit = 0; bit < crossing_bits_; ++bit) Set(current_.data(), bit);
  for (const BlockId id : blocks) FinishAtEntry(id);
}

void Liveness::Prepare(FunctionEditor& editor) {
  editor_ = &editor;
  func_ = &editor.func();
  editor.Blocks();
  NumberLocals();
  words_ = WordsFor(crossing_bits_);
  current_.assign(WordsFor(bit_count_), 0);
  entries_.assign(editor.graph().blocks.size() * words_, 0);
  if (editor.has_loops()) Solve();
}

void Liveness::StartAtExit(BlockId id) {
  const Block& block = editor_->block(id);
  handler_ = block.handler;
  current_[0] = 0;
  if (words_ > 1) std::fill_n(current_.begin(), words_, 0);
  const Node* last = editor_->last_node(id);
  if (last != nullptr && last->instr.info().has(Imm::kLoop)) {
    // The key and the value are written on the way into the body, and not on the way out.
    const bool is_init = last->instr.op() == Op::kLIterInit;
    const LoopArgs& loop = func_->loop_of(last->instr);
    Include(at_entry(is_init ? block.next : last->instr.label()));
    Clear(current_.data(), bits_[loop.value]);
    if (loop.key != kNoLocal) Clear(current_.data(), bits_[loop.key]);
    Include(at_entry(is_init ? last->instr.label() : block.next));
  } else {
    editor_->graph().ForEachSuccessor(id, [this](BlockId next) { Include(at_entry(next)); });
  }
  Set(current_.data(), kUntracked);
}

void Liveness::StepBackOverLocals(const Instr& instr) {
  ForEachLocalUse(*func_, instr, [this](LocalId local, LocalUse use) {
    const uint32_t bit = bits_[local];
    if (use == LocalUse::kOverwrite) {
      if (bit != kUntracked) Clear(current_.data(), bit);
    } else if (use != LocalUse::kMayWrite) {
      Set(current_.data(), bit);
    }
  });
}

bool Liveness::FinishAtEntry(BlockId id) {
  Word* entry = entries_.data() + size_t{id} * words_;
  bool changed = false;
  for (uint32_t i = 0; i < words_; ++i) {
    changed = changed || entry[i] != current_[i];
    entry[i] = current_[i];
  }
  return changed;
}

}  // namespace hhfuzz::opt
