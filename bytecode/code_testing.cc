#include "bytecode/code_testing.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bytecode/formats.h"

namespace hhfuzz {

std::string Lines(absl::string_view compact) {
  return absl::StrReplaceAll(compact, {{" / ", "\n"}});
}

std::string CompactCode(const Pool& pool, const Func& func) {
  std::vector<std::string> parts;
  parts.reserve(func.code.size() + func.handlers.size());
  for (const Instr& instr : func.code) parts.push_back(PrintInstr(pool, func, instr));
  for (const Handler& handler : func.handlers) {
    parts.push_back(absl::StrCat("[", handler.begin, ",", handler.end, ")->", handler.target));
  }
  return absl::StrJoin(parts, " / ");
}

}  // namespace hhfuzz
