#include "oracle/differential/machine_comparison.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "oracle/differential/difference.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// The detail of a signature, or empty if the runs agree.
std::string ClassifyDifference(const ExternalRun& run, const ExternalRun& other) {
  if (run.abnormal_exit != other.abnormal_exit) {
    return run.abnormal_exit.empty() ? other.abnormal_exit : run.abnormal_exit;
  }
  if (!run.abnormal_exit.empty()) return "";
  if (run.output != other.output) return std::string(NameOf(Difference::kOutput));
  return run.exit_status != other.exit_status ? std::string(NameOf(Difference::kExitStatus)) : "";
}

std::string DescribeRun(const ExternalRun& run, const ExternalRun& expected) {
  if (!run.abnormal_exit.empty()) return absl::StrCat("ended in ", run.abnormal_exit, ".");
  if (run.output == expected.output) {
    return absl::StrCat("exited with status ", run.exit_status, ", and the evaluator with ",
                        expected.exit_status, ".");
  }
  const size_t offset = CountCommonPrefixBytes(run.output, expected.output);
  return absl::StrCat("differs from the evaluator at line ",
                      GetLineNumberAt(expected.output, offset),
                      ".\n  evaluator: ", QuoteLineAt(expected.output, offset),
                      "\n  engine:    ", QuoteLineAt(run.output, offset));
}

struct Outlier {
  const char* origin;
  const char* introduction;  // The start of the explanation.
};

Outlier FindOutlier(absl::Span<const ExternalRun> runs, bool first_agrees, bool last_agrees) {
  if (runs.size() == 1) return {"", "The engine "};
  if (first_agrees) return {"second", "The second engine stands alone. It "};
  if (last_agrees) return {"first", "The first engine stands alone. It "};
  if (ClassifyDifference(runs.front(), runs.back()).empty()) {
    return {"evaluator", "The evaluator stands alone. Each engine "};
  }
  return {"all", "No two of the three agree. The first engine "};
}

}  // namespace

std::optional<MachineDivergence> CompareMachines(const Outcome& outcome,
                                                 absl::Span<const ExternalRun> runs) {
  const ExternalRun expected = {.exit_status = outcome.exit_status, .output = outcome.output};
  const bool first_agrees = ClassifyDifference(runs.front(), expected).empty();
  const bool last_agrees = ClassifyDifference(runs.back(), expected).empty();
  if (first_agrees && last_agrees) return std::nullopt;
  const ExternalRun& run = first_agrees ? runs.back() : runs.front();
  const Outlier outlier = FindOutlier(runs, first_agrees, last_agrees);
  return MachineDivergence{
      .violation = {.signature = {SignatureKind::kEngine, outlier.origin,
                                  ClassifyDifference(run, expected)},
                    .explanation =
                        absl::StrCat(outlier.introduction, DescribeRun(run, expected), run.log)},
      .run = {.termination = run.abnormal_exit.empty() ? "the engine exited" : run.abnormal_exit,
              .exit_status = run.exit_status,
              .output = run.output.substr(0, 2 * expected.output.size() + (1 << 16))}};
}

}  // namespace hhfuzz
