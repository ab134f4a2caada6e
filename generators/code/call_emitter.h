#pragma once

#include <array>

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Emits one call. Usage: construct it, push the receiver or the frame, call PushArguments(), push
// the operands that identify the callee, then call Emit() and Finish().
class CallEmitter {
 public:
  // Pushes one Uninit cell for each inout parameter of `func_info`.
  CallEmitter(Builder& b, const FunctionInfo& func_info);

  // Makes PushArguments() pass no generics.
  void OmitGenerics() { omits_generics_ = true; }
  void PushArguments(bool is_recursive = false);
  CallArgs& args() { return args_; }
  Instr& Emit(Op op) { return b_.EmitCall(op, args_); }
  // Stores the inout results, leaves the return value on the stack, and returns its type.
  Type Finish();

 private:
  void PushArgument(uint32_t index);
  uint32_t PushNamedArguments();
  void PushExtraArguments(uint32_t count);

  Builder& b_;
  const FunctionInfo& func_info_;
  CallArgs args_;
  bool omits_generics_ = false;
  std::array<LocalId, FunctionInfo::kMaxParams> inout_targets_{};
};

// Calls `func_info` with a random call opcode that is valid for its kind. A method is called on
// `cls`. `eager` is the async eager-return target.
Type EmitCallTo(Builder& b, const FunctionInfo& func_info, ClassIndex cls, Label eager = kNoInstr,
                bool may_be_null = true);
// Calls an existing or new function of `kind` that has `flags` and returns a subtype of
// `expected_type`. If there is none and `is_required` is false, emits nothing and returns the empty
// type.
Type EmitMatchingCall(Builder& b, FunctionInfo::Kind kind, FuncFlags flags, Type expected_type,
                      bool is_required, Label eager = kNoInstr);
// Calls an async function or a generator that has `flags`.
Type EmitResumableCall(Builder& b, FuncFlags flags, Type expected_type, Label eager = kNoInstr);

// Emits a statement that calls the current function, or one of its callers, if the fuel parameter
// is positive.
void EmitRecursiveCall(Builder& b);
// Emits a statement that yields from the current generator. The stack must be empty.
void EmitYieldStatement(Builder& b);

}  // namespace hhfuzz::gen
