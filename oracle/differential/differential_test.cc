#include "oracle/differential/differential.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>

#include "oracle/oracle.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

// Turns every program into the same one, or fails.
class FixedBackend final : public OptimizerBackend {
 public:
  explicit FixedBackend(absl::StatusOr<Program> output) : output_(std::move(output)) {}

  BackendCapabilities GetCapabilities() const override { return {}; }
  absl::Status OptimizeBatch(absl::Span<const Program> programs, const OptimizeOptions& /*options*/,
                             WorkerStatus& /*worker_status*/,
                             absl::Span<OptimizeResult> results) override {
    if (!output_.ok()) return output_.status();
    results.front() = {.program = {.pool = programs.front().pool}};
    return ReadListing("output", PrintProgram(*output_), std::nullopt, results.front().program);
  }

 private:
  absl::StatusOr<Program> output_;
};

// Returns the difference, the signature of a false claim, the reason for being inconclusive,
// "agree" or the error.
std::string CheckOptimizedTo(const Program& original, const absl::StatusOr<Program>& optimized) {
  Oracle oracle({.create_backend = [&] { return std::make_unique<FixedBackend>(optimized); }});
  WorkerStatus worker_status;
  CheckResult result;
  const absl::Status status = oracle.Check(original, {}, worker_status, result);
  if (!status.ok()) return status.ToString();
  if (result.signature.kind == SignatureKind::kOptimizer) return result.finding.value().symptom;
  return result.verdict == Verdict::kAgree ? "agree" : result.signature.ToString() + result.reason;
}

std::string Print(int number) { return absl::StrCat("Int ", number, "|Print|PopC|"); }

// Each leaves the rest of a run unspecified or unknown.
struct Interruption {
  const char* reason;
  const char* code;
};

constexpr Interruption kInterruptions[] = {
    {"step-budget", "top:|False|JmpZ top|"},
    {"depth-budget", R"(NullUninit|NullUninit|FCallFuncD <> 0 1 "" "" - "" "recurse"|PopC|)"},
    {"unsupported: getmypid",
     R"(NullUninit|NullUninit|FCallFuncD <> 0 1 "" "" - "" "getmypid"|PopC|)"},
    {"nan-identity", "Double NAN|NewVec 1|Dup|Same|PopC|"},
    {"unlinked-class",
     R"(Null|InstanceOfD "Orphan"|PopC|String "Orphan"|True|OODeclExists Class|PopC|)"},
};

constexpr absl::string_view kDeclarations = R"(
.function recurse() {
  NullUninit
  NullUninit
  FCallFuncD <> 0 1 "" "" - "" "recurse"
  RetC
}
.unit;
.filepath "/other.php";
.class Orphan extends Absent {}
)";

Program MakeInterrupted(int before, absl::string_view interruption, int after) {
  return MakeProgram(absl::StrCat(Print(before), interruption, Print(after), "Null|RetC"),
                     kDeclarations);
}

TEST(DifferentialTest, ComparesTheOutputThatPrecedesAnInterruption) {
  for (const auto& [reason, code] : kInterruptions) {
    SCOPED_TRACE(reason);
    const Program original = MakeInterrupted(1, code, 2);
    EXPECT_THAT(CheckOptimizedTo(original, original),
                testing::StartsWith(std::string(reason).substr(0, 11)));
    EXPECT_EQ(CheckOptimizedTo(original, MakeInterrupted(1, "", 9)),
              CheckOptimizedTo(original, original));
    EXPECT_EQ(CheckOptimizedTo(original, MakeInterrupted(9, code, 2)), "output");
    EXPECT_EQ(CheckOptimizedTo(original, MakeProgram("Null|RetC")), "output");
  }
}

TEST(DifferentialTest, AnInterruptionOfOnlyTheOptimizedRunExcusesNothing) {
  const Program original = MakeInterrupted(1, "", 2);
  const auto check = [&](size_t index, int after) {
    return CheckOptimizedTo(original, MakeInterrupted(1, kInterruptions[index].code, after));
  };
  EXPECT_EQ(check(0, 2), "runaway");
  EXPECT_EQ(check(1, 2), "runaway");
  EXPECT_EQ(check(2, 2), "unsupported");
  for (const size_t index : {3, 4}) {
    EXPECT_EQ(check(index, 2), "agree");
    EXPECT_EQ(check(index, 9), "output");
  }
}

TEST(DifferentialTest, UndefinedBehaviorInTheOriginalAllowsAnything) {
  const Program original = MakeInterrupted(1, "Null|AssertRATStk 0 Int|PopC|", 2);
  EXPECT_EQ(CheckOptimizedTo(original, MakeInterrupted(9, "", 9)), "broken-promise: AssertRATStk");
  EXPECT_EQ(CheckOptimizedTo(MakeInterrupted(1, "", 2), original), "claim:assertion:Null:null");
}

TEST(DifferentialTest, AFailureOfTheHarnessIsNoVerdict) {
  EXPECT_EQ(CheckOptimizedTo(MakeProgram("Null|RetC"), absl::UnavailableError("cannot fork")),
            "UNAVAILABLE: cannot fork");
}

}  // namespace
}  // namespace hhfuzz
