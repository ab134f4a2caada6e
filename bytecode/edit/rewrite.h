#pragma once

// How an optimizer names its rewrites, and reports them to a caller that does not link it.

#include <bitset>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "bytecode/ir/ids.h"

namespace hhfuzz {

// A row of the table of rules, or of seeded faults. Its number is its index in the table.
struct NamedEntry {
  absl::string_view name;
  absl::string_view description;  // One sentence.
};

// Both are indexed by number.
using RuleSet = std::bitset<512>;
using FaultSet = std::bitset<256>;

// One application of a rule.
struct Rewrite {
  uint16_t rule;
  FuncIndex func;
  InstrIndex origin;  // In the original function; kNoInstr if it concerns no one instruction.

  bool operator==(const Rewrite&) const = default;
};

}  // namespace hhfuzz
