#include "bytecode/program_output.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/program_files.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

std::string GetUnitPath(const std::string& path, size_t unit) {
  return unit == 0 ? path : absl::StrCat(absl::StripSuffix(path, ".hhas"), ".", unit, ".hhas");
}

std::string GetUnitName(const std::string& path, size_t unit) {
  return std::filesystem::path(GetUnitPath(path, unit)).filename();
}

absl::Status MakeConflictError(const std::string& file, absl::string_view problem) {
  return absl::InvalidArgumentError(
      absl::StrCat(file, " ", problem, "; remove it, or choose another name for -o"));
}

absl::Status MakeStaleFileError(const std::string& file, const std::string& path) {
  return MakeConflictError(file, absl::StrCat("would be read as a part of ", path));
}

// How many files, the main one included, an earlier WriteProgramFiles() left at `path`.
absl::StatusOr<size_t> CountEarlierFiles(const std::string& path) {
  const std::string list_path = path + ".with";
  if (!FileExists(list_path)) return 1;
  HH_VALUE_OR_RETURN(names, ReadLines(list_path));
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] != GetUnitName(path, i + 1)) return MakeStaleFileError(list_path, path);
  }
  return names.size() + 1;
}

absl::Status RemoveFile(const std::string& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(path, ": cannot remove: ", error.message()));
}

}  // namespace

absl::Status CheckProgramOutput(const std::string& path, size_t file_count,
                                const OutputGuard& guard) {
  if (IsStream(path)) {
    if (file_count == 1) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "HHVM has no form for several units in one listing; add -o OUT to write one for each");
  }
  HH_RETURN_IF_ERROR(guard.CheckReplaceable(path));
  // If the options are an input, the program has them already.
  const std::string options_path = path + ".opts";
  if (FileExists(options_path) && !guard.IsProtected(options_path)) {
    return MakeStaleFileError(options_path, path);
  }
  HH_VALUE_OR_RETURN(earlier_count, CountEarlierFiles(path));
  const size_t affected_count = std::max(file_count, earlier_count);
  if (affected_count > 1) HH_RETURN_IF_ERROR(guard.CheckReplaceable(path + ".with"));
  for (size_t unit = 1; unit < affected_count; ++unit) {
    const std::string unit_path = GetUnitPath(path, unit);
    HH_RETURN_IF_ERROR(guard.CheckReplaceable(unit_path));
    if (unit >= earlier_count && FileExists(unit_path)) {
      return MakeConflictError(unit_path, absl::StrCat("would be replaced by a unit of ", path));
    }
  }
  return absl::OkStatus();
}

absl::Status WriteProgramFiles(const std::string& path, absl::Span<const std::string> contents,
                               const OutputGuard& guard) {
  HH_RETURN_IF_ERROR(CheckProgramOutput(path, contents.size(), guard));
  if (IsStream(path)) return WriteFileAtomically(path, contents.front());
  HH_VALUE_OR_RETURN(earlier_count, CountEarlierFiles(path));

  std::vector<PendingFile> files;
  std::string unit_names;
  for (size_t unit = 0; unit < contents.size(); ++unit) {
    HH_VALUE_OR_RETURN(file, PendingFile::Create(GetUnitPath(path, unit), contents[unit]));
    files.push_back(std::move(file));
    if (unit > 0) absl::StrAppend(&unit_names, GetUnitName(path, unit), "\n");
  }
  if (contents.size() > 1) {
    HH_VALUE_OR_RETURN(file, PendingFile::Create(path + ".with", unit_names));
    files.push_back(std::move(file));
  }
  for (PendingFile& file : files) HH_RETURN_IF_ERROR(file.Commit());

  if (contents.size() == 1 && earlier_count > 1) HH_RETURN_IF_ERROR(RemoveFile(path + ".with"));
  for (size_t unit = contents.size(); unit < earlier_count; ++unit) {
    HH_RETURN_IF_ERROR(RemoveFile(GetUnitPath(path, unit)));
  }
  return absl::OkStatus();
}

}  // namespace hhfuzz
