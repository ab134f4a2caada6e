#include "reports/store/schema.h"

#include <sys/stat.h>

#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "reports/store/summaries.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr int64_t kApplicationId = 0x6868667a;  // "hhfz"

// schema_N.sql takes the schema from version N - 1 to N. A released one never changes.
constexpr const char* kMigrations[] = {
#include "reports/store/schema_1.sql.inc"
    ,
#include "reports/store/schema_2.sql.inc"
    ,
#include "reports/store/schema_3.sql.inc"
};
constexpr auto kSchemaVersion = static_cast<int64_t>(std::size(kMigrations));

absl::Status MakeForeignFileError(const std::string& path) {
  return absl::FailedPreconditionError(absl::StrCat(path, ": not an hhfuzz database"));
}

// Zero for an empty database.
absl::StatusOr<int64_t> ReadVersion(Database& database) {
  HH_VALUE_OR_RETURN(rows, database.Query("SELECT application_id, user_version, "
                                          "(SELECT count(*) FROM sqlite_master) "
                                          "FROM pragma_application_id, pragma_user_version"));
  const int64_t application = rows.front().NextInteger();
  const int64_t version = rows.front().NextInteger();
  if (application == 0 && version == 0 && rows.front().NextInteger() == 0) return 0;
  if (application != kApplicationId || version < 1) return MakeForeignFileError(database.path());
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(database.path(), ": its schema is version ", version,
                     ", newer than this hhfuzz's version ", kSchemaVersion));
  }
  return version;
}

absl::Status ApplyMigrations(Database& database) {
  // Another process may have done it while this one waited for the lock.
  HH_VALUE_OR_RETURN(version, ReadVersion(database));
  for (; version < kSchemaVersion; ++version) {
    HH_RETURN_IF_ERROR(database.Execute(kMigrations[version]));
  }
  HH_RETURN_IF_ERROR(SummarizeAll(database));
  return database.Execute(absl::StrCat("PRAGMA application_id = ", kApplicationId,
                                       "; PRAGMA user_version = ", kSchemaVersion));
}

absl::StatusOr<Database> UpgradeSchema(Database database) {
  HH_RETURN_IF_ERROR(database.Transaction([&] { return ApplyMigrations(database); }));
  return database;
}

absl::StatusOr<Database> OpenFile(const std::string& path, bool create) {
  if (struct stat file = {}; stat(path.c_str(), &file) == 0) {
    // SQLite takes a file of one byte for an empty database, and would overwrite it.
    if (file.st_size == 1 || !S_ISREG(file.st_mode)) return MakeForeignFileError(path);
  }
  return Database::Open(path, create);
}

}  // namespace

absl::StatusOr<Database> OpenStoreToWrite(const std::string& path) {
  HH_VALUE_OR_RETURN(database, OpenFile(path, /*create=*/true));
  HH_VALUE_OR_RETURN(version, ReadVersion(database));
  if (database.is_read_only()) {
    return absl::PermissionDeniedError(absl::StrCat(path, ": the database is read-only"));
  }
  HH_RETURN_IF_ERROR(database.EnableWriteAheadLog());
  if (version == kSchemaVersion) return std::move(database);
  return UpgradeSchema(std::move(database));
}

absl::StatusOr<Database> OpenStoreToRead(const std::string& path) {
  HH_VALUE_OR_RETURN(database, OpenFile(path, /*create=*/false));
  HH_VALUE_OR_RETURN(version, ReadVersion(database));
  database.CheckpointOnClose();
  if (version == kSchemaVersion) return std::move(database);
  HH_VALUE_OR_RETURN(copy, database.TemporaryCopy());
  return UpgradeSchema(std::move(copy));
}

}  // namespace hhfuzz
