#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/values/array.h"
#include "bytecode/values/host.h"

namespace hhfuzz {

// Whether the first item belongs after the second.
using IsAfter = absl::FunctionRef<Result<bool>(uint32_t first, uint32_t second)>;

// Sorts with the comparisons that HHVM makes, in the same order. They are observable, and they
// decide the order of ties, since the sort is not stable beyond 16 items. For any results of
// `is_after`, `items` ends as a permutation of itself. After a failure it stops calling `is_after`,
// and returns false.
[[nodiscard]] bool SortLikeHhvm(absl::Span<uint32_t> items, IsAfter is_after);

// Negative, zero or positive, as the first item is before, equal to or after the second.
using ThreeWayOrder = absl::FunctionRef<Result<int>(uint32_t first, uint32_t second)>;

// As SortLikeHhvm(), for the quicksort that array_multisort() and array_udiff() keep from PHP.
[[nodiscard]] bool SortLikePhp(absl::Span<uint32_t> items, ThreeWayOrder order);

// The positions of the elements of `array`, in order.
std::vector<uint32_t> ListPositions(const Array& array);

// Negative, zero or positive, in the order in which "a2" precedes "a10".
int CompareNaturally(absl::string_view left, absl::string_view right, bool ignore_case);

}  // namespace hhfuzz
