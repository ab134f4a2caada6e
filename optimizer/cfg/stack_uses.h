#pragma once

#include <cstdint>

#include "optimizer/cfg/graph.h"

namespace hhfuzz::opt {

// How many cells from the top of the stack must stay in place, because the instruction finds one
// of them by its position. They need not be among its inputs.
inline uint32_t AddressedCells(const Func& func, const Node& node) {
  const Instr& instr = node.instr;
  const OpInfo& info = instr.info();
  if (!info.has_any(Imm::kKey, Imm::kStackSlot) && instr.op() != Op::kFCallCtor) return 0;
  if (info.has(Imm::kKey)) return instr.key().has_slot() ? instr.key().slot() + 1 : 0;
  if (info.has(Imm::kSecondStackSlot) && instr.second_stack_slot() > instr.stack_slot()) {
    return instr.second_stack_slot() + 1;
  }
  if (info.has(Imm::kStackSlot)) return instr.stack_slot() + 1;
  // If the constructor throws, the unwinder locks the object that lies beneath the call.
  return func.call_of(instr).flags.has(CallFlag::kLockWhileUnwinding) ? node.pops + 1 : 0;
}

// Whether the flavor of each input is known, so that a pop can take it.
inline bool HasPoppableInputs(const OpInfo& info) {
  return info.variable_input != '?' && (info.fixed_inputs == 0 || info.inputs[0] != 'X');
}

}  // namespace hhfuzz::opt
