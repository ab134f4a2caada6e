#include "oracle/differential/difference.h"

#include <algorithm>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "evaluator/outcome_text.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

const Diagnostic* FindDiagnosticAt(const Outcome& outcome, size_t offset) {
  for (const Diagnostic& diagnostic : outcome.diagnostics) {
    if (diagnostic.begin <= offset && offset < diagnostic.end) return &diagnostic;
  }
  return nullptr;
}

std::string GetTextWithoutLine(const Outcome& outcome, const Diagnostic& diagnostic) {
  const absl::string_view output = outcome.output;
  return absl::StrReplaceAll(output.substr(diagnostic.begin, diagnostic.end - diagnostic.begin),
                             {{absl::StrCat("line ", diagnostic.line), "line"}});
}

bool EndedRun(const Outcome& outcome, const Diagnostic* diagnostic) {
  return diagnostic != nullptr && EndedInError(outcome) &&
         diagnostic == &outcome.diagnostics.back();
}

// Flattening traits changes which class a link error names, so its wording is not compared.
absl::string_view GetComparedOutput(const Outcome& outcome, bool both_failed_to_link) {
  const absl::string_view output = outcome.output;
  if (!both_failed_to_link || outcome.diagnostics.empty()) return output;
  return output.substr(0, outcome.diagnostics.back().begin);
}

Difference ClassifyOutputs(const Outcome& original, const Outcome& optimized) {
  const size_t offset = CountCommonPrefixBytes(original.output, optimized.output);
  const Diagnostic* before = FindDiagnosticAt(original, offset);
  const Diagnostic* after = FindDiagnosticAt(optimized, offset);
  if (before == nullptr && after == nullptr) return Difference::kOutput;
  if (before != nullptr && after != nullptr && before->line != after->line &&
      GetTextWithoutLine(original, *before) == GetTextWithoutLine(optimized, *after)) {
    return Difference::kLine;
  }
  if (EndedRun(original, before) || EndedRun(optimized, after)) return Difference::kException;
  return Difference::kDiagnostic;
}

// Without the error that the evaluator itself prints when the depth budget ends a run.
absl::string_view GetProgramOutput(const Outcome& outcome) {
  const absl::string_view output = outcome.output;
  if (outcome.termination != TerminationReason::kDepthBudget || outcome.diagnostics.empty()) {
    return output;
  }
  const Diagnostic& last = outcome.diagnostics.back();
  return last.severity == Severity::kError ? output.substr(0, last.begin) : output;
}

// Why an optimized run that printed nothing wrong is incomplete.
Difference ClassifyEarlyTermination(const Outcome& optimized) {
  switch (optimized.termination) {
    case TerminationReason::kUnsupported:
      return Difference::kUnsupported;
    case TerminationReason::kUndefinedBehavior:
      return Difference::kUndefinedBehavior;
    case TerminationReason::kNoEntryPoint:
      return Difference::kInvalidCode;
    default:
      return Difference::kBudgetExceeded;
  }
}

// For two runs of which at least one is incomplete.
std::optional<Difference> ComparePrefixes(const Outcome& original, const Outcome& optimized) {
  const absl::string_view expected = GetSpecifiedOutput(original);
  const absl::string_view actual = GetProgramOutput(optimized);
  const bool is_fully_specified = IsFullySpecified(original);
  if (!is_fully_specified && absl::StartsWith(actual, expected)) return std::nullopt;
  if (IsConclusive(optimized.termination) || !absl::StartsWith(expected, actual)) {
    return ClassifyOutputs(original, optimized);
  }
  const Difference difference = ClassifyEarlyTermination(optimized);
  // The original may have used all of its own budget to get that far.
  if (difference == Difference::kBudgetExceeded && !is_fully_specified) return std::nullopt;
  return difference;
}

bool HaveSameDiagnostics(const Outcome& a, const Outcome& b) {
  return std::ranges::equal(a.diagnostics, b.diagnostics,
                            [](const Diagnostic& x, const Diagnostic& y) {
                              return x.severity == y.severity && x.line == y.line;
                            });
}

template <typename T>
T ScaleBudget(T budget, T factor, T slack) {
  constexpr T kMax = std::numeric_limits<T>::max();
  return budget > (kMax - slack) / factor ? kMax : budget * factor + slack;
}

}  // namespace

absl::string_view NameOf(Difference difference) {
  switch (difference) {
    case Difference::kInvalidCode:
      return "invalid-code";
    case Difference::kOutput:
      return "output";
    case Difference::kDiagnostic:
      return "diagnostic";
    case Difference::kLine:
      return "line";
    case Difference::kException:
      return "exception";
    case Difference::kExitStatus:
      return "exit-status";
    case Difference::kUndefinedBehavior:
      return "broken-promise";
    case Difference::kUnsupported:
      return "unsupported";
    case Difference::kBudgetExceeded:
      return "runaway";
  }
  return {};
}

bool EndedInError(const Outcome& outcome) {
  return outcome.termination == TerminationReason::kUncaughtException ||
         outcome.termination == TerminationReason::kFatalError;
}

bool IsFullySpecified(const Outcome& original) {
  return IsConclusive(original.termination) && !original.unspecified;
}

absl::string_view GetSpecifiedOutput(const Outcome& original) {
  const absl::string_view output = GetProgramOutput(original);
  return original.unspecified ? output.substr(0, original.unspecified->output_size) : output;
}

bool IsComparable(const Outcome& original) {
  // An optimizer may rely on a precondition anywhere, even before the point where it is violated.
  if (original.termination == TerminationReason::kUndefinedBehavior) return false;
  return IsFullySpecified(original) || !GetSpecifiedOutput(original).empty();
}

Budgets GetOptimizedBudgets(const Budgets& allowed, const Outcome& original) {
  const auto printed = static_cast<int64_t>(original.output.size());
  const int64_t steps = ScaleBudget<int64_t>(original.steps, 32, 50'000);
  return {.steps = IsFullySpecified(original) ? steps : std::min(steps, allowed.steps),
          .memory_bytes = ScaleBudget<int64_t>(allowed.memory_bytes, 4, 0),
          .output_bytes = std::max(ScaleBudget<int64_t>(printed, 2, 1 << 16), allowed.output_bytes),
          .call_depth = ScaleBudget<int32_t>(allowed.call_depth, 4, 0)};
}

std::optional<Difference> CompareOutcomes(const Outcome& original, const Outcome& optimized) {
  if (!IsFullySpecified(original) || !IsConclusive(optimized.termination)) {
    return ComparePrefixes(original, optimized);
  }
  const bool unlinked = original.is_link_error && optimized.is_link_error;
  if (GetComparedOutput(original, unlinked) != GetComparedOutput(optimized, unlinked)) {
    return ClassifyOutputs(original, optimized);
  }
  if (unlinked) return std::nullopt;
  // A handler may have kept these out of the output.
  if (original.termination != optimized.termination || original.detail != optimized.detail) {
    return EndedInError(original) || EndedInError(optimized) ? Difference::kException
                                                             : Difference::kExitStatus;
  }
  if (original.exit_status != optimized.exit_status) return Difference::kExitStatus;
  if (!HaveSameDiagnostics(original, optimized)) return Difference::kDiagnostic;
  return std::nullopt;
}

std::string DescribeDifference(const Outcome& original, const Outcome& optimized) {
  const auto describe_end = [](const Outcome& outcome) {
    return absl::StrCat(DescribeTermination(outcome), ", exit status ", outcome.exit_status);
  };
  const size_t offset = CountCommonPrefixBytes(original.output, optimized.output);
  const bool is_incomplete =
      !IsConclusive(optimized.termination) && offset == optimized.output.size();
  if (is_incomplete || original.output == optimized.output) {
    return absl::StrCat("The runs end differently.\n  original:  ", describe_end(original),
                        "\n  optimized: ", describe_end(optimized));
  }
  return absl::StrCat("The outputs differ at line ", GetLineNumberAt(original.output, offset),
                      ".\n  original:  ", QuoteLineAt(original.output, offset),
                      "\n  optimized: ", QuoteLineAt(optimized.output, offset));
}

}  // namespace hhfuzz
