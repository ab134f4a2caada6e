#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "evaluator/evaluator.h"

namespace hhfuzz {

// The first way in which optimized code departs from the original.
enum class Difference : uint8_t {
  kInvalidCode,  // It does not verify.
  kOutput,
  kDiagnostic,  // A notice or warning was added, lost or reworded.
  kLine,        // Only a diagnostic's line number changed.
  kException,   // The uncaught exception or the fatal error.
  kExitStatus,
  kUndefinedBehavior,
  kUnsupported,     // Only the optimized run needs something that the evaluator lacks.
  kBudgetExceeded,  // It exceeded GetOptimizedBudgets().
};
absl::string_view NameOf(Difference difference);

// Whether the run ended in an uncaught exception or a fatal error.
bool EndedInError(const Outcome& outcome);
// Whether `original` ran to its end with no unspecified behaviour. Otherwise an optimized run is
// bound only to the start of its output, and agreement is inconclusive.
bool IsFullySpecified(const Outcome& original);
// What every correct optimized run prints first.
absl::string_view GetSpecifiedOutput(const Outcome& original);
// Whether a run of the optimized program could contradict `original` at all.
bool IsComparable(const Outcome& original);

// What optimized code may use, given what the original was allowed and what it took. Exceeding
// this is a bug if the original is fully specified, and the bound on steps keeps an endless loop
// cheap to recognize.
Budgets GetOptimizedBudgets(const Budgets& allowed, const Outcome& original);

// Requires IsComparable(original). Returns nothing if `optimized` agrees with all that it
// specifies.
std::optional<Difference> CompareOutcomes(const Outcome& original, const Outcome& optimized);

// Where two outcomes first differ.
std::string DescribeDifference(const Outcome& original, const Outcome& optimized);

}  // namespace hhfuzz
