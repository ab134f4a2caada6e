// Awaitables and generators, as the library shows them.

#include "bytecode/values/conversions.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/errors.h"

#include "evaluator/runtime/resumables.h"
#include "evaluator/runtime/wait_handles.h"

namespace hhfuzz::eval {
namespace {

Value JoinHandle(Machine& m, const NativeCall& call) { return Join(m, call.args[0]); }

Value HasFinished(Machine& /*m*/, const NativeCall& call) {
  return Value::Bool(IsFinished(call.self != nullptr ? *call.self : call.args[0].as_object()));
}

template <WaitState kState>
Value IsIn(Machine& /*m*/, const NativeCall& call) {
  return Value::Bool(GetState(*call.self) == kState);
}

Value AwaitAllElements(Machine& m, const NativeCall& call) {
  const Value* elements = ContainerElements(call.args[0]);
  if (elements == nullptr) {
    return m.Throw("InvalidArgumentException", "Expected dependencies to be a Container");
  }
  HH_TRY(children, ToArray(m, *elements, Kind::kVec));
  for (const Value& child : children.as_array().elements()) {
    if (IsWaitHandle(child)) continue;
    return m.Throw("InvalidArgumentException",
                   "Expected dependencies to be a collection of WaitHandle instances");
  }
  return NewAwaitAllHandle(m, children.as_array().elements());
}

Value Reschedule(Machine& m, const NativeCall& call) {
  const int64_t queue = call.args[0].as_int();
  if (queue != 0 && queue != 1) {
    return m.Throw("InvalidArgumentException",
                   "Expected queue to be a value defined by one of the QUEUE_ constants");
  }
  if (call.args[1].as_int() < 0) {
    return m.Throw("InvalidArgumentException", "Expected priority to be a non-negative integer");
  }
  return NewRescheduleHandle(m, queue, call.args[1].as_int());
}

Value GeneratorFunctionName(Machine& m, const NativeCall& call) {
  const LinkedFunc* func = GetFunction(*call.self);
  if (func == nullptr) return Value::Of(m.string(StringId::kEmpty));
  return Value::Of(func->is(FuncFlag::kClosureBody) ? m.Intern("{closure}") : *func->name);
}

Value GeneratorCalledClass(Machine& m, const NativeCall& call) {
  const LinkedClass* cls = GetLateBoundClass(*call.self);
  return Value::Of(cls != nullptr ? *cls->name : m.string(StringId::kEmpty));
}

constexpr Binding kAsyncBindings[] = {
    {"HH\\Asio\\join", JoinHandle},
    {"HH\\Asio\\has_finished", HasFinished},
    {"HH\\Awaitable::isFinished", HasFinished},
    {"HH\\Awaitable::isSucceeded", IsIn<WaitState::kSucceeded>},
    {"HH\\Awaitable::isFailed", IsIn<WaitState::kFailed>},
    {"HH\\AwaitAllWaitHandle::fromVec", AwaitAllElements},
    {"HH\\AwaitAllWaitHandle::fromDict", AwaitAllElements},
    {"HH\\AwaitAllWaitHandle::fromMap", AwaitAllElements},
    {"HH\\AwaitAllWaitHandle::fromVector", AwaitAllElements},
    {"HH\\AwaitAllWaitHandle::fromContainer", AwaitAllElements},
    {"HH\\RescheduleWaitHandle::create", Reschedule},
    {"Generator::getOrigFuncName", GeneratorFunctionName},
    {"Generator::getCalledClass", GeneratorCalledClass},
};

}  // namespace

absl::Span<const Binding> AsyncBindings() { return kAsyncBindings; }

}  // namespace hhfuzz::eval
