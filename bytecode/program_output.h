#pragma once

// Writes a program so that LoadProgramFile() reads exactly that program back.
//
// Unit N > 0 of a program with one file for each unit goes to OUT.N.hhas, where OUT is the path
// without ".hhas", and PATH.with lists those files. Such files of an earlier program at the same
// path are replaced or removed. Any other file that would be replaced, or that would be read as a
// part of the new program, is the user's, and the write is refused.

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "support/output_guard.h"

namespace hhfuzz {

// Fails if WriteProgramFiles() would refuse a program of `file_count` files.
absl::Status CheckProgramOutput(const std::string& path, size_t file_count,
                                const OutputGuard& guard);

// `contents` has the main file first. No file changes until all have been written in full.
absl::Status WriteProgramFiles(const std::string& path, absl::Span<const std::string> contents,
                               const OutputGuard& guard);

}  // namespace hhfuzz
