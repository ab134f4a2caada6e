// Reporting an exception that no handler of the program's code catches.

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/natives/output_buffers.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"

namespace hhfuzz::eval {
namespace {

// The text of an uncaught `throwable`. Fails only if the program has ended.
Value DescribeUncaught(Machine& m, Object& throwable) {
  Value text = m.CallMethod(throwable, "__toString", {});
  if (m.state.has_ended) return Failure{};
  if (text.is_string()) return text;
  const Value thrown = m.Catch();
  if (!m.semantics().failed_to_string_is_logged)
    return String::New(m.heap(), "(throwable_to_string failed)");
  const absl::string_view name = throwable.cls().name->view();
  HH_DO(WriteUnbuffered(m, text.failed()
                               ? absl::StrCat("encountered ", thrown.as_object().cls().name->view(),
                                              " in ", name, "::__toString()\n")
                               : absl::StrCat(name, "::__toString() didn't return a string\n")));
  const Value& message = ThrowableProperty(throwable, "message");
  return String::New(
      m.heap(), absl::StrCat(name, ": ", message.is_string() ? message.as_string().view() : ""));
}

// If the run has ended in a fatal error, removes its diagnostic and lets the run continue.
// Otherwise returns false.
bool RetractFatalError(Machine& m) {
  Outcome& outcome = *m.outcome;
  if (outcome.termination != TerminationReason::kFatalError) return false;
  if (!outcome.diagnostics.empty()) {
    const Diagnostic last = outcome.diagnostics.back();
    // The error level may have suppressed the diagnostic.
    if (last.end == outcome.output.size() &&
        absl::StrContains(absl::string_view(outcome.output).substr(last.begin), outcome.detail)) {
      outcome.output.resize(last.begin);
      outcome.diagnostics.pop_back();
    }
  }
  m.state.has_ended = false;
  return true;
}

// HHVM converts the exception twice. It ignores the first result, even if that is a fatal error,
// and has a message of its own for a fatal error in the second conversion.
Value DescribeUncaughtTwice(Machine& m, Object& throwable) {
  if (DescribeUncaught(m, throwable).failed() && !RetractFatalError(m)) return Failure{};
  Value text = DescribeUncaught(m, throwable);
  if (!text.failed() || !RetractFatalError(m)) return text;
  const std::string message = m.outcome->detail;
  HH_DO(
      WriteUnbuffered(m, absl::StrCat("Exception handler threw an exception: ", message, "\n\n")));
  return m.End(TerminationReason::kFatalError, message);
}

}  // namespace

void ReportUncaught(Machine& m, const Value& exception) {
  Object& object = exception.as_object();
  const Value text = DescribeUncaughtTwice(m, object);
  if (text.failed()) return;
  const absl::string_view description = text.as_string().view();
  const Value& line = ThrowableProperty(object, "line");
  const Location location{nullptr, line.is_int() ? static_cast<int32_t>(line.as_int()) : 0};
  // HHVM's logger takes a C string.
  const std::string message =
      absl::StrCat("Uncaught ", description.substr(0, description.find('\0')));
  if (!PrintDiagnostic(m, Severity::kError, message, location)) return;
  // HHVM prints the exception even if the program has a handler for it.
  m.outcome->exit_status = kFatalExitStatus;
  if (!m.state.exception_handlers.empty()) {
    const Value handler = std::exchange(m.state.exception_handlers, {}).back();
    const Value result = CallValue(m, handler, {&exception, 1}, Caller::kRuntime);
    if (m.state.has_ended) return;
    if (result.failed()) return ReportUncaught(m, m.Catch());
    if (!result.is_bool() || result.as_bool()) m.outcome->exit_status = 0;
  }
  (void)m.End(TerminationReason::kUncaughtException, object.cls().name->view());
}

}  // namespace hhfuzz::eval
