// Throw statements and exception handlers, both as hackc emits them and in non-canonical forms.

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

void EmitThrow(Builder& b) {
  if (b.ShouldInjectFatalError()) {
    PushExpression(b, kAny);
  } else {
    PushLeaf(b, kThrowable);
  }
  b.Emit(Op::kThrow);
}

// Emits statements with an increased error rate and few handlers of their own, for the caller to
// protect.
void EmitThrowingBlock(Builder& b) {
  const ScopedOverride error_rate(b.state.errors_per_mille, b.state.errors_per_mille * 2 + 40);
  const ScopedOverride catch_rate(b.catch_percent, 15);
  EmitBlock(b);
  if (b.random.DrawChance(40)) EmitBlock(b);
}

bool EmitTryCatch(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitThrowingBlock(b);
  const bool always_throws = b.random.DrawChance(30);
  if (always_throws) EmitThrow(b);
  if (!always_throws) b.EmitJump(Op::kJmp, end);
  b.AddHandler(start, handler);
  b.BindLabel(handler);
  b.may_throw = false;
  if (b.random.DrawChance(25)) {
    const Label matched = b.CreateLabel();
    b.Emit(Op::kDup);
    b.Emit(Op::kInstanceOfD)
        .set_class_name(b.random.DrawChance(60) ? b.state.InternName("Exception")
                                                : ChooseThrowableName(b.state));
    b.EmitJump(Op::kJmpNZ, matched);
    b.Emit(Op::kThrow);
    b.BindLabel(matched);
    b.may_throw = true;
  }
  if (b.random.DrawChance(15) && !always_throws) {
    if (b.random.DrawChance(50)) EmitVariableDump(b, 1);
    b.Emit(Op::kThrow);
    b.BindLabel(end);
    b.may_throw = true;
    return true;
  }
  if (b.random.DrawChance(15)) {
    ConsumeValue(b, kThrowable);
  } else {
    EmitExceptionReport(b);
  }
  if (b.random.DrawChance(25)) {
    EmitBlock(b);
  } else if (b.random.DrawChance(50)) {
    EmitVariableDump(b, 2);
  }
  b.BindLabel(end);
  return true;
}

// Like hackc, emits the finally block twice, and chains an exception from the second copy with
// ChainFaults.
bool EmitTryFinally(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const Label handler = b.CreateLabel();
  const Label cleanup_failed = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Temporary pending(b);
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitThrowingBlock(b);
  b.Emit(Op::kNop);
  b.AddHandler(start, handler);
  const ScopedOverride depth_limit(b.remaining_block_depth, 0);
  const Builder::Checkpoint cleanup = b.GetCheckpoint();
  EmitStatement(b);
  const bool is_repeatable = b.IsRepeatable(cleanup);
  const Builder::Checkpoint cleanup_end = b.GetCheckpoint();
  b.EmitJump(Op::kJmp, end);

  b.BindLabel(handler);
  pending.EmitStore();
  const Builder::Checkpoint second = b.GetCheckpoint();
  if (is_repeatable) {
    b.EmitCopy(cleanup, cleanup_end);
  } else {
    EmitVarDump(b, [&] { PushLeaf(b, kScalar); });
  }
  b.AddHandler(second, cleanup_failed);
  pending.EmitMove();
  b.Emit(Op::kThrow);
  b.BindLabel(cleanup_failed);
  pending.EmitMove();
  b.Emit(Op::kChainFaults, Op::kThrow);
  b.BindLabel(end);
  return true;
}

bool EmitConditionalThrow(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  EmitConditionally(b, [&] { EmitThrow(b); });
  b.may_throw = true;
  return true;
}

// Emits two protected regions with one handler, which precedes both.
bool EmitSharedHandler(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const Label handler = b.CreateLabel();
  const Label body = b.CreateLabel();
  const Label end = b.CreateLabel();
  b.EmitJump(Op::kJmp, body);
  b.AddEdge(handler, 0, 1);
  b.BindLoopHeader(handler);
  EmitExceptionReport(b);
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(body);
  for (int region = 0; region < 2; ++region) {
    const Builder::Checkpoint start = b.GetCheckpoint();
    EmitThrowingBlock(b);
    b.AddHandler(start, handler);
    if (b.random.DrawChance(50)) EmitVariableDump(b, 1);
  }
  b.BindLabel(end);
  return true;
}

// Emits a protected region with a jump into its middle, and a handler that normal control flow may
// also enter.
bool EmitMultiEntryTry(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const Label middle = b.CreateLabel();
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Condition condition = PushCondition(b);
  EmitBranch(b, condition, true, middle);
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitThrowingBlock(b);
  b.BindLabel(middle);
  EmitThrowingBlock(b);
  const bool falls_through = b.random.DrawChance(50);
  if (!falls_through) b.EmitJump(Op::kJmp, end);
  b.AddHandler(start, handler);
  if (falls_through) PushThrowable(b);
  b.BindLabel(handler);
  EmitExceptionReport(b);
  b.BindLabel(end);
  return true;
}

// Emits `@expression`.
Type PushSilenced(Builder& b, Type expected_type) {
  if (b.stack_depth() != 0 || !b.state.HasOpcode(Op::kSilence)) return {};
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Temporary level(b);
  const auto silence = [&](SilenceOp op) {
    b.EmitLocal(Op::kSilence, level.local()).set_subop(op);
  };
  // HHVM 4.165 has no iterator base local. If an earlier loop used `level` as its base, the UnsetL
  // shows the 4.165 writer that this use has ended.
  if (!b.state.HasFeature(Feature::kPost4165Forms)) b.EmitLocal(Op::kUnsetL, level.local());
  silence(SilenceOp::kStart);
  const Builder::Checkpoint start = b.GetCheckpoint();
  const ScopedOverride no_suspending(b.func_info, nullptr);
  const ScopedOverride error_rate(b.state.errors_per_mille, b.state.errors_per_mille * 3);
  const Type type = PushExpression(b, expected_type);
  b.EmitJump(Op::kJmp, end);
  b.AddHandler(start, handler);
  b.BindLabel(handler);
  silence(SilenceOp::kEnd);
  b.Emit(Op::kThrow);
  b.BindLabel(end);
  silence(SilenceOp::kEnd);
  return type;
}

bool RaiseNotice(Builder& b) {
  constexpr int kUserWarning = 512;
  constexpr int kUserNotice = 1024;
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  b.EmitFrame();
  PushLeaf(b, kString);
  b.EmitInt(b.random.PickOneOf({kUserWarning, kUserNotice}));
  b.EmitLibraryCall("trigger_error", 2);
  b.Emit(Op::kPopC);
  b.may_throw = true;
  return true;
}

constexpr ExpressionGenerator kExceptionExpressions[] = {
    {PushSilenced, kAny, Feature::kErrorHandler, 2}};
constexpr StatementGenerator kExceptionStatements[] = {
    {EmitTryCatch, Feature::kExceptions, 14, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitTryFinally, Feature::kExceptions, 3, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitConditionalThrow, Feature::kExceptions, 3},
    {EmitSharedHandler, Feature::kNonCanonicalBytecode, 1, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitMultiEntryTry, Feature::kNonCanonicalBytecode, 1, kNeedsBlockDepth | kNeedsEmptyStack},
    {RaiseNotice, Feature::kErrorHandler, 1},
};

}  // namespace

constinit const CodeGeneratorTable kExceptionGenerators = {
    kExceptionExpressions, {}, kExceptionStatements};

}  // namespace hhfuzz::gen
