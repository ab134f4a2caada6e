#pragma once

// The implicit context under Semantics::implicit_context_is_never_null. A context is an immutable
// map from classes to values. A memo-sensitive value has a key, and these keys determine the
// context's memo key. A memo-agnostic value has none, and stays visible in memoized functions.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

inline constexpr absl::string_view kImplicitContextClass =
    "HH\\ImplicitContext\\_Private\\ImplicitContextData";

// False for an instance of the class that `new` made.
bool IsContextObject(const Machine& m, const Value& value);
const Value& GetActiveContext(Machine& m);

// The remaining functions require IsContextObject(context).

// The context with only the memo-agnostic values of `context`.
Value GetMemoAgnosticContext(const Value& context);
// 0 if there is no memo-sensitive value.
int64_t GetContextMemoKey(const Value& context);
// Null if `cls` has no value.
Value FindContextValue(const Value& context, const LinkedClass& cls);
// A dict from each class name to the value's key, which is null for a memo-agnostic value.
const Array& GetContextValueKeys(const Value& context);

// Each returns a new context. `key` is a string, or null for a memo-agnostic value.
Value SetContextValue(Machine& m, const Value& context, const LinkedClass& cls, const Value& value,
                      const Value& key);
Value UnsetContextValue(Machine& m, const Value& context, const LinkedClass& cls);

}  // namespace hhfuzz::eval
