#pragma once

#include <cstdint>

#include "bytecode/ir/func.h"

namespace hhfuzz::opt {

enum class LocalUse : uint8_t {
  kRead,
  kOverwrite,  // The old contents do not matter, and are always replaced.
  kUpdate,     // Read, and perhaps changed. The base of a member sequence changes at its end.
  kMayWrite,   // A loop's key or value: written on the edge into the body, and not on the other.
};

// Calls visit(LocalId, LocalUse) for each local that an instruction of `func` names.
template <typename Visit>
void ForEachLocalUse(const Func& func, const Instr& instr, Visit visit) {
  const OpInfo& info = instr.info();
  if (info.has_local()) {
    switch (instr.op()) {
      case Op::kVerifyParamType:  // These two name a parameter only for its hint.
      case Op::kVerifyOutType:
        return;
      case Op::kSetL:
      case Op::kPopL:
      case Op::kUnsetL:
        return visit(instr.local(), LocalUse::kOverwrite);
      case Op::kBaseL: {
        const auto mode = instr.subop<MOpMode>();
        const bool writes = mode == MOpMode::kDefine || mode == MOpMode::kUnset;
        return visit(instr.local(), writes ? LocalUse::kUpdate : LocalUse::kRead);
      }
      default:
        visit(instr.local(), info.is(OpInfo::kWritesLocal) ? LocalUse::kUpdate : LocalUse::kRead);
    }
    if (!info.has(Imm::kLoop)) return;
    const LoopArgs& loop = func.loop_of(instr);
    visit(loop.value, LocalUse::kMayWrite);
    if (loop.key != kNoLocal) visit(loop.key, LocalUse::kMayWrite);
  } else if (info.has(Imm::kKey)) {
    if (instr.key().has_local()) visit(instr.key().local().id, LocalUse::kRead);
  } else if (info.has(Imm::kLocalRange)) {
    const LocalRange range = instr.local_range();
    for (uint32_t i = 0; i < range.count; ++i) visit(range.first + i, LocalUse::kRead);
  }
}

// Whether `instr`, which has a kLoop or kIterArgs operand, says that nothing writes its base local.
inline bool IsBaseConst(const Func& func, const Instr& instr) {
  return instr.info().has(Imm::kLoop) ? func.loop_of(instr).base_const
                                      : instr.iter_args().base_const;
}

// How many locals the call itself sets up, which must therefore keep their slots: the parameters,
// the reified generics, the coeffects and a closure's captures.
uint32_t CountPresetLocals(const Pool& pool, const Func& func, uint32_t capture_count);

}  // namespace hhfuzz::opt
