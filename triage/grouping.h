#pragma once

// One bug often has several signatures. These heuristics choose the findings that are shown
// together. A group never affects a status, so a wrong guess hides nothing.

#include <vector>

#include "absl/types/span.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// The signatures of those of `others` that look like the same bug as `finding`. All should be
// reduced, and only their signatures, culprits and symptoms are used.
std::vector<Signature> FindSimilar(const Finding& finding, absl::Span<const Finding> others);

// The same question for `variant`, which was met while shrinking the program of `reduced`.
bool IsSimilarVariant(const Finding& reduced, const Finding& variant);

}  // namespace hhfuzz
