#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "absl/strings/string_view.h"
#include "support/hash.h"

namespace hhfuzz::gen {

// The source of every random decision. Consumes one of `bytes` (a fuzzing engine's input) for each
// decision, then continues with a SplitMix64 stream from `seed`. Results are the same on every
// platform. C++ does not specify the evaluation order of arguments and of most operands, so an
// expression must not draw in two of them.
//
// Branch mispredictions dominate generation time, so draws are precomputed in batches and the
// selection functions are branch-free.
class DecisionSource {
 public:
  explicit DecisionSource(uint64_t seed = 0, absl::string_view bytes = {})
      : state_(MixBits(seed)), bytes_(bytes) {}

  // Returns a number in [0, bound). `bound` must be from 1 to 65,536.
  uint32_t DrawBelow(uint32_t bound) { return ScaleToBound(DrawBits(), bound); }
  uint32_t DrawBetween(uint32_t low, uint32_t high) { return low + DrawBelow(high - low + 1); }
  bool DrawChance(uint32_t percent) {
    return DrawBits() < percent * ((uint64_t{1} << 32) / 100 + 1);
  }

  template <typename Range>
  const auto& PickFrom(const Range& range) {
    return std::data(range)[DrawBelow(static_cast<uint32_t>(std::size(range)))];
  }
  // Samples four items of `range` with one draw. Returns one that satisfies `predicate`, or an
  // arbitrary item if none of them does.
  template <typename Range, typename Predicate>
  auto PickMatching(const Range& range, Predicate predicate) {
    constexpr uint32_t kMultipliers[] = {0x2d39, 0x9e37, 1};
    const auto size = static_cast<uint32_t>(std::size(range));
    const uint32_t draw = DrawBits();
    uint32_t chosen = ScaleToBound(draw * 0xca6b, size);
#pragma GCC unroll 3
    for (const uint32_t multiplier : kMultipliers) {
      const uint32_t index = ScaleToBound(draw * multiplier, size);
      const uint32_t mask = -static_cast<uint32_t>(predicate(std::data(range)[index]));
      chosen ^= (chosen ^ index) & mask;
    }
    return std::data(range)[chosen];
  }
  template <typename T>
  T PickOneOf(std::initializer_list<T> values) {
    return PickFrom(values);
  }
  // Returns an enumerator from 0 to `last`, inclusive.
  template <typename Enum>
  Enum PickEnumUpTo(Enum last) {
    return static_cast<Enum>(DrawBelow(static_cast<uint32_t>(last) + 1));
  }
  // Returns the index of a random set bit of `mask`, which must not be zero.
  uint32_t PickSetBit(uint32_t mask);

 private:
  static uint32_t ScaleToBound(uint32_t draw, uint32_t bound) {
    return static_cast<uint32_t>((uint64_t{draw} * bound) >> 32);
  }

  // Returns 16 random bits in the high half of the result.
  uint32_t DrawBits() {
    if (remaining_draws_ == 0) [[unlikely]]
      RefillBuffer();
    return uint32_t{draws_[--remaining_draws_]} << 16;
  }
  void RefillBuffer();

  uint64_t state_;
  absl::string_view bytes_;
  size_t remaining_draws_ = 0;
  std::array<uint16_t, 128> draws_{};
};

}  // namespace hhfuzz::gen
