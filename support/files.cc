#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <random>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinkCount = 40;

struct ResolvedPath {
  fs::path path;                  // Absolute, and free of links. It need not exist.
  std::optional<int> descriptor;  // Set if the path names one of this process.
};

// Unlike fs::canonical(), it follows a dangling link, and stops at /proc/self/fd.
ResolvedPath ResolveLinks(fs::path path) {
  std::error_code error;
  const fs::path descriptors = fs::canonical("/proc/self/fd", error);
  for (int link_count = 0; link_count < kMaxLinkCount; ++link_count) {
    const fs::path directory = fs::weakly_canonical(fs::absolute(path, error).parent_path(), error);
    if (error) break;
    path = directory / path.filename();
    if (int number = 0;
        directory == descriptors && absl::SimpleAtoi(path.filename().native(), &number)) {
      return {.path = path, .descriptor = number};
    }
    const fs::path target = fs::read_symlink(path, error);
    if (error) break;
    path = directory / target;
  }
  return {.path = path};
}

absl::Status MakeWriteError(const std::string& path) {
  return absl::UnavailableError(absl::StrCat(path, ": cannot write: ", std::strerror(errno)));
}

// Closes `descriptor`, which may be the -1 of a failed open().
absl::Status WriteAndClose(int descriptor, absl::string_view bytes, const std::string& path) {
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
  if (file == nullptr) return MakeWriteError(path);
  const bool is_written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  return std::fclose(file) == 0 && is_written ? absl::OkStatus() : MakeWriteError(path);
}

absl::Status WriteToStream(const std::string& path, absl::string_view bytes) {
  // To reopen a descriptor would lose its offset, and overwrite a file that is being appended to.
  const std::optional<int> descriptor = ResolveLinks(path).descriptor;
  std::fflush(nullptr);
  return WriteAndClose(descriptor ? dup(*descriptor) : open(path.c_str(), O_WRONLY | O_CLOEXEC),
                       bytes, path);
}

}  // namespace

bool FileExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsSameFile(const std::string& first, const std::string& second) {
  if (!FileExists(first) && !FileExists(second)) {
    return ResolveLinks(first).path == ResolveLinks(second).path;
  }
  std::error_code error;
  return fs::equivalent(first, second, error);
}

bool IsStream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error) || ResolveLinks(path).descriptor;
}

absl::Status CreateDirectories(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(path, ": cannot create the directory: ", error.message()));
}

absl::Status CheckWritable(const std::string& path) {
  const fs::path target = ResolveLinks(path).path;
  if (std::error_code error; fs::is_directory(target, error)) {
    errno = EISDIR;
    return MakeWriteError(path);
  }
  // rename() would replace a read-only file too.
  const bool is_writable = (access(target.c_str(), W_OK) == 0 || errno == ENOENT) &&
                           access(target.parent_path().c_str(), W_OK) == 0;
  return is_writable ? absl::OkStatus() : MakeWriteError(path);
}

absl::StatusOr<PendingFile> PendingFile::Create(const std::string& path, absl::string_view bytes) {
  HH_RETURN_IF_ERROR(CheckWritable(path));
  const fs::path target = ResolveLinks(path).path;
  struct stat old_file = {};
  const bool exists = stat(target.c_str(), &old_file) == 0;
  // Processes in different containers may share a directory and a process ID.
  std::random_device random;
  const std::string temporary =
      target.parent_path() / absl::StrFormat(".hhfuzz-%08x%08x.tmp", random(), random());
  const int descriptor =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  if (descriptor < 0) return MakeWriteError(path);
  PendingFile file(target, temporary);
  if (exists) {
    // Only root may give a file away, and some file systems have no modes.
    std::ignore = fchown(descriptor, old_file.st_uid, old_file.st_gid);
    std::ignore = fchmod(descriptor, old_file.st_mode & ALLPERMS);
  }
  HH_RETURN_IF_ERROR(WriteAndClose(descriptor, bytes, path));
  return file;
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status PendingFile::Commit() {
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return MakeWriteError(target_);
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes) {
  if (IsStream(path)) return WriteToStream(path, bytes);
  HH_VALUE_OR_RETURN(file, PendingFile::Create(path, bytes));
  return file.Commit();
}

absl::StatusOr<TemporaryDirectory> TemporaryDirectory::Create(const std::string& parent) {
  std::error_code error;
  fs::path directory = parent.empty() ? fs::temp_directory_path(error) : fs::path(parent);
  if (!error) directory = fs::absolute(directory, error);
  std::string path = directory / "hhfuzz-XXXXXX";
  if (!error && mkdtemp(path.data()) != nullptr) return TemporaryDirectory(std::move(path));
  return absl::UnavailableError(absl::StrCat("cannot create a temporary directory in ",
                                             directory.empty() ? "$TMPDIR" : directory.native(),
                                             ": ", error ? error.message() : std::strerror(errno)));
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace hhfuzz
