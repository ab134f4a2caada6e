#pragma once

#include "absl/status/status.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Rewrites `program`, which must verify, so that the assembler and the verifier of 2026 accept it
// once it is printed. It then verifies, has the same semantics and behaviour, and has only opcodes
// of 2026. Its regions are those of text::LayOutRegions(): disjoint, with each handler right after
// its range. New names are added to `program.pool`.
//
// The error is InvalidArgument, and names an opcode or a feature that 2026 has no form for.
// `program` is then unusable.
absl::Status ConvertTo2026(Program& program);

absl::Status UnsupportedIn2026Error(absl::string_view unsupported_feature);

}  // namespace hhfuzz
