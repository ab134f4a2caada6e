#include "oracle/backends/builtin/claim_checker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// Runs a program against claims that say nothing, but for what `edit` adds.
std::string FindFalseClaim(const std::string& code, void (*edit)(opt::FuncClaims&)) {
  const Program program = MakeProgram(code);
  opt::Claims claims;
  claims.Reserve(1);
  claims.mutable_of(0).sites.assign(CountInstructions(program), {.reachable = true});
  claims.mutable_of(0).returned = opt::kInitCell;
  edit(claims.mutable_of(0));
  ClaimChecker checker;
  checker.Reset(program, claims, /*is_checking=*/true);
  Evaluate(program, &checker);
  const auto& claim = checker.false_claim();
  return claim ? absl::StrCat(claim->signature.ToString(), " ", claim->explanation) : "nothing";
}

template <InstrIndex kIndex, opt::Claim::Kind kKind, opt::Bits kType>
void AddClaim(opt::FuncClaims& func) {
  func.claims = {{.type = kType, .index = 0, .other = 1, .kind = kKind}};
  func.sites[kIndex].claim_count = 1;
}

TEST(ClaimCheckerTest, RefutesEachKindOfClaim) {
  using Kind = opt::Claim::Kind;
  const std::string code = "Double 0.0|PopL $x|Double -0.0|SetL $y|RetC";
  EXPECT_EQ(FindFalseClaim(code, AddClaim<2, Kind::kLocalType, opt::kDbl>), "nothing");
  EXPECT_THAT(FindFalseClaim(code, AddClaim<2, Kind::kLocalType, opt::kInt>),
              HasSubstr("$x is Int, but it is float(0)"));
  EXPECT_THAT(FindFalseClaim(code, AddClaim<1, Kind::kStackType, opt::kInt>),
              StartsWith("claim:type:Double "));
  EXPECT_THAT(FindFalseClaim(code, AddClaim<4, Kind::kEqualLocals, opt::kCell>),
              StartsWith("claim:equal-locals:"));
  EXPECT_EQ(FindFalseClaim(code, AddClaim<4, Kind::kCellIsLocal, opt::kCell>), "nothing");
  EXPECT_THAT(FindFalseClaim(code, AddClaim<3, Kind::kCellIsLocal, opt::kCell>),
              StartsWith("claim:equal-cell:"));
  EXPECT_THAT(FindFalseClaim(code, [](opt::FuncClaims& f) { f.sites[3].reachable = false; }),
              StartsWith("claim:unreachable:"));
  EXPECT_THAT(FindFalseClaim(code, [](opt::FuncClaims& f) { f.returned = opt::kInt; }),
              StartsWith("claim:return-type:"));
  EXPECT_THAT(
      FindFalseClaim("CGetL $x|RetC", [](opt::FuncClaims& f) { f.sites[0].cannot_throw = true; }),
      StartsWith("claim:cannot-throw:CGetL "));
}

TEST(ClaimCheckerTest, SeesEffectsOutsideTheFrame) {
  const auto without_effects = [](opt::FuncClaims& f) { f.effect_free = true; };
  const std::string write = "Int 1|BaseL $x Define Any|SetM 0 W|RetC";
  EXPECT_EQ(FindFalseClaim("Null|NewVec 1|PopL $x|" + write, without_effects), "nothing");
  for (const std::string& code : std::vector<std::string>{
           "Int 1|Print|RetC", "String \"g\"|Int 1|SetG|RetC", "NewCol Vector|PopL $x|" + write,
           "NewObjD \"stdClass\"|PopL $x|Int 1|BaseL $x Define Any|SetM 0 PT:\"p\" Any|RetC",
           "Int 1|PopL $x|BaseL $x Warn Any|QueryM 0 CGet PT:\"p\" Any|RetC"}) {
    EXPECT_THAT(FindFalseClaim(code, without_effects), StartsWith("claim:effect-free:")) << code;
  }
}

TEST(ClaimCheckerTest, KeepsWatchingAHotInstruction) {
  // $x stops being an int only after 5,000 rounds.
  const std::string code =
      "Int 0|SetL $x|PopL $y|top:|IncDecL $y PostInc|Int 5000|Lt|JmpNZ top|Null|PopL $x|Jmp top";
  EXPECT_THAT(FindFalseClaim(code, AddClaim<3, opt::Claim::Kind::kLocalType, opt::kInt>),
              HasSubstr("but it is null"));
}

TEST(ClaimCheckerTest, StopsAtUnspecifiedBehavior) {
  // The two vecs are identical, but hold NaN, so their equality depends on the allocation.
  const std::string code = "Null|PopL $x|Double NAN|NewVec 1|Dup|Same|RetC";
  using Kind = opt::Claim::Kind;
  EXPECT_THAT(FindFalseClaim(code, AddClaim<5, Kind::kLocalType, opt::kInt>), StartsWith("claim:"));
  EXPECT_EQ(FindFalseClaim(code, AddClaim<6, Kind::kLocalType, opt::kInt>), "nothing");
}

}  // namespace
}  // namespace hhfuzz
