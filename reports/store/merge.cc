// Merges stores.

#include "absl/strings/str_cat.h"
#include "reports/store/schema.h"
#include "reports/store/store.h"
#include "reports/store/summaries.h"
#include "reports/store/tables.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::Status MakeCorruptionError(const std::string& path, absl::string_view cause) {
  return absl::DataLossError(absl::StrCat(path, ": the database is damaged: ", cause));
}

absl::Status CopyRows(Database& source, const Table& table, absl::string_view condition,
                      const std::vector<SqlValue>& parameters, Database& target) {
  const std::string insert = table.Insert();
  return source.ForEachRow(absl::StrCat(table.Select(), condition), parameters,
                           [&](SqlRow& row) { return target.Run(insert, row.values()); });
}

absl::Status CopyFacts(Database& source, const std::vector<FindingStatus>& statuses,
                       Database& target) {
  if (statuses.empty()) {
    for (const Table& table : kAllTables)
      HH_RETURN_IF_ERROR(CopyRows(source, table, "", {}, target));
  }
  for (const FindingStatus status : statuses) {
    for (const Table& table : kFindingTables) {
      HH_RETURN_IF_ERROR(CopyRows(
          source, table, " WHERE signature IN (SELECT signature FROM summaries WHERE status = ?)",
          {std::string(NameOf(status))}, target));
    }
  }
  return absl::OkStatus();
}

absl::Status MergeFile(const std::string& path, const std::vector<FindingStatus>& statuses,
                       Database& target) {
  // It would add nothing, and wait for its own lock.
  if (IsSameFile(path, target.path())) return absl::OkStatus();
  HH_VALUE_OR_RETURN(source, OpenStoreToRead(path));
  absl::Status status = source.Snapshot([&] { return CopyFacts(source, statuses, target); });
  // The target's constraints refused a row, which is the source's fault.
  return absl::IsDataLoss(status) ? MakeCorruptionError(path, "its tables contradict the schema")
                                  : status;
}

}  // namespace

absl::Status Store::Merge(const std::vector<std::string>& paths,
                          const std::vector<FindingStatus>& statuses) {
  return database_.Transaction([&] {
    for (const std::string& path : paths) HH_RETURN_IF_ERROR(MergeFile(path, statuses, database_));
    // A copied row may name a group that was not copied.
    HH_RETURN_IF_ERROR(
        database_.Execute("UPDATE signatures SET finding = signature WHERE finding != signature"));
    HH_RETURN_IF_ERROR(GroupDuplicates(database_));
    return SummarizeAll(database_);
  });
}

absl::Status Store::Verify() {
  HH_VALUE_OR_RETURN(rows, database_.Query("PRAGMA quick_check(1)"));
  const std::string result = rows.front().NextText();
  if (result != "ok") return MakeCorruptionError(database_.path(), result);
  for (const Table& table : kAllTables) {
    HH_RETURN_IF_ERROR(database_.Run(table.Select() + " LIMIT 0", {}));
  }
  return database_.ForEachRow("PRAGMA foreign_key_check", {}, [&](SqlRow& row) {
    return MakeCorruptionError(database_.path(),
                               absl::StrCat("a row of ", row.NextText(), " refers to nothing"));
  });
}

}  // namespace hhfuzz
