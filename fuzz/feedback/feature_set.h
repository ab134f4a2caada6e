#pragma once

#include <cstdint>
#include <vector>
#include "support/process/serialization.h"

namespace hhfuzz {

// A set of coverage features, as a bitmap that grows to hold them.
class FeatureSet {
 public:
  bool contains(uint32_t feature) const {
    return feature / 64 < words_.size() && ((words_[feature / 64] >> (feature % 64)) & 1) != 0;
  }

  // Returns whether it is new.
  bool Insert(uint32_t feature) {
    if (contains(feature)) return false;
    if (feature / 64 >= words_.size()) words_.resize(feature / 64 + 1);
    words_[feature / 64] |= uint64_t{1} << (feature % 64);
    return true;
  }

  HH_SERIALIZABLE(words_)

 private:
  std::vector<uint64_t> words_;
};

}  // namespace hhfuzz
