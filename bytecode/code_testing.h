#pragma once

// A compact notation for code in tests: instructions on one line, with " / " between them.

#include <string>

#include "absl/strings/string_view.h"
#include "bytecode/ir/func.h"

namespace hhfuzz {

// Turns each " / " into a newline.
std::string Lines(absl::string_view compact);

// Each instruction as PrintInstr() shows it, then each handler as [begin,end)->target.
std::string CompactCode(const Pool& pool, const Func& func);

}  // namespace hhfuzz
