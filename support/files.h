#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace hhfuzz {

bool FileExists(const std::string& path);
// Whether both paths lead to one file, or will once it is created.
bool IsSameFile(const std::string& first, const std::string& second);
// Whether `path` is a device, a pipe, or a file descriptor of this process such as /dev/stdout.
// What is written to one cannot be replaced.
bool IsStream(const std::string& path);

// Creates `path` and its parents, unless they exist.
absl::Status CreateDirectories(const std::string& path);

// Fails if PendingFile::Create() would for lack of permission or of the directory.
absl::Status CheckWritable(const std::string& path);

// The new contents of a file, complete in a temporary file beside it. Symbolic links are followed,
// and the mode of an existing file is kept. It does not wait for the disk.
class PendingFile {
 public:
  // `path` must not be a stream.
  static absl::StatusOr<PendingFile> Create(const std::string& path, absl::string_view bytes);

  PendingFile(PendingFile&& other) noexcept
      : target_(std::move(other.target_)), temporary_(std::exchange(other.temporary_, "")) {}
  // Discards contents that were not committed.
  ~PendingFile();

  // Replaces the file atomically.
  absl::Status Commit();

 private:
  PendingFile(std::string target, std::string temporary)
      : target_(std::move(target)), temporary_(std::move(temporary)) {}

  std::string target_;
  std::string temporary_;
};

// Replaces a file as PendingFile does, or writes through to a stream.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view bytes);

// A new, private directory, which is removed with its contents.
class TemporaryDirectory {
 public:
  // `parent` is by default $TMPDIR, or else /tmp. A worker that is killed cannot clean up, so it
  // should work inside a directory that its parent process owns.
  static absl::StatusOr<TemporaryDirectory> Create(const std::string& parent = "");

  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, "")) {}
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }  // Absolute.

 private:
  explicit TemporaryDirectory(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace hhfuzz
