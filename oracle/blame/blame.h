#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "oracle/backends/optimizer_backend.h"

namespace hhfuzz {

struct Blame {
  // The first rewrite after which the program fails. Absent if it fails with no rewrites at all.
  std::optional<Rewrite> rewrite;
  // Whether the program passes with that rule, and no other, switched off.
  bool confirmed = false;
  // Under these options, that rewrite is the first to be refused.
  OptimizeOptions options_before;
};

// Optimizes the program under these options and says whether the result misbehaves. If it does,
// `rewrites` becomes the rewrites that were made.
using FailureTest =
    absl::FunctionRef<bool(const OptimizeOptions& options, std::vector<Rewrite>& rewrites)>;

// Bisects the rewrites of a program that fails under `options`, having made `rewrites`.
//
// The rewrite found may only have exposed another rule's mistake. So if the program still fails
// with its rule off, the search is repeated without that rule, a few times at most. If no rule is
// confirmed, the first suspect is returned.
Blame FindBlame(const OptimizeOptions& options, std::vector<Rewrite> rewrites,
                const RuleSet& assertion_rules, FailureTest fails);

}  // namespace hhfuzz
