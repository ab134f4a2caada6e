#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hhfuzz {

inline constexpr uint32_t kUnmatched = ~uint32_t{0};

// For each element of `after`, its index in `before` within a longest common subsequence, or
// kUnmatched. It takes time in the product of the length and the number of differences. After 2,000
// differences, the rest is left unmatched.
std::vector<uint32_t> MatchSequences(const std::vector<uint64_t>& before,
                                     const std::vector<uint64_t>& after);
// The same for lines of text.
std::vector<uint32_t> MatchLines(absl::Span<const absl::string_view> before,
                                 absl::Span<const absl::string_view> after);

}  // namespace hhfuzz
