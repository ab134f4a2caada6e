#pragma once

// The instructions, but for those that the interpreter's loop runs in full. Each finds the top
// frame's pc at `instr` and its operands on the stack. If it fails, it may leave them in any state.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// One function for the opcodes named; it tells them apart by instr.op().
#define HH_HANDLER(name, ...) Flow Exec##name(Machine& m, const Instr& instr);
#include "evaluator/ops/handlers.def"
#undef HH_HANDLER

// Shared by several families.

// A local that must be set. Null on failure.
const Value* ReadLocal(Machine& m, NamedLocal local);
// Each is null on failure.
// `operation` names the use in the notice for a string.
const LinkedClass* ClassOperand(Machine& m, const Value& operand, absl::string_view operation);
const LinkedClass* SpecialClass(Machine& m, SpecialClsRef ref);
const LinkedClass* NamedClass(Machine& m, StringId name);
// Requires a class pointer, and otherwise fails with `error_message`.
const LinkedClass* RequireClass(Machine& m, const Value& operand, absl::string_view error_message);

// The storage of a static property that the top frame may reach, or a failure.
struct StaticAccess {
  const LinkedClass* cls;
  const LinkedProperty* property;
  Value* value;
};
enum class StaticUse : uint8_t { kRead, kUpdate, kOverwrite };
Result<StaticAccess> AccessStatic(Machine& m, const Value& name, const Value& cls, StaticUse use);

// The compound assignment or the increment that `instr` names. The latter ignores `operand`.
Value ApplyUpdate(Machine& m, const Instr& instr, Value& target, const Value& operand);

// The check that a RetC or RetM makes if Instr::checks_return_value().
[[nodiscard]] bool CheckReturnValue(Machine& m, const Instr& instr, Value& value);

inline Flow JumpTo(Machine& m, InstrIndex target) {
  m.frame->pc = m.frame->code() + target;
  return Flow::kMoved;
}

inline Flow PushResult(Machine& m, uint32_t popped, const Result<bool>& result) {
  return !result.failed() && m.Replace(popped, Value::Bool(*result));
}

}  // namespace hhfuzz::eval
