#pragma once

// Callable values: closures, function pointers, names and invocable objects.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Pushes a value of the type `callable`. Defines a function with its signature, unless the last
// closure can be reused.
void PushCallable(Builder& b, Type callable, bool will_be_called);
// Defines a closure with `signature`, and calls it immediately.
Type CallNewClosure(Builder& b, const FunctionInfo& signature);

}  // namespace hhfuzz::gen
