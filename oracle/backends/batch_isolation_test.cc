#include "oracle/backends/batch_isolation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace hhfuzz {
namespace {

enum class Hint : uint8_t { kNone, kNamed, kWrongGuess };

// Programs 100 and 700 of 1,000 make the tool fail. Returns the number of invocations.
int IsolateTwoFailures(Hint hint) {
  const auto is_faulty = [](size_t index) { return index == 100 || index == 700; };
  std::vector<OptimizeResult> results(1000);
  int invocation_count = 0;
  const auto invoke =
      [&](absl::Span<const size_t> batch) -> absl::StatusOr<std::optional<InvocationFailure>> {
    ++invocation_count;
    const auto* faulty = std::ranges::find_if(batch, is_faulty);
    if (faulty == batch.end()) {
      for (const size_t index : batch) results[index].listing = "optimized";
      return std::nullopt;
    }
    InvocationFailure failure;
    if (hint == Hint::kNamed) failure.culprits[*faulty] = {};
    if (hint == Hint::kWrongGuess) failure.suspect = batch.back();
    return failure;
  };
  std::vector<size_t> indexes(results.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  FailureRate rate;
  EXPECT_TRUE(InvokeIsolatingFailures(indexes, {}, invoke, rate, absl::MakeSpan(results)).ok());
  for (const size_t index : indexes) {
    EXPECT_EQ(results[index].violation.has_value(), is_faulty(index)) << index;
    EXPECT_EQ(results[index].listing.empty(), is_faulty(index)) << index;
  }
  return invocation_count;
}

TEST(BatchIsolationTest, ANamedProgramNeedsNoBisection) {
  EXPECT_LE(IsolateTwoFailures(Hint::kNamed), 8);
}
TEST(BatchIsolationTest, BisectsWithoutAHint) { EXPECT_LE(IsolateTwoFailures(Hint::kNone), 40); }
TEST(BatchIsolationTest, AWrongGuessBlamesNoProgram) {
  EXPECT_LE(IsolateTwoFailures(Hint::kWrongGuess), 80);
}

}  // namespace
}  // namespace hhfuzz
