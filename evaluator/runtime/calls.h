#pragma once

// Entering and leaving frames.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// The originator of a call from native code, which determines the provided coeffects.
enum class Caller : uint8_t {
  kCurrentFrame,
  kRuntime,      // Any callee is allowed.
  kPureRuntime,  // Only a pure callee is allowed.
};

struct CallSite {
  Value generics;                          // Uninit if none are given.
  absl::Span<const Value> argument_names;  // Of the first arguments, in ascending order.
  // The caller has reserved cells for the additional results below the header.
  uint32_t result_count = 1;
  Caller caller = Caller::kCurrentFrame;
  bool is_entry = false;
  bool is_construction = false;
  bool locks_on_unwind = false;
};

// Calls `func`. The stack from `bottom` holds the frame's context, an Uninit and the arguments.
// A native function has left its results by the time this returns kNext.
Flow EnterFunction(Machine& m, const LinkedFunc& func, Value* bottom, CallSite& site);

// Pushes a frame whose header and other cells are already on the stack, from `bottom`.
[[gnu::always_inline]] inline Frame& PushFrame(Machine& m, const LinkedFunc& func, Value* bottom,
                                               bool is_entry) {
  return *new (++m.frame) Frame{.func = &func,
                                .locals = bottom + Frame::kHeaderCells,
                                .scope = func.owner(),
                                .previous = kNoInstr,
                                .is_entry = is_entry};
}

// Pops the top frame, whose cells its results have replaced, and goes on in its caller.
inline Flow ResumeCaller(Machine& m) {
  if ((m.frame--)->is_entry) return Flow::kLeft;
  ++m.frame->pc;
  return Flow::kMoved;
}

inline Flow LeaveFrame(Machine& m, Value result) {
  m.PopTo(m.frame->bottom());
  m.Push(std::move(result));
  return ResumeCaller(m);
}

// Runs a call to its end. `context` is $this, the late-bound class or Uninit.
Value Invoke(Machine& m, const LinkedFunc& func, Value context, absl::Span<const Value> arguments,
             Caller caller = Caller::kCurrentFrame, Value generics = {});

// The context with which `method` is called on `object`.
inline Value ContextFor(const LinkedFunc& method, const Object& object) {
  return method.needs_instance() ? Value::Of(object) : Value::Class(object.cls());
}

Failure InOutMismatch(Machine& m, const LinkedFunc& func, const Value& context, uint32_t position);

// The option-driven checks of a call or a `new` whose target was computed.
[[nodiscard]] bool CheckDynamicCall(Machine& m, const LinkedFunc& func);
[[nodiscard]] bool CheckDynamicConstruction(Machine& m, const LinkedClass& cls);

}  // namespace hhfuzz::eval
