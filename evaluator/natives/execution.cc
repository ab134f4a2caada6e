// Functions that call back, raise errors or install handlers.

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"

namespace hhfuzz::eval {
namespace {

bool CheckNotRemoved(Machine& m, absl::string_view function) {
  if (!m.semantics().call_user_func_is_fatal) return true;
  return m.Fatal(
      absl::StrCat(function, "() is deprecated and subject to removal from the Hack language"));
}

Value CallUserFunc(Machine& m, const NativeCall& call) {
  HH_DO(CheckNotRemoved(m, "call_user_func"));
  return CallValue(m, call.args[0], call.args[1].as_array().elements(), Caller::kRuntime);
}

Value CallUserFuncArray(Machine& m, const NativeCall& call) {
  HH_DO(CheckNotRemoved(m, "call_user_func_array"));
  const Value* elements = ContainerElements(call.args[1]);
  if (elements == nullptr) {
    HH_DO(m.Raise(Severity::kWarning,
                  absl::StrCat("call_user_func_array() expects parameter 2 to be an array or "
                               "collection, ",
                               DataTypeName(call.args[1].kind()), " given")));
    return Value::Null();
  }
  HH_TRY(arguments, ToArray(m, *elements, Kind::kVec));
  return CallValue(m, call.args[0], arguments.as_array().elements(), Caller::kRuntime);
}

bool LooksCallable(const Value& value) {
  if (!value.is_vec() && !value.is_dict()) return value.is_string();
  const Array& pair = value.as_array();
  const Value* target = pair.Find(int64_t{0});
  const Value* method = pair.Find(int64_t{1});
  return pair.size() == 2 && target != nullptr && method != nullptr && method->is_string() &&
         (target->is_object() || IsStringish(*target));
}

Value IsCallable(Machine& m, const NativeCall& call) {
  const bool syntax_only = call.args[1].as_bool();
  if (syntax_only && LooksCallable(call.args[0])) return Value::Bool(true);
  HH_TRY(is_callable, m.IsCallable(call.args[0]));
  return Value::Bool(*is_callable);
}

Value ErrorReporting(Machine& m, const NativeCall& call) {
  const int64_t previous = m.state.error_reporting;
  if (call.args[0].is_int()) m.state.error_reporting = static_cast<int32_t>(call.args[0].as_int());
  return Value::Int(previous);
}

Value SetErrorHandler(Machine& m, const NativeCall& call) {
  std::vector<ErrorHandler>& handlers = m.state.error_handlers;
  if (call.args[0].is_null()) handlers.clear();
  Value previous = handlers.empty() ? Value::Null() : handlers.back().callback;
  HH_DO(m.Reserve(handlers.size() * sizeof(ErrorHandler)));
  if (!call.args[0].is_null()) handlers.push_back({call.args[0], call.args[1].as_int()});
  return previous;
}

Value SetExceptionHandler(Machine& m, const NativeCall& call) {
  std::vector<Value>& handlers = m.state.exception_handlers;
  Value previous = handlers.empty() ? Value::Null() : handlers.back();
  HH_DO(m.Reserve(handlers.size() * sizeof(Value)));
  handlers.push_back(call.args[0]);
  return previous;
}

template <auto kHandlers>
Value RestoreHandler(Machine& m, const NativeCall& /*call*/) {
  if (!(m.state.*kHandlers).empty()) (m.state.*kHandlers).pop_back();
  return Value::Bool(true);
}

Value RegisterShutdownFunction(Machine& m, const NativeCall& call) {
  HH_DO(m.Reserve(m.state.shutdown_functions.size() * sizeof(Value)));
  m.state.shutdown_functions.push_back(call.args[0]);
  return Value::Null();
}

Value TriggerError(Machine& m, const NativeCall& call) {
  for (const Severity allowed :
       {Severity::kUserError, Severity::kUserWarning, Severity::kUserNotice,
        Severity::kUserDeprecated, Severity::kStrict}) {
    if (call.args[1].as_int() != static_cast<int64_t>(allowed)) continue;
    // The message ends at its first NUL.
    HH_DO(m.Raise(allowed, call.args[0].as_string().data()));
    return Value::Bool(true);
  }
  HH_DO(m.Raise(Severity::kWarning, "Invalid error type specified"));
  return Value::Bool(false);
}

constexpr Binding kExecutionBindings[] = {
    {"call_user_func", CallUserFunc},
    {"call_user_func_array", CallUserFuncArray},
    {"is_callable", IsCallable},
    {"error_reporting", ErrorReporting},
    {"set_error_handler", SetErrorHandler},
    {"restore_error_handler", RestoreHandler<&RunState::error_handlers>},
    {"set_exception_handler", SetExceptionHandler},
    {"restore_exception_handler", RestoreHandler<&RunState::exception_handlers>},
    {"register_shutdown_function", RegisterShutdownFunction},
    {"trigger_error", TriggerError},
    {"user_error", TriggerError},
};

}  // namespace

absl::Span<const Binding> ExecutionBindings() { return kExecutionBindings; }

}  // namespace hhfuzz::eval
