#pragma once

// The tables that hold facts, as opposed to what is computed from them.
//
// Only one run ever writes a given row, and its values only move one way. So each table has a rule
// that joins two versions of a row, in either order and any number of times, and merging two stores
// is no more than applying it.

#include <string>

#include "absl/strings/string_view.h"

namespace hhfuzz {

struct Table {
  absl::string_view name;
  absl::string_view columns;
  absl::string_view on_conflict;

  // A statement with a parameter for each column.
  std::string Insert() const;
  std::string Select() const;
};

inline constexpr Table kCampaigns = {
    "campaigns",
    "id, started, version, options, seed, shard_index, shard_count, jobs, milliseconds, "
    "finished, cases, instructions, instructions_reached, rewrites, inconclusive, features",
    "UPDATE SET milliseconds = max(milliseconds, excluded.milliseconds), "
    "finished = max(finished, excluded.finished), cases = max(cases, excluded.cases), "
    "instructions = max(instructions, excluded.instructions), "
    "instructions_reached = max(instructions_reached, excluded.instructions_reached), "
    "rewrites = max(rewrites, excluded.rewrites), "
    "inconclusive = max(inconclusive, excluded.inconclusive), "
    "features = max(features, excluded.features)"};

inline constexpr Table kSamples = {
    "samples", "campaign, milliseconds, cases, instructions, rules_fired, features", "NOTHING"};

inline constexpr absl::string_view kKeepHigherCount =
    "UPDATE SET count = excluded.count WHERE excluded.count > count";
inline constexpr Table kRuleCounts = {"rule_counts", "campaign, rule, count", kKeepHigherCount};
inline constexpr Table kInconclusiveCounts = {"inconclusive_counts", "campaign, reason, count",
                                              kKeepHigherCount};
inline constexpr Table kFlakyCounts = {"flaky_counts", "campaign, signature, count",
                                       kKeepHigherCount};

inline constexpr Table kSignatures = {"signatures", "signature, id, finding", "NOTHING"};
inline constexpr Table kDuplicates = {"duplicates", "signature, same_as", "NOTHING"};

inline constexpr Table kSightings = {
    "sightings", "signature, run, count, first_seen, last_seen, known, fixed_count, reopened",
    "UPDATE SET count = max(count, excluded.count), reopened = max(reopened, excluded.reopened), "
    "first_seen = min(first_seen, excluded.first_seen), "
    "last_seen = max(last_seen, excluded.last_seen), "
    "known = iif((excluded.last_seen, excluded.count, excluded.known) > "
    "(last_seen, count, known), excluded.known, known), "
    "fixed_count = nullif(max(coalesce(fixed_count, -1), coalesce(excluded.fixed_count, -1)), -1)"};

inline constexpr Table kExamples = {
    "examples",
    "key, reduced, fixed, recorded, signature, instructions, program, culprit, origin, faults, "
    "disabled_rules, max_rewrites, steps, command, explanation, blamed_lines, "
    "optimized_blamed_lines, optimized_program, sanitizer_report, build, timeout_milliseconds, "
    "symptom, mode, partly_reduced, "
    "original_ending, original_exit_status, original_output, "
    "optimized_ending, optimized_exit_status, optimized_output",
    "UPDATE SET fixed = max(fixed, excluded.fixed), "
    "partly_reduced = min(partly_reduced, excluded.partly_reduced)"};

// In each list, a table comes after those that it refers to.
inline constexpr Table kFindingTables[] = {kSignatures, kSightings, kExamples};
inline constexpr Table kAllTables[] = {kCampaigns,          kSamples,     kRuleCounts,
                                       kInconclusiveCounts, kFlakyCounts, kSignatures,
                                       kDuplicates,         kSightings,   kExamples};

}  // namespace hhfuzz
