#include "fuzz/campaign/campaign_record.h"

#include "absl/time/clock.h"

namespace hhfuzz {

CampaignRecord StartRecord(const CampaignOptions& options) {
  return {.started = absl::Now(),
          .options = options.flags,
          .seed = options.cases.seed,
          .shard_index = options.cases.shard_index,
          .shard_count = options.cases.shard_count,
          .jobs = static_cast<uint64_t>(options.cases.environment.workers.jobs)};
}

void UpdateRecord(const CampaignOptions& options, const CampaignState& state,
                  CampaignRecord& record) {
  const CampaignStats& stats = state.stats;
  record.elapsed = state.elapsed;
  record.cases = stats.cases;
  record.instructions = stats.instructions;
  record.instructions_reached = stats.instructions_reached;
  record.rewrites = stats.rewrites;
  record.inconclusive = stats.inconclusive;
  record.features = state.corpus.features;
  record.rules.clear();
  const absl::Span<const NamedEntry> rules = options.cases.capabilities().rules;
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    if (options.cases.environment.check.optimize.disabled_rules[rule]) continue;
    record.rules.push_back({std::string(rules[rule].name), stats.rule_counts[rule]});
  }
  record.flaky_failures.clear();
  for (const FlakyFailure& failure : state.triage->flaky) {
    record.flaky_failures.push_back({failure.signature.ToString(), failure.count});
  }
  record.inconclusive_reasons.clear();
  for (const CampaignStats::Reason& reason : stats.reasons) {
    record.inconclusive_reasons.push_back({reason.name, reason.count});
  }
  record.Sample();
}

}  // namespace hhfuzz
