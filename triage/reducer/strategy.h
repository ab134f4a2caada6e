#pragma once

// A strategy proposes changes of one kind. They need not verify, keep the failure, or even make the
// program smaller: the reducer checks all that, so a strategy can be naive.

#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/analysis/func_list.h"
#include "bytecode/analysis/stack_shapes.h"
#include "bytecode/ir/program.h"
#include "evaluator/trace/trace.h"

namespace hhfuzz::reduce {

// One function of the program being reduced.
struct Body {
  FuncIndex index;
  const Func& func;
  std::vector<StackShape> shapes;
  const FuncTrace* trace;  // Null unless the strategy asked for it.

  InstrIndex size() const { return static_cast<InstrIndex>(func.code.size()); }
};

// The smallest program so far. It outlives the plans made for it.
struct Subject {
  const Program& program;
  Pool& pool;
  std::vector<Body> bodies;

  Subject(const Program& source, const Trace* trace);
};

// Numbered changes. They are tried from the last to the first, so that one which succeeds leaves
// the numbers of those still to be tried as they were. Put the bolder ones later.
struct Plan {
  size_t size = 0;
  // Makes those from `first` up to `end`, in a copy of the subject.
  std::function<void(size_t first, size_t end, Program& copy)> apply;
};

struct Strategy {
  enum Trait : uint8_t {
    kPlain = 0,
    kInChunks = 1 << 0,  // Many of its changes can be made at once.
    kTraced = 1 << 1,    // It needs to know how the program ran.
  };
  Plan (*plan)(const Subject& subject);
  uint8_t traits;
};

struct Round {
  absl::Span<const Strategy> strategies;
  // A plan is not split into more chunks than about this.
  size_t max_chunks = std::numeric_limits<size_t>::max();
};

// In the order of use. A round gets its turn once those before it can do no more.
absl::Span<const Round> Rounds();

// For a strategy written as a walk over the program, which asks at each chance of a change.
class Picker {
 public:
  Picker(size_t first, size_t end) : first_(first), end_(end) {}

  bool Take() {
    const size_t chance = chances_++;
    return chance >= first_ && chance < end_;
  }
  size_t chances() const { return chances_; }

  // Each element is a chance to remove it.
  template <typename T>
  void Thin(std::vector<T>& list) {
    std::erase_if(list, [this](const T&) { return Take(); });
  }
  // A chance, unless the field has that value already.
  template <typename T>
  void Reset(T& field, const T& plain = T()) {
    if (field != plain && Take()) field = plain;
  }

 private:
  size_t first_;
  size_t end_;
  size_t chances_ = 0;
};

using Walk = void (*)(Picker& picker, Program& program);
Plan PlanWalk(const Subject& subject, Walk walk);
template <Walk kWalk>
Plan Walking(const Subject& subject) {
  return PlanWalk(subject, kWalk);
}

// For changes that can only be made one at a time.
using Change = std::function<void(Program& copy)>;
Plan PlanEach(std::vector<Change> changes);

inline bool HasReturnHint(const Func& func) {
  return func.return_hint.name != StringId::kNone && func.return_hint.name != StringId::kEmpty;
}
bool IsEntryPoint(const Pool& pool, const Func& func);

}  // namespace hhfuzz::reduce
