#include "optimizer/types/lattice.h"

#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "optimizer/types/arrays.h"
#include "optimizer/types/laws.h"

namespace hhfuzz::opt {
namespace {

std::optional<std::string> FirstBrokenLaw(const FaultSet& faults) {
  LatticeLaws laws;
  std::mt19937 random(1);  // NOLINT(cert-msc*): the test must repeat.
  std::string choices(160, 0);
  for (int round = 0; round < 40'000; ++round) {
    for (char& choice : choices) choice = static_cast<char>(random());
    if (std::optional<std::string> broken = laws.FindBroken(choices, faults)) return broken;
  }
  return std::nullopt;
}

TEST(LatticeTest, LawsHoldOnRandomTypes) { EXPECT_EQ(FirstBrokenLaw({}), std::nullopt); }

TEST(LatticeTest, LawsNoticeFaults) {
  for (const Fault fault : {Fault::kCouldBeForgetsEmptyArray, Fault::kIntersectionDropsSharedNull,
                            Fault::kSignedZerosAreOneType, Fault::kSetIgnoresMaybeEmptyBase,
                            Fault::kShapeSubtypeIgnoresOwnKeys, Fault::kSameZeroPinsSign}) {
    const auto number = static_cast<size_t>(fault);
    EXPECT_NE(FirstBrokenLaw(FaultSet().set(number)), std::nullopt) << AllFaults()[number].name;
  }
}

TEST(LatticeTest, NestingReachesAFixpoint) {
  TypeContext context;
  context.Reset({}, std::numeric_limits<int64_t>::max());
  Type type = kNull;
  for (int round = 0; round < 2 * kMaxDetailDepth; ++round) {
    type = Union(context, type, MakeTuple(context, kFilledVec, {type}));
    EXPECT_LE(DetailDepth(type), kMaxDetailDepth);
  }
  EXPECT_TRUE(IsSubtype(context, MakeTuple(context, kFilledVec, {type}), type)) << ToString(type);
}

}  // namespace
}  // namespace hhfuzz::opt
