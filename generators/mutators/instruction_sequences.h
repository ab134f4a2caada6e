#pragma once

// Short instruction sequences that mutations append to `context.snippet`.

#include "absl/functional/function_ref.h"
#include "generators/mutators/mutation_context.h"

namespace hhfuzz::mutate {

// Each Push function pushes one value.
void PushLiteral(MutationContext& context, const Value& literal);
void PushLocal(MutationContext& context, LocalId local);
// Pushes a literal, a local, or a copy of an expression of `context.func`.
void PushValue(MutationContext& context);
// Pushes a test of a local, an opaque bool or an arbitrary value.
void PushCondition(MutationContext& context);
// Pushes a bool that always equals `truth`, but that the optimizer cannot evaluate.
void PushOpaqueBool(MutationContext& context, bool truth);
// Calls `function`. `push_arguments` must push `count` values.
void PushCall(MutationContext& context, StringId function, uint32_t count,
              absl::FunctionRef<void()> push_arguments);
// Passes the value that `push` pushes through launder_value(), so that the optimizer infers nothing
// about it.
void PushLaundered(MutationContext& context, absl::FunctionRef<void()> push);

// Prints the value that `push` pushes.
void EmitVarDump(MutationContext& context, absl::FunctionRef<void()> push);
// Prints, stores or discards the value that `push` pushes.
void ConsumeValue(MutationContext& context, absl::FunctionRef<void()> push);

// Adds a handler for the whole snippet, which prints the exception's message. The stack must be
// empty.
void WrapSnippetInCatchAll(MutationContext& context);
// Inserts the snippet at `context.site`, usually with a handler if the stack is empty there.
void InsertInTryBlock(MutationContext& context);

}  // namespace hhfuzz::mutate
