#include "fuzz/campaign/campaign_stats.h"

#include <algorithm>

namespace hhfuzz {

void CampaignStats::Add(const CheckResult& result, const Coverage& coverage) {
  ++cases;
  instructions += result.instructions;
  instructions_reached += result.instructions_reached;
  steps += result.steps;
  rewrites += result.rewrites;
  if (result.verdict == Verdict::kInconclusive) AddInconclusive(result.reason, 1);
  for (const uint16_t rule : coverage.fired_rules) ++rule_counts[rule];
  opcodes |= coverage.opcodes;
  focus.cases += coverage.focus_sites.empty() ? 0 : 1;
  focus.fired += coverage.focus_sites.size();
  focus.ran += std::ranges::count(coverage.focus_sites, true, &Coverage::FocusSite::was_executed);
}

void CampaignStats::Add(const CampaignStats& other) {
  cases += other.cases;
  mutants += other.mutants;
  instructions += other.instructions;
  instructions_reached += other.instructions_reached;
  steps += other.steps;
  rewrites += other.rewrites;
  for (const Reason& reason : other.reasons) AddInconclusive(reason.name, reason.count);
  AddCoverage(other);
}

void CampaignStats::AddCoverage(const CampaignStats& other) {
  for (size_t i = 0; i < other.rule_counts.size(); ++i) rule_counts[i] += other.rule_counts[i];
  opcodes |= other.opcodes;
  focus.cases += other.focus.cases;
  focus.fired += other.focus.fired;
  focus.ran += other.focus.ran;
}

std::vector<std::string> CampaignStats::GetRulesNeverFired(
    absl::Span<const NamedEntry> rules) const {
  std::vector<std::string> names;
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    if (rule_counts[rule] == 0) names.emplace_back(rules[rule].name);
  }
  return names;
}

std::vector<std::string> CampaignStats::GetOpcodesNeverRun() const {
  std::vector<std::string> names;
  for (int op = 0; op < kOpCount; ++op) {
    if (!opcodes[op]) names.emplace_back(NameOf(static_cast<Op>(op)));
  }
  return names;
}

void CampaignStats::AddInconclusive(absl::string_view reason, uint64_t count) {
  inconclusive += count;
  auto position = std::partition_point(reasons.begin(), reasons.end(),
                                       [&](const Reason& entry) { return entry.name < reason; });
  if (position == reasons.end() || position->name != reason) {
    position = reasons.insert(position, {.name = std::string(reason)});
  }
  position->count += count;
}

}  // namespace hhfuzz
