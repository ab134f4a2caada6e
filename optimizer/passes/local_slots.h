#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/passes/function_editor.h"
#include "optimizer/passes/liveness.h"

namespace hhfuzz::opt {

// Shrinks the frame: unused locals go, others share slots, and unneeded names are dropped.
//
//   PopL $a; ...; PushL $a; ...; PopL $b; ...; PushL $b   =>   both are _0
//
// Two locals conflict if one is written while the other is live. A local that must start unset is
// live from the entry, where the call writes the parameters. An instruction that may report an
// unset local carries the name itself, so sharing changes no message. Today's text can spell only
// the name of a declared local there, so in such a program that declaration stays.
class LocalSlots {
 public:
  // `liveness` is as DeadCode left it. Later edits may have removed reads, and added none.
  void Run(FunctionEditor& editor, Liveness& liveness);

 private:
  using Word = Liveness::Word;

  struct Local {
    bool is_used = false;
    bool is_exclusive = false;  // It holds a Silence's state, or is one of a range.
    bool is_reported = false;   // An error may give its name.
    bool keeps_slot =
        false;  // It moves into no other local's slot, though others may share its own.
    LocalId partner = kNoLocal;  // An earlier local that it is moved to or from.
    LocalId slot = kNoLocal;
    uint32_t shared_slot = kNoLocal;  // Into shared_slots_.
  };

  void RecordLocalUses(const Node& node);
  void KeepName(NamedLocal reported);
  void FindConflicts();
  bool CanShare(LocalId local) const;
  bool CanUseSlot(LocalId local, uint32_t shared_slot);
  void AssignSharedSlot(LocalId local, uint32_t shared_slot);
  bool ShareSlot(LocalId local);
  bool AssignSlots();
  bool DropNames();
  void Renumber(Node& node) const;
  void RemoveSelfMoves(BlockId id);

  Word* conflicts_of(uint32_t bit) { return conflicts_.data() + size_t{bit} * words_; }
  // Its locals, and then all that they conflict with.
  Word* sets_of(uint32_t shared_slot) {
    return slot_sets_.data() + size_t{2} * shared_slot * words_;
  }

  FunctionEditor* editor_ = nullptr;
  Liveness* liveness_ = nullptr;
  std::vector<Local> locals_;
  uint32_t bits_ = 0;  // How many of the liveness bits take part.
  uint32_t words_ = 0;
  std::vector<Word> conflicts_;  // For each bit, what is live where it is written.
  std::vector<LocalId> shared_slots_;
  std::vector<Word> slot_sets_;
  uint32_t needed_names_ = 0;
  bool has_moves_ = false;
};

}  // namespace hhfuzz::opt
