#include "evaluator/runtime/errors.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/natives/output_buffers.h"
#include "evaluator/runtime/backtrace.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/php_errors.h"

namespace hhfuzz::eval {
namespace {

absl::string_view GetSeverityLabel(Severity severity) {
  switch (severity) {
    case Severity::kWarning:
    case Severity::kUserWarning:
      return "Warning";
    case Severity::kNotice:
    case Severity::kUserNotice:
      return "Notice";
    case Severity::kStrict:
      return "Strict Warning";
    case Severity::kDeprecated:
    case Severity::kUserDeprecated:
      return "Deprecated";
    case Severity::kRecoverableError:
      return "Catchable fatal error";
    case Severity::kError:
    case Severity::kUserError:
      break;
  }
  return "Fatal error";
}

bool IsUserSeverity(Severity severity) {
  return severity == Severity::kUserError || severity == Severity::kUserWarning ||
         severity == Severity::kUserNotice || severity == Severity::kUserDeprecated;
}

bool IsFalse(const Value& value) { return value.is_bool() && !value.as_bool(); }

Result<bool> CallErrorHandler(Machine& m, const Frame* frame, Location location, Severity severity,
                              absl::string_view message) {
  RunState& state = m.state;
  if (state.is_in_error_handler || state.error_handlers.empty()) return false;
  const ErrorHandler handler = state.error_handlers.back();
  if ((handler.severities & static_cast<int64_t>(severity)) == 0) return false;
  HH_TRY(text, m.NewString(message));
  const Value arguments[] = {Value::Int(static_cast<int64_t>(severity)),
                             text,
                             Value::Of(*location.file),
                             Value::Int(location.line),
                             Array::New(m.heap(), Kind::kDict),
                             Backtrace(m, frame, &location),
                             Value::Null()};
  const size_t count = m.semantics().error_handlers_get_seven_arguments ? 7 : 6;
  state.is_in_error_handler = true;
  const Value result = CallValue(m, handler.callback, {arguments, count}, Caller::kRuntime);
  state.is_in_error_handler = false;
  if (result.failed()) return Failure{};
  return !IsFalse(result);
}

bool PrintIfReported(Machine& m, Severity severity, absl::string_view message, Location location) {
  return (m.state.error_reporting & static_cast<int64_t>(severity)) == 0 ||
         PrintDiagnostic(m, severity, message, location);
}

Failure EndWithFatal(Machine& m, absl::string_view message) {
  m.outcome->exit_status = kFatalExitStatus;
  return m.End(TerminationReason::kFatalError, message);
}

bool RaiseAt(Machine& m, const Frame* frame, Location location, Severity severity,
             absl::string_view message) {
  m.NoteEffect("raised an error");
  if (severity == Severity::kError) return FatalAt(m, message, location);
  std::string old_message;
  if (!IsUserSeverity(severity) && IsLoweredFromPhp(m)) {
    HH_TRY(translated, TranslatePhpError(m, message));
    message = old_message = *translated;
  }
  HH_TRY(handled, CallErrorHandler(m, frame, location, severity, message));
  if (*handled) return true;
  HH_DO(PrintIfReported(m, severity, message, location));
  if (severity != Severity::kRecoverableError && severity != Severity::kUserError) return true;
  return EndWithFatal(m, message);
}

}  // namespace

Location GetLocation(const Machine& m, const Frame* frame) {
  for (; frame->func != nullptr; --frame) {
    if (!frame->func->is(Attr::kBuiltin)) return {frame->func->unit->path, frame->line()};
  }
  return {&m.string(StringId::kEmpty), 0};
}

bool PrintDiagnostic(Machine& m, Severity severity, absl::string_view message, Location location) {
  HH_DO(CheckDiagnosticFormat(m));
  const auto begin = static_cast<uint32_t>(m.outcome->output.size());
  std::string text = absl::StrCat("\n", GetSeverityLabel(severity), ": ", message);
  if (location.file != nullptr && location.file->size() != 0) {
    absl::StrAppend(&text, " in ", location.file->view(), " on line ", location.line);
  }
  text += '\n';
  HH_DO(WriteUnbuffered(m, text));
  m.outcome->diagnostics.push_back(
      {severity, location.line, begin, static_cast<uint32_t>(m.outcome->output.size())});
  return true;
}

bool RaiseIn(Machine& m, const Frame* frame, Severity severity, absl::string_view message) {
  return RaiseAt(m, frame, GetLocation(m, frame), severity, message);
}

bool RaiseLinkNotices(Machine& m, LinkedUnit& unit) {
  for (const LinkError& notice : std::exchange(unit.notices, {})) {
    HH_DO(RaiseAt(m, m.frame, {unit.path, notice.line}, Severity::kNotice, notice.message));
  }
  return true;
}

Failure FatalAt(Machine& m, absl::string_view message, Location location) {
  if (m.state.has_ended || (IsLoweredFromPhp(m) && TranslatePhpError(m, message).failed()))
    return {};
  m.NoteEffect("raised a fatal error");
  HH_DO(PrintIfReported(m, Severity::kError, message, location));
  return EndWithFatal(m, message);
}

Value& ThrowableProperty(Object& throwable, absl::string_view name) {
  const LinkedClass* root = &GetLinkedClass(throwable);
  while (root->super() != nullptr) root = root->super();
  return throwable.slots()[root->properties.GetSlotIndex(*root->properties.Find(name))];
}

bool IsThrowable(const Value& value) {
  return value.is_object() && GetLinkedClass(value.as_object()).is_throwable;
}

bool CheckThrowable(Machine& m, const Value& value) {
  return IsThrowable(value) ||
         m.Fatal(absl::StrCat(
             "Exceptions must implement the Throwable interface",
             m.semantics().invalid_throw_names_type ? ", got " + DescribeType(value) : "", "."));
}

bool ChainExceptions(Machine& m, Object& exception, const Value& previous) {
  absl::flat_hash_set<const Object*> seen;
  const auto end_of_chain = [&](Object* link) -> Value* {
    while (seen.insert(link).second) {
      Value& cause = ThrowableProperty(*link, "previous");
      if (!IsThrowable(cause)) return &cause;
      link = &cause.as_object();
    }
    return nullptr;
  };
  Value* last_cause = end_of_chain(&exception);
  if (last_cause != nullptr && end_of_chain(&previous.as_object()) != nullptr)
    *last_cause = previous;
  return m.Charge(static_cast<int64_t>(seen.size()));
}

std::string NameIn(const LinkedFunc& func, const LinkedClass* scope) {
  if (!func.is(FuncFlag::kClosureBody) || scope == nullptr) return func.FullName();
  return absl::StrCat(scope->name->view(), "::", func.name->view());
}

std::string CalleeName(const LinkedFunc& func, const Value& context) {
  if (!func.is(FuncFlag::kClosureBody)) return func.FullName();
  return NameIn(func, ClosureView(context.as_object()).scope());
}

std::string DisplayName(const LinkedFunc& func) {
  if (!func.is(FuncFlag::kClosureBody)) return func.FullName();
  const absl::string_view name = func.cls->name->view();
  return std::string(name.substr(0, name.find(';')));
}

bool RaiseStringToClassNotice(Machine& m, absl::string_view name, absl::string_view operation) {
  return !m.options().raise_str_to_cls_conversion_warning ||
         m.Raise(Severity::kNotice,
                 absl::StrCat("Implicit string to Class conversion for classname ", name,
                              operation.empty() ? "" : " for ", operation));
}

Failure UndefinedFunction(Machine& m, absl::string_view name) {
  HH_DO(CheckNotMissing(m, "function", name));
  return m.Fatal(absl::StrCat("Call to undefined function ", name, "()"));
}

Failure UndefinedClass(Machine& m, absl::string_view name) {
  HH_DO(CheckNotMissing(m, "class", name));
  return m.Fatal(absl::StrCat("Class undefined: ", name));
}

Result<const LinkedClass*> FindClassOrMissing(Machine& m, absl::string_view name) {
  const LinkedClass* cls = m.definitions.FindClass(name);
  if (cls == nullptr) HH_DO(CheckNotMissing(m, "class", name));
  return cls;
}

bool CheckMethodNotMissing(Machine& m, const LinkedClass& cls, absl::string_view name) {
  for (const LinkedClass* owner = &cls; owner != nullptr; owner = owner->super()) {
    if (!owner->unit->is_library) continue;
    HH_DO(CheckNotMissing(m, "method", absl::StrCat(owner->name->view(), "::", name)));
  }
  return true;
}

Failure UndefinedMethod(Machine& m, const LinkedClass& cls, absl::string_view name) {
  HH_DO(CheckMethodNotMissing(m, cls, name));
  return m.Fatal(absl::StrCat("Call to undefined method ", cls.name->view(), "::", name, "()"));
}

Failure UndefinedVariable(Machine& m, NamedLocal local) {
  if (local.name == StringId::kNone && m.semantics().undefined_locals_have_names)
    return m.EndInUndefinedBehavior(*m.frame->pc, "an unset local has no name");
  return m.Throw("UndefinedVariableException",
                 absl::StrCat("Undefined variable: ", m.pool().text(local.name)));
}

}  // namespace hhfuzz::eval
