#pragma once

#include <optional>
#include <string>

#include "bytecode/ir/program.h"

namespace hhfuzz {

struct VerifyError {
  absl::string_view rule;  // A fixed name for the broken rule, such as "stack-underflow".
  std::string message;
  // The location of the error, as precisely as it is known.
  const Unit* unit = nullptr;
  const Class* cls = nullptr;
  const Func* func = nullptr;
  InstrIndex instr = kNoInstr;
  StringId declaration = StringId::kNone;  // A property, constant, alias or module.
};

// MayThrow(const Instr&), for every instruction but a return that checks its value.
inline bool MayThrow(Op op) {
  return (InfoOf(op).flags & (OpInfo::kPure | OpInfo::kIterFree)) == 0 && op != Op::kSilence &&
         op != Op::kFatal && op != Op::kStaticAnalysisError;
}

// Whether the verifier follows an edge from `instr` to its handler. Unreachable code has valid
// operands, but may misuse the stack, so an analysis must follow no additional edges.
inline bool MayThrow(const Instr& instr) {
  return MayThrow(instr.op()) || instr.checks_return_value();
}

// A literal for which this holds must not stand just before a call that takes it as its generics.
bool HoldsUnresolvedType(const Array& array);

// The first rule that the program breaks. The evaluator and the optimizer take only programs that
// break none. Every id must already be within the pool, as the readers ensure.
std::optional<VerifyError> Verify(const Program& program);

// A faster Verify(), for a program that verified before `edited`, one of its functions, was
// changed. Nothing else may have changed.
std::optional<VerifyError> VerifyAfterEdit(const Program& program, const Func& edited);

}  // namespace hhfuzz
