#include "bytecode/text/code_lines.h"

#include <algorithm>

#include "bytecode/text/reader.h"

namespace hhfuzz {

std::vector<uint32_t> LinesOfCode(absl::string_view listing, FuncIndex func) {
  Program program = Program::New();
  std::vector<UnitSource> units;
  if (text::ReadUnits("", listing, {Dialect::kHhfuzz}, program, units)) return {};
  std::vector<const FuncSource*> funcs;
  for (const UnitSource& unit : units) {
    for (const FuncSource& function : unit.functions) funcs.push_back(&function);
    for (const ClassSource& cls : unit.classes) {
      for (const FuncSource& method : cls.methods) funcs.push_back(&method);
    }
  }
  std::vector<uint32_t> lines;
  uint32_t line = 1;
  uint32_t counted = 0;
  for (const uint32_t offset : funcs[func]->instrs) {
    line += std::count(listing.begin() + counted, listing.begin() + offset, '\n');
    counted = offset;
    lines.push_back(line);
  }
  return lines;
}

}  // namespace hhfuzz
