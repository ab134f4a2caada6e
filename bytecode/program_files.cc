#include "bytecode/program_files.h"

#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::StatusOr<std::vector<std::string>> ReadLinesIfPresent(const std::string& path) {
  if (!FileExists(path)) return std::vector<std::string>();
  return ReadLines(path);
}

absl::StatusOr<std::vector<std::string>> ListUnitFiles(const std::string& path,
                                                       const ProgramContext& context) {
  std::vector<std::string> paths;
  HH_VALUE_OR_RETURN(names, ReadLinesIfPresent(path + ".with"));
  const std::string directory = path.substr(0, path.rfind('/') + 1);
  for (const std::string& name : names) paths.push_back(directory + name);
  paths.append_range(context.additional_units);
  return paths;
}

absl::StatusOr<std::vector<SourceFile>> ReadUnits(const std::string& path, SourceFile main_file,
                                                  const ProgramContext& context) {
  HH_VALUE_OR_RETURN(paths, ListUnitFiles(path, context));
  std::vector<SourceFile> files;
  files.push_back(std::move(main_file));
  std::set<std::filesystem::path> seen;
  const auto is_repeated = [&seen](const std::string& file) {
    std::error_code error;
    const std::filesystem::path real_path = std::filesystem::canonical(file, error);
    return !error && !seen.insert(real_path).second;
  };
  if (!paths.empty()) is_repeated(path);
  for (const std::string& unit_path : paths) {
    if (is_repeated(unit_path)) continue;
    HH_VALUE_OR_RETURN(file, ReadSourceFile(unit_path));
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

absl::StatusOr<Program> LoadProgramFile(const std::string& path, const ProgramContext& context) {
  HH_VALUE_OR_RETURN(main_file, ReadSourceFile(path));
  return LoadProgramFile(path, std::move(main_file), context);
}

absl::StatusOr<Program> LoadProgramFile(const std::string& path, SourceFile main_file,
                                        const ProgramContext& context) {
  HH_VALUE_OR_RETURN(files, ReadUnits(path, std::move(main_file), context));
  HH_VALUE_OR_RETURN(program, LoadProgram(files, context.dialect));
  HH_VALUE_OR_RETURN(settings, ReadLinesIfPresent(path + ".opts"));
  for (const std::string& line : settings) {
    if (absl::Status set = program.options.Set(absl::StripPrefix(line, "-v")); !set.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(path, ".opts: ", set.message()));
    }
  }
  for (const std::string& setting : context.runtime_settings) {
    HH_RETURN_IF_ERROR(program.options.Set(setting));
  }
  return std::move(program);
}

absl::StatusOr<std::vector<std::string>> ListCompanionFiles(const std::string& path,
                                                            const ProgramContext& context) {
  HH_VALUE_OR_RETURN(paths, ListUnitFiles(path, context));
  for (const char* suffix : {".with", ".opts"}) {
    if (FileExists(path + suffix)) paths.push_back(path + suffix);
  }
  return std::move(paths);
}

absl::StatusOr<std::vector<std::string>> ReadLines(const std::string& path) {
  HH_VALUE_OR_RETURN(file, ReadSourceFile(path));
  std::vector<std::string> lines;
  for (absl::string_view line : absl::StrSplit(file.bytes, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty() && line[0] != '#') lines.emplace_back(line);
  }
  return lines;
}

}  // namespace hhfuzz
