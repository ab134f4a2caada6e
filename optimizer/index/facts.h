#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/ids.h"
#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {

// A whole-program fact: the type that a function returns, or that a property holds.
struct Fact {
  Type type;
  bool has_effects = false;  // For a function's result: whether its body has effects.
  uint8_t changes = 0;       // How often it has grown after being read.
  uint32_t readers = 0;      // The head of a list in Dependencies, or 0.
};

// Drives the whole-program fixpoint. A fact starts empty and only grows, and when it does, each
// function whose analysis has read it is scheduled again. When none is scheduled, every analysis
// agrees with every fact, so by induction over a run they all hold. Starting from nothing is what
// infers the types of recursive functions and of counters.
class Dependencies {
 public:
  static constexpr FuncIndex kNoFunc = ~FuncIndex{0};

  // Afterwards no function is scheduled.
  void Reset(size_t func_count);

  void RecordRead(Fact& fact, FuncIndex reader) {
    if (fact.readers != 0 && readers_[fact.readers].func == reader) return;
    readers_.push_back({reader, fact.readers});
    fact.readers = static_cast<uint32_t>(readers_.size() - 1);
  }
  // Returns whether the fact grew.
  bool Grow(TypeContext& context, Fact& fact, Type type, bool has_effects = false);

  // No fact may grow from now on, since rewrites rely on the facts.
  void Freeze() { is_frozen_ = true; }

  void ScheduleAnalysis(FuncIndex func);
  bool is_scheduled(FuncIndex func) const { return scheduled_[func] != 0; }
  void ClearScheduled(FuncIndex func) { scheduled_[func] = 0; }
  // The function that was scheduled first, or kNoFunc.
  FuncIndex PopScheduled();

 private:
  struct Reader {
    FuncIndex func;
    uint32_t next;
  };
  std::vector<Reader> readers_;
  std::vector<uint8_t> scheduled_;
  std::vector<FuncIndex> queue_;
  size_t queue_front_ = 0;
  bool is_frozen_ = false;
};

}  // namespace hhfuzz::opt
