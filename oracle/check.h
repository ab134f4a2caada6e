#pragma once

// The options and the result of checking one program.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "evaluator/evaluator.h"
#include "oracle/backends/coverage.h"
#include "oracle/backends/test_subject.h"
#include "oracle/findings/finding.h"
#include "oracle/findings/known_findings.h"
#include "oracle/findings/verdict.h"
#include "oracle/properties/property_checks.h"
#include "support/process/serialization.h"

namespace hhfuzz {

// Ample for a generated program, and small enough that an endless one costs milliseconds.
inline constexpr Budgets kFuzzingBudgets = {.steps = kFuzzingStepBudget,
                                            .memory_bytes = 16 << 20,
                                            .output_bytes = 1 << 20,
                                            .call_depth = 1000};

struct CheckOptions {
  OptimizeOptions optimize;
  Budgets budgets = kFuzzingBudgets;  // Of the original run.
  bool claims = true;
  PropertyChecks properties;
  // The program is valid by construction, so it is verified only if the verdict is not agreement.
  // If it is invalid after all, the check may crash.
  bool is_trusted = false;
  bool coverage = false;
  // Whether a failure of an external subject is confirmed even after the worker is asked to stop.
  bool finishes_confirmation = true;
  // A listed failure in a batch is described without being confirmed. It must outlive the check.
  const KnownFindings* known = nullptr;
  bool uses_prefetched = true;         // See Oracle::Prefetch().
  std::optional<uint16_t> focus_rule;  // See Coverage::focus_sites.
};

// The reason of a prefetched program that the optimizer did not get to.
inline constexpr char kSkippedReason[] = "skipped";

// One program of a batch, which must verify. Both must last until the next one is requested.
struct PrefetchRequest {
  const Program* program = nullptr;  // Null if there is none for this index.
  const CheckOptions* options = nullptr;
};
using PrefetchSource = absl::FunctionRef<PrefetchRequest(size_t index)>;

struct CheckResult {
  Verdict verdict = Verdict::kAgree;
  Signature signature;  // Of a finding.
  // Without its origin. It is absent only if the caller declined to have it described.
  std::optional<Finding> finding;
  std::string reason;  // Why it is inconclusive. It holds no value from the program.

  uint64_t instructions = 0;
  // Of the original run.
  uint64_t instructions_reached = 0;
  uint64_t steps = 0;
  TerminationReason termination = TerminationReason::kReturned;
  uint64_t rewrites = 0;

  static CheckResult FromFinding(Finding finding) {
    const uint64_t instructions = finding.instructions;
    return {.verdict = Verdict::kFinding,
            .signature = finding.signature,
            .finding = std::move(finding),
            .instructions = instructions};
  }

  HH_SERIALIZABLE(verdict, signature, finding, reason, instructions, instructions_reached, steps,
                  termination, rewrites)
};

// A finding with the settings that it was found under, and with no program or outcomes.
Finding MakeFinding(const Violation& violation, const TestSubject& subject,
                    const CheckOptions& options);

}  // namespace hhfuzz
