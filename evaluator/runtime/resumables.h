#pragma once

// Generators and async functions. A frame that suspends moves its cells into an object, and moves
// them back to the top of the stack to resume.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

inline bool IsGenerator(const Value& value) {
  return value.is_object() && GetLinkedClass(value.as_object()).layout == Layout::kGenerator;
}
bool IsAsyncGenerator(const Object& object);

// These act on the top frame, which is that of a generator or an async function.
Flow CreateGenerator(Machine& m);
// `key` is Uninit for the next integer.
Flow Yield(Machine& m, Value key, Value value);
// `child` is a wait handle that has not finished.
Flow SuspendUntil(Machine& m, const Value& child);
// The function continues once no other work is ready, or once something waits for it.
Flow SuspendAtLowPriority(Machine& m);
Flow ReturnFromResumable(Machine& m, Value result);
// An exception is leaving the top frame. kFailed if it goes on to the caller, and the frame is
// still there.
Flow FailResumable(Machine& m);

// Throws unless the generator can be resumed. With `must_have_started`, not for the first time.
[[nodiscard]] bool CheckResumable(Machine& m, const Object& generator, bool must_have_started);
// Pushes the generator's frame, which goes on by receiving `value`, or with `raises`, by throwing
// it. Requires CheckResumable().
Flow EnterGenerator(Machine& m, Object& generator, Value value, bool raises, bool is_entry);
// Does what Generator::next() does, for `foreach`.
Value AdvanceGenerator(Machine& m, Object& generator);
// Runs an async frame until it suspends again or ends. `child` is the finished handle that it
// waited for, or Uninit after SuspendAtLowPriority().
[[nodiscard]] bool ResumeAfterAwait(Machine& m, const Value& resumable, const Value& child);

bool IsValid(const Object& generator);
Value CurrentKey(Machine& m, const Object& generator);
Value CurrentValue(Machine& m, const Object& generator);
Value ReturnedValue(Machine& m, const Object& generator);
Coeffects GeneratorCoeffects(const Object& generator);
// The line at which a suspended frame waits.
int32_t SuspensionLine(const Object& resumable);
// Each is null if there is none.
const Object* GetWaitHandle(const Object& resumable);
const LinkedFunc* GetFunction(const Object& generator);
const LinkedClass* GetLateBoundClass(const Object& generator);

}  // namespace hhfuzz::eval
