#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

enum class Form : uint8_t { kText, kBinary, k4165, k2026 };

// Writes the program in `form` and reads it back. It is an Internal error if that fails, or if the
// copy does not print and encode exactly as the original does. A copy through 4.165 or 2026 only
// behaves alike, and a program with no such form is an InvalidArgument error.
absl::StatusOr<Program> RoundTrip(const Program& program, Form form);

}  // namespace hhfuzz
