#include "bytecode/ir/program.h"

#include "bytecode/ir/semantics.h"
#include "bytecode/library/library.h"

namespace hhfuzz {

Program Program::New() { return {.pool = std::make_shared<Pool>(&Library::pool())}; }

void Program::SetSemantics(const Semantics& new_semantics) {
  semantics = &new_semantics;
  options = GetDefaultOptions(new_semantics);
}

std::vector<std::string> Program::GetOptionSettings() const {
  return options.GetSettings(GetDefaultOptions(*semantics));
}

uint64_t CountInstructions(const Program& program) {
  uint64_t count = 0;
  ForEachFunc(program,
              [&](const Unit&, const Class*, const Func& func) { count += func.code.size(); });
  return count;
}

const UserAttribute* FindUserAttribute(const Pool& pool, const std::vector<UserAttribute>& list,
                                       absl::string_view name) {
  for (const UserAttribute& attribute : list) {
    if (pool.text(attribute.name) == name) return &attribute;
  }
  return nullptr;
}

}  // namespace hhfuzz
