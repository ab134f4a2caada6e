#pragma once

// What goes into the store and comes out of it.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// Programs that failed with one signature, and the one that stands for them.
struct FindingOccurrences {
  Finding example;
  uint64_t count = 1;  // Zero for a program that has been counted already.
  bool is_known = false;
};

// In the order in which they need attention.
enum class FindingStatus : uint8_t { kRegressed, kNew, kKnown, kFixed };
inline constexpr FindingStatus kFindingStatuses[] = {FindingStatus::kRegressed, FindingStatus::kNew,
                                                     FindingStatus::kKnown, FindingStatus::kFixed};

constexpr absl::string_view NameOf(FindingStatus status) {
  constexpr absl::string_view kNames[] = {"regressed", "new", "known", "fixed"};
  return kNames[std::to_underlying(status)];
}

constexpr std::optional<FindingStatus> ParseFindingStatus(absl::string_view name) {
  for (const FindingStatus status : kFindingStatuses) {
    if (NameOf(status) == name) return status;
  }
  return std::nullopt;
}

// A finding without its programs.
struct FindingSummary {
  std::string id;
  Signature signature;
  FindingStatus status = FindingStatus::kNew;
  uint64_t count = 0;
  std::string first_seen;  // As 2024-01-31T23:59:59Z.
  std::string last_seen;
  std::string culprit;
  uint64_t instructions = 0;
  std::optional<uint64_t> reduced_instructions;
  // The first of the similar findings that it is shown with, which may be itself. It affects no
  // status.
  Signature group;

  bool needs_attention() const { return status <= FindingStatus::kNew; }
  uint64_t fewest_instructions() const {
    return std::min(instructions, reduced_instructions.value_or(instructions));
  }
};

struct StoredFinding : FindingSummary {
  Finding example;
  std::optional<Finding> reduced;
  std::vector<Signature> similar;  // The others of its group.

  // The one to show.
  const Finding& smallest() const {
    const bool is_larger =
        reduced && !example.program.empty() && reduced->instructions > example.instructions;
    return reduced && !is_larger ? *reduced : example;
  }
};

// One of the programs of a stored finding.
struct StoredExample {
  std::string key;
  bool is_reduced = false;
  bool is_fixed = false;  // It has passed a replay.
  Finding finding;
};

// What a replay showed about the examples of one finding.
struct PassingExamples {
  Signature signature;
  std::vector<std::string> keys;  // Each passed conclusively.
  bool is_complete = false;       // No example that was checked failed or was inconclusive.
};

struct NamedCount {
  std::string name;
  uint64_t count = 0;
};

// A campaign's totals at one moment.
struct CampaignSample {
  int64_t milliseconds = 0;  // Since it began.
  uint64_t cases = 0;
  uint64_t instructions = 0;
  uint64_t rules_fired = 0;
  uint64_t features = 0;
};

struct CampaignRecord {
  std::string id;  // Set by the store.
  absl::Time started;
  std::string version = Version();
  // The flags that repeat it, but for --seed and --shard, each with a space before it.
  std::string options;
  uint64_t seed = 0;
  uint64_t shard_index = 0;  // As --shard is given it.
  uint64_t shard_count = 1;
  uint64_t jobs = 1;

  absl::Duration elapsed;
  bool is_finished = false;  // It stays false if the campaign is killed.
  uint64_t cases = 0;
  uint64_t instructions = 0;
  uint64_t instructions_reached = 0;
  uint64_t rewrites = 0;
  uint64_t inconclusive = 0;
  uint64_t features = 0;          // Of coverage, all different.
  std::vector<NamedCount> rules;  // Every rule that was on, with zero if it never fired.
  std::vector<NamedCount> inconclusive_reasons;
  std::vector<NamedCount> flaky_failures;  // By signature.
  std::vector<CampaignSample> timeline;

  static std::string Version();

  // Adds the totals above to the timeline, unless its last point is too recent. Call it as often
  // as you like: a day's campaign keeps under a thousand points.
  void Sample();
};

}  // namespace hhfuzz
