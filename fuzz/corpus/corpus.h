#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/types/span.h"
#include "fuzz/corpus/entry.h"
#include "fuzz/feedback/feature_set.h"
#include "support/random.h"

namespace hhfuzz {

// The weights of a corpus's entries, as of one moment. A weight is divided by Entry::cost() where
// that exceeds the usual cost. If any entry reaches the focus, only those have a weight.
struct SeedWeights {
  WeightedSampler by_rarity;  // Of the features that the entry was the first to reach.
  WeightedSampler seeds;      // Among the user's programs, whatever they reach.
  WeightedSampler any;
  bool is_focused = false;

  // Requires that `any` is not empty.
  size_t DrawParent(Random& random) const;
};

// The programs that a campaign mutates, and the features that it has reached. Entries only come,
// and each but the user's brings a feature, so their number is bounded.
class Corpus {
 public:
  static constexpr uint64_t kMaxBytes = uint64_t{512} << 20;

  // `usual_cost` is that of a generated program.
  explicit Corpus(uint64_t usual_cost) : usual_cost_(usual_cost) {}

  // The user's programs come first, and need no new feature. Each returns whether it was taken.
  bool AddSeed(Candidate candidate);
  bool AddIfNewCoverage(Candidate candidate);
  void Count(absl::Span<const FeatureHits> hits);

  size_t size() const { return entries_.size(); }
  const Entry& operator[](size_t index) const { return entries_[index].entry; }
  // By candidates, whether or not they were taken.
  const FeatureSet& reached() const { return reached_; }
  uint64_t feature_count() const { return feature_count_; }

  SeedWeights ComputeWeights(bool prefer_rare) const;

 private:
  struct Member {
    Entry entry;
    std::vector<uint32_t> own_features;  // No earlier entry reaches these.
  };

  // Keeps only the features that are new.
  void RecordFeatures(std::vector<uint32_t>& features);
  bool AppendEntry(Candidate candidate);
  uint64_t GetRarity(const Member& member) const;

  uint64_t usual_cost_;
  std::deque<Member> entries_;
  size_t seed_count_ = 0;
  uint64_t bytes_ = 0;
  FeatureSet reached_;
  uint64_t feature_count_ = 0;
  std::vector<uint64_t> hits_;  // By feature.
};

}  // namespace hhfuzz
