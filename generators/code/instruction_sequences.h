#pragma once

// Short instruction sequences that many code generators share.

#include "generators/builder/builder.h"
#include "generators/code/code_generator.h"

namespace hhfuzz::gen {

// Prints the value that `push` pushes.
template <typename Push>
void EmitVarDump(Builder& b, Push push) {
  b.EmitFrame();
  push();
  b.EmitLibraryCall("var_dump", 1);
  b.Emit(Op::kPopC);
}
// Prints up to `max_count` variables that may be set.
void EmitVariableDump(Builder& b, uint32_t max_count);
// Pops a value of `type`, usually by printing or storing it. Always discards the value if `type` is
// empty.
void ConsumeValue(Builder& b, Type type);

// Pushes `variable` with CGetL or CGetQuietL, and returns its inferred type.
Type ReadVariable(Builder& b, LocalId variable);

// Passes the value that `push` pushes through launder_value(), so that the optimizer infers nothing
// about it.
template <typename Push>
void PushLaundered(Builder& b, Push push) {
  b.EmitFrame();
  push();
  b.EmitLibraryCall("__hhvm_intrinsics\\launder_value", 1);
}
// Casts the top of the stack to `value_kind`. Returns the AssertedType bits that the cast
// guarantees, or 0, with nothing emitted, if there is no such cast.
uint32_t EmitCastToKind(Builder& b, ValueKindMask value_kind);
// Pushes the literal of `scalar` so that the optimizer can infer its type but not its value.
void PushOpaqueTyped(Builder& b, Type scalar);
// Pushes a bool that always equals `value`, but that the optimizer cannot evaluate.
void PushOpaqueBool(Builder& b, bool value);

// Pushes the value of `push`. With probability `percent`, launders it or joins it with the value of
// `push_other`, whose code never executes.
template <typename Push, typename PushOther>
void MaybeMakeOpaque(Builder& b, uint32_t percent, Push push, PushOther push_other) {
  if (!b.state.ShouldUse(Feature::kOpaqueValues, percent)) return push();
  if (b.random.DrawChance(60)) return PushLaundered(b, push);
  const Label taken = b.CreateLabel();
  const Label end = b.CreateLabel();
  const bool value = b.random.DrawChance(50);
  PushOpaqueBool(b, value);
  b.EmitJump(value ? Op::kJmpNZ : Op::kJmpZ, taken, 100);
  push_other();
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(taken);
  push();
  b.BindLabel(end);
}
// Pushes the literal of `key`, or any value after an injected error.
void PushKey(Builder& b, Type key);
// Pushes `name`, possibly opaque, for a dynamic call or access.
void PushName(Builder& b, StringId name);

// Returns kScalar if Concat converts every scalar, or after an injected error. Otherwise returns
// kArrayKey.
ValueKindMask ChooseConcatenatedKinds(Builder& b);
// Returns a type that converts to a string without an error. It may be a class that has __toString,
// if the semantics call that method, or after an injected error.
Type ChooseStringable(Builder& b);
void PushStringable(Builder& b);

// Pops `condition` and jumps to `target` if it equals `when`. Applies its type refinement to both
// successors.
void EmitBranch(Builder& b, const Condition& condition, bool when, Label target);
// Emits `body` under a new condition.
template <typename Body>
void EmitConditionally(Builder& b, Body body) {
  const Label skip = b.CreateLabel();
  const Condition condition = PushCondition(b);
  EmitBranch(b, condition, b.random.DrawChance(25), skip);
  body();
  b.BindLabel(skip);
}

// The operator of a compound assignment, and the type that it stores.
struct CompoundAssignment {
  SetOpOp op;
  Type result;
};
// Chooses a compound assignment for an lvalue of type `current`, and pushes its right operand.
CompoundAssignment PushCompoundOperand(Builder& b, Type current);

// Adds a handler for the code emitted since `from`, which reports the exception and continues.
void EmitCatchAll(Builder& b, const Builder::Checkpoint& from);
// Pops a caught exception, and usually prints its message, its line or an instance test.
void EmitExceptionReport(Builder& b);
StringId ChooseThrowableName(GeneratorState& state);
void PushThrowable(Builder& b);

}  // namespace hhfuzz::gen
