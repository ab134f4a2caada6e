#pragma once

// What the generator and the mutators may add to a program, given its instruction set.

#include <cstdint>
#include <utility>

#include "bytecode/ir/instr.h"
#include "generators/builder/decision_source.h"

namespace hhfuzz::gen {

inline bool HasOpcode(HhvmVersion instruction_set, Op op) {
  return InfoOf(op).versions.contains(instruction_set);
}

// Whether a return checks its own value, in place of a preceding VerifyRetTypeC.
inline bool HasCheckedReturns(HhvmVersion instruction_set) {
  return !HasOpcode(instruction_set, Op::kVerifyRetTypeC);
}

// Returns a random value of the sub-operation `imm` that is valid in a repo with `instruction_set`.
inline uint8_t DrawSubopNumber(DecisionSource& random, HhvmVersion instruction_set, Imm imm) {
  if (imm == Imm::kVerifyRetKind && !HasCheckedReturns(instruction_set))
    return std::to_underlying(VerifyRetKind::kNone);
  if (imm == Imm::kIsLogAsDynamicCallOp && !HasOpcode(instruction_set, Op::kFCallClsMethod))
    return std::to_underlying(IsLogAsDynamicCallOp::kDontLogAsDynamicCall);
  if (imm == Imm::kClassGetCMode)
    return std::to_underlying(random.PickEnumUpTo(ClassGetCMode::kExplicitConversion));
  return static_cast<uint8_t>(random.DrawBelow(static_cast<uint32_t>(SubopNames(imm).size())));
}

}  // namespace hhfuzz::gen
