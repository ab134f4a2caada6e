#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bytecode/ir/code_site.h"
#include "bytecode/ir/hhvm_version.h"
#include "support/process/serialization.h"

namespace hhfuzz {

// How far a program takes the rule that a campaign focuses on.
enum class FocusReach : uint8_t { kNone, kFires, kRuns };
inline constexpr uint32_t kFocusReaches = 3;

// A program of the corpus. Its verdict was agreement.
struct Entry {
  std::string bytes;  // Its binary form.
  std::string name;   // A file, or the case that it was.
  uint64_t instructions = 0;
  uint64_t instructions_reached = 0;
  uint64_t steps = 0;
  FocusReach reach = FocusReach::kNone;
  std::vector<CodeSite> target_sites;  // Where that rule fires.
  HhvmVersion instruction_set = HhvmVersion::k2024;

  // Roughly in proportion to the time of one check, which must not be measured if a campaign is to
  // be repeatable.
  uint64_t cost() const { return instructions + steps / 8; }

  HH_SERIALIZABLE(bytes, name, instructions, instructions_reached, steps, reach, target_sites,
                  instruction_set)
};

// A program that may join the corpus.
struct Candidate {
  Entry entry;
  // Distinct, and at least those that may be new. A feature is a different one at each FocusReach,
  // so that the programs which reach the rule compete only with each other.
  std::vector<uint32_t> features;

  HH_SERIALIZABLE(entry, features)
};

// How many cases reached a feature.
struct FeatureHits {
  uint32_t feature;
  uint32_t cases;
};

}  // namespace hhfuzz
