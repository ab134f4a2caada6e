#pragma once

// Draws numbers that are the same on every platform, unlike those of the standard distributions.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/hash.h"

namespace hhfuzz {

// A seed that differs for each `index`. Neighbouring values of `seed` give unrelated sequences.
constexpr uint64_t DeriveSeed(uint64_t seed, uint64_t index) {
  return MixBits(MixBits(seed + kSplitMixIncrement) + index);
}

class Random {
 public:
  explicit constexpr Random(uint64_t seed) : seed_(seed) {}

  constexpr uint64_t Next() { return DeriveSeed(seed_, count_++); }
  constexpr uint64_t Below(uint64_t bound) { return Next() % bound; }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

// Draws an index with a probability that is proportional to its weight.
class WeightedSampler {
 public:
  // Appends an index.
  void Add(uint64_t weight) { sums_.push_back(total() + weight); }
  bool empty() const { return total() == 0; }
  // Requires !empty().
  size_t Draw(Random& random) const {
    return std::ranges::upper_bound(sums_, random.Below(total())) - sums_.begin();
  }

 private:
  uint64_t total() const { return sums_.empty() ? 0 : sums_.back(); }

  std::vector<uint64_t> sums_;
};

}  // namespace hhfuzz
