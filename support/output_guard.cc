#include "support/output_guard.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// Also true of the files that SQLite keeps beside a database.
bool IsDatabase(absl::string_view path) {
  constexpr absl::string_view kHeader("SQLite format 3\0", 16);
  for (const absl::string_view suffix : {"", "-wal", "-shm", "-journal"}) {
    absl::string_view database = path;
    if (!absl::ConsumeSuffix(&database, suffix) || IsStream(std::string(database))) continue;
    std::string header(kHeader.size(), ' ');
    std::ifstream(std::string(database), std::ios::binary).read(header.data(), kHeader.size());
    if (header == kHeader) return true;
  }
  return false;
}

}  // namespace

void OutputGuard::ProtectFilesOfCommand(absl::string_view command) {
  for (const std::string& word : SplitShellWords(command)) {
    if (FileExists(word)) Protect(word);
  }
}

bool OutputGuard::IsProtected(const std::string& path) const {
  return std::ranges::any_of(protected_paths_,
                             [&](const std::string& other) { return IsSameFile(path, other); });
}

absl::Status OutputGuard::CheckReplaceable(const std::string& path) const {
  if (IsStream(path)) return absl::OkStatus();
  const auto refuse = [&](absl::string_view cause) {
    return absl::InvalidArgumentError(absl::StrCat(path, cause, "; choose another name for -o"));
  };
  if (IsDatabase(path)) return refuse(" is a database, and the output would replace the store");
  return IsProtected(path) ? refuse(" is an input, which is never changed") : CheckWritable(path);
}

absl::Status OutputGuard::WriteFile(const std::string& path, absl::string_view bytes) const {
  HH_RETURN_IF_ERROR(CheckReplaceable(path));
  return WriteFileAtomically(path, bytes);
}

}  // namespace hhfuzz
