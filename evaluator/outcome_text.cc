#include "evaluator/outcome_text.h"

#include "absl/strings/str_cat.h"

namespace hhfuzz {

absl::string_view NameOf(TerminationReason termination) {
  switch (termination) {
    case TerminationReason::kReturned:
      return "returned";
    case TerminationReason::kExited:
      return "exited";
    case TerminationReason::kUncaughtException:
      return "uncaught-exception";
    case TerminationReason::kFatalError:
      return "fatal-error";
    case TerminationReason::kNoEntryPoint:
      return "no-entry-point";
    case TerminationReason::kUnsupported:
      return "unsupported";
    case TerminationReason::kUndefinedBehavior:
      return "broken-promise";
    case TerminationReason::kStepBudget:
      return "step-budget";
    case TerminationReason::kMemoryBudget:
      return "memory-budget";
    case TerminationReason::kDepthBudget:
      return "depth-budget";
    case TerminationReason::kOutputBudget:
      return "output-budget";
    case TerminationReason::kStoppedByObserver:
      return "stopped-by-observer";
  }
  return {};
}

std::string DescribeTermination(const Outcome& outcome) {
  return absl::StrCat(NameOf(outcome.termination), outcome.detail.empty() ? "" : ": ",
                      outcome.detail);
}

std::string GetInconclusiveReason(const Outcome& outcome) {
  if (outcome.unspecified) {
    const bool is_nan = outcome.unspecified->kind == UnspecifiedBehavior::Kind::kNanIdentity;
    return is_nan ? "nan-identity" : "unlinked-class";
  }
  if (outcome.termination == TerminationReason::kUnsupported) return DescribeTermination(outcome);
  if (outcome.termination != TerminationReason::kUndefinedBehavior)
    return std::string(NameOf(outcome.termination));
  const absl::string_view opcode =
      absl::string_view(outcome.detail).substr(0, outcome.detail.find(':'));
  return absl::StrCat(NameOf(outcome.termination), ": ", opcode);
}

}  // namespace hhfuzz
