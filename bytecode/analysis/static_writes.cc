#include "bytecode/analysis/static_writes.h"

#include <optional>
#include <vector>

#include "bytecode/analysis/stack_shapes.h"

namespace hhfuzz {
namespace {

// The stack slot of the property's name, if `instr` writes a static property.
std::optional<uint32_t> FindWrittenNameSlot(const Instr& instr) {
  if (instr.op() == Op::kSetS || instr.op() == Op::kSetOpS) return 2;
  if (instr.op() == Op::kIncDecS) return 1;
  if (instr.op() != Op::kBaseSC) return std::nullopt;
  const auto mode = instr.subop<MOpMode>();
  if (mode != MOpMode::kDefine && mode != MOpMode::kUnset) return std::nullopt;
  return instr.stack_slot();
}

bool MayWriteAnyStaticProperty(const Pool& pool, const Func& func) {
  const std::vector<StackShape> shapes = FindStackShapes(pool, func);
  // By stack cell, in the order of the code. A branch that replaces a cell is not followed.
  std::vector<bool> is_literal;
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    if (!shapes[index].is_reachable) continue;
    const Instr& instr = func.code[index];
    const uint32_t depth = shapes[index].depth;
    is_literal.resize(depth);
    const std::optional<uint32_t> slot = FindWrittenNameSlot(instr);
    if (slot && !is_literal[depth - 1 - *slot]) return true;
    is_literal.resize(depth - PopCount(pool, func, instr));
    is_literal.insert(is_literal.end(), PushCount(func, instr), instr.op() == Op::kString);
  }
  return false;
}

}  // namespace

bool MayWriteAnyStaticProperty(const Program& program) {
  bool may_write = false;
  ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
    may_write = may_write || MayWriteAnyStaticProperty(*program.pool, func);
  });
  return may_write;
}

}  // namespace hhfuzz
