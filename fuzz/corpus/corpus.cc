#include "fuzz/corpus/corpus.h"

#include <algorithm>
#include <utility>

namespace hhfuzz {
namespace {

// What a usual entry gets, or a feature that one case has reached.
constexpr uint64_t kUnitWeight = 1 << 16;
constexpr uint64_t kBonusForRunning = 8;
constexpr uint64_t kFullExecutionWeight = 256;

// A mutation in code that never runs tests little, and a mutant seldom runs more than its parent.
// So the weights of a parent go with the fifth power of the share that runs.
uint64_t GetExecutionWeight(const Entry& entry) {
  const uint64_t sixteenths = 16 * (entry.instructions_reached + 1) / (entry.instructions + 1);
  const uint64_t square = sixteenths * sixteenths;
  return std::max<uint64_t>(square * square * sixteenths >> 12, kFullExecutionWeight / 64);
}

}  // namespace

size_t SeedWeights::DrawParent(Random& random) const {
  const uint64_t eighth = random.Below(8);
  if (eighth < 3 && !seeds.empty()) return seeds.Draw(random);
  return (eighth < 7 && !by_rarity.empty() ? by_rarity : any).Draw(random);
}

bool Corpus::AddSeed(Candidate candidate) {
  for (const uint32_t feature : candidate.features) Count({{.feature = feature, .cases = 1}});
  RecordFeatures(candidate.features);
  const bool taken = AppendEntry(std::move(candidate));
  seed_count_ = entries_.size();
  return taken;
}

bool Corpus::AddIfNewCoverage(Candidate candidate) {
  RecordFeatures(candidate.features);
  return !candidate.features.empty() && AppendEntry(std::move(candidate));
}

void Corpus::Count(absl::Span<const FeatureHits> hits) {
  for (const auto& [feature, cases] : hits) {
    if (feature >= hits_.size()) hits_.resize(feature + 1);
    hits_[feature] += cases;
  }
}

SeedWeights Corpus::ComputeWeights(bool prefer_rare) const {
  SeedWeights weights{.is_focused = std::ranges::any_of(entries_, [](const Member& member) {
                        return member.entry.reach != FocusReach::kNone;
                      })};
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index].entry;
    const auto weigh = [&](uint64_t weight) -> uint64_t {
      if (weights.is_focused && entry.reach == FocusReach::kNone) return 0;
      if (entry.reach == FocusReach::kRuns) weight *= kBonusForRunning;
      weight = weight * GetExecutionWeight(entry) / kFullExecutionWeight;
      return weight * usual_cost_ / std::max(entry.cost(), usual_cost_);
    };
    weights.any.Add(weigh(kUnitWeight));
    if (index < seed_count_) weights.seeds.Add(weigh(kUnitWeight));
    if (prefer_rare) weights.by_rarity.Add(weigh(GetRarity(entries_[index])));
  }
  return weights;
}

void Corpus::RecordFeatures(std::vector<uint32_t>& features) {
  std::erase_if(features, [&](uint32_t feature) { return !reached_.Insert(feature); });
  features.shrink_to_fit();
  feature_count_ += features.size();
}

bool Corpus::AppendEntry(Candidate candidate) {
  if (bytes_ + candidate.entry.bytes.size() > kMaxBytes) return false;
  bytes_ += candidate.entry.bytes.size();
  entries_.push_back({std::move(candidate.entry), std::move(candidate.features)});
  return true;
}

// Mutants mostly keep their parent's features, so an entry's turn passes as it is mutated.
uint64_t Corpus::GetRarity(const Member& member) const {
  uint64_t rarity = 0;
  for (const uint32_t feature : member.own_features) {
    rarity += kUnitWeight / std::max<uint64_t>(feature < hits_.size() ? hits_[feature] : 0, 1);
  }
  return rarity;
}

}  // namespace hhfuzz
