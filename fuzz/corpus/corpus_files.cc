#include "fuzz/corpus/corpus_files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "bytecode/program_files.h"
#include "generators/generator.h"
#include "support/files.h"
#include "support/random.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

namespace fs = std::filesystem;

using SizedPaths = std::vector<std::pair<uintmax_t, std::string>>;

// AFL++ names a file such as "id:000003,time:0,orig:a.hhas", whatever it holds.
bool IsNamedByEngine(const fs::path& path) {
  return !path.has_extension() || absl::StartsWith(path.filename().native(), "id:");
}

bool StartsAsBinaryProgram(const fs::path& path) {
  char head[16] = {};
  std::ifstream file(path, std::ios::binary);
  file.read(head, sizeof head);
  return IsBinaryProgram({head, static_cast<size_t>(file.gcount())});
}

bool MayBeProgram(const fs::path& path) {
  return path.extension() == ".hhas" || IsNamedByEngine(path) || StartsAsBinaryProgram(path);
}

std::error_code ListDirectory(const std::string& directory, SizedPaths& files) {
  std::error_code error;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    // An engine that shares the directory may delete a file at any moment.
    std::error_code vanished;
    if (absl::StartsWith(entry->path().filename().native(), ".")) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(vanished) && MayBeProgram(entry->path())) {
      files.emplace_back(entry->file_size(vanished), entry->path().native());
    }
  }
  return error;
}

absl::Status MakePathError(const std::string& path, absl::string_view what, std::error_code error) {
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", what, ": ", error.message()));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListCorpusFiles(const std::vector<std::string>& paths) {
  SizedPaths files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      error = ListDirectory(path, files);
    } else {
      files.emplace_back(fs::file_size(path, error), path);
    }
    if (error) return MakePathError(path, "cannot read", error);
  }
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  std::vector<std::string> names;
  names.reserve(files.size());
  for (auto& [size, name] : files) names.push_back(std::move(name));
  return names;
}

absl::StatusOr<Program> LoadCorpusFile(const std::string& path) {
  if (!IsNamedByEngine(path)) return LoadProgramFile(path, {});
  HH_VALUE_OR_RETURN(file, ReadSourceFile(path));
  if (IsBinaryProgram(file.bytes)) return LoadProgram(file.name, file.bytes);
  Program program = Program::New();
  Generator().FromBytes(file.bytes, {}, program);
  return program;
}

std::string GetCorpusPath(const std::string& directory, absl::string_view bytes,
                          absl::string_view extension) {
  const uint64_t hash = DeriveSeed(bytes.size(), HashBytes(bytes));
  return absl::StrCat(directory, "/", absl::Hex(hash, absl::kZeroPad16), extension);
}

absl::StatusOr<bool> SaveCorpusFile(const std::string& directory, absl::string_view bytes,
                                    absl::string_view extension) {
  const std::string path = GetCorpusPath(directory, bytes, extension);
  if (FileExists(path)) return false;
  HH_RETURN_IF_ERROR(WriteFileAtomically(path, bytes));
  return true;
}

}  // namespace hhfuzz
