#pragma once

// Notices, warnings, fatal errors and stack traces, as HHVM reports them.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

inline constexpr int kFatalExitStatus = 255;

struct Location {
  const String* file;
  int32_t line;
};

// The location of the innermost frame of the program's own code, searching from `frame` downwards.
Location GetLocation(const Machine& m, const Frame* frame);
inline Location GetCurrentLocation(const Machine& m) { return GetLocation(m, m.frame); }

[[nodiscard]] bool PrintDiagnostic(Machine& m, Severity severity, absl::string_view message,
                                   Location location);
// Passes the error to the program's handler, and otherwise prints it. An unhandled recoverable
// error or user error is fatal. `frame` is the top frame, or its caller.
[[nodiscard]] bool RaiseIn(Machine& m, const Frame* frame, Severity severity,
                           absl::string_view message);
// Raises, once, the notices from linking the classes of `unit`.
[[nodiscard]] bool RaiseLinkNotices(Machine& m, LinkedUnit& unit);
// The option-driven notice for using the string `name` as a class. `operation` may be empty.
[[nodiscard]] bool RaiseStringToClassNotice(Machine& m, absl::string_view name,
                                            absl::string_view operation);
Failure FatalAt(Machine& m, absl::string_view message, Location location);

// One of the properties that Exception and Error both have.
Value& ThrowableProperty(Object& throwable, absl::string_view name);
bool IsThrowable(const Value& value);
// Raises a fatal error unless `value` is a Throwable.
[[nodiscard]] bool CheckThrowable(Machine& m, const Value& value);
// Makes `previous` the last cause of `exception`, unless that would close a cycle.
[[nodiscard]] bool ChainExceptions(Machine& m, Object& exception, const Value& previous);
// Prints an exception that left the entry point, and gives it to the program's handler.
void ReportUncaught(Machine& m, const Value& exception);

// The name of a function in messages. A closure is a method of its scope, if it has one.
std::string NameIn(const LinkedFunc& func, const LinkedClass* scope);
inline std::string FrameName(const Frame& frame) { return NameIn(*frame.func, frame.scope); }
// As NameIn(), before the call. `context` is the cell that will be the frame's context.
std::string CalleeName(const LinkedFunc& func, const Value& context);
// As NameIn(), but a closure has the name of its class.
std::string DisplayName(const LinkedFunc& func);

// Null if there is no such class. Ends the run as unsupported if HHVM has one.
Result<const LinkedClass*> FindClassOrMissing(Machine& m, absl::string_view name);
// For a method that `cls` lacks: ends the run as unsupported if it would inherit one in HHVM.
[[nodiscard]] bool CheckMethodNotMissing(Machine& m, const LinkedClass& cls,
                                         absl::string_view name);

Failure UndefinedFunction(Machine& m, absl::string_view name);
Failure UndefinedClass(Machine& m, absl::string_view name);
Failure UndefinedMethod(Machine& m, const LinkedClass& cls, absl::string_view name);
Failure UndefinedVariable(Machine& m, NamedLocal local);

}  // namespace hhfuzz::eval
