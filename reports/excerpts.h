#pragma once

// The parts of a long listing, or of two long outputs, that a reader needs.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

struct ExcerptLine {
  enum Kind : uint8_t { kPlain, kBlamed, kRemoved, kAdded, kGap };

  Kind kind = kPlain;
  std::string text;     // EscapeNonPrintable. For a gap, it says what is left out.
  uint64_t number = 0;  // In a listing, counted from 1.
};
using Excerpt = std::vector<ExcerptLine>;

// The whole listing if it has at most `max_lines`, and otherwise about that many, around the
// blamed ones.
Excerpt ListingExcerpt(absl::string_view listing, const std::vector<uint64_t>& blamed_lines,
                       size_t max_lines);

// How the optimized run's output and ending differ from the original's. Empty if either is absent,
// or they are the same.
Excerpt OutcomeDiff(const Finding& finding);
// As a unified diff would have it.
std::string PrintDiff(const Excerpt& diff);
// What to say in place of an empty diff.
std::string DescribeOutcomes(const Finding& finding);

}  // namespace hhfuzz
