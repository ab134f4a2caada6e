#pragma once

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Runs the top frame, an entry frame, until it has been left. `start` is kMoved, or kFailed to
// begin by throwing there. On success the frame's result is on the stack.
[[nodiscard]] bool Interpret(Machine& m, Flow start);

// Runs the program's code from native code. `enter` pushes an entry frame, or finishes or fails
// without one. The stacks are as they were when this returns.
template <typename Enter>
Value Reenter(Machine& m, Enter enter) {
  const Host::Nesting nesting(m);
  HH_DO(nesting.Check() && m.Charge(1));
  if (m.member != nullptr && m.member->container != nullptr) {
    m.member->pin = Value::Of(*m.member->container);
  }
  Value* const bottom = m.sp;
  const Frame* const caller = m.frame;
  const Flow flow = enter();
  if (m.frame != caller ? Interpret(m, flow) : flow.kind() != Flow::kFailed) return m.Pop();
  m.PopTo(bottom);
  return Value::Failed();
}

}  // namespace hhfuzz::eval
