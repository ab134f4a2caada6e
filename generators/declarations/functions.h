#pragma once

// Functions and methods. Each is generated at its first call site, so every function has a caller,
// and later call sites use only complete functions.

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Returns a signature whose parameter types are within `param_kinds` and whose result type is
// within `result`.
FunctionInfo ChooseSignature(Builder& b, Type result, ValueKindMask param_kinds = kAny);
// May turn the first parameters of `signature` into named ones.
void MaybeNameParameters(GeneratorState& state, FunctionInfo& signature);
// Registers a new signature, and returns the type of its callables.
Type ChooseCallableType(Builder& b, Type result = kAny);

// Adds `func_info` to `state.func_infos` before its body is generated, so that the body can refer
// to it.
FunctionInfo& RegisterFunction(GeneratorState& state, FunctionInfo func_info,
                               FunctionInfo::Kind kind, SymbolKind symbol_kind);
// Each names `signature` if it has no name, generates its body, and returns its index in
// `func_infos`.
uint32_t DefineFunction(Builder& b, FunctionInfo signature);
// Also defines overrides in some subclasses of `owner`.
uint32_t DefineMethod(Builder& b, FunctionInfo signature, FunctionInfo::Kind kind, ClassIndex owner,
                      Attr visibility);

// Pushes the result of a call to an existing or new async function.
void PushAwaitable(Builder& b, Type awaitable);

// Adds from `min_count` to `max_count` unset variables after the parameters and captures, up to
// FlowState::kMaxVariables in total.
void AddWorkingVariables(Builder& b, uint32_t min_count, uint32_t max_count);

UserAttribute MakeAttribute(GeneratorState& state, absl::string_view name);

}  // namespace hhfuzz::gen
