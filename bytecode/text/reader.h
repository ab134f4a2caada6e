#pragma once

#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "bytecode/source_map.h"
#include "bytecode/text/syntax.h"

namespace hhfuzz::text {

// Appends a listing's units to `program`, and one source for each to `sources`. Units of 4.165
// still need Lower4165(). After an error, the new units are unusable.
std::optional<ReadError> ReadUnits(absl::string_view path, absl::string_view text, Syntax syntax,
                                   Program& program, std::vector<UnitSource>& sources);

}  // namespace hhfuzz::text
