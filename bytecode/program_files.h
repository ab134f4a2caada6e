#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bytecode/formats.h"

namespace hhfuzz {

// What completes a main file into a program.
struct ProgramContext {
  std::vector<std::string> additional_units;  // Paths.
  std::vector<std::string> runtime_settings;  // Each is "Eval.Name=value".
  std::optional<Dialect> dialect;
};

// Reads and verifies. The units and options in PATH.with and PATH.opts, if those exist, come
// before the context's.
absl::StatusOr<Program> LoadProgramFile(const std::string& path, const ProgramContext& context);
// The same, for a main file that has been read already, as a pipe can be only once.
absl::StatusOr<Program> LoadProgramFile(const std::string& path, SourceFile main_file,
                                        const ProgramContext& context);

// Each file that LoadProgramFile() reads besides `path` itself.
absl::StatusOr<std::vector<std::string>> ListCompanionFiles(const std::string& path,
                                                            const ProgramContext& context);

// The lines of a file, trimmed, without blank ones and those that start with '#'.
absl::StatusOr<std::vector<std::string>> ReadLines(const std::string& path);

}  // namespace hhfuzz
