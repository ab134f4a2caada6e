#include "support/sequence_matching.h"

#include <algorithm>

#include "support/hash.h"

namespace hhfuzz {
namespace {

// The search takes memory in the square of this.
constexpr int64_t kMaxEditDistance = 2000;

}  // namespace

// Myers's algorithm.
std::vector<uint32_t> MatchSequences(const std::vector<uint64_t>& before,
                                     const std::vector<uint64_t>& after) {
  struct Path {
    int64_t begin;  // Its last run of matches, as indexes of `before`.
    int64_t end;
    bool is_insertion;  // The kind of edit that precedes that run.
  };
  // paths[d][i] goes furthest of those with `d` edits, of which `i` are deletions.
  std::vector<std::vector<Path>> paths;
  int64_t best = 0;
  for (int64_t distance = 0; distance <= kMaxEditDistance; ++distance) {
    paths.emplace_back();
    int64_t best_progress = -1;
    for (int64_t i = 0; i <= distance; ++i) {
      const int64_t diagonal = 2 * i - distance;
      const int64_t by_insertion = i < distance ? paths[distance - 1][i].end : 0;
      const int64_t by_deletion = i > 0 ? paths[distance - 1][i - 1].end + 1 : 0;
      const bool is_insertion = i < distance && by_insertion >= by_deletion;
      Path path = {std::max(by_insertion, by_deletion), 0, is_insertion};
      for (path.end = path.begin; path.end < std::ssize(before) &&
                                  path.end - diagonal < std::ssize(after) &&
                                  before[path.end] == after[path.end - diagonal];) {
        ++path.end;
      }
      paths.back().push_back(path);
      const bool is_inside =
          path.end <= std::ssize(before) && path.end - diagonal <= std::ssize(after);
      if (const int64_t progress = 2 * path.end - diagonal; is_inside && progress > best_progress) {
        best_progress = progress;
        best = i;
      }
    }
    if (best_progress == std::ssize(before) + std::ssize(after)) break;
  }
  std::vector<uint32_t> matches(after.size(), kUnmatched);
  for (int64_t distance = std::ssize(paths) - 1; distance >= 0; --distance) {
    const Path& path = paths[distance][best];
    for (int64_t index = path.begin; index < path.end; ++index) {
      matches[index - (2 * best - distance)] = static_cast<uint32_t>(index);
    }
    if (!path.is_insertion) --best;
  }
  return matches;
}

std::vector<uint32_t> MatchLines(absl::Span<const absl::string_view> before,
                                 absl::Span<const absl::string_view> after) {
  const auto hash_lines = [](absl::Span<const absl::string_view> lines) {
    std::vector<uint64_t> hashes(lines.size());
    std::ranges::transform(lines, hashes.begin(), HashBytes);
    return hashes;
  };
  return MatchSequences(hash_lines(before), hash_lines(after));
}

}  // namespace hhfuzz
