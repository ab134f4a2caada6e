// Switches, the rarer ways to leave a frame, errors and includes.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/operators.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/units.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {

Flow ExecSwitch(Machine& m, const Instr& instr) {
  const std::vector<SwitchCase>& cases = m.frame->func->decl->switch_of(instr);
  const Value subject = m.Pop();
  if (instr.subop<SwitchKind>() == SwitchKind::kUnbounded) {
    if (!subject.is_int() || static_cast<uint64_t>(subject.as_int()) >= cases.size()) {
      return m.EndInUndefinedBehavior(instr, "the value has no case");
    }
    return JumpTo(m, cases[subject.as_int()].target);
  }
  // The label before the default is never taken.
  if (subject.is_int() && subject.as_int() >= instr.integer()) {
    const uint64_t offset =
        static_cast<uint64_t>(subject.as_int()) - static_cast<uint64_t>(instr.integer());
    if (offset < cases.size() - 2) return JumpTo(m, cases[offset].target);
  }
  return JumpTo(m, cases.back().target);
}

Flow ExecStringSwitch(Machine& m, const Instr& instr) {
  const std::vector<SwitchCase>& cases = m.frame->func->decl->switch_of(instr);
  const Value subject = m.Pop();
  for (size_t i = 0; IsStringish(subject) && i + 1 < cases.size(); ++i) {
    HH_TRY(equal, Compare(m, Op::kEq, subject, Value::Of(m.string(cases[i].name))));
    if (equal.as_bool()) return JumpTo(m, cases[i].target);
  }
  return JumpTo(m, cases.back().target);
}

bool CheckReturnValue(Machine& m, const Instr& instr, Value& value) {
  const Frame& frame = *m.frame;
  if (!Has(frame.func->return_check.always_passing, value)) {
    HH_DO(instr.subop<VerifyRetKind>() == VerifyRetKind::kAll
              ? CheckResult(m, value)
              : CheckResultIsNotNull(m, instr, value));
  }
  if (m.run.observer != nullptr && frame.is_in_program())
    m.run.observer->CheckedReturnValue(MakeFrameView(frame, m.sp), frame.index());
  return true;
}

Flow ExecReturnMany(Machine& m, const Instr& instr) {
  // The result is deepest here, and goes on top of the inout values in the caller.
  const uint32_t extra = instr.count() - 1;
  if (instr.checks_return_value()) HH_DO(CheckReturnValue(m, instr, m.Top(extra)));
  std::move(m.sp - extra, m.sp, m.frame->bottom() - extra);
  return LeaveFrame(m, std::move(m.Top(extra)));
}

Flow ExecThrow(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kThrowNonExhaustiveSwitch) {
    return m.Throw("RuntimeException", "The switch statement failed to match any of the cases");
  }
  HH_DO(CheckThrowable(m, m.Top()));
  return m.ThrowObject(m.Pop());
}

Flow ExecExit(Machine& m, const Instr& /*instr*/) {
  if (m.Top().is_int()) {
    m.outcome->exit_status = static_cast<uint8_t>(m.Top().as_int());
  } else {
    HH_TRY(text, ToString(m, m.Top()));
    HH_DO(m.Write(text.as_string().view()));
  }
  return m.End(TerminationReason::kExited);
}

Flow ExecFatal(Machine& m, const Instr& instr) {
  const bool omits_frame = instr.subop<FatalOp>() == FatalOp::kRuntimeOmitFrame;
  const absl::string_view message =
      m.Top().is_string() ? m.Top().as_string().view() : "Fatal error message not a string";
  return FatalAt(m, message.substr(0, message.find('\0')),
                 GetLocation(m, omits_frame ? m.frame - 1 : m.frame));
}

Flow ExecUnreachable(Machine& m, const Instr& instr) {
  return m.EndInUndefinedBehavior(instr, instr.op() == Op::kNativeImpl
                                             ? "the function has no native implementation"
                                             : "code that was declared unreachable ran");
}

Flow ExecConversionNotice(Machine& m, const Instr& /*instr*/) {
  return !ClassToString(m, Value::LazyClass(m.string(StringId::kEmpty)), "bytecode").failed();
}

Flow ExecChainFaults(Machine& m, const Instr& /*instr*/) {
  if (!IsThrowable(m.Top()) || !IsThrowable(m.Top(1))) {
    return m.Fatal("Inputs to ChainFault must be objects that implement Throwable");
  }
  const Value previous = m.Pop();
  return ChainExceptions(m, m.Top().as_object(), previous);
}

Flow ExecSilence(Machine& m, const Instr& instr) {
  Value& saved = m.frame->locals[instr.local()];
  int64_t& level = m.state.error_reporting;
  if (instr.subop<SilenceOp>() == SilenceOp::kStart) {
    saved = Value::Int(std::exchange(level, 0));
  } else if (!saved.is_int()) {
    return m.EndInUndefinedBehavior(instr, "the local no longer holds the saved level");
  } else if (level == 0) {
    level = saved.as_int();
  }
  return Flow::kNext;
}

Flow ExecInclude(Machine& m, const Instr& instr) {
  const Op op = instr.op();
  if (op == Op::kEval) {
    return m.run.repo_mode ? m.Fatal("You can't use eval in RepoAuthoritative mode")
                           : m.Unsupported("eval");
  }
  HH_TRY(path, ToString(m, m.Top()));
  const bool is_once = op != Op::kIncl && op != Op::kReq;
  HH_TRY(found, IncludeUnit(m, path.as_string().view(), is_once));
  if (!*found) {
    const bool is_required = op != Op::kIncl && op != Op::kInclOnce;
    HH_DO(m.Raise(is_required ? Severity::kError : Severity::kWarning,
                  absl::StrCat(is_required ? "require" : "include", is_once ? "_once(" : "(",
                               path.as_string().data(), "): File not found")));
  }
  return PushResult(m, 1, found);
}

}  // namespace hhfuzz::eval
