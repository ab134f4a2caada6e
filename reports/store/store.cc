// Opens a store, and writes and reads its findings.

#include "reports/store/store.h"

#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "reports/store/example_rows.h"
#include "reports/store/schema.h"
#include "reports/store/summaries.h"
#include "reports/store/tables.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kSummaryColumns =
    "id, signature, status, count, first_seen, last_seen, culprit, instructions, "
    "reduced_instructions, group_signature";
constexpr absl::string_view kMostFrequentFirst = " ORDER BY count DESC, signature";

std::string GenerateRunId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

// Of a fixed width, so that text order is time order.
std::string FormatTimestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

FindingSummary ReadSummary(SqlRow& row) {
  // A braced list is evaluated in order.
  return {.id = row.NextText(),
          .signature = Signature::Parse(row.NextText()),
          .status = ParseFindingStatus(row.NextText()).value_or(FindingStatus::kNew),
          .count = row.NextCount(),
          .first_seen = row.NextText(),
          .last_seen = row.NextText(),
          .culprit = row.NextText(),
          .instructions = row.NextCount(),
          .reduced_instructions = row.NextOptionalInteger(),
          .group = Signature::Parse(row.NextText())};
}

absl::StatusOr<std::optional<Finding>> LoadExample(Database& database, const std::string& key) {
  HH_VALUE_OR_RETURN(rows, database.Query(kExamples.Select() + " WHERE key = ?", {key}));
  if (rows.empty()) return std::nullopt;
  return ReadExample(rows.front()).finding;
}

absl::StatusOr<StoredFinding> LoadFinding(Database& database, SqlRow& row) {
  StoredFinding finding = {ReadSummary(row)};
  HH_VALUE_OR_RETURN(example, LoadExample(database, row.NextText()));
  HH_VALUE_OR_RETURN(reduced, LoadExample(database, row.NextText()));
  finding.example = std::move(example).value_or(Finding());
  finding.reduced = std::move(reduced);
  HH_VALUE_OR_RETURN(members,
                     database.Query("SELECT signature FROM signatures "
                                    "WHERE finding = ? AND signature != ? ORDER BY 1",
                                    {finding.group.ToString(), finding.signature.ToString()}));
  for (SqlRow& member : members) finding.similar.push_back(Signature::Parse(member.NextText()));
  return finding;
}

absl::Status MakeNotFoundError(const Database& database, absl::string_view key) {
  return absl::NotFoundError(absl::StrCat(database.path(), ": no finding matches '", key, "'"));
}

absl::Status CheckIsStored(Database& database, const std::string& signature) {
  HH_VALUE_OR_RETURN(rows,
                     database.Query("SELECT 1 FROM signatures WHERE signature = ?", {signature}));
  return rows.empty() ? MakeNotFoundError(database, signature) : absl::OkStatus();
}

}  // namespace

Store::Store(Database database) : database_(std::move(database)), run_(GenerateRunId()) {}

absl::StatusOr<Store> Store::Open(const std::string& path, Access access) {
  HH_VALUE_OR_RETURN(database,
                     access == Access::kWrite ? OpenStoreToWrite(path) : OpenStoreToRead(path));
  return Store(std::move(database));
}

absl::Status Store::AddExample(const Finding& example, bool is_reduced, const std::string& time) {
  HH_VALUE_OR_RETURN(
      as_small, database_.Query("SELECT 1 FROM examples WHERE signature = ?1 AND reduced = ?2 AND "
                                "NOT fixed AND coalesce(command, '') = ?5 AND build = ?6 AND "
                                "(program = '', instructions, length(program) * ?2) "
                                "<= (?3 = '', ?4, length(?3) * ?2) LIMIT 1",
                                {example.signature.ToString(), int64_t{is_reduced}, example.program,
                                 SqlCount(example.instructions), example.command, example.build}));
  if (!as_small.empty()) return absl::OkStatus();
  const std::string key = absl::StrCat(run_, "-", ++example_count_);
  return database_.Run(kExamples.Insert(), MakeExampleRow(example, key, is_reduced, time));
}

absl::Status Store::Record(const std::vector<FindingOccurrences>& batch, absl::Time now) {
  const std::string time = FormatTimestamp(now);
  return database_.Transaction([&] {
    for (const auto& [example, count, is_known] : batch) {
      const std::string signature = example.signature.ToString();
      HH_RETURN_IF_ERROR(
          database_.Run(kSignatures.Insert(), {signature, example.signature.GetId(), signature}));
      // A row that its own run has marked fixed must count the failure, or it would stay fixed.
      HH_RETURN_IF_ERROR(database_.Run(
          "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4, ?4, ?5, NULL, 0) ON CONFLICT DO UPDATE "
          "SET count = count + max(?3, count IS fixed_count), last_seen = max(last_seen, ?4), "
          "known = ?5",
          {signature, run_, SqlCount(count), time, int64_t{is_known}}));
      HH_RETURN_IF_ERROR(AddExample(example, /*is_reduced=*/false, time));
      HH_RETURN_IF_ERROR(Summarize(database_, signature));
    }
    return absl::OkStatus();
  });
}

absl::Status Store::RecordReduced(const Finding& reduced, absl::Time now) {
  const std::string signature = reduced.signature.ToString();
  return database_.Transaction([&] {
    HH_RETURN_IF_ERROR(CheckIsStored(database_, signature));
    if (!reduced.is_partly_reduced) {
      HH_RETURN_IF_ERROR(database_.Run(
          "UPDATE examples SET partly_reduced = 0 WHERE signature = ? AND partly_reduced",
          {signature}));
    }
    HH_RETURN_IF_ERROR(AddExample(reduced, /*is_reduced=*/true, FormatTimestamp(now)));
    return Summarize(database_, signature);
  });
}

absl::Status Store::MarkFixed(const PassingExamples& replay) {
  for (const std::string& key : replay.keys) {
    HH_RETURN_IF_ERROR(
        database_.Run("UPDATE examples SET fixed = 1 WHERE key = ? AND NOT fixed", {key}));
  }
  const std::string signature = replay.signature.ToString();
  if (replay.is_complete) {
    HH_RETURN_IF_ERROR(database_.Run(
        "UPDATE sightings SET fixed_count = count WHERE signature = ?1 AND NOT EXISTS "
        "(SELECT 1 FROM examples WHERE signature = ?1 AND NOT fixed)",
        {signature}));
  }
  return Summarize(database_, signature);
}

absl::Status Store::RecordPassing(const std::vector<PassingExamples>& replays) {
  return database_.Transaction([&] {
    for (const PassingExamples& replay : replays) HH_RETURN_IF_ERROR(MarkFixed(replay));
    return absl::OkStatus();
  });
}

absl::Status Store::Reopen(const Signature& signature) {
  return database_.Transaction([&] {
    HH_RETURN_IF_ERROR(database_.Run(
        "UPDATE sightings SET reopened = 1 WHERE signature = ? AND fixed_count IS NOT NULL",
        {signature.ToString()}));
    return Summarize(database_, signature.ToString());
  });
}

absl::Status Store::MarkDuplicate(const Signature& duplicate, const Signature& first) {
  const std::vector<SqlValue> pair = {duplicate.ToString(), first.ToString()};
  return database_.Transaction([&] {
    HH_VALUE_OR_RETURN(groups, database_.Query("SELECT DISTINCT finding FROM signatures "
                                               "WHERE signature IN (?, ?)",
                                               pair));
    if (groups.size() < 2) return absl::OkStatus();
    HH_RETURN_IF_ERROR(database_.Run(kDuplicates.Insert(), pair));
    return GroupDuplicates(database_);
  });
}

absl::StatusOr<std::vector<FindingSummary>> Store::LoadSummaries() {
  std::vector<FindingSummary> summaries;
  const auto add = [&](SqlRow& row) {
    summaries.push_back(ReadSummary(row));
    return absl::OkStatus();
  };
  HH_RETURN_IF_ERROR(database_.ForEachRow(
      absl::StrCat("SELECT ", kSummaryColumns, " FROM findings", kMostFrequentFirst), {}, add));
  return summaries;
}

absl::StatusOr<StoredFinding> Store::Find(absl::string_view key) {
  // IDs are hex, so those with the prefix sort before the prefix and a 'g'.
  HH_VALUE_OR_RETURN(matches, database_.Query("SELECT signature FROM signatures WHERE "
                                              "signature = ?1 OR (id >= ?1 AND id < ?1 || 'g') "
                                              "ORDER BY +signature LIMIT 2",
                                              {std::string(key)}));
  if (matches.empty()) return MakeNotFoundError(database_, key);
  if (matches.size() > 1) {
    return absl::NotFoundError(absl::StrCat(database_.path(), ": more than one finding matches '",
                                            key, "', such as ", matches[0].NextText(), " and ",
                                            matches[1].NextText()));
  }
  std::optional<StoredFinding> found;
  const auto load = [&](SqlRow& row) {
    HH_VALUE_OR_RETURN(finding, LoadFinding(database_, row));
    found = std::move(finding);
    return absl::OkStatus();
  };
  HH_RETURN_IF_ERROR(database_.ForEachRow(
      absl::StrCat("SELECT ", kSummaryColumns,
                   ", example, reduced_example FROM findings WHERE signature = ?"),
      matches.front().values(), load));
  if (!found) return MakeNotFoundError(database_, key);
  return *std::move(found);
}

absl::StatusOr<std::vector<StoredExample>> Store::LoadExamples(const Signature& signature) {
  HH_VALUE_OR_RETURN(
      rows, database_.Query(kExamples.Select() +
                                " WHERE signature = ? ORDER BY fixed, "
                                "program = '', instructions, NOT reduced, length(program), key",
                            {signature.ToString()}));
  std::vector<StoredExample> examples;
  for (SqlRow& row : rows) examples.push_back(ReadExample(row));
  return examples;
}

absl::StatusOr<std::vector<Finding>> Store::FindRelated(const Finding& finding) {
  constexpr absl::string_view kSelect =
      "SELECT signature, culprit, symptom FROM examples WHERE reduced = 1 AND ";
  HH_VALUE_OR_RETURN(
      rows, database_.Query(absl::StrCat(kSelect, "culprit = nullif(?, '') UNION ", kSelect,
                                         "symptom = nullif(?, '') ORDER BY 1"),
                            {finding.culprit, finding.symptom}));
  std::vector<Finding> related;
  for (SqlRow& row : rows) {
    related.push_back({.signature = Signature::Parse(row.NextText()),
                       .culprit = row.NextText(),
                       .symptom = row.NextText()});
  }
  return related;
}

}  // namespace hhfuzz
