#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bytecode/verifier/verifier.h"
#include "optimizer/golden_testing.h"

namespace hhfuzz::golden {
namespace {

// A program's declarations as text, without the source lines, which move with the prelude, and
// without the markers, which depend on the opcodes that remain.
std::vector<std::string> PrintDeclarations(Program program) {
  ForEachFunc(program, [](Unit&, Class* cls, Func& func) {
    func.lines = {};
    if (cls != nullptr) cls->lines = {};
  });
  std::vector<std::string> declarations(1);
  const std::string text = PrintProgram(program);
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (line.empty() || line[0] == '#' || absl::StrContains(line, ".srcloc ")) continue;
    if (line[0] == '.') declarations.emplace_back();
    absl::StrAppend(&declarations.back(), absl::StrReplaceAll(line, {{" (0,0)", ""}}), "\n");
  }
  return declarations;
}

std::string GetChangedDeclarations(const Program& original, const Program& optimized) {
  const std::vector<std::string> before = PrintDeclarations(original);
  std::string changed;
  for (const std::string& declaration : PrintDeclarations(optimized)) {
    if (std::ranges::count(before, declaration) == 0) changed += declaration;
  }
  return std::string(absl::StripAsciiWhitespace(changed));
}

testing::AssertionResult OptimizeAndVerify(Optimizer& optimizer, const Program& program,
                                           const OptimizerOptions& options, Optimized& result) {
  optimizer.Run(program, options, result);
  if (result.failed_check) return testing::AssertionFailure() << *result.failed_check;
  const std::optional<VerifyError> error = Verify(result.program);
  if (!error) return testing::AssertionSuccess();
  return testing::AssertionFailure() << error->message << "\n" << PrintProgram(result.program);
}

class GoldenTest : public testing::TestWithParam<Case> {
 protected:
  void SetUp() override {
    ASSERT_EQ(absl::StrJoin(GetParam().errors, "\n"), "");
    ASSERT_TRUE(program_.ok()) << program_.status();
  }

  testing::AssertionResult Optimize(const OptimizerOptions& options) {
    return OptimizeAndVerify(optimizer_, *program_, options, result_);
  }

  const absl::StatusOr<Program> program_ = LoadProgram(GetParam().name, GetParam().listing);
  Optimizer optimizer_;
  Optimized result_;
};

TEST_P(GoldenTest, GivesItsExpectedOutput) {
  const Case& c = GetParam();
  EXPECT_NE(c.rationale, "") << "no comment says why the case exists";
  EXPECT_TRUE((c.fires | c.must_not).any()) << "the case names no rule";
  ASSERT_TRUE(Optimize(c.options));
  RuleSet fired;
  for (const Rewrite& rewrite : result_.rewrites) fired.set(rewrite.rule);
  for (size_t rule = 0; rule < AllRules().size(); ++rule) {
    EXPECT_FALSE(c.fires[rule] && !fired[rule]) << AllRules()[rule].name << " did not fire";
    EXPECT_FALSE(c.must_not[rule] && fired[rule]) << AllRules()[rule].name << " fired";
  }
  EXPECT_EQ(GetChangedDeclarations(*program_, result_.program), c.expected);
}

TEST_P(GoldenTest, VerifiesAfterAnyRefusal) {
  for (const OptimizerOptions& options : {GetParam().options, OptimizerOptions{}}) {
    ASSERT_TRUE(Optimize(options));
    ForEachRefusal(options, result_.rewrites,
                   [&](const OptimizerOptions& refusing) { EXPECT_TRUE(Optimize(refusing)); });
  }
}

INSTANTIATE_TEST_SUITE_P(, GoldenTest, testing::ValuesIn(ReadCases()), GetTestName);

// optimizer/testdata/update runs this, to regenerate the expected outputs.
TEST(GoldenFilesTest, DISABLED_UpdateExpectedOutputs) {
  Optimizer optimizer;
  Optimized result;
  for (const File& file : ReadFiles()) {
    std::string text = file.prelude;
    for (const Case& c : file.cases) {
      SCOPED_TRACE(c.name);
      ASSERT_EQ(absl::StrJoin(c.errors, "\n"), "");
      const absl::StatusOr<Program> program = LoadProgram(c.name, c.listing);
      ASSERT_TRUE(program.ok()) << program.status();
      ASSERT_TRUE(OptimizeAndVerify(optimizer, *program, c.options, result));
      const std::string output = GetChangedDeclarations(*program, result.program);
      absl::StrAppend(&text, "\n", kCaseMark, c.source, "\n");
      if (!output.empty()) absl::StrAppend(&text, kOutputMark, "\n", output, "\n");
    }
    std::ofstream(file.path) << text;
  }
}

// A case on the first line of a file would be read as the prelude, and never run.
TEST(GoldenFilesTest, EachFileOpensWithAComment) {
  for (const File& file : ReadFiles()) EXPECT_TRUE(file.prelude.starts_with("#")) << file.path;
}

// The description of a rule that has no precondition begins with "Always".
TEST(GoldenFilesTest, EveryRuleHasACaseWhereItFiresAndOneWhereItMustNot) {
  RuleSet fires;
  RuleSet must_not;
  for (const Case& c : ReadCases()) {
    fires |= c.fires;
    must_not |= c.must_not;
  }
  std::vector<std::string> missing;
  for (size_t rule = 0; rule < AllRules().size(); ++rule) {
    const NamedEntry& row = AllRules()[rule];
    if (!fires[rule]) missing.push_back(absl::StrCat("fires: ", row.name));
    if (!must_not[rule] && !absl::StartsWith(row.description, "Always ")) {
      missing.push_back(absl::StrCat("must-not: ", row.name));
    }
  }
  EXPECT_TRUE(missing.empty()) << "no case says\n" << absl::StrJoin(missing, "\n");
}

}  // namespace
}  // namespace hhfuzz::golden
