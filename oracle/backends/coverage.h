#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "bytecode/edit/rewrite.h"
#include "bytecode/ir/code_site.h"
#include "bytecode/ir/opcodes.h"

namespace hhfuzz {

inline constexpr uint32_t kFeatureCount = 1 << 17;
using OpcodeSet = std::bitset<kOpCount>;

// A feature for `key`, above those that are the numbers of rules.
inline uint32_t HashFeature(uint32_t key) {
  constexpr auto kReserved = static_cast<uint32_t>(RuleSet().size());
  const uint32_t hash = (key ^ key >> 15) * 0x9e3779b1;
  return kReserved + static_cast<uint32_t>(uint64_t{hash} * (kFeatureCount - kReserved) >> 32);
}

// What one check exercised.
struct Coverage {
  struct FocusSite {
    CodeSite site;
    bool was_executed;  // Whether the original run reached the rewritten code.
  };

  // Each is below kFeatureCount, and may repeat. A rule that fired is its own number. Hashed above
  // those are each two rules that fired in turn in one function, and each opcode that ran, with
  // what the optimizer knew of its operands.
  std::vector<uint32_t> features;
  OpcodeSet opcodes;                   // Those of the original run.
  std::vector<uint16_t> fired_rules;   // One for each rewrite.
  std::vector<FocusSite> focus_sites;  // One for each rewrite of CheckOptions::focus_rule.
};

}  // namespace hhfuzz
