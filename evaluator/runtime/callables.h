#pragma once

// Finding the function that a name or a value calls.

#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

struct Callee {
  const LinkedFunc* func = nullptr;  // Null if the value names none.
  Value context;
  Value generics;
  bool is_dynamic = false;  // Named by a string.
};

enum class Decoding : uint8_t {
  kWarn,        // Warns if the value is not callable.
  kQuiet,       // The caller reports the error.
  kLookupOnly,  // Also accepts an instance method with no instance.
};

// Reads a pointer, a closure or other object, "f", "C::m", or a pair of a class or object and a
// method's name, as the innermost of the program's frames would.
Result<Callee> DecodeCallable(Machine& m, const Value& callable, Decoding decoding);

// As a call instruction of the top frame reads it: a value that cannot be called is fatal.
Result<Callee> RequireCallee(Machine& m, const Value& callable);
inline constexpr absl::string_view kNotAFunctionName = "Function name must be a string";

// Decodes and calls. A value that cannot be called gives a warning and null, unless the top frame
// is that of a library function which HHVM writes in Hack.
Value CallValue(Machine& m, const Value& callable, absl::Span<const Value> arguments,
                Caller caller = Caller::kCurrentFrame);

// The method that code in `scope` reaches by calling `found`, which `cls` has: `found` itself, or
// with `on_instance`, a private method of `scope` that it hides. Null if it may not be called.
const LinkedFunc* VisibleMethod(const LinkedClass& cls, const LinkedFunc& found,
                                const LinkedClass* scope, bool on_instance);
// VisibleMethod() by name, with the errors for a missing or inaccessible method. Null on failure.
const LinkedFunc* RequireMethod(Machine& m, const LinkedClass& cls, const String& name,
                                const LinkedClass* scope, bool on_instance);
Failure InaccessibleMethod(Machine& m, const LinkedClass& cls, const LinkedFunc& method,
                           const LinkedClass* scope);
Failure MissingThis(Machine& m, const LinkedFunc& method);

// The plain pointer inside a reified one, or else the value itself.
inline const Value& PlainPointer(const Value& value) {
  const bool is_reified = Has(MakeKindSet(Kind::kRFunc, Kind::kRClsMeth), value);
  return is_reified ? value.as_object().slots()[Object::kPointerSlot] : value;
}

// The function that FCallFuncD and ResolveFunc mean by `name`, or null if it is undefined.
const LinkedFunc* FindDirectCallee(Machine& m, const String& name);

// The innermost frame of the program's own code, or the sentinel.
const Frame& ProgramFrame(const Machine& m);

// `name` without a leading backslash, as a name that was computed may have.
inline absl::string_view StripLeadingBackslash(absl::string_view name) {
  return name.substr(!name.empty() && name.front() == '\\' ? 1 : 0);
}

}  // namespace hhfuzz::eval
