#include "reports/json.h"

#include "absl/strings/escaping.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

Json NumberOrNull(std::optional<uint64_t> number) { return number ? Json(*number) : Json(); }

Json ToJson(const std::optional<RunRecord>& run) {
  if (!run) return nullptr;
  Json json = {
      {"ending", run->termination}, {"exit_status", run->exit_status}, {"output", run->output}};
  if (!IsUtf8(run->output)) json["output_base64"] = absl::Base64Escape(run->output);
  return json;
}

Json ExampleJson(const Finding& example) {
  return {
      {"instructions", example.instructions},
      {"explanation", example.explanation},
      {"origin", example.origin},
      {"faults", example.settings.faults},
      {"disabled_rules", example.settings.disabled_rules},
      {"max_rewrites", NumberOrNull(example.settings.max_rewrites)},
      {"steps", example.steps != 0 ? Json(example.steps) : Json()},
      {"timeout_seconds", example.timeout ? Json(absl::ToDoubleSeconds(*example.timeout)) : Json()},
      {"command", TextOrNull(example.command)},
      {"build", TextOrNull(example.build)},
      {"program", TextOrNull(example.program)},
      {"blamed_lines", example.blamed_lines},
      {"optimized_program", TextOrNull(example.optimized_program.text)},
      {"optimized_blamed_lines", example.optimized_program.marked_lines},
      {"original", ToJson(example.original)},
      {"optimized", ToJson(example.optimized)},
      {"sanitizer_report", TextOrNull(example.sanitizer_report)}};
}

Json CountsJson(const std::vector<NamedCount>& counts) {
  Json json = Json::object();
  for (const NamedCount& entry : counts) json[entry.name] = entry.count;
  return json;
}

Json TotalsJson(const CampaignRecord& campaign) {
  return {{"seconds", absl::ToDoubleSeconds(campaign.elapsed)},
          {"cases", campaign.cases},
          {"instructions", campaign.instructions},
          {"instructions_reached", campaign.instructions_reached},
          {"rewrites", campaign.rewrites},
          {"inconclusive", campaign.inconclusive}};
}

Json CampaignJson(const CampaignRecord& campaign, bool is_detailed) {
  Json json = {
      {"id", campaign.id},
      {"started", absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", campaign.started, absl::UTCTimeZone())},
      {"version", campaign.version},
      {"command", FormatCampaignCommand(campaign)},
      {"seed", campaign.seed},
      {"shard_index", campaign.shard_index},
      {"shard_count", campaign.shard_count},
      {"jobs", campaign.jobs},
      {"finished", campaign.is_finished},
      {"features", campaign.features}};
  json.update(TotalsJson(campaign));
  if (!is_detailed) return json;
  json["inconclusive_reasons"] = CountsJson(campaign.inconclusive_reasons);
  json["flaky"] = CountsJson(campaign.flaky_failures);
  Json& timeline = json["timeline"] = Json::array();
  for (const CampaignSample& sample : campaign.timeline) {
    timeline.push_back({{"seconds", static_cast<double>(sample.milliseconds) / 1000},
                        {"cases", sample.cases},
                        {"instructions", sample.instructions},
                        {"rules_fired", sample.rules_fired},
                        {"features", sample.features}});
  }
  return json;
}

}  // namespace

std::string JsonText(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json TextOrNull(absl::string_view text) { return text.empty() ? Json() : Json(std::string(text)); }

Json ToJson(const std::vector<Signature>& signatures) {
  Json list = Json::array();
  for (const Signature& signature : signatures) list.push_back(signature.ToString());
  return list;
}

Json ToJson(const FindingSummary& finding) {
  // One at a time, since a braced list builds and then copies an array for each member.
  Json json;
  json["id"] = finding.id;
  json["signature"] = finding.signature.ToString();
  json["status"] = std::string(NameOf(finding.status));
  json["count"] = finding.count;
  json["instructions"] = finding.instructions;
  json["reduced_instructions"] = NumberOrNull(finding.reduced_instructions);
  json["culprit"] = TextOrNull(finding.culprit);
  json["first_seen"] = finding.first_seen;
  json["last_seen"] = finding.last_seen;
  json["group"] = finding.group.GetId();
  return json;
}

Json ToJson(const StoredFinding& finding) {
  Json json = ToJson(static_cast<const FindingSummary&>(finding));
  json["duplicates"] = ToJson(finding.similar);
  json.update(ExampleJson(finding.example));
  json["reduced"] = finding.reduced ? ExampleJson(*finding.reduced) : Json();
  return json;
}

std::string JsonReport(const Report& report) {
  Json document = {{"version", CampaignRecord::Version()},
                   {"commit", TextOrNull(report.options.commit)}};
  document.update(TotalsJson(report.totals));
  document["rules"] = CountsJson(report.totals.rules);
  document["rules_never_fired"] = report.RulesThatNeverFired();
  Json& campaigns = document["campaigns"] = Json::array();
  for (const CampaignRecord& campaign : report.campaigns) {
    campaigns.push_back(CampaignJson(campaign, campaigns.size() < Report::kDetailedCampaigns));
  }
  Json& findings = document["findings"] = Json::array();
  for (size_t i = 0; i < report.findings.size(); ++i) {
    findings.push_back(i < report.detailed.size() ? ToJson(report.detailed[i])
                                                  : ToJson(report.findings[i]));
  }
  return JsonText(document);
}

}  // namespace hhfuzz
