// Runs the optimizer's golden cases, so that an expected output cannot be a wrong one.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "optimizer/golden_testing.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "oracle/oracle.h"

namespace hhfuzz::golden {
namespace {

// Calls f with tuples of sixteen values that are opaque to the optimizer, once for each number in
// @Tuples. A failed type hint becomes an exception, so that the other calls still run.
constexpr char kDriver[] = R"(
.adata Samples = """v:15:{N;b:0;b:1;i:0;i:1;i:2;d:-0;d:1.5;s:0:\"\";s:1:\"0\";s:1:\"a\";v:0:{}v:2:{i:1;i:2;}D:1:{s:1:\"a\";i:1;}k:1:{i:1;}}""";
.adata Tuples = """v:%d:{%s}""";
.function [dyn_callable] golden_throw($level, $message, ...$rest) {
  NewObjD "Exception"
  Dup
  NullUninit
  CGetL $message
  FCallCtor <> 1 1 "" "" - "" ""
  PopC
  Throw
}
.function ["__EntryPoint"("""v:0:{}""")] golden_main() {
  .declvars $samples $remaining $i $result;
  NullUninit
  NullUninit
  ResolveFunc "golden_throw"
  Int 4096
  FCallFuncD <> 2 1 "" "" - "" "set_error_handler"
  PopC
  NullUninit
  NullUninit
  Vec @Samples
  NewObjD "stdClass"
  AddNewElemC
  FCallFuncD <> 1 1 "" "" - "" "__hhvm_intrinsics\\launder_value"
  PopL $samples
  Int %d
  PopL $remaining
next:
  Vec @Tuples
  IncDecL $remaining PreDec
  Int 0
  ArrayIdx
  PopL $i
  .try_catch caught {
    %s
    PopL $result
  }
  Jmp show
caught:
  NullUninit
  FCallObjMethodD <> 0 1 "" "" - "" "" NullThrows "getMessage"
  PopL $result
show:
  NullUninit
  NullUninit
  CGetL $result
  FCallFuncD <> 1 1 "" "" - "" "var_dump"
  PopC
  CGetL $remaining
  JmpNZ next
  Null
  RetC
}
)";

// Each argument is chosen by four bits of $i, so two parameters get every pair of samples.
std::string FormatCall(const Func& f) {
  constexpr int kShifts[] = {0, 4, 2, 1, 3};
  const std::string markers = "NullUninit\nNullUninit\n";
  std::string call = markers;
  std::string inout;
  for (size_t i = 0; i < f.params.size(); ++i) {
    if (f.params[i].is_inout) call.insert(0, "NullUninit\n");
    inout += f.params[i].is_inout ? '1' : '0';
    absl::StrAppend(&call, "CGetL $i\nInt ", kShifts[i % std::size(kShifts)],
                    "\nShr\nInt 15\nBitAnd\nBaseL $samples Warn Any\nQueryM 1 CGet EC:0 Any\n");
  }
  const auto results = 1 + std::ranges::count(inout, '1');
  absl::StrAppendFormat(&call, "FCallFuncD <> %d %d \"%s\" \"\" - \"\" \"f\"\n", f.params.size(),
                        results, inout);
  if (results > 1) return absl::StrCat(call, "NewVec ", results);
  if (f.flags.has(FuncFlag::kAsync) == f.flags.has(FuncFlag::kGenerator)) return call;
  if (f.flags.has(FuncFlag::kGenerator)) return call + "CastVec";
  return markers + call + R"(FCallFuncD <> 1 1 "" "" - "" "HH\\Asio\\join")";
}

constexpr char kAgree[] = "agree";

bool IsUndefinedBehavior(absl::string_view verdict) {
  return absl::StartsWith(verdict, "inconclusive: broken-promise");
}

// Null if the case has its own entry point, or no function f.
const Func* FindSampledFunction(const Case& c, const Program& program) {
  if (absl::StrContains(c.listing, "__EntryPoint")) return nullptr;
  for (const Func& func : program.units[0].functions) {
    if (program.pool->text(func.name) == "f") return &func;
  }
  return nullptr;
}

// The case, with an entry point that calls `f` with each of `tuples`.
absl::StatusOr<Program> LoadWithDriver(const Case& c, const Func& f, absl::Span<const int> tuples) {
  std::string elements;
  for (const int tuple : tuples) absl::StrAppend(&elements, "i:", tuple, ";");
  return LoadProgram(c.name, c.listing + absl::StrFormat(kDriver, tuples.size(), elements,
                                                         tuples.size(), FormatCall(f)));
}

class GoldenRunTest : public testing::TestWithParam<Case> {
 protected:
  // Returns kAgree, a finding's signature, or "inconclusive: REASON".
  std::string GetVerdict(const Program& program, const OptimizerOptions& options) {
    WorkerStatus worker_status;
    const CheckOptions check = {.optimize = {.faults = options.faults,
                                             .disabled_rules = options.disabled_rules,
                                             .max_rewrites = options.max_rewrites,
                                             .unlimited_rules = options.unlimited_rules}};
    CheckResult result;
    EXPECT_EQ(oracle_.Check(program, check, worker_status, result), absl::OkStatus());
    if (result.verdict == Verdict::kAgree) return kAgree;
    return result.verdict == Verdict::kFinding ? result.signature.ToString()
                                               : "inconclusive: " + result.reason;
  }

  // Undefined behaviour makes a whole run inconclusive. So this runs each of `tuples` alone, and
  // removes those that have it.
  void RemoveUndefinedTuples(const Func& f, std::vector<int>& tuples) {
    const size_t removed_count = std::erase_if(tuples, [&](int tuple) {
      const absl::StatusOr<Program> program = LoadWithDriver(GetParam(), f, {tuple});
      return program.ok() && IsUndefinedBehavior(GetVerdict(*program, {.max_rewrites = 0}));
    });
    ASSERT_NE(removed_count, 0U) << "marked `undefined-behavior`, but no sample has it";
    ASSERT_FALSE(tuples.empty()) << "every sample has undefined behaviour";
  }

  void SetUp() override {
    const Case& c = GetParam();
    ASSERT_EQ(absl::StrJoin(c.errors, "\n"), "");
    const absl::StatusOr<Program> declared = LoadProgram(c.name, c.listing);
    ASSERT_TRUE(declared.ok()) << declared.status();
    const Func* f = FindSampledFunction(c, *declared);
    if (f == nullptr) {
      ASSERT_FALSE(c.has_undefined_behavior) << "`undefined-behavior` needs a function f";
      program_ = declared;
      return;
    }
    std::vector<int> tuples(size_t{1} << 4 * std::min<size_t>(f->params.size(), 2));
    std::iota(tuples.begin(), tuples.end(), 1);
    if (c.has_undefined_behavior) {
      ASSERT_NO_FATAL_FAILURE(RemoveUndefinedTuples(*f, tuples));
    }
    program_ = LoadWithDriver(c, *f, tuples);
    ASSERT_TRUE(program_.ok()) << program_.status();
  }

  absl::StatusOr<Program> program_;

 private:
  Oracle oracle_{CreateBuiltinSubject()};
};

TEST_P(GoldenRunTest, KeepsItsBehaviorAndCatchesItsFaults) {
  const Case& c = GetParam();
  EXPECT_EQ(GetVerdict(*program_, {}), kAgree);
  ASSERT_EQ(GetVerdict(*program_, c.options), kAgree);
  Optimized optimized;
  Optimizer().Run(*program_, c.options, optimized);
  ForEachRefusal(c.options, optimized.rewrites, [&](const OptimizerOptions& options) {
    EXPECT_EQ(GetVerdict(*program_, options), kAgree);
  });
  for (const ExpectedFinding& expected : c.catches) {
    OptimizerOptions faulty = c.options;
    faulty.faults = expected.fault;
    EXPECT_EQ(GetVerdict(*program_, faulty), expected.signature) << expected.fault_name;
  }
}

INSTANTIATE_TEST_SUITE_P(, GoldenRunTest, testing::ValuesIn(ReadCases()), GetTestName);

}  // namespace
}  // namespace hhfuzz::golden
