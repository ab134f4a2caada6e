#pragma once

#include <cstdint>

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

inline bool CanLoop(const Builder& b) {
  constexpr uint32_t kMaxTripCount = 6;
  return b.trip_count * 2 <= kMaxTripCount;
}

// Sets the builder's loop context (`loop`, `trip_count` and the variable masks) for its own
// lifetime.
class LoopScope {
 public:
  LoopScope(Builder& b, uint32_t trip_count, uint32_t extra_locked_variables,
            uint32_t new_iterators = 0)
      : b_(b),
        loop_{.exit = b.CreateLabel(),
              .next = b.CreateLabel(),
              .iterators_outside = b.live_iterators,
              .iterators_inside = b.live_iterators + new_iterators,
              .stack_depth = b.stack_depth(),
              .outer = b.loop},
        repeats_(trip_count > 0 ? trip_count - 1 : 0),
        first_cost_(b.cost()),
        current_(b.loop, &loop_),
        iterators_(b.live_iterators, loop_.iterators_inside),
        trip_count_(b.trip_count, b.trip_count * (repeats_ + 1)),
        locked_(b.locked_variables, b.locked_variables | extra_locked_variables),
        pinned_(b.type_pinned_variables, b.type_pinned_variables | ~b.GetVariablesOfKind(kUnset)) {}
  LoopScope(const LoopScope&) = delete;
  LoopScope& operator=(const LoopScope&) = delete;
  ~LoopScope() { b_.AddCost((b_.cost() - first_cost_) * repeats_); }

  Label exit() const { return loop_.exit; }
  Label next() const { return loop_.next; }

 private:
  Builder& b_;
  Loop loop_;
  uint32_t repeats_;
  uint32_t first_cost_;
  ScopedOverride<const Loop*> current_;
  ScopedOverride<uint32_t> iterators_;
  ScopedOverride<uint32_t> trip_count_;
  ScopedOverride<uint32_t> locked_;
  ScopedOverride<uint32_t> pinned_;
};

}  // namespace hhfuzz::gen
