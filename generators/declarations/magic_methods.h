#pragma once

// Methods that the runtime calls implicitly. Each is defined for a hierarchy on first use.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns the implementation of `magic_method` in the hierarchy of `owner`, after defining it in
// `owner` if there is none. Returns null if it cannot be defined or called here.
const FunctionInfo* GetOrDefineMagicMethod(Builder& b, ClassIndex owner, MagicMethod magic_method);
// Whether an instance of `cls` may be cloned here. False inside the hierarchy's own __clone, which
// would recurse without bound.
bool MayClone(Builder& b, ClassIndex cls);
// Pushes an object whose __invoke has `signature`. Returns false if the chosen hierarchy already
// has an __invoke.
bool TryPushInvocableObject(Builder& b, FunctionInfo signature);

}  // namespace hhfuzz::gen
