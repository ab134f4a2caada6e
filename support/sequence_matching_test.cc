#include "support/sequence_matching.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/random.h"

namespace hhfuzz {
namespace {

size_t ComputeLongestCommonLength(const std::vector<uint64_t>& a, const std::vector<uint64_t>& b) {
  std::vector lengths(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      lengths[i + 1][j + 1] =
          a[i] == b[j] ? lengths[i][j] + 1 : std::max(lengths[i][j + 1], lengths[i + 1][j]);
    }
  }
  return lengths.back().back();
}

TEST(SequenceMatchingTest, FindsALongestCommonSubsequence) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<uint64_t> before(random.Below(12));
    std::vector<uint64_t> after(random.Below(12));
    for (auto* sequence : {&before, &after}) {
      std::ranges::generate(*sequence, [&] { return random.Below(4); });
    }
    const std::vector<uint32_t> matches = MatchSequences(before, after);
    size_t count = 0;
    int64_t previous = -1;
    for (size_t i = 0; i < after.size(); ++i) {
      if (matches[i] == kUnmatched) continue;
      ASSERT_GT(matches[i], previous);
      ASSERT_EQ(before.at(matches[i]), after[i]);
      previous = matches[i];
      ++count;
    }
    ASSERT_EQ(count, ComputeLongestCommonLength(before, after)) << "round " << round;
  }
}

}  // namespace
}  // namespace hhfuzz
