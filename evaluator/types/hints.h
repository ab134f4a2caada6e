#pragma once

// Enforcing type hints. A check may convert a class pointer to the string that the hint requires.
// The checks of a result apply to the top frame.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// The function whose arguments are checked, which may have no frame yet.
struct CheckedCallee {
  const LinkedFunc& func;
  const LinkedClass* scope;
  const LinkedClass* late_bound;
};
inline CheckedCallee GetCheckedCallee(const Frame& frame) {
  return {*frame.func, frame.scope, frame.late_bound()};
}

[[nodiscard]] bool CheckArgument(Machine& m, const CheckedCallee& callee, const TypeCheck& check,
                                 Value& value, uint32_t position);
// For a function that HHVM 4.165 writes in C++, where a bad argument throws.
[[nodiscard]] bool CheckNativeArgument(Machine& m, const CheckedCallee& callee,
                                       const TypeCheck& check, Value& value, uint32_t position);
[[nodiscard]] bool CheckInOutResult(Machine& m, const TypeCheck& check, Value& value,
                                    uint32_t position);
[[nodiscard]] bool CheckResult(Machine& m, Value& value);
// The check of VerifyRetKind::kNonNull, whose precondition is that any other value passes.
[[nodiscard]] bool CheckResultIsNotNull(Machine& m, const Instr& instr, const Value& value);
// The error for a result that the return hint does not allow.
[[nodiscard]] bool RefuseResult(Machine& m, const LinkedHint& hint, const Value& value);
// A recoverable error, located in `frame`, from which no handler can in fact recover.
Failure ArgumentError(Machine& m, const Frame* frame, absl::string_view message);

[[nodiscard]] bool CheckPropertyValueSlow(Machine& m, const LinkedClass& cls,
                                          const LinkedProperty& property, Value& value);
// `cls` is the class that the property was reached through.
[[nodiscard]] inline bool CheckPropertyValue(Machine& m, const LinkedClass& cls,
                                             const LinkedProperty& property, Value& value) {
  return Has(property.check->always_passing, value) ||
         CheckPropertyValueSlow(m, cls, property, value);
}
// Fatal if the hint is an alias of a type that no property may have.
[[nodiscard]] bool CheckPropertyHintIsValid(Machine& m, const LinkedProperty& property);
// Whether the literal initial value of `property` may go unchecked. If hints are fatal, it must be
// null or pass them without a conversion.
bool IsValidUncheckedLiteral(const Machine& m, const LinkedProperty& property);
[[nodiscard]] bool CheckPropertyUnset(Machine& m, const LinkedProperty& property);
[[nodiscard]] bool CheckRedeclaredType(Machine& m, const LinkedProperty& property,
                                       const LinkedProperty& inherited);

// Whether `value` counts as an instance of `cls`, as arrays and strings do of some interfaces.
Result<bool> IsInstance(Machine& m, const Value& value, const LinkedClass& cls);

}  // namespace hhfuzz::eval
