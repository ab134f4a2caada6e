#include "evaluator/runtime/resumables.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/interpreter.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/wait_handles.h"

namespace hhfuzz::eval {
namespace {

enum class State : uint8_t { kCreated, kStarted, kRunning, kDone };

// An async function's frame is kept in an object of this layout too, which no program sees.
enum ResumableSlot : uint8_t {
  kResumableState,
  kKey,
  kValue,
  kLastIndex,  // The largest integer key so far.
  kHasReturned,
  kHandle,  // Set while an async frame is between its first suspension and its result.
  kFunc,
  kSuspendedAt,
  kScope,
  kCoeffects,
  kResumableContext,
  kCells,  // The locals and iterators start here. The verifier leaves nothing else on the stack.
};

State GetResumableState(const Object& resumable) {
  return static_cast<State>(resumable.slots()[kResumableState].as_int());
}
void SetState(Object& resumable, State state) {
  resumable.slots()[kResumableState] = Value::Int(static_cast<int64_t>(state));
}

const LinkedClass& GeneratorClass(const Machine& m, bool is_async) {
  return is_async ? *m.definitions.core().async_generator : *m.definitions.core().generator;
}

Value NewResumable(Machine& m, const LinkedClass& cls, uint32_t cells) {
  Value resumable = Allocate(m, cls, kCells + cells);
  const absl::Span<Value> slots = resumable.as_object().slots();
  slots[kKey] = slots[kValue] = Value::Null();
  slots[kLastIndex] = Value::Int(-1);
  SetState(resumable.as_object(), State::kCreated);
  return resumable;
}

Value NewResumableFor(Machine& m, const Frame& frame) {
  Value resumable =
      NewResumable(m, GeneratorClass(m, frame.func->is(FuncFlag::kAsync)), frame.func->frame_cells);
  const absl::Span<Value> slots = resumable.as_object().slots();
  slots[kFunc] = Value::Func(*frame.func);
  slots[kCoeffects] = Value::Int(frame.coeffects);
  slots[kResumableContext] = frame.context();
  if (frame.scope != nullptr) slots[kScope] = Value::Class(*frame.scope);
  return resumable;
}

void Save(const Frame& frame, Object& resumable) {
  const absl::Span<Value> slots = resumable.slots();
  slots[kSuspendedAt] = Value::Int(frame.pc - frame.code());
  std::move(frame.locals, frame.stack_base(), slots.begin() + kCells);
}

// Pushes the frame again, at the instruction that suspended it.
bool Restore(Machine& m, Object& resumable, bool is_entry) {
  const absl::Span<Value> slots = resumable.slots();
  const LinkedFunc& func = Linked(slots[kFunc].as_func());
  if (!m.HasCapacityFor(func, m.sp)) return m.Overflow();
  Value* const bottom = m.sp;
  m.Push(slots[kResumableContext]);
  m.Push(Value::Of(resumable));
  for (Value& cell : slots.subspan(kCells)) m.Push(std::move(cell));
  Frame& frame = PushFrame(m, func, bottom, is_entry);
  frame.pc = frame.code() + slots[kSuspendedAt].as_int();
  frame.scope = slots[kScope].is_class() ? &Linked(slots[kScope].as_class()) : nullptr;
  frame.coeffects = static_cast<Coeffects>(slots[kCoeffects].as_int());
  SetState(resumable, State::kRunning);
  return true;
}

Flow ContinueWith(Machine& m, Value value) {
  if (value.failed()) return Flow::kFailed;
  m.Push(std::move(value));
  ++m.frame->pc;
  return Flow::kMoved;
}

// Leaves an async frame, and passes `result` to its wait handle if it had suspended, and otherwise
// to its caller.
Flow FinishAsyncFrame(Machine& m, WaitState state, Value result) {
  const Value& resumable = m.frame->resumable();
  if (resumable.is_object()) {
    const Value handle = std::move(resumable.as_object().slots()[kHandle]);
    if (handle.is_object()) {
      FinishHandle(m, handle.as_object(), state, std::move(result));
      return LeaveFrame(m, Value::Null());
    }
  }
  return LeaveFrame(m, NewFinishedHandle(m, state, std::move(result)));
}

// The eager target of the call that entered the top frame, or kNoInstr.
InstrIndex EagerTarget(const Machine& m) {
  if (m.frame->is_entry || !m.frame->resumable().is_uninit()) return kNoInstr;
  const Frame& caller = m.frame[-1];
  return caller.func->decl->call_of(*caller.pc).eager_target;
}

void MarkDone(Object& generator, Value value) {
  SetState(generator, State::kDone);
  generator.slots()[kKey] = Value::Null();
  generator.slots()[kValue] = std::move(value);
}

bool CheckMaySuspend(Machine& m) {
  return !m.frame->func->is(Attr::kEagerOnly) ||
         m.EndInUndefinedBehavior(*m.frame->pc, "the function is marked eager_only");
}

bool CheckStarted(Machine& m, const Object& generator) {
  if (GetResumableState(generator) != State::kCreated) return true;
  return m.Throw("Exception", "Need to call next() first");
}

}  // namespace

bool IsAsyncGenerator(const Object& object) {
  return GetLinkedClass(object).layout == Layout::kGenerator &&
         object.cls().name->view() != "Generator";
}

Flow CreateGenerator(Machine& m) {
  Value generator = NewResumableFor(m, *m.frame);
  Save(*m.frame, generator.as_object());
  return LeaveFrame(m, std::move(generator));
}

Flow Yield(Machine& m, Value key, Value value) {
  const Frame& frame = *m.frame;
  Object& generator = frame.resumable().as_object();
  Save(frame, generator);
  SetState(generator, State::kStarted);
  if (frame.func->is(FuncFlag::kAsync)) {
    Value pair[] = {key.is_uninit() ? Value::Null() : std::move(key), std::move(value)};
    return FinishAsyncFrame(m, WaitState::kSucceeded,
                            Array::NewVec(m.heap(), absl::MakeSpan(pair)));
  }
  const absl::Span<Value> slots = generator.slots();
  const int64_t last = slots[kLastIndex].as_int();
  if (key.is_uninit()) key = Value::Int(static_cast<int64_t>(static_cast<uint64_t>(last) + 1));
  if (key.is_int() && key.as_int() > last) slots[kLastIndex] = key;
  slots[kKey] = std::move(key);
  slots[kValue] = std::move(value);
  return LeaveFrame(m, Value::Null());
}

Flow SuspendUntil(Machine& m, const Value& child) {
  HH_DO(CheckMaySuspend(m));
  const Frame& frame = *m.frame;
  if (frame.resumable().is_uninit()) frame.resumable() = NewResumableFor(m, frame);
  Object& resumable = frame.resumable().as_object();
  Value& handle = resumable.slots()[kHandle];
  if (handle.is_object()) {
    HH_DO(PrepareToWait(m, handle.as_object(), child));
    WaitFor(m, handle.as_object(), child);
  } else {
    const LinkedClass& cls =
        m.SystemClass(frame.func->is(FuncFlag::kGenerator) ? "HH\\AsyncGeneratorWaitHandle"
                                                           : "HH\\AsyncFunctionWaitHandle");
    handle = NewResumableHandle(m, cls, frame.resumable(), child);
  }
  Save(frame, resumable);
  return LeaveFrame(m, handle);
}

Flow SuspendAtLowPriority(Machine& m) {
  HH_DO(CheckMaySuspend(m));
  const Frame& frame = *m.frame;
  if (!frame.resumable().is_uninit())
    return m.EndInUndefinedBehavior(*frame.pc, "the function has already suspended");
  frame.resumable() = NewResumableFor(m, frame);
  Object& resumable = frame.resumable().as_object();
  resumable.slots()[kHandle] = NewLowPriorityHandle(m, frame.resumable());
  Save(frame, resumable);
  return LeaveFrame(m, resumable.slots()[kHandle]);
}

Flow ReturnFromResumable(Machine& m, Value result) {
  const Frame& frame = *m.frame;
  const bool is_async = frame.func->is(FuncFlag::kAsync);
  if (frame.func->is(FuncFlag::kGenerator)) {
    if (!result.is_null() && m.semantics().generators_return_null)
      return m.EndInUndefinedBehavior(*frame.pc, "a generator returns a value other than null");
    Object& generator = frame.resumable().as_object();
    MarkDone(generator, std::move(result));
    generator.slots()[kHasReturned] = Value::Bool(true);
    return is_async ? FinishAsyncFrame(m, WaitState::kSucceeded, Value::Null())
                    : LeaveFrame(m, Value::Null());
  }
  const InstrIndex eager = EagerTarget(m);
  if (eager == kNoInstr) return FinishAsyncFrame(m, WaitState::kSucceeded, std::move(result));
  const Flow flow = LeaveFrame(m, std::move(result));
  m.frame->pc = m.frame->code() + eager;
  return flow;
}

Flow FailResumable(Machine& m) {
  const Frame& frame = *m.frame;
  if (frame.func->is(FuncFlag::kGenerator)) {
    if (frame.resumable().is_uninit()) return Flow::kFailed;
    MarkDone(frame.resumable().as_object(), Value::Null());
  }
  if (!frame.func->is(FuncFlag::kAsync)) return Flow::kFailed;
  if (m.semantics().eager_calls_propagate_exceptions && EagerTarget(m) != kNoInstr &&
      !absl::EndsWith(frame.func->name->view(), "$memoize_impl")) {
    return Flow::kFailed;
  }
  return FinishAsyncFrame(m, WaitState::kFailed, m.Catch());
}

bool CheckResumable(Machine& m, const Object& generator, bool must_have_started) {
  if (must_have_started) HH_DO(CheckStarted(m, generator));
  if (GetResumableState(generator) <= State::kStarted) return true;
  return m.Throw("Exception", GetResumableState(generator) == State::kRunning
                                  ? "Generator is already running"
                                  : "Generator is already finished");
}

Flow EnterGenerator(Machine& m, Object& generator, Value value, bool raises, bool is_entry) {
  HH_DO(Restore(m, generator, is_entry));
  if (raises) return CheckThrowable(m, value) && m.ThrowObject(std::move(value));
  return ContinueWith(m, std::move(value));
}

Value AdvanceGenerator(Machine& m, Object& generator) {
  const LinkedFunc& next = *m.definitions.core().generator_next;
  if (m.state.enforces_coeffects || !m.HasCapacityFor(next, m.sp)) {
    return Invoke(m, next, Value::Of(generator), {});
  }
  // The method's frame is there for traces, and runs no code.
  Value* const bottom = m.sp;
  m.Push(Value::Of(generator));
  m.Push(Value());
  PushFrame(m, next, bottom, true);
  Value result = Reenter(m, [&]() -> Flow {
    HH_DO(CheckResumable(m, generator, false));
    return EnterGenerator(m, generator, Value::Null(), false, true);
  });
  --m.frame;
  m.PopTo(bottom);
  return result;
}

bool ResumeAfterAwait(Machine& m, const Value& resumable, const Value& child) {
  const auto enter = [&]() -> Flow {
    HH_DO(Restore(m, resumable.as_object(), true));
    return ContinueWith(m, child.is_uninit() ? Value::Null() : GetResult(m, child.as_object()));
  };
  return !Reenter(m, enter).failed();
}

bool IsValid(const Object& generator) { return GetResumableState(generator) != State::kDone; }

Value CurrentKey(Machine& m, const Object& generator) {
  HH_DO(CheckStarted(m, generator));
  return generator.slots()[kKey];
}

Value CurrentValue(Machine& m, const Object& generator) {
  HH_DO(CheckStarted(m, generator));
  return IsValid(generator) ? generator.slots()[kValue] : Value::Null();
}

Value ReturnedValue(Machine& m, const Object& generator) {
  HH_DO(CheckStarted(m, generator));
  if (!generator.slots()[kHasReturned].is_uninit()) return generator.slots()[kValue];
  return m.Throw("Exception", "Cannot get return value of a generator that hasn't returned");
}

Coeffects GeneratorCoeffects(const Object& generator) {
  return IsValid(generator) ? static_cast<Coeffects>(generator.slots()[kCoeffects].as_int()) : 0;
}

int32_t SuspensionLine(const Object& resumable) {
  return GetFunction(resumable)->decl->code[resumable.slots()[kSuspendedAt].as_int()].line();
}

const Object* GetWaitHandle(const Object& resumable) {
  const Value& handle = resumable.slots()[kHandle];
  return handle.is_object() ? &handle.as_object() : nullptr;
}

const LinkedFunc* GetFunction(const Object& generator) {
  const Value& func = generator.slots()[kFunc];
  return func.is_uninit() ? nullptr : &Linked(func.as_func());
}

const LinkedClass* GetLateBoundClass(const Object& generator) {
  return LateBoundIn(generator.slots()[kResumableContext]);
}

}  // namespace hhfuzz::eval
