#pragma once

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "fuzz/corpus/entry.h"

namespace hhfuzz {

// The indexes, in order, of a small set of candidates that has every feature of them all, and in
// which none is redundant. It prefers those that bring the most features for their cost.
std::vector<size_t> Distill(absl::Span<const Candidate> candidates);

}  // namespace hhfuzz
