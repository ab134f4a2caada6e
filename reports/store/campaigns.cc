// Writes and reads a store's campaigns.

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "reports/store/store.h"
#include "reports/store/tables.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr char kTimeFormat[] = "%Y-%m-%dT%H:%M:%E3SZ";
// Samples are this far apart, or a fiftieth of the time so far if that is more.
constexpr int64_t kSampleMilliseconds = 100;
constexpr int64_t kSampleDivisor = 50;

CampaignSample SampleTotals(const CampaignRecord& campaign) {
  const auto has_fired = [](const NamedCount& rule) { return rule.count > 0; };
  return {.milliseconds = absl::ToInt64Milliseconds(campaign.elapsed),
          .cases = campaign.cases,
          .instructions = campaign.instructions,
          .rules_fired = static_cast<uint64_t>(std::ranges::count_if(campaign.rules, has_fired)),
          .features = campaign.features};
}

std::vector<SqlValue> MakeCampaignRow(const std::string& id, const CampaignRecord& campaign) {
  return {id,
          absl::FormatTime(kTimeFormat, campaign.started, absl::UTCTimeZone()),
          campaign.version,
          campaign.options,
          absl::StrCat(campaign.seed),
          SqlCount(campaign.shard_index),
          SqlCount(campaign.shard_count),
          SqlCount(campaign.jobs),
          absl::ToInt64Milliseconds(campaign.elapsed),
          int64_t{campaign.is_finished},
          SqlCount(campaign.cases),
          SqlCount(campaign.instructions),
          SqlCount(campaign.instructions_reached),
          SqlCount(campaign.rewrites),
          SqlCount(campaign.inconclusive),
          SqlCount(campaign.features)};
}

CampaignRecord ReadCampaign(SqlRow& row) {
  const auto time = [&] {
    absl::Time parsed;
    return absl::ParseTime(absl::RFC3339_full, row.NextText(), &parsed, nullptr)
               ? parsed
               : absl::UnixEpoch();
  };
  const auto number = [&] {
    uint64_t parsed = 0;
    return absl::SimpleAtoi(row.NextText(), &parsed) ? parsed : 0;
  };
  // A braced list is evaluated in order.
  return {.id = row.NextText(),
          .started = time(),
          .version = row.NextText(),
          .options = row.NextText(),
          .seed = number(),
          .shard_index = row.NextCount(),
          .shard_count = row.NextCount(),
          .jobs = row.NextCount(),
          .elapsed = absl::Milliseconds(row.NextInteger()),
          .is_finished = row.NextInteger() != 0,
          .cases = row.NextCount(),
          .instructions = row.NextCount(),
          .instructions_reached = row.NextCount(),
          .rewrites = row.NextCount(),
          .inconclusive = row.NextCount(),
          .features = row.NextCount()};
}

absl::Status SaveCounts(Database& database, const Table& table, const std::string& campaign,
                        const std::vector<NamedCount>& counts) {
  const std::string insert = table.Insert();
  for (const NamedCount& entry : counts) {
    HH_RETURN_IF_ERROR(database.Run(insert, {campaign, entry.name, SqlCount(entry.count)}));
  }
  return absl::OkStatus();
}

absl::Status SaveTimeline(Database& database, const std::string& id,
                          const CampaignRecord& campaign) {
  const std::string insert = kSamples.Insert();
  std::vector<CampaignSample> timeline = campaign.timeline;
  if (campaign.is_finished) timeline.push_back(SampleTotals(campaign));
  for (const CampaignSample& sample : timeline) {
    HH_RETURN_IF_ERROR(database.Run(
        insert, {id, sample.milliseconds, SqlCount(sample.cases), SqlCount(sample.instructions),
                 SqlCount(sample.rules_fired), SqlCount(sample.features)}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<NamedCount>> LoadCounts(Database& database, absl::string_view sql,
                                                   const std::vector<SqlValue>& parameters) {
  HH_VALUE_OR_RETURN(rows, database.Query(sql, parameters));
  std::vector<NamedCount> counts;
  for (SqlRow& row : rows) counts.push_back({row.NextText(), row.NextCount()});
  return counts;
}

absl::Status LoadDetails(Database& database, CampaignRecord& campaign) {
  const std::vector<SqlValue> id = {campaign.id};
  HH_VALUE_OR_RETURN(
      rules, LoadCounts(database,
                        "SELECT rule, count FROM rule_counts WHERE campaign = ? ORDER BY 1", id));
  HH_VALUE_OR_RETURN(
      reasons,
      LoadCounts(database,
                 "SELECT reason, count FROM inconclusive_counts WHERE campaign = ? ORDER BY 1",
                 id));
  HH_VALUE_OR_RETURN(
      samples, database.Query(kSamples.Select() + " WHERE campaign = ? ORDER BY milliseconds", id));
  HH_VALUE_OR_RETURN(
      flaky,
      LoadCounts(database,
                 "SELECT signature, count FROM flaky_counts WHERE campaign = ? ORDER BY 1", id));
  campaign.flaky_failures = std::move(flaky);
  campaign.rules = std::move(rules);
  campaign.inconclusive_reasons = std::move(reasons);
  for (SqlRow& row : samples) {
    row.NextText();
    campaign.timeline.push_back(
        {row.NextInteger(), row.NextCount(), row.NextCount(), row.NextCount(), row.NextCount()});
  }
  return absl::OkStatus();
}

}  // namespace

std::string CampaignRecord::Version() { return HHFUZZ_VERSION; }

void CampaignRecord::Sample() {
  const int64_t last = timeline.empty() ? 0 : timeline.back().milliseconds;
  const int64_t interval = std::max(kSampleMilliseconds, last / kSampleDivisor);
  if (absl::ToInt64Milliseconds(elapsed) >= last + interval)
    timeline.push_back(SampleTotals(*this));
}

absl::Status Store::SaveCampaign(const CampaignRecord& campaign) {
  return database_.Transaction([&] {
    HH_RETURN_IF_ERROR(database_.Run(kCampaigns.Insert(), MakeCampaignRow(run_, campaign)));
    HH_RETURN_IF_ERROR(SaveCounts(database_, kRuleCounts, run_, campaign.rules));
    HH_RETURN_IF_ERROR(
        SaveCounts(database_, kInconclusiveCounts, run_, campaign.inconclusive_reasons));
    HH_RETURN_IF_ERROR(SaveCounts(database_, kFlakyCounts, run_, campaign.flaky_failures));
    return SaveTimeline(database_, run_, campaign);
  });
}

absl::StatusOr<std::vector<CampaignRecord>> Store::LoadCampaigns(size_t detailed) {
  HH_VALUE_OR_RETURN(rows, database_.Query(kCampaigns.Select() + " ORDER BY started DESC, id"));
  std::vector<CampaignRecord> campaigns;
  for (SqlRow& row : rows) {
    campaigns.push_back(ReadCampaign(row));
    if (campaigns.size() <= detailed) HH_RETURN_IF_ERROR(LoadDetails(database_, campaigns.back()));
  }
  return campaigns;
}

absl::StatusOr<std::vector<NamedCount>> Store::LoadRuleTotals() {
  return LoadCounts(database_,
                    "SELECT rule, count FROM rule_totals WHERE rule IN ("
                    "SELECT rule FROM rule_counts WHERE campaign = ("
                    "SELECT id FROM campaigns WHERE id IN (SELECT campaign FROM rule_counts) "
                    "ORDER BY started DESC, id LIMIT 1)) ORDER BY rule",
                    {});
}

}  // namespace hhfuzz
