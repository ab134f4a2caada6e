#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct sqlite3;
struct sqlite3_stmt;

namespace hhfuzz {

// Null, an integer, or text, which may hold any bytes.
using SqlValue = std::variant<std::monostate, int64_t, std::string>;

class SqlRow {
 public:
  explicit SqlRow(std::vector<SqlValue> values) : values_(std::move(values)) {}

  // Each takes the next column. A value of another type reads as zero or as empty.
  std::optional<int64_t> NextOptionalInteger();
  int64_t NextInteger() { return NextOptionalInteger().value_or(0); }
  uint64_t NextCount() { return static_cast<uint64_t>(NextInteger()); }
  std::string NextText();

  const std::vector<SqlValue>& values() const { return values_; }

 private:
  std::vector<SqlValue> values_;
  size_t next_ = 0;
};

inline SqlValue SqlCount(uint64_t count) { return static_cast<int64_t>(count); }

// An SQLite connection. Every error names the file. It waits for other processes' locks.
class Database {
 public:
  // Changes nothing in the file.
  static absl::StatusOr<Database> Open(const std::string& path, bool create);

  const std::string& path() const { return path_; }
  bool is_read_only() const;

  // Call these only for a database of ours. The first makes readers and writers independent of each
  // other, except on a network file system; it includes the second.
  absl::Status EnableWriteAheadLog();
  // Lets the last connection move the log into the file and delete it, as it closes.
  void CheckpointOnClose();

  // A private copy, which is gone once it is closed. Its errors name the original.
  absl::StatusOr<Database> TemporaryCopy();

  // Each runs one statement, which stays compiled. `visit` may run others.
  absl::Status ForEachRow(absl::string_view sql, const std::vector<SqlValue>& parameters,
                          absl::FunctionRef<absl::Status(SqlRow&)> visit);
  absl::StatusOr<std::vector<SqlRow>> Query(absl::string_view sql,
                                            const std::vector<SqlValue>& parameters = {});
  absl::Status Run(absl::string_view sql, const std::vector<SqlValue>& parameters);
  // Runs statements that have no parameters and no results.
  absl::Status Execute(const std::string& script);
  // Holds the write lock while `body` runs, and undoes its work if it fails.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> body);
  // No other process's write falls between the queries of `body`. It may be nested.
  absl::Status Snapshot(absl::FunctionRef<absl::Status()> body);

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Database(std::string path, sqlite3* connection)
      : path_(std::move(path)), connection_(connection) {}
  static absl::StatusOr<Database> Connect(const std::string& path, const std::string& uri,
                                          bool create);
  absl::StatusOr<sqlite3_stmt*> Compile(absl::string_view sql);
  absl::Status LastError() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
};

}  // namespace hhfuzz
