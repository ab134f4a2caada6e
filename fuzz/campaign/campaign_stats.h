#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "oracle/check.h"
#include "support/process/serialization.h"

namespace hhfuzz {

// Of the rule that a campaign focuses on.
struct FocusCounts {
  uint64_t cases = 0;  // In which it fired.
  uint64_t fired = 0;
  uint64_t ran = 0;  // How many of those rewrites were of code that ran.
};

// Counts over a set of cases. They do not depend on the order in which cases are added.
struct CampaignStats {
  struct Reason {
    std::string name;
    uint64_t count = 0;

    HH_SERIALIZABLE(name, count)
  };

  uint64_t cases = 0;
  uint64_t mutants = 0;  // Among those.
  uint64_t instructions = 0;
  uint64_t instructions_reached = 0;
  uint64_t steps = 0;
  uint64_t rewrites = 0;
  uint64_t inconclusive = 0;
  std::vector<Reason> reasons;  // Of the inconclusive cases, sorted by name.
  std::array<uint64_t, RuleSet().size()> rule_counts = {};
  OpcodeSet opcodes;  // That ran.
  FocusCounts focus;

  void Add(const CheckResult& result, const Coverage& coverage);
  void Add(const CampaignStats& other);
  // Only the rules and the opcodes, for programs that are not cases.
  void AddCoverage(const CampaignStats& other);

  // Names, in the order of their tables.
  std::vector<std::string> GetRulesNeverFired(absl::Span<const NamedEntry> rules) const;
  std::vector<std::string> GetOpcodesNeverRun() const;

  HH_SERIALIZABLE(cases, mutants, instructions, instructions_reached, steps, rewrites, inconclusive,
                  reasons, rule_counts, opcodes, focus)

 private:
  void AddInconclusive(absl::string_view reason, uint64_t count);
};

}  // namespace hhfuzz
