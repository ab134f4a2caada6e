#include "triage/reducer/reducer.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "triage/reducer/reduce_finding.h"
#include "triage/replay.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// In these listings " / " is a newline, and MAIN opens the entry point.
std::string Expand(absl::string_view compact) {
  const bool is_2026 = absl::StrContains(compact, "RetC None");
  return (is_2026 ? "# hhas-dialect: hhfuzz\n# hhas-semantics: 2026\n" : "# hhas-dialect: 2024\n") +
         absl::StrReplaceAll(compact,
                             {{" / ", "\n"},
                              {"MAIN", R"(.function ["__EntryPoint"("""v:0:{}""")] main() {)"},
                              {"FRAME", "NullUninit\nNullUninit"}}) +
         "\n";
}

// Accepts a program that prints 42, and would not if its multiplications were subtractions. It
// reads each candidate from its listing, which must therefore verify.
class ProductTest final : public InterestingnessTest {
 public:
  bool reads_binary() const override { return false; }
  absl::StatusOr<std::optional<size_t>> FindFirstInteresting(
      absl::Span<const std::string> files, absl::FunctionRef<bool()> /*should_stop*/) override {
    for (size_t i = 0; i < files.size(); ++i) {
      if (Prints42(files[i]) && !Prints42(absl::StrReplaceAll(files[i], {{"Mul", "Sub"}})))
        return i;
    }
    return std::nullopt;
  }

 private:
  bool Prints42(absl::string_view listing) {
    Outcome outcome;
    evaluator_.Run(LoadProgram("candidate", listing).value(), {.budgets = {.steps = 2000}},
                   outcome);
    return outcome.termination == TerminationReason::kReturned && outcome.output == "42";
  }

  Evaluator evaluator_;
};

struct Case {
  const char* name;
  const char* program;
  uint64_t instructions;  // At most.
  const char* gone;
};

// Each prints 42 by way of Mul, which takes five instructions: Int, Int, Mul, Print, RetC.
constexpr Case kCases[] = {
    {"ObservedValues",
     R"(MAIN / Int 2 / Int 4 / Add / String "7 dwarfs" / CastInt / Mul / Print / PopC / Null / RetC / })",
     5, "dwarfs"},
    {"BranchesAndHandlers",
     R"(MAIN / .try_catch catch { / String "x" / IssetG / JmpNZ other / Int 6 / Jmp join / other: / Int 0 / join: / Int 7 / Mul / Print / RetC / } / catch: / Throw / })",
     5, "try_catch"},
    {"Loops",
     R"(.adata A = """v:1:{i:6;}"""; / MAIN / .numiters 1; / .declvars $all $each; / Vec @A / PopL $all / LIterInit <> 0 NK V:$each $all done / top: / .try_catch catch { / CGetL $each / Int 7 / Mul / Print / PopC / LIterNext <> 0 NK V:$each $all top / } / done: / Null / RetC / catch: / LIterFree 0 / Throw / })",
     5, "numiters"},
    {"CalleesBecomeTheEntryPoint",
     R"(MAIN / NullUninit / FRAME / Int 6 / Int 7 / FCallFuncD <> 2 2 "10" "" - "" "show" / PopC / RetC / } / .function show(inout $left, $right) { / CGetL $left / CGetL $right / Mul / Print / CGetL $left / RetM 2 / })",
     5, "show"},
    {"MethodsAreInlined",
     R"(MAIN / NewObjD "Child" / NullUninit / Int 6 / FCallObjMethodD <> 1 1 "" "" - "" "" NullThrows "times" / Print / RetC / } / .class Base { / .method [public] times($n) { / CGetL $n / Int 7 / Mul / RetC / } / } / .class Child extends Base { / })",
     5, ".class"},
    {"Units",
     R"(.filepath "/a.php"; / MAIN / FRAME / FCallFuncD <> 0 1 "" "" - "" "product" / Print / RetC / } / .filepath "/b.php"; / .function product() { / Int 6 / Int 7 / Mul / RetC / })",
     5, "product"},
    {"LoopsOf2026",
     R"(.adata A = """v:1:{i:6;}"""; / MAIN / .numiters 1; / .declvars $all; / Vec @A / PopL $all / IterInit <WithKeys> 0 $all done / top: / .try_catch catch { / IterGetValue <WithKeys> 0 $all / Int 7 / Mul / Print / IterSetValue <WithKeys> 0 $all / IterNext <WithKeys> 0 $all top / } / done: / Null / RetC None / catch: / IterFree 0 / Throw / })",
     5, "numiters"},
    {"NamedArgumentsAndCaseTypes",
     R"(.adata N = """v:2:{s:4:"left";s:5:"spare";}"""; / .case_type Factor = <"HH\\int">,<"HH\\string"> (1,1) """D:1:{s:4:"kind";i:31;}"""; / MAIN / FRAME / Int 6 / Null / Int 7 / FCallFuncD <> 3 1 "" "" @N - "" "times" / Print / RetC None / } / .function <"Factor" "Factor"> times(named $left, named $spare, $right) { / CGetL $left / CGetL $right / Mul / RetC All / })",
     5, "Factor"},
    {"OptionsOf2026",
     R"(.option "Eval.CheckPropTypeHints=1"; / MAIN / Int 2 / Int 4 / Add / Int 7 / Mul / Print / PopC / Null / RetC None / })",
     5, ".option"},
};

class ReducerTest : public testing::TestWithParam<Case> {
 protected:
  static Reduced ReduceCase(const ReduceOptions& options) {
    ProductTest test;
    const absl::StatusOr<Program> program = LoadProgram("case", Expand(GetParam().program));
    return Reduce(program.value(), test, options).value();
  }
};

TEST_P(ReducerTest, LeavesOnlyWhatMatters) {
  const Reduced reduced = ReduceCase({});
  ASSERT_TRUE(reduced.listing);
  EXPECT_TRUE(reduced.finished);
  EXPECT_LE(reduced.listing->instructions, GetParam().instructions) << reduced.listing->text;
  EXPECT_THAT(reduced.listing->text, Not(HasSubstr(GetParam().gone)));
}

TEST_P(ReducerTest, ABudgetOfCandidatesGivesOneResultForAnyNumberOfJobs) {
  const Reduced alone = ReduceCase({.max_candidates = 12});
  const Reduced together =
      ReduceCase({.environment = {.workers = {.jobs = 3}}, .max_candidates = 12});
  ASSERT_TRUE(alone.listing && together.listing);
  EXPECT_EQ(alone.listing->text, together.listing->text);
  EXPECT_EQ(together.candidates, 12);
  EXPECT_FALSE(together.finished);
}

INSTANTIATE_TEST_SUITE_P(, ReducerTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return std::string(info.param.name); });

CheckEnvironment MakeEnvironment() { return {.subject = CreateBuiltinSubject()}; }

Finding UnsetReadFinding() {
  return {.program = Expand(R"(MAIN / .declvars $unset; / Int 1 / Print / PopC / CGetL $unset / )"
                            "PopC / Int 2 / Print / RetC / }"),
          .settings = {.faults = {"unused-read-of-unset-local"}}};
}

TEST(ReduceFinding, KeepsTheSignatureAndSettings) {
  const Finding finding =
      ReplayFinding(UnsetReadFinding(), MakeEnvironment())->result.finding.value();
  const Reduction reduction = ReduceFinding(finding, {.environment = MakeEnvironment()}).value();
  ASSERT_TRUE(reduction.reduced);
  EXPECT_EQ(reduction.reduced->signature, finding.signature);
  EXPECT_EQ(reduction.reduced->settings.faults, finding.settings.faults);
  EXPECT_LE(reduction.reduced->instructions, 4);
}

TEST(ReduceFinding, HasNoResultForWhatDoesNotReproduce) {
  Finding finding = ReplayFinding(UnsetReadFinding(), MakeEnvironment())->result.finding.value();
  finding.settings = {};
  EXPECT_FALSE(ReduceFinding(finding, {.environment = MakeEnvironment()})->reduced);
  finding.program.clear();
  EXPECT_FALSE(ReduceFinding(finding, {.environment = MakeEnvironment()})->reduced);
}

}  // namespace
}  // namespace hhfuzz
