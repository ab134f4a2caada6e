#pragma once

// HHVM's disassembler omits or misprints parts of what HHBBC produced. These functions undo that,
// so that the evaluator runs what HHVM would.

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/code_site.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Adds the closing brace of each protected region that ends with its function.
std::string CloseOpenRegions(absl::string_view dump);

// `source_sites` is the result of RestoreLines().
void RepairDump(const Program& original, const std::vector<std::vector<CodeSite>>& source_sites,
                Program& optimized);

}  // namespace hhfuzz
