#include "triage/grouping.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace hhfuzz {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

Finding MakeFinding(const std::string& text, const std::string& symptom = "", uint64_t size = 9) {
  const Signature signature = Signature::Parse(text);
  return {.signature = signature,
          .instructions = size,
          .culprit = signature.origin,
          .symptom = symptom};
}

bool AreGrouped(const Finding& a, const Finding& b) { return !FindSimilar(a, {b}).empty(); }

TEST(GroupingTest, RulesAreSimilarIfTheyAreOneOrIfSiblingsViolateOneCheck) {
  EXPECT_TRUE(AreGrouped(MakeFinding("rule:a:output"), MakeFinding("rule:a:exception")));
  EXPECT_FALSE(AreGrouped(MakeFinding("rule:fold-a:output"), MakeFinding("rule:fold-b:output")));

  const Finding read = MakeFinding("rule:unused-read:invalid-code", "stack-slot");
  EXPECT_FALSE(AreGrouped(read, read));
  EXPECT_TRUE(AreGrouped(read, MakeFinding("rule:unused-copy:invalid-code", "stack-slot")));
  EXPECT_FALSE(AreGrouped(read, MakeFinding("rule:unused-copy:invalid-code", "stack-underflow")));
  EXPECT_FALSE(AreGrouped(read, MakeFinding("rule:dead-cell:invalid-code", "stack-slot")));
}

TEST(GroupingTest, ClaimsNeedTwoSimilarities) {
  const Finding unset = MakeFinding("claim:type:branch-on-Same", "unset");
  EXPECT_TRUE(AreGrouped(unset, MakeFinding("claim:type:branch-on-IssetL", "unset")));
  EXPECT_FALSE(AreGrouped(unset, MakeFinding("claim:type:branch-on-Eq", "zero-sign")));
  EXPECT_FALSE(AreGrouped(unset, MakeFinding("claim:type:join", "unset")));

  EXPECT_TRUE(IsSimilarVariant(unset, MakeFinding("claim:type:join", "unset", 8)));
  EXPECT_FALSE(IsSimilarVariant(unset, MakeFinding("claim:type:join", "unset", 100)));
  EXPECT_FALSE(IsSimilarVariant(unset, MakeFinding("claim:type:join", "int", 8)));
}

TEST(GroupingTest, OnlyALatticeSymptomAtManyOpcodesIsOneGroup) {
  const auto find_similar = [](const std::string& symptom, size_t count) {
    std::vector<Finding> others = {MakeFinding("claim:type:branch-on-Same", symptom)};
    for (const std::string origin : {"Double", "join", "Select", "Vec"}) {
      others.push_back(MakeFinding("claim:type:" + origin, symptom));
    }
    others.resize(1 + count);
    return FindSimilar(MakeFinding("claim:property-type:SetS", symptom), others);
  };
  EXPECT_THAT(find_similar("zero-sign", 4), SizeIs(4));
  EXPECT_THAT(find_similar("zero-sign", 3), IsEmpty());
  EXPECT_THAT(find_similar("float", 4), IsEmpty());
}

TEST(GroupingTest, RewritesOfAnExternalOptimizerWithOneSymptomStayApart) {
  const Finding concat = {.signature = MakeRewriteSignature("Concat"), .symptom = "output"};
  const Finding add = {.signature = MakeRewriteSignature("Add"), .symptom = "output"};
  EXPECT_TRUE(FindSimilar(concat, {add}).empty());
}

}  // namespace
}  // namespace hhfuzz
