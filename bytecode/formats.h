#pragma once

// Programs as HHAS text and in binary. An error from any reader here is InvalidArgument, with the
// message "file:line:column: cause".

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// docs/dialects.md describes each. k2017 and k2014 are only read. k2024 and k2026 are read with the
// declarations of either hackc or HHVM's assembler; k2024 is written with the former, and k2026
// with the latter. kHhfuzz holds any program.
enum class Dialect : uint8_t { k4165, k2024, k2017, k2014, k2026, kHhfuzz };

struct SourceFile {
  std::string name;
  std::string bytes;
};

// Reads a file, or standard input for "-".
absl::StatusOr<SourceFile> ReadSourceFile(const std::string& path);

// Reads listings or binary programs into one program, in order, and verifies it. A listing is in
// `dialect` if that is given, and otherwise in the one that its opening comments or its syntax
// show. All files must have the same semantics.
absl::StatusOr<Program> LoadProgram(absl::Span<const SourceFile> files,
                                    std::optional<Dialect> dialect = std::nullopt);
// LoadProgram() for the contents of one file.
absl::StatusOr<Program> LoadProgram(absl::string_view name, absl::string_view bytes);

// The dialect that a file is read in when none is given. Binary counts as 2024.
Dialect DialectOfFile(absl::string_view bytes);

// Adds a listing's units and options to `program`, without verifying. The first listing selects the
// semantics, unless it is unmarked "2024" or "hhfuzz" text, which leaves them as they are.
absl::Status ReadListing(absl::string_view name, absl::string_view text,
                         std::optional<Dialect> dialect, Program& program);

// Text that holds the whole program: in the dialect "2024" if that can, and otherwise "hhfuzz".
std::string PrintProgram(const Program& program);
// One listing. The error is InvalidArgument, and names the opcode or feature that the dialect
// lacks. A listing for HHVM (4.165 or 2026) holds one unit, and has the options and any non-default
// semantics in its opening comments.
absl::StatusOr<std::string> PrintProgramAs(const Program& program, Dialect dialect);
// A listing for each unit, in order, or one for all if the dialect can hold several. Fails as
// PrintProgramAs() does.
absl::StatusOr<std::vector<std::string>> PrintUnitsAs(const Program& program, Dialect dialect);
// One instruction, without a newline. A target is shown as L and its index.
std::string PrintInstr(const Pool& pool, const Func& func, const Instr& instr);

// Equal programs have equal encodings, regardless of other entries in their pools.
std::string EncodeProgram(const Program& program);
// Whether the bytes start as a binary program of any version does.
bool IsBinaryProgram(absl::string_view bytes);

}  // namespace hhfuzz
