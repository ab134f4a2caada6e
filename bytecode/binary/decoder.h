#pragma once

#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "bytecode/source_map.h"

namespace hhfuzz::binary {

// Appends a binary program's units to `program`, and one source for each to `sources`. Safe on
// any bytes. After an error, the new units are unusable.
std::optional<ReadError> DecodeUnits(absl::string_view bytes, Program& program,
                                     std::vector<UnitSource>& sources);

}  // namespace hhfuzz::binary
