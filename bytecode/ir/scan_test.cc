#include "bytecode/ir/scan.h"

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

TEST(ForEachWhere, VisitsInOrderAndTestsEachIndexOnce) {
  for (const uint32_t count : {0, 1, 63, 64, 65, 128, 200}) {
    for (const uint32_t step : {1, 3, 63, 64}) {
      std::vector<uint32_t> expected;
      for (uint32_t index = 0; index < count; index += step) expected.push_back(index);
      std::vector<uint32_t> visited;
      std::vector<int> asked(count);
      ForEachWhere(
          count,
          [&](uint32_t index) {
            ++asked.at(index);
            return index % step == 0;
          },
          [&](uint32_t index) { visited.push_back(index); });
      EXPECT_EQ(visited, expected) << count << " by " << step;
      EXPECT_EQ(asked, std::vector<int>(count, 1));
    }
  }
}

}  // namespace
}  // namespace hhfuzz
