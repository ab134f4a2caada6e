#include "reports/store/database.h"

#include <sqlite3.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr int kBusyTimeoutMilliseconds = 30'000;

int Bind(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

SqlValue ReadColumn(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return int64_t{sqlite3_column_int64(statement, column)};
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  if (bytes == nullptr) return std::string();
  return std::string(bytes, sqlite3_column_bytes(statement, column));
}

// A write-ahead log needs memory that all its users share, which processes on two machines lack.
bool IsOnNetworkFileSystem(const std::string& path) {
  // NFS, SMB, SMB2, CIFS, AFS, 9P, Ceph, Lustre, GPFS, BeeGFS and FUSE, as statfs(2) numbers them.
  constexpr uint32_t kTypes[] = {0x6969,     0x517b,     0xfe534d42, 0xff534d42,
                                 0x5346414f, 0x01021997, 0x00c36400, 0x0bd00bd0,
                                 0x47504653, 0x19830326, 0x65735546};
  struct statfs file_system = {};
  return statfs(path.c_str(), &file_system) == 0 &&
         std::ranges::contains(kTypes, static_cast<uint32_t>(file_system.f_type));
}

std::string MakeUri(absl::string_view path) {
  return absl::StrCat(
      "file:",
      absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}, {"//", "/%2f"}}));
}

}  // namespace

std::optional<int64_t> SqlRow::NextOptionalInteger() {
  const auto* integer = std::get_if<int64_t>(&values_[next_++]);
  return integer != nullptr ? std::optional(*integer) : std::nullopt;
}

std::string SqlRow::NextText() {
  auto* text = std::get_if<std::string>(&values_[next_++]);
  return text != nullptr ? std::move(*text) : "";
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Connect(const std::string& path, const std::string& uri,
                                           bool create) {
  sqlite3* connection = nullptr;
  // Even a reader opens for writing, to roll back what a killed writer left.
  const int code = sqlite3_open_v2(uri.c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                                       (create ? SQLITE_OPEN_CREATE : 0),
                                   nullptr);
  Database database(path, connection);
  if (code != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(connection, kBusyTimeoutMilliseconds);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_FKEY, 1, nullptr);
  return database;
}

absl::StatusOr<Database> Database::Open(const std::string& path, bool create) {
  // The prefix keeps a name such as ":memory:" from meaning something else.
  const std::string name = absl::StrCat(path[0] == '/' ? "" : "./", path);
  const bool is_file_writable = access(name.c_str(), W_OK) == 0 || errno == ENOENT;
  const bool is_directory_writable = access(name.substr(0, name.rfind('/') + 1).c_str(), W_OK) == 0;
  if (create && is_file_writable && !is_directory_writable) {
    return absl::UnavailableError(
        absl::StrCat(path, ": cannot write in its directory: ", std::strerror(errno)));
  }
  // Even to read, SQLite creates the write-ahead log. Without one, the file itself is complete.
  const bool has_log = FileExists(name + "-wal") || FileExists(name + "-journal");
  if (!has_log && !(is_file_writable && is_directory_writable)) {
    return Connect(path, MakeUri(name) + "?immutable=1", /*create=*/false);
  }

  HH_VALUE_OR_RETURN(database, Connect(path, MakeUri(name), create));
  sqlite3* connection = database.connection_.get();
  // Or merely looking at another program's database would move its log into it.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int{has_log}, nullptr);
  if (database.Execute("PRAGMA schema_version").ok() ||
      sqlite3_extended_errcode(connection) != SQLITE_IOERR_SHMSIZE) {
    return std::move(database);
  }
  // The disk has no room for the log's index. A connection that excludes all others needs none.
  database.connection_.reset();
  HH_VALUE_OR_RETURN(exclusive, Connect(path, MakeUri(name), create));
  HH_RETURN_IF_ERROR(exclusive.Execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"));
  unlink((name + "-shm").c_str());
  return std::move(exclusive);
}

bool Database::is_read_only() const { return sqlite3_db_readonly(connection_.get(), "main") == 1; }

absl::Status Database::EnableWriteAheadLog() {
  CheckpointOnClose();
  const std::string pragma =
      IsOnNetworkFileSystem(path_) ? "PRAGMA journal_mode = DELETE" : "PRAGMA journal_mode = WAL";
  // SQLite does not wait for the lock that a change of mode needs.
  const absl::Time deadline = absl::Now() + absl::Milliseconds(kBusyTimeoutMilliseconds);
  while (true) {
    absl::Status status = Execute(pragma);
    if (sqlite3_errcode(connection_.get()) != SQLITE_BUSY || absl::Now() > deadline) return status;
    absl::SleepFor(absl::Milliseconds(10));
  }
}

void Database::CheckpointOnClose() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

absl::StatusOr<Database> Database::TemporaryCopy() {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open("", &connection);
  Database copy(path_, connection);
  if (code != SQLITE_OK) return copy.LastError();
  sqlite3_backup* backup = sqlite3_backup_init(connection, "main", connection_.get(), "main");
  if (backup == nullptr) return copy.LastError();
  const int copied = sqlite3_backup_step(backup, /*nPage=*/-1);
  sqlite3_backup_finish(backup);
  if (copied == SQLITE_DONE) return copy;
  return absl::UnavailableError(
      absl::StrCat(path_, ": cannot make a temporary copy: ", sqlite3_errstr(copied)));
}

absl::StatusOr<sqlite3_stmt*> Database::Compile(absl::string_view sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) {
    return found->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                         nullptr) != SQLITE_OK) {
    return LastError();
  }
  statements_[std::string(sql)].reset(statement);
  return statement;
}

absl::Status Database::ForEachRow(absl::string_view sql, const std::vector<SqlValue>& parameters,
                                  absl::FunctionRef<absl::Status(SqlRow&)> visit) {
  HH_VALUE_OR_RETURN(statement, Compile(sql));
  // Until it is reset, a statement holds its lock.
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(statement, sqlite3_reset);
  int index = 0;
  for (const SqlValue& parameter : parameters) {
    if (Bind(statement, ++index, parameter) != SQLITE_OK) return LastError();
  }
  for (int code = sqlite3_step(statement); code != SQLITE_DONE; code = sqlite3_step(statement)) {
    if (code != SQLITE_ROW) return LastError();
    std::vector<SqlValue> values(sqlite3_column_count(statement));
    int column = 0;
    for (SqlValue& value : values) value = ReadColumn(statement, column++);
    SqlRow row(std::move(values));
    HH_RETURN_IF_ERROR(visit(row));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<SqlRow>> Database::Query(absl::string_view sql,
                                                    const std::vector<SqlValue>& parameters) {
  std::vector<SqlRow> rows;
  HH_RETURN_IF_ERROR(ForEachRow(sql, parameters, [&](SqlRow& row) {
    rows.push_back(std::move(row));
    return absl::OkStatus();
  }));
  return rows;
}

absl::Status Database::Run(absl::string_view sql, const std::vector<SqlValue>& parameters) {
  return Query(sql, parameters).status();
}

absl::Status Database::Execute(const std::string& script) {
  const int code = sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastError();
}

absl::Status Database::Transaction(absl::FunctionRef<absl::Status()> body) {
  HH_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Execute("COMMIT");
  // This fails if SQLite has rolled back already, as it does on a full disk.
  if (!status.ok()) Execute("ROLLBACK").IgnoreError();
  return status;
}

absl::Status Database::Snapshot(absl::FunctionRef<absl::Status()> body) {
  HH_RETURN_IF_ERROR(Run("SAVEPOINT snapshot", {}));
  absl::Status status = body();
  status.Update(Run("RELEASE snapshot", {}));
  return status;
}

absl::Status Database::LastError() const {
  sqlite3* connection = connection_.get();
  std::string message = absl::StrCat(path_, ": ", sqlite3_errmsg(connection));
  const int code = sqlite3_errcode(connection);
  if (const int cause = sqlite3_system_errno(connection);
      cause != 0 && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR)) {
    absl::StrAppend(&message, " (", std::strerror(cause), ")");
  }
  return code == SQLITE_CONSTRAINT ? absl::DataLossError(message) : absl::UnavailableError(message);
}

}  // namespace hhfuzz
