#include "fuzz/corpus/distill.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace hhfuzz {
namespace {

// What any entry costs, in instructions. It keeps the set from being many tiny programs.
constexpr uint64_t kCostOfEntry = 50;

// For each feature, how many of the chosen candidates have it.
class FeatureCounts {
 public:
  void Add(const Candidate& candidate) {
    for (const uint32_t feature : candidate.features) {
      if (feature >= counts_.size()) counts_.resize(feature + 1);
      ++counts_[feature];
    }
  }
  void Remove(const Candidate& candidate) {
    for (const uint32_t feature : candidate.features) --counts_[feature];
  }
  uint64_t CountMissing(const Candidate& candidate) const {
    return std::ranges::count_if(
        candidate.features, [&](uint32_t f) { return f >= counts_.size() || counts_[f] == 0; });
  }

 private:
  std::vector<uint32_t> counts_;
};

// A candidate's worth only falls as others are chosen, so only the best needs to be weighed again.
std::vector<size_t> ChooseGreedily(absl::Span<const Candidate> candidates,
                                   FeatureCounts& feature_counts) {
  using Score = std::pair<uint64_t, size_t>;  // The worth, and the index's complement.
  const auto compute_score = [&](size_t index) -> Score {
    const Candidate& candidate = candidates[index];
    return {
        (feature_counts.CountMissing(candidate) << 40) / (kCostOfEntry + candidate.entry.cost()),
        ~index};
  };
  std::priority_queue<Score> scores;
  for (size_t index = 0; index < candidates.size(); ++index) scores.push(compute_score(index));

  std::vector<size_t> chosen;
  while (!scores.empty() && scores.top().first > 0) {
    const Score old = scores.top();
    scores.pop();
    const size_t index = ~old.second;
    if (const Score fresh = compute_score(index); fresh != old) {
      scores.push(fresh);
    } else {
      chosen.push_back(index);
      feature_counts.Add(candidates[index]);
    }
  }
  return chosen;
}

}  // namespace

std::vector<size_t> Distill(absl::Span<const Candidate> candidates) {
  FeatureCounts feature_counts;
  std::vector<size_t> kept;
  // Later choices may have made an earlier one redundant.
  for (const size_t index : ChooseGreedily(candidates, feature_counts)) {
    feature_counts.Remove(candidates[index]);
    if (feature_counts.CountMissing(candidates[index]) == 0) continue;
    feature_counts.Add(candidates[index]);
    kept.push_back(index);
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace hhfuzz
