// Generators, async functions, implicit context and memoization.

#include "evaluator/runtime/resumables.h"

#include "bytecode/ir/semantics.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/context_objects.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/implicit_context.h"
#include "evaluator/runtime/memo.h"
#include "evaluator/runtime/wait_handles.h"

namespace hhfuzz::eval {
namespace {

Failure NotAwaitable(Machine& m) {
  return m.Throw("BadMethodCallException", "Await on a non-Awaitable");
}

}  // namespace

Flow ExecCreateCont(Machine& m, const Instr& /*instr*/) { return CreateGenerator(m); }

Flow ExecYield(Machine& m, const Instr& instr) {
  Value value = m.Pop();
  Value key = instr.op() == Op::kYieldK ? m.Pop() : Value();
  return Yield(m, std::move(key), std::move(value));
}

Flow ExecContinuation(Machine& m, const Instr& instr) {
  if (!IsGenerator(m.frame->context()))
    return m.EndInUndefinedBehavior(instr, "$this is no generator");
  Object& generator = *m.frame->self();
  switch (instr.op()) {
    case Op::kContCheck:
      return CheckResumable(m, generator, instr.subop<ContCheckOp>() == ContCheckOp::kCheckStarted);
    case Op::kContValid:
      return PushResult(m, 0, IsValid(generator));
    case Op::kContKey:
      return m.Replace(0, CurrentKey(m, generator));
    case Op::kContCurrent:
      return m.Replace(0, CurrentValue(m, generator));
    case Op::kContGetReturn:
      return m.Replace(0, ReturnedValue(m, generator));
    default:
      break;
  }
  HH_DO(CheckResumable(m, generator, false));
  return EnterGenerator(m, generator, m.Pop(), instr.op() == Op::kContRaise, false);
}

Flow ExecAwait(Machine& m, const Instr& instr) {
  const bool can_wait = instr.op() == Op::kAwait;
  if (!IsWaitHandle(m.Top())) {
    return can_wait ? NotAwaitable(m) : m.Fatal("WHResult input was not a subclass of Awaitable");
  }
  if (IsFinished(m.Top().as_object())) return m.Replace(1, GetResult(m, m.Top().as_object()));
  if (can_wait) return SuspendUntil(m, m.Pop());
  return m.Throw("InvalidOperationException",
                 "Request for result on pending wait handle, must await or join() before calling "
                 "result()");
}

Flow ExecAwaitAll(Machine& m, const Instr& instr) {
  const LocalRange range = instr.local_range();
  std::vector<Value> pending;
  for (const Value& local : absl::MakeSpan(m.frame->locals + range.first, range.count)) {
    if (local.is_null_or_uninit()) continue;
    if (!IsWaitHandle(local)) return NotAwaitable(m);
    if (!IsFinished(local.as_object())) pending.push_back(local);
  }
  if (pending.empty()) return m.Replace(0, Value::Null());
  return SuspendUntil(m, NewAwaitAllHandle(m, pending));
}

Flow ExecAwaitLowPri(Machine& m, const Instr& /*instr*/) { return SuspendAtLowPriority(m); }

Flow ExecImplicitContext(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kCreateSpecialImplicitContext) {
    return m.Replace(2, NewSpecialImplicitContext(m, m.Top(1), m.Top()));
  }
  if (!m.semantics().implicit_context_is_never_null)
    return m.Replace(1, SwapImplicitContext(m, m.Top()));
  if (!IsContextObject(m, m.Top()))
    return m.EndInUndefinedBehavior(instr, "the operand is no implicit context");
  Value previous = GetActiveContext(m);
  m.state.implicit_context = std::exchange(m.Top(), std::move(previous));
  return Flow::kNext;
}

Flow ExecGetImplicitContext(Machine& m, const Instr& instr) {
  if (!m.semantics().implicit_context_is_never_null) return m.Unsupported(NameOf(instr.op()));
  const Value& context = GetActiveContext(m);
  return m.Replace(
      0, instr.op() == Op::kGetWholeImplicitContext ? context : GetMemoAgnosticContext(context));
}

Flow ExecMemoKey(Machine& m, const Instr& instr) {
  Value& local = m.frame->locals[instr.local()];
  if (!local.is_uninit()) return m.Replace(0, MemoKey(m, Value(local)));
  return UndefinedVariable(m, instr.named_local());
}

Flow ExecMemoGet(Machine& m, const Instr& instr) {
  HH_TRY(entry, FindMemo(m, instr.local_range()));
  if (entry->value.is_uninit()) return JumpTo(m, instr.label());
  m.Push(entry->value);
  if (instr.op() == Op::kMemoGetEager && !entry->is_eager) return JumpTo(m, instr.second_label());
  return Flow::kNext;
}

Flow ExecMemoSet(Machine& m, const Instr& instr) {
  return StoreMemo(m, instr.local_range(), {m.Top(), instr.op() == Op::kMemoSetEager});
}

}  // namespace hhfuzz::eval
