#pragma once

#include <cstdint>

#include "oracle/findings/signature.h"

namespace hhfuzz {

// The checks beyond the comparison of two runs. Each costs as much as that comparison or more.
struct PropertyChecks {
  bool determinism = false;   // Another optimizer, with another history, gives the same program.
  bool twice = false;         // The optimized program passes the check too.
  bool subsets = false;       // So does the program under half of its rules, and the other half.
  bool round_trips = false;   // It survives text and binary, optimized or not.
  bool monotonicity = false;  // Knowing less of an operand never gives more about a result.

  static PropertyChecks All() { return {true, true, true, true, true}; }
  // At most one, for about one seed in a hundred. `seed` must be well mixed.
  static PropertyChecks Sample(uint64_t seed) {
    const uint64_t draw = seed >> 55;
    return {draw == 0, draw == 1, draw == 2, draw == 3, draw == 4};
  }
  // Those that can give `signature` again from a finding's own program and settings.
  static PropertyChecks ForSignature(const Signature& signature) {
    // A worker can crash or hang in any of them.
    if (signature.IsWorkerFailure()) return All();
    return {.determinism = signature.kind == SignatureKind::kNondeterministic,
            .round_trips = signature.kind == SignatureKind::kRoundTrip,
            .monotonicity = signature.kind == SignatureKind::kNonMonotone ||
                            signature.kind == SignatureKind::kCheck};
  }

  bool operator==(const PropertyChecks&) const = default;
};

}  // namespace hhfuzz
