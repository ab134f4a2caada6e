#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace hhfuzz {

// Calls visit(index), in order, for each index below `count` for which predicate(index) holds.
//
// Branches on a new program's instructions are unpredictable, and a misprediction costs more than
// ten tests. So this evaluates `predicate` for 64 indices before it visits any of them. That is
// faster only if `predicate`, which is called once for each index, is branch-free.
template <typename Predicate, typename Visit>
void ForEachWhere(size_t count, Predicate predicate, Visit visit) {
  for (uint32_t first = 0; first < count; first += 64) {
    uint64_t found = 0;
    for (auto index = static_cast<uint32_t>(std::min<size_t>(count, first + 64)); index > first;) {
      found = 2 * found + (predicate(--index) ? 1 : 0);
    }
    for (; found != 0; found &= found - 1) visit(first + std::countr_zero(found));
  }
}

}  // namespace hhfuzz
