#include <string>

#include "cli/campaign_display.h"
#include "cli/json.h"

namespace hhfuzz {
namespace {

Json ToJson(const TrackedFinding& finding, const FirstOccurrence& first) {
  const FindingSummary stored =
      finding.stored.value_or(FindingSummary{.group = finding.signature()});
  return {{"id", finding.signature().GetId()},
          {"signature", finding.signature().ToString()},
          {"status", std::string(NameOf(finding.status))},
          {"count", finding.count},
          {"culprit", TextOrNull(finding.example.culprit)},
          {"first_seen_seconds", absl::ToDoubleSeconds(first.elapsed)},
          {"first_seen_cases", first.cases},
          {"replayed", finding.is_replayed},
          {"reduced_instructions",
           stored.reduced_instructions ? Json(*stored.reduced_instructions) : Json()},
          {"group", stored.group.GetId()},
          {"duplicates", hhfuzz::ToJson(finding.similar)}};
}

Json ToJson(const FixedFinding& fixed) {
  return {{"id", fixed.signature.GetId()},
          {"signature", fixed.signature.ToString()},
          {"known", fixed.is_known}};
}

Json ToJson(const FlakyFailure& failure) {
  return {{"signature", failure.signature.ToString()},
          {"count", failure.count},
          {"origin", failure.origin}};
}

Json ToJson(const CorpusCounts& corpus) {
  return {{"loaded", corpus.loaded},
          {"skipped", corpus.skipped},
          {"kept", corpus.kept},
          {"saved", corpus.saved},
          {"features", corpus.features}};
}

template <typename T>
Json ToJson(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(ToJson(item));
  return list;
}

Json FocusToJson(const CampaignOptions& options, const FocusCounts& counts) {
  if (!options.cases.focus_rule()) return nullptr;
  return {
      {"rule", std::string(options.cases.capabilities().rules[*options.cases.focus_rule()].name)},
      {"programs", counts.cases},
      {"fired", counts.fired},
      {"ran", counts.ran}};
}

}  // namespace

void PrintCampaignAsJson(const CampaignOptions& options, const CampaignState& state) {
  const CampaignStats& stats = state.stats;
  Json reasons = Json::object();
  for (const CampaignStats::Reason& reason : stats.reasons) reasons[reason.name] = reason.count;
  Json rules = Json::object();
  const absl::Span<const NamedEntry> table = options.cases.capabilities().rules;
  for (size_t i = 0; i < table.size(); ++i)
    rules[std::string(table[i].name)] = stats.rule_counts[i];
  const TriageResult& triage = *state.triage;
  Json findings = Json::array();
  for (size_t i = 0; i < triage.findings.size(); ++i)
    findings.push_back(ToJson(triage.findings[i], state.first_occurrences[i]));
  PrintJson({{"seed", options.cases.seed},
             {"cases", stats.cases},
             {"mutants", stats.mutants},
             {"seconds", absl::ToDoubleSeconds(state.elapsed)},
             {"instructions", stats.instructions},
             {"instructions_reached", stats.instructions_reached},
             {"steps", stats.steps},
             {"rewrites", stats.rewrites},
             {"inconclusive", stats.inconclusive},
             {"inconclusive_reasons", reasons},
             {"findings", findings},
             {"flaky", ToJson(triage.flaky)},
             {"replayed", triage.replayed_count},
             {"fixed", ToJson(triage.fixed)},
             {"corpus", ToJson(state.corpus)},
             {"focus", FocusToJson(options, stats.focus)},
             {"rules_never_fired", table.empty() ? Json() : Json(stats.GetRulesNeverFired(table))},
             {"opcodes_never_run", stats.GetOpcodesNeverRun()},
             {"rules", rules}});
}

}  // namespace hhfuzz
