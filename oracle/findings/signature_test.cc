#include "oracle/findings/signature.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "support/random.h"

namespace hhfuzz {
namespace {

TEST(SignatureTest, ParsesEachReleasedSpelling) {
  const struct {
    const char* text;
    Signature signature;
    bool is_abnormal_exit = false;
    bool is_timeout = false;
  } cases[] = {
      {"crash:optimizer:SIGSEGV", {SignatureKind::kCrash, "optimizer", "SIGSEGV"}, true},
      {"hang:original-run", {SignatureKind::kHang, "original-run", ""}, true, true},
      {"invalid-input:stack-slot", {SignatureKind::kInvalidInput, "", "stack-slot"}},
      {"check:timeout", {SignatureKind::kCheck, "", "timeout"}},
      {"claim:type:branch-on-Same", {SignatureKind::kClaim, "branch-on-Same", "type"}},
      {"claim:assertion:AssertRATL", {SignatureKind::kClaim, "AssertRATL", "assertion"}},
      {"rule:dead-store:exit-status", {SignatureKind::kRule, "dead-store", "exit-status"}},
      {"parse-emit", {SignatureKind::kParseEmit}},
      {"nondeterministic", {SignatureKind::kNondeterministic}},
      {"round-trip:4.165", {SignatureKind::kRoundTrip, "", "4.165"}},
      {"non-monotone:Not", {SignatureKind::kNonMonotone, "Not", ""}},
      {"optimizer:crash:SIGABRT", {SignatureKind::kOptimizer, "", "crash:SIGABRT"}, true},
      {"optimizer:exit-7", {SignatureKind::kOptimizer, "", "exit-7"}, true},
      {"optimizer:exit-status", {SignatureKind::kOptimizer, "", "exit-status"}},
      {"optimizer:timeout", {SignatureKind::kOptimizer, "", "timeout"}, true, true},
      {"engine:output", {SignatureKind::kEngine, "", "output"}},
      {"engine:crash:SIGSEGV", {SignatureKind::kEngine, "", "crash:SIGSEGV"}, true},
      {"engine:second:crash:SIGSEGV", {SignatureKind::kEngine, "second", "crash:SIGSEGV"}, true},
      {"engine:all:endless-output", {SignatureKind::kEngine, "all", "endless-output"}, true},
      {"sanitizer:leak", {SignatureKind::kSanitizer, "", "leak"}},
      {"sanitizer:stack-overflow:opt::Fold",
       {SignatureKind::kSanitizer, "opt::Fold", "stack-overflow"}},
      {"reader:unplaced-error", {SignatureKind::kReader, "", "unplaced-error"}},
      {"law:join", {SignatureKind::kLaw, "", "join"}},
      {"future:kind", {SignatureKind::kOther, "", "future:kind"}},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Signature::Parse(c.text), c.signature) << c.text;
    EXPECT_EQ(c.signature.ToString(), c.text);
    EXPECT_EQ(c.signature.IsAbnormalExit(), c.is_abnormal_exit) << c.text;
    EXPECT_EQ(c.signature.IsTimeout(), c.is_timeout) << c.text;
  }
}

TEST(SignatureTest, AnyTextSurvivesParsing) {
  constexpr const char* kPieces[] = {":", ":", "rule", "claim", "engine", "crash", "hang", "x"};
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    while (random.Below(5) != 0) text += kPieces[random.Below(std::size(kPieces))];
    ASSERT_EQ(Signature::Parse(text).ToString(), text);
  }
}

TEST(SignatureTest, IdsNeverChange) {
  EXPECT_EQ(Signature::Parse("parse-emit").GetId(), "26b761a1");
  EXPECT_EQ(Signature::Parse("claim:type:branch-on-Same").GetId(), "4de1d671");
}

}  // namespace
}  // namespace hhfuzz
