#pragma once

#include <type_traits>
#include <vector>

#include "bytecode/ir/program.h"

namespace hhfuzz {

// A pointer to each function of `program`, by FuncIndex.
template <typename MaybeConstProgram>
auto ListFuncs(MaybeConstProgram& program) {
  std::vector<std::conditional_t<std::is_const_v<MaybeConstProgram>, const Func*, Func*>> funcs;
  ForEachFunc(program, [&](const Unit&, const Class*, auto& func) { funcs.push_back(&func); });
  return funcs;
}

}  // namespace hhfuzz
