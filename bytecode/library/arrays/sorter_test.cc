#include "bytecode/library/arrays/sorter.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

std::vector<uint32_t> Iota(size_t size) {
  std::vector<uint32_t> items(size);
  std::iota(items.begin(), items.end(), 0);
  return items;
}

TEST(SorterTest, SortsEverySize) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 2, 6, 7, 16, 17, 100, 1500}) {
    std::vector<uint32_t> items(size);
    for (uint32_t& item : items) item = random() % 50;
    std::vector<uint32_t> expected = items;
    std::ranges::sort(expected);
    ASSERT_TRUE(SortLikeHhvm(absl::MakeSpan(items),
                             [](uint32_t a, uint32_t b) { return Result<bool>(a > b); }));
    EXPECT_EQ(items, expected);
  }
}

TEST(SorterTest, InsertionTakesDoubleStepsFromTheSeventhItem) {
  std::vector<uint32_t> items = {2, 3, 4, 5, 6, 7, 1};
  std::string asked;
  ASSERT_TRUE(SortLikeHhvm(absl::MakeSpan(items), [&](uint32_t a, uint32_t b) {
    absl::StrAppend(&asked, a, b, " ");
    return Result<bool>(a > b);
  }));
  EXPECT_EQ(asked, "23 34 45 56 67 71 51 31 21 ");
}

TEST(SorterTest, KeepsEveryItemWithAnInconsistentComparator) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    std::vector<uint32_t> items = Iota(random() % 80);
    const uint32_t bias = random() % 5;
    ASSERT_TRUE(SortLikeHhvm(absl::MakeSpan(items), [&](uint32_t /*a*/, uint32_t /*b*/) {
      return Result<bool>(random() % 4 < bias);
    }));
    std::ranges::sort(items);
    ASSERT_EQ(items, Iota(items.size()));
  }
}

TEST(SorterTest, StopsComparingAfterAFailure) {
  std::vector<uint32_t> items = Iota(100);
  int asked = 0;
  EXPECT_FALSE(SortLikeHhvm(absl::MakeSpan(items), [&](uint32_t a, uint32_t b) -> Result<bool> {
    if (++asked == 30) return Failure{};
    return a < b;
  }));
  EXPECT_EQ(asked, 30);
}

TEST(SorterTest, NaturalOrder) {
  const std::vector<std::string> ascending = {"", "1.002", "1.01", "A9", "a", "a2", "a 3", "a10"};
  for (size_t i = 1; i < ascending.size(); ++i) {
    EXPECT_LT(CompareNaturally(ascending[i - 1], ascending[i], false), 0) << ascending[i];
    EXPECT_GT(CompareNaturally(ascending[i], ascending[i - 1], false), 0) << ascending[i];
  }
  EXPECT_EQ(CompareNaturally("A9", "a9", true), 0);
}

}  // namespace
}  // namespace hhfuzz
