#pragma once

// A corpus on the disk, which libFuzzer and AFL++ can share.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// The files that are named, and those in and below the directories, smallest first and then by
// path. In a directory, what is hidden is left out, and so is a file with an extension other than
// .hhas, such as a test's expected output, unless it starts as a binary program does.
absl::StatusOr<std::vector<std::string>> ListCorpusFiles(const std::vector<std::string>& paths);

// A listing, with its .with and .opts files; a binary program; or, if the name has no extension,
// the generator's choices, as an engine saves them.
absl::StatusOr<Program> LoadCorpusFile(const std::string& path);

// Where SaveCorpusFile() puts `bytes`.
std::string GetCorpusPath(const std::string& directory, absl::string_view bytes,
                          absl::string_view extension);
// Writes atomically, under a name made of the bytes' hash and the extension. Returns false if a
// file has that name already, and leaves it alone.
absl::StatusOr<bool> SaveCorpusFile(const std::string& directory, absl::string_view bytes,
                                    absl::string_view extension = {});

}  // namespace hhfuzz
