#include "oracle/oracle.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "bytecode/program_files.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

CheckOptions MakeOptions(const OptimizerSettings& settings) {
  return {.optimize = CreateBuiltinSubject().ResolveSettings(settings).value()};
}

class OracleTest : public ::testing::Test {
 protected:
  CheckResult Check(const Program& program, const CheckOptions& options = {}) {
    CheckResult result;
    EXPECT_EQ(oracle_.Check(program, options, worker_status_, result), absl::OkStatus());
    return result;
  }

  Oracle oracle_{CreateBuiltinSubject()};
  WorkerStatus worker_status_;
};

TEST_F(OracleTest, AgreesAndCountsWhatRan) {
  const CheckResult result = Check(MakeProgram("True|JmpNZ end|Int 1|Print|RetC|end:|Null|RetC"));
  EXPECT_EQ(result.verdict, Verdict::kAgree);
  EXPECT_EQ(result.instructions, 7U);
  EXPECT_EQ(result.instructions_reached, 4U);
  EXPECT_GT(result.rewrites, 0U);
}

TEST_F(OracleTest, GivesAReasonForBeingInconclusive) {
  EXPECT_EQ(Check(MakeProgram("top:|Jmp top")).reason, "step-budget");
  EXPECT_EQ(Check(MakeProgram("Null|AssertRATStk 0 Int|RetC")).reason,
            "broken-promise: AssertRATStk");
  const CheckResult result = Check(LoadProgram("test", ".function f() {\nNull\nRetC\n}\n").value());
  EXPECT_EQ(result.verdict, Verdict::kInconclusive);
  EXPECT_EQ(result.reason, "no-entry-point");
}

TEST_F(OracleTest, ReportsAProgramThatDoesNotVerify) {
  Program program = MakeProgram("Null|RetC");
  program.units[0].functions[0].code[0] = Instr(Op::kNop);
  EXPECT_THAT(Check(program).signature.ToString(), StartsWith("invalid-input:"));
}

TEST_F(OracleTest, DoesNotBlameTheOptimizerForATrustedProgramThatIsInvalid) {
  Program program = MakeProgram("Int 1|Print|PopC|Null|RetC");
  program.units[0].functions[0].code[2] = Instr(Op::kNop);
  CheckOptions options = MakeOptions({.max_rewrites = 0});
  options.is_trusted = true;
  EXPECT_THAT(Check(program, options).signature.ToString(), StartsWith("invalid-input:"));
}

TEST_F(OracleTest, BlamesARuleAndKeepsBothOutcomes) {
  const Program program =
      LoadProgramFile(HHFUZZ_SOURCE_DIR "/corpus/regressions/unused-read-of-maybe-unset-local.hhas",
                      {})
          .value();
  const CheckOptions options = MakeOptions({.faults = {"unused-read-of-unset-local"}});
  ASSERT_THAT(Check(program, options).signature.ToString(), StartsWith("rule:unused-read:"));

  const Finding finding = Check(program, options).finding.value();
  EXPECT_THAT(finding.explanation, HasSubstr("With --disable unused-read the program passes"));
  EXPECT_THAT(finding.original.value().output, HasSubstr("Undefined variable"));
  EXPECT_EQ(finding.optimized.value().output, "done");
  EXPECT_THAT(finding.explanation, HasSubstr("-   CGetL $y"));
  EXPECT_EQ(finding.culprit, "unused-read");
  EXPECT_EQ(finding.program, PrintProgram(program));
  const std::vector<std::string> lines = absl::StrSplit(finding.program, '\n');
  EXPECT_THAT(lines.at(finding.blamed_lines.at(0) - 1), HasSubstr("CGetL $y"));
  EXPECT_THAT(finding.optimized_program.marked_lines, ::testing::SizeIs(1));
  EXPECT_EQ(finding.settings.FormatFlags(), " --fault unused-read-of-unset-local");
  EXPECT_EQ(Check(program).verdict, Verdict::kAgree);
}

TEST_F(OracleTest, AFalseClaimIsAFindingThoughNoOutputChanges) {
  const Program program = MakeProgram("String \"argc\"|CGetG|NewVec 1|Not|RetC");
  CheckOptions options = MakeOptions({.faults = {"not-on-array-ignores-negation"}});
  EXPECT_EQ(Check(program, options).signature.ToString(), "claim:type:Not");
  options.claims = false;
  EXPECT_EQ(Check(program, options).verdict, Verdict::kAgree);
}

TEST_F(OracleTest, AFailedCheckNamesItsInstruction) {
  const Program program = MakeProgram(
      "String \"argc\"|CGetG|CastDouble|SetL $x|CGetL $x|Same|JmpZ end|Nop|end:|Null|RetC");
  const CheckOptions options = MakeOptions({.faults = {"self-compare-links-local-to-itself"}});
  const CheckResult result = Check(program, options);
  EXPECT_EQ(result.signature.ToString(), "check:local-linked-twice");
  EXPECT_EQ(result.finding.value().culprit, "Same");
  EXPECT_THAT(result.finding.value().explanation, HasSubstr("instruction 6 (JmpZ"));
}

TEST_F(OracleTest, EveryRegressionAgrees) {
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(HHFUZZ_SOURCE_DIR "/corpus/regressions")) {
    const absl::StatusOr<Program> program = LoadProgramFile(file.path(), {});
    ASSERT_TRUE(program.ok()) << program.status();
    const CheckResult result = Check(*program, {.properties = PropertyChecks::All()});
    EXPECT_EQ(NameOf(result.verdict), "agree")
        << file << ": " << result.signature.ToString() << result.reason;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace hhfuzz
