#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/cfg/local_uses.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Which locals may still be read. Being found unset counts as a read.
//
// A client visits the blocks in postorder, and steps back through each while it edits it. Every
// block's entry is renewed from the code that is left, so a read that goes frees the stores before
// it in the same walk. Only the edges that close a loop need an answer in advance.
//
// A local that no block expects from another costs nothing between blocks. Of the rest, the first
// kMaxBits - 1 are tracked and the others are always live, which keeps time and memory linear.
class Liveness {
 public:
  using Word = uint64_t;
  static constexpr uint32_t kWordBits = 64;
  static constexpr uint32_t kMaxBits = 512;
  // The bit of all the locals that are always live.
  static constexpr uint32_t kUntracked = 0;

  void Prepare(FunctionEditor& editor);

  // Goes to the end of a block.
  void StartAtExit(BlockId id);
  // Goes from after a node of that block to before it.
  void StepBack(const Node& node) {
    if (NamesLocals(node.instr.info())) StepBackOverLocals(node.instr);
    if (handler_ != kNoBlock && node.may_throw) Include(at_entry(handler_));
  }
  // Records the current set as the block's live-in set. Returns whether that changed.
  bool FinishAtEntry(BlockId id);

  bool IsLive(LocalId local) const { return Has(current_.data(), bits_[local]); }

  // Sets of locals as bits, for a client that combines them.
  uint32_t bit_of(LocalId local) const { return bits_[local]; }
  uint32_t bit_count() const { return bit_count_; }
  const Word* current() const { return current_.data(); }
  const Word* at_entry(BlockId id) const { return entries_.data() + size_t{id} * words_; }
  uint32_t entry_words() const { return words_; }

  static constexpr uint32_t WordsFor(uint32_t bits) { return (bits + kWordBits - 1) / kWordBits; }
  static bool Has(const Word* set, uint32_t bit) { return (set[bit / kWordBits] & Mask(bit)) != 0; }
  static void Set(Word* set, uint32_t bit) { set[bit / kWordBits] |= Mask(bit); }
  static void Clear(Word* set, uint32_t bit) { set[bit / kWordBits] &= ~Mask(bit); }

 private:
  static Word Mask(uint32_t bit) { return Word{1} << (bit % kWordBits); }

  void StepBackOverLocals(const Instr& instr);
  void NumberLocals();
  void FindExposedLocals();
  void Summarize(BlockId id);
  void Solve();
  void Include(const Word* set) {
    current_[0] |= set[0];
    for (uint32_t i = 1; i < words_; ++i) current_[i] |= set[i];
  }

  FunctionEditor* editor_ = nullptr;
  const Func* func_ = nullptr;
  std::vector<uint32_t> bits_;  // By local. Those that cross blocks come first.
  uint32_t bit_count_ = 0;
  uint32_t crossing_bits_ = 0;
  uint32_t words_ = 0;  // The word count of each block's live-in set.
  std::vector<Word> current_;
  std::vector<Word> entries_;
  // For each block: what it reads from before it, and what it passes from its exit and from its
  // handler to its entry.
  std::vector<Word> summaries_;
  std::vector<BlockId> written_in_;  // By local.
  BlockId handler_ = kNoBlock;
};

}  // namespace hhfuzz::opt
