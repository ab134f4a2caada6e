#pragma once

#include <cstdint>
#include <optional>

#include "generators/generator.h"
#include "oracle/findings/known_findings.h"
#include "support/random.h"
#include "triage/check_environment.h"

namespace hhfuzz {

// With the corpus that it starts from, all that decides a campaign's programs and verdicts.
struct CaseOptions {
  uint64_t seed = 0;
  // This shard has the cases whose numbers leave this remainder.
  uint64_t shard_index = 0;
  uint64_t shard_count = 1;
  GeneratorOptions generator;
  CheckEnvironment environment;
  KnownFindings known;
  bool stop_on_finding = false;  // At the first that is new or regressed.
  bool feedback = true;          // Whether earlier cases shape later ones.

  const BackendCapabilities& capabilities() const { return environment.subject.capabilities; }
  std::optional<uint16_t> focus_rule() const { return environment.check.focus_rule; }

  // Cases are scheduled by their index in the shard, and named by their number in the campaign.
  uint64_t GetCaseNumber(uint64_t index) const { return index * shard_count + shard_index; }
  uint64_t CountCasesBelow(uint64_t number) const {
    return number / shard_count + (shard_index < number % shard_count ? 1 : 0);
  }

  // The cases of a group are all generated, or all mutants of one parent, which a worker then
  // decodes only once. Without feedback, a group is the same in every shard.
  static constexpr uint64_t kGroupCases = 32;
  uint64_t GetGroupNumber(uint64_t index) const {
    return feedback ? GetCaseNumber(index / kGroupCases) : GetCaseNumber(index) / kGroupCases;
  }
};

}  // namespace hhfuzz
