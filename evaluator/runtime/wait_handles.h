#pragma once

// Awaitables, and the deterministic scheduler that HH\Asio\join runs.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

enum class WaitState : uint8_t {
  kSucceeded,
  kFailed,
  kBlocked,
  kReady,  // To be resumed, or for a reschedule handle, to be finished.
  kRunning,
};

inline bool IsWaitHandle(const Value& value) {
  return value.is_object() && GetLinkedClass(value.as_object()).layout == Layout::kWaitHandle;
}
WaitState GetState(const Object& handle);
inline bool IsFinished(const Object& handle) { return GetState(handle) <= WaitState::kFailed; }
// The result of a finished handle. Throws its exception if it failed.
Value GetResult(Machine& m, const Object& handle);

// `state` is kSucceeded or kFailed.
Value NewFinishedHandle(Machine& m, WaitState state, Value result);
// Finishes once all of `children` have, which are handles.
Value NewAwaitAllHandle(Machine& m, absl::Span<const Value> children);
Value NewRescheduleHandle(Machine& m, int64_t queue, int64_t priority);
// The handle of a frame that has suspended for the first time, waiting for `child`.
Value NewResumableHandle(Machine& m, const LinkedClass& cls, const Value& resumable,
                         const Value& child);

// The handle of a frame that has suspended for the first time, and is ready at low priority.
Value NewLowPriorityHandle(Machine& m, const Value& resumable);

// Before a running handle waits for `child`: throws if that would be a cycle.
[[nodiscard]] bool PrepareToWait(Machine& m, const Object& handle, const Value& child);
void WaitFor(Machine& m, Object& handle, const Value& child);
void FinishHandle(Machine& m, Object& handle, WaitState state, Value result);

// The resumable of the handle that began to wait for this one last, looking through those that
// have none. Null if nothing waits.
const Object* WaitingResumable(const Object& handle);

// Runs whatever is ready until `handle` has finished, and gives its result.
Value Join(Machine& m, const Value& handle);

}  // namespace hhfuzz::eval
