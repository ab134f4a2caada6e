#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/ids.h"

namespace hhfuzz {

// The line, counted from 1, of each instruction of one function in a listing from PrintProgram().
// Empty if the listing cannot be read.
std::vector<uint32_t> LinesOfCode(absl::string_view listing, FuncIndex func);

}  // namespace hhfuzz
