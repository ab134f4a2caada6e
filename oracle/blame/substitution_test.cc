#include "oracle/blame/substitution.h"

#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

// The signature for a tool that replaces `before` with `after` in a program made of the other two.
std::string BlameReplacement(const std::string& code, absl::string_view before,
                             absl::string_view after, const std::string& declarations = "") {
  const Program original = MakeProgram(code, declarations);
  const std::string changed =
      PrintProgram(MakeProgram(absl::StrReplaceAll(code, {{before, after}}),
                               absl::StrReplaceAll(declarations, {{before, after}})));
  OptimizeResult optimized = {.program = {.pool = original.pool}};
  EXPECT_TRUE(ReadListing("test", changed, std::nullopt, optimized.program).ok());
  Evaluator evaluator;
  return BlameBySubstitution(original, optimized, Evaluate(original), {.mask_unstable = true},
                             evaluator)
      .violation.signature.ToString();
}

TEST(SubstitutionTest, FollowsAWrongValueBackThroughLocalsAndOperators) {
  EXPECT_EQ(BlameReplacement("Int 1|Int 2|Lt|PopL $x|CGetL $x|CastString|Print|RetC",
                             "Int 1|Int 2|Lt", "False"),
            "optimizer:rewrite:Lt");
}

TEST(SubstitutionTest, BlamesTheConditionOfARemovedBranch) {
  EXPECT_EQ(BlameReplacement("IssetL $x|Not|JmpZ end|Int 1|Print|PopC|end:|Int 2|Print|RetC",
                             "IssetL $x|Not|JmpZ end", "Jmp end"),
            "optimizer:rewrite:IssetL");
}

TEST(SubstitutionTest, BlamesTheTestFromWhichAValueWasInferred) {
  EXPECT_EQ(BlameReplacement(
                "Double -0|SetL $x|Double 0|Same|JmpZ end|CGetL $x|Print|PopC|end:|Null|RetC",
                "CGetL $x", "Double 0"),
            "optimizer:rewrite:branch-on-Same:float");
}

TEST(SubstitutionTest, BlamesALostAndAGainedException) {
  EXPECT_EQ(BlameReplacement("CGetL $x|PopC|Int 1|Print|RetC", "CGetL $x|PopC", "Nop"),
            "optimizer:rewrite:CGetL");
  EXPECT_EQ(BlameReplacement("CGetQuietL $x|IsTypeC Null|Print|RetC", "CGetQuietL $x|IsTypeC",
                             "IsTypeL $x"),
            "optimizer:rewrite:IsTypeC-to-IsTypeL");
}

TEST(SubstitutionTest, BlamesTheInstructionWhoseHandlerWasRemoved) {
  EXPECT_EQ(BlameReplacement(".try_catch caught {|CGetL $x|RetC|}|caught:|PopC|Int 1|Print|RetC",
                             ".try_catch caught {|CGetL $x|RetC|}|caught:|PopC|Int 1|Print|",
                             "CGetL $x|"),
            "optimizer:rewrite:CGetL-to-CGetL");
}

TEST(SubstitutionTest, BlamesAnInstructionThatEndsTheRun) {
  EXPECT_EQ(BlameReplacement("Int 0|Int 0|Add|Print|RetC", "Int 0|Add", R"(PopC|String "1"|Eval)"),
            "optimizer:rewrite:Add-to-Eval");
}

TEST(SubstitutionTest, FindsTheFunctionOrTheDeclarationAtFault) {
  const std::string code = R"(NullUninit|NullUninit|FCallFuncD <> 0 1 "" "" - "" "f"|Print|RetC)";
  const std::string declarations =
      ".const K = \"\"\"i:5;\"\"\";\n.function f() {\nCnsE \"K\"\nInt 2\nShl\nRetC\n}\n";
  EXPECT_EQ(BlameReplacement(code, "Shl", "Shr", declarations), "optimizer:rewrite:Shl-to-Shr");
  EXPECT_EQ(BlameReplacement(code, "i:5", "i:6", declarations),
            "optimizer:rewrite:declarations:constant");
}

TEST(SubstitutionTest, NamesTheInstructionBeforeDeletedCode) {
  EXPECT_EQ(BlameReplacement("Int 1|Int 2|Div|Print|RetC", "Print|RetC", "StaticAnalysisError"),
            "optimizer:rewrite:unreachable-after-Div");
}

TEST(SubstitutionTest, BlamesAThrowingWriteForTheValueOfItsBase) {
  EXPECT_EQ(BlameReplacement("Null|NewVec 1|PopL $x|.try_catch caught {|Int 1|"
                             "BaseL $x Define Any|SetOpM 0 PlusEqual EI:0 Any|RetC|}|"
                             "caught:|PopC|CGetL $x|RetC",
                             "CGetL", "AssertRATL $x SVec|CGetL"),
            "claim:assertion:SetOpM:vec-staticness");
}

TEST(SubstitutionTest, NamesTheProducerOfAValueThatContradictsAnAssertion) {
  EXPECT_EQ(BlameReplacement("Int 1|Int 2|Div|PopL $x|CGetL $x|Print|RetC", "CGetL",
                             "AssertRATL $x Int|CGetL"),
            "claim:assertion:Div:float");
}

}  // namespace
}  // namespace hhfuzz
