#include "evaluator/runtime/wait_handles.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/resumables.h"

namespace hhfuzz::eval {
namespace {

// A finished handle that never waited has only the first two slots.
enum WaitHandleSlot : uint8_t {
  kState,
  kResult,
  kParents,   // A vec of the handles that wait for this one.
  kChildren,  // A vec of those that this one waits for.
  kPending,   // How many of the children have not finished.
  kContext,   // A rank; see MakeRank().
  kResumable,
  kImplicitContext,
  kQueue,  // These two are set in a reschedule handle.
  kPriority,
  kWaitHandleSlotCount,
};

Value& At(const Value& handle, WaitHandleSlot slot) { return handle.as_object().slots()[slot]; }
void SetState(Object& handle, WaitState state) {
  handle.slots()[kState] = Value::Int(static_cast<int64_t>(state));
}

absl::Span<const Value> GetChildren(const Object& handle) {
  if (IsFinished(handle) || handle.slots()[kChildren].is_uninit()) return {};
  return handle.slots()[kChildren].as_array().elements();
}

void AppendTo(Machine& m, Value& list, Value item) {
  if (list.is_uninit()) list = Array::New(m.heap(), Kind::kVec, 1);
  Array::Append(m.heap(), list, std::move(item));
}

// A handle belongs to the innermost live context whose serial is not after that of its rank. It has
// low priority only in exactly that context. Waiting for a handle raises it to the waiter's rank.
int64_t MakeRank(int64_t serial, bool is_low_priority) {
  return 2 * serial + (is_low_priority ? 0 : 1);
}

int64_t GetCurrentRank(const Machine& m) {
  if (m.state.wait_contexts.empty()) return MakeRank(0, false);
  const WaitContext& context = m.state.wait_contexts.back();
  return MakeRank(context.serial, context.is_running_low_priority);
}

WaitContext* GetWaitContext(Machine& m, const Object& handle) {
  auto& contexts = m.state.wait_contexts;
  const int64_t serial = handle.slots()[kContext].as_int() / 2;
  const auto found = std::find_if(contexts.rbegin(), contexts.rend(),
                                  [&](const WaitContext& c) { return c.serial <= serial; });
  return found != contexts.rend() ? &*found : nullptr;
}

bool RunsLater(const WaitContext::Rescheduled& a, const WaitContext::Rescheduled& b) {
  return std::tie(a.queue, a.is_low_priority, a.priority, a.arrival) >
         std::tie(b.queue, b.is_low_priority, b.priority, b.arrival);
}

// Queues a ready handle. One that is in no context waits until something joins it.
void Schedule(Machine& m, const Value& handle) {
  WaitContext* context = GetWaitContext(m, handle.as_object());
  if (context == nullptr) return;
  const bool is_low_priority = At(handle, kContext).as_int() == MakeRank(context->serial, true);
  if (At(handle, kQueue).is_uninit()) {
    return (is_low_priority ? context->low_priority_runnable : context->runnable).push_back(handle);
  }
  context->rescheduled.push_back({At(handle, kQueue).as_int(), is_low_priority,
                                  At(handle, kPriority).as_int(), ++m.state.arrivals, handle});
  std::push_heap(context->rescheduled.begin(), context->rescheduled.end(), RunsLater);
}

Value NewPending(Machine& m, const LinkedClass& cls, int64_t context) {
  Value handle = Allocate(m, cls, kWaitHandleSlotCount);
  SetState(handle.as_object(), WaitState::kBlocked);
  At(handle, kPending) = Value::Int(0);
  At(handle, kContext) = Value::Int(context);
  return handle;
}

void AddChild(Machine& m, Object& handle, const Value& child) {
  AppendTo(m, handle.slots()[kChildren], child);
  AppendTo(m, At(child, kParents), Value::Of(handle));
  handle.slots()[kPending] = Value::Int(handle.slots()[kPending].as_int() + 1);
}

// Raises `root` and all that it waits for to the current rank.
bool Import(Machine& m, const Value& root) {
  const int64_t rank = GetCurrentRank(m);
  const auto is_inside = [&](const Value& handle) {
    return IsFinished(handle.as_object()) || At(handle, kContext).as_int() >= rank;
  };
  if (is_inside(root)) return true;
  std::vector<Value> found = {root};
  absl::flat_hash_set<const Cell*> seen = {root.cell()};
  for (size_t i = 0; i < found.size(); ++i) {
    const Object& handle = found[i].as_object();
    if (GetState(handle) == WaitState::kRunning) {
      return m.Throw("InvalidOperationException",
                     "Detected cross-context dependency cycle. You are trying to depend on "
                     "something that is running you serially.");
    }
    for (const Value& child : GetChildren(handle)) {
      if (!is_inside(child) && seen.insert(child.cell()).second) found.push_back(child);
    }
  }
  for (const Value& handle : found) {
    At(handle, kContext) = Value::Int(rank);
    if (GetState(handle.as_object()) == WaitState::kReady) Schedule(m, handle);
  }
  return m.Charge(static_cast<int64_t>(found.size()));
}

bool Run(Machine& m, const Value& handle) {
  Object& object = handle.as_object();
  // A handle that was imported into an inner context is still queued in the outer one.
  if (GetState(object) != WaitState::kReady) return true;
  if (!At(handle, kQueue).is_uninit()) {
    FinishHandle(m, object, WaitState::kSucceeded, Value::Null());
    return true;
  }
  const Value child = GetChildren(object).empty() ? Value() : GetChildren(object).front();
  At(handle, kChildren) = Value();
  SetState(object, WaitState::kRunning);
  m.state.implicit_context = At(handle, kImplicitContext);
  return ResumeAfterAwait(m, Value(At(handle, kResumable)), child);
}

bool RunUntilFinished(Machine& m, const Object& handle) {
  while (!IsFinished(handle)) {
    HH_DO(m.Charge(1));
    WaitContext& context = m.state.wait_contexts.back();
    Value next;
    context.is_running_low_priority = context.runnable.empty();
    std::vector<Value>& runnable =
        context.is_running_low_priority ? context.low_priority_runnable : context.runnable;
    if (!runnable.empty()) {
      next = std::move(runnable.back());
      runnable.pop_back();
    } else if (!context.rescheduled.empty()) {
      std::pop_heap(context.rescheduled.begin(), context.rescheduled.end(), RunsLater);
      next = std::move(context.rescheduled.back().handle);
      context.rescheduled.pop_back();
    } else {
      return m.Fatal("Invariant violation: queues are empty, but wait handle did not finish");
    }
    HH_DO(Run(m, next));
  }
  return true;
}

// Moves the remaining work to the enclosing context.
void LeaveContext(Machine& m) {
  WaitContext left = std::move(m.state.wait_contexts.back());
  m.state.wait_contexts.pop_back();
  std::sort(left.rescheduled.rbegin(), left.rescheduled.rend(), RunsLater);
  for (const Value& handle : left.runnable) Schedule(m, handle);
  for (const Value& handle : left.low_priority_runnable) Schedule(m, handle);
  for (const WaitContext::Rescheduled& entry : left.rescheduled) Schedule(m, entry.handle);
}

}  // namespace

WaitState GetState(const Object& handle) {
  return static_cast<WaitState>(handle.slots()[kState].as_int());
}

Value GetResult(Machine& m, const Object& handle) {
  const Value& result = handle.slots()[kResult];
  if (GetState(handle) == WaitState::kFailed) return m.ThrowObject(result);
  return result;
}

Value NewFinishedHandle(Machine& m, WaitState state, Value result) {
  const bool is_shared =
      (result.is_null() || result.is_bool()) && m.semantics().trivial_wait_handles_are_shared;
  Value unshared;
  Value& handle =
      is_shared ? m.state.trivial_handles[result.is_null() ? 0 : 1 + result.as_bool()] : unshared;
  if (handle.is_uninit()) {
    handle = Allocate(m, *m.definitions.core().static_wait_handle, kResult + 1);
    SetState(handle.as_object(), state);
    At(handle, kResult) = std::move(result);
  }
  return handle;
}

Value NewAwaitAllHandle(Machine& m, absl::Span<const Value> children) {
  Value handle = NewPending(m, m.SystemClass("HH\\AwaitAllWaitHandle"), INT64_MAX);
  for (const Value& child : children) {
    if (IsFinished(child.as_object())) continue;
    AddChild(m, handle.as_object(), child);
    if (At(child, kContext).as_int() < At(handle, kContext).as_int()) {
      At(handle, kContext) = At(child, kContext);
    }
  }
  if (At(handle, kPending).as_int() != 0) return handle;
  return NewFinishedHandle(m, WaitState::kSucceeded, Value::Null());
}

Value NewRescheduleHandle(Machine& m, int64_t queue, int64_t priority) {
  Value handle = NewPending(m, m.SystemClass("HH\\RescheduleWaitHandle"), GetCurrentRank(m));
  SetState(handle.as_object(), WaitState::kReady);
  At(handle, kQueue) = Value::Int(queue);
  At(handle, kPriority) = Value::Int(priority);
  Schedule(m, handle);
  return handle;
}

Value NewResumableHandle(Machine& m, const LinkedClass& cls, const Value& resumable,
                         const Value& child) {
  Value handle = NewPending(m, cls, std::min(GetCurrentRank(m), At(child, kContext).as_int()));
  At(handle, kResumable) = resumable;
  WaitFor(m, handle.as_object(), child);
  return handle;
}

Value NewLowPriorityHandle(Machine& m, const Value& resumable) {
  Value handle = NewPending(m, m.SystemClass("HH\\AsyncFunctionWaitHandle"),
                            MakeRank(GetCurrentRank(m) / 2, true));
  SetState(handle.as_object(), WaitState::kReady);
  At(handle, kResumable) = resumable;
  At(handle, kImplicitContext) = m.state.implicit_context;
  Schedule(m, handle);
  return handle;
}

bool PrepareToWait(Machine& m, const Object& handle, const Value& child) {
  HH_DO(Import(m, child));
  std::vector<const Object*> pending = {&child.as_object()};
  absl::flat_hash_set<const Object*> seen;
  const bool has_waiters = !handle.slots()[kParents].is_uninit();
  while (!pending.empty()) {
    const Object* below = pending.back();
    pending.pop_back();
    if (below == &handle) {
      return m.Throw("InvalidOperationException", "Cycle in async dependency graph");
    }
    if (!has_waiters) break;
    HH_DO(m.Charge(1));
    for (const Value& next : GetChildren(*below)) {
      if (seen.insert(&next.as_object()).second) pending.push_back(&next.as_object());
    }
  }
  return true;
}

void WaitFor(Machine& m, Object& handle, const Value& child) {
  SetState(handle, WaitState::kBlocked);
  handle.slots()[kImplicitContext] = m.state.implicit_context;
  AddChild(m, handle, child);
}

void FinishHandle(Machine& m, Object& handle, WaitState state, Value result) {
  std::vector<Value> unblocked;
  const auto finish = [&](Object& finished, WaitState how, Value value) {
    SetState(finished, how);
    const absl::Span<Value> slots = finished.slots();
    slots[kResult] = std::move(value);
    slots[kChildren] = slots[kResumable] = slots[kImplicitContext] = Value();
    const Value parents = std::move(slots[kParents]);
    if (parents.is_uninit()) return;
    const absl::Span<const Value> list = parents.as_array().elements();
    unblocked.append_range(list);
  };
  finish(handle, state, std::move(result));
  // Unblocks the parents in the reverse of the order in which they began to wait.
  while (!unblocked.empty()) {
    const Value parent = std::move(unblocked.back());
    unblocked.pop_back();
    At(parent, kPending) = Value::Int(At(parent, kPending).as_int() - 1);
    if (At(parent, kPending).as_int() != 0) continue;
    if (At(parent, kResumable).is_uninit()) {
      finish(parent.as_object(), WaitState::kSucceeded, Value::Null());
    } else {
      SetState(parent.as_object(), WaitState::kReady);
      Schedule(m, parent);
    }
  }
}

const Object* WaitingResumable(const Object& handle) {
  for (const Object* waited = &handle; !waited->slots()[kParents].is_uninit();) {
    waited = &waited->slots()[kParents].as_array().elements().back().as_object();
    if (waited->slots()[kResumable].is_object()) return &waited->slots()[kResumable].as_object();
  }
  return nullptr;
}

Value Join(Machine& m, const Value& handle) {
  if (!IsFinished(handle.as_object())) {
    const Value implicit_context = m.state.implicit_context;
    m.state.wait_contexts.push_back({.serial = ++m.state.wait_serial});
    const bool finished = Import(m, handle) && RunUntilFinished(m, handle.as_object());
    LeaveContext(m);
    m.state.implicit_context = implicit_context;
    HH_DO(finished);
  }
  return GetResult(m, handle.as_object());
}

}  // namespace hhfuzz::eval
