#include "evaluator/evaluator.h"

#include <sys/resource.h>

#include <algorithm>

#include "evaluator/natives/output_buffers.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/machine.h"
#include "evaluator/runtime/units.h"

namespace hhfuzz {
namespace eval {
namespace {

// Native code that calls back nests on the process's stack. The nesting budget must run out first,
// also with the far larger frames of a sanitizer build, or under a low soft limit.
void ReserveNativeStack() {
  constexpr rlim_t kBytes = rlim_t{100} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= kBytes) return;
  limit.rlim_cur = std::min(kBytes, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

void ReportIfThrown(Machine& m, const Value& result) {
  if (result.failed() && !m.state.has_ended) ReportUncaught(m, m.Catch());
}

void RunEntryPoint(Machine& m) {
  if (!LoadProgramUnits(m)) return;
  const LinkedFunc* entry = m.definitions.entry_point();
  if (entry == nullptr) return static_cast<void>(m.End(TerminationReason::kNoEntryPoint));
  const Value pointer = Value::Func(*entry);
  const bool is_async = entry->is(FuncFlag::kAsync) && !entry->is(FuncFlag::kGenerator);
  ReportIfThrown(
      m, is_async ? Invoke(m, *m.definitions.FindFunction("__SystemLib\\enter_async_entry_point"),
                           {}, {&pointer, 1}, Caller::kRuntime)
                  : Invoke(m, *entry, {}, {}, Caller::kRuntime));
}

// Shutdown functions run after any conclusive termination, until one of them fails or exits.
void RunShutdownFunctions(Machine& m) {
  RunState& state = m.state;
  if (!IsConclusive(m.outcome->termination)) return;
  state.has_ended = false;
  state.implicit_context = Value::Null();
  for (size_t i = 0; i < state.shutdown_functions.size() && !state.has_ended; ++i) {
    const Value function = state.shutdown_functions[i];
    const Value result = CallValue(m, function, {}, Caller::kRuntime);
    ReportIfThrown(m, result);
    if (result.failed()) break;
  }
}

void Clear(Outcome& outcome) {
  outcome.output.clear();
  outcome.diagnostics.clear();
  outcome.detail.clear();
  outcome = {.output = std::move(outcome.output),
             .diagnostics = std::move(outcome.diagnostics),
             .detail = std::move(outcome.detail)};
}

}  // namespace
}  // namespace eval

class Evaluator::Impl {
 public:
  eval::Machine machine;
};

Evaluator::Evaluator() : impl_(std::make_unique<Impl>()) { eval::ReserveNativeStack(); }
Evaluator::~Evaluator() = default;

void Evaluator::Run(const Program& program, const RunOptions& options, Outcome& outcome) {
  eval::Machine& m = impl_->machine;
  eval::Clear(outcome);
  m.Start(program, options, outcome);
  eval::RunEntryPoint(m);
  eval::RunShutdownFunctions(m);
  eval::FinishOutputBuffers(m);
  m.Finish();
}

}  // namespace hhfuzz
