#pragma once

// The implicit context: values that follow a computation through calls and awaits. It is null, or
// an ImplicitContextData that never changes. context_objects.h has today's form.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// Each of these two returns the context that was active before.
Value SwapImplicitContext(Machine& m, const Value& context);
Value SetImplicitValue(Machine& m, const Value& key, const Value& value);

// Null if the key has no value.
Value ImplicitValue(Machine& m, const Value& key);
// A string that differs between contexts with different values.
Value ImplicitMemoKey(Machine& m);

// The context for CreateSpecialImplicitContext, which has no values: it hides the active one.
Value NewSpecialImplicitContext(Machine& m, const Value& kind, const Value& memo_key);

}  // namespace hhfuzz::eval
