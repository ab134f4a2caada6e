#include "generators/declarations/memoize_wrappers.h"

#include "generators/code/instruction_sequences.h"
#include "generators/declarations/bodies.h"
#include "generators/declarations/functions.h"

namespace hhfuzz::gen {
namespace {

LocalRange StoreMemoKeys(Builder& b, const FunctionInfo& func_info) {
  LocalRange keys = {0, func_info.param_count};
  // An int or string parameter can serve as its own memo key.
  if (b.GetVariablesOfKind(~kArrayKey) == 0 &&
      b.state.ShouldUse(Feature::kNonCanonicalBytecode, 60))
    return keys;
  keys.first = b.variable_count();
  for (LocalId i = 0; i < func_info.param_count; ++i) {
    const auto push = [&] { b.EmitLocal(Op::kGetMemoKeyL, i); };
    MaybeMakeOpaque(b, 15, push, [&] { b.Emit(Op::kNull); });
    b.EmitLocal(Op::kPopL, b.AllocateTemporary());
  }
  if (b.state.ShouldUse(Feature::kImplicitContext, 60)) {
    b.EmitFrame();
    b.EmitLibraryCall("HH\\ImplicitContext\\_Private\\get_implicit_context_memo_key", 0);
    b.EmitLocal(Op::kPopL, b.AllocateTemporary());
    ++keys.count;
  }
  return keys;
}

// Passes the wrapper's parameters to `implementation`.
void EmitForwardingCall(Builder& b, const FunctionInfo& func_info, StringId implementation,
                        Label eager) {
  GeneratorState& state = b.state;
  b.Emit(b.scope.has_this ? Op::kThis : Op::kNullUninit, Op::kNullUninit);
  for (LocalId i = 0; i < func_info.param_count; ++i) b.EmitLocal(Op::kCGetL, i);
  CallArgs call = {.argument_count = func_info.param_count, .eager_target = eager};
  if (func_info.named_count > 0) {
    Value names = Array::New(state.scratch_heap, Kind::kVec, func_info.named_count);
    for (LocalId i = 0; i < func_info.named_count; ++i)
      Array::Append(state.scratch_heap, names,
                    Value::Of(state.pool().string(b.func.local_names[i])));
    call.argument_names = state.pool().InternArray(names);
  }
  const Op op = b.scope.has_this   ? Op::kFCallObjMethodD
                : b.scope.cls != 0 ? Op::kFCallClsMethodSD
                                   : Op::kFCallFuncD;
  b.EmitCall(op, call).set_name(implementation);
}

// Like hackc, hides the memo-sensitive part of the implicit context from `implementation`.
void EmitMemoAgnosticCall(Builder& b, const FunctionInfo& func_info, StringId implementation) {
  const Label handler = b.CreateLabel();
  const Label end = b.CreateLabel();
  const Temporary previous(b);
  const auto restore_context = [&] {
    previous.EmitMove();
    b.Emit(Op::kSetImplicitContextByValue, Op::kPopC);
  };
  b.Emit(Op::kGetMemoAgnosticImplicitContext, Op::kSetImplicitContextByValue);
  previous.EmitStore();
  const Builder::Checkpoint start = b.GetCheckpoint();
  EmitForwardingCall(b, func_info, implementation, kNoInstr);
  b.EmitJump(Op::kJmp, end);
  b.AddHandler(start, handler);
  b.BindLabel(handler);
  restore_context();
  b.Emit(Op::kThrow);
  b.BindLabel(end);
  restore_context();
}

}  // namespace

void GenerateMemoizeWrapper(Builder& caller, const FunctionInfo& func_info, PendingFunc& func,
                            StringId implementation, Scope scope) {
  GeneratorState& state = caller.state;
  Builder b(state, func, scope, &caller);
  const bool is_async = func_info.flags.has(FuncFlag::kAsync);
  const bool is_lsb =
      func_info.kind == FunctionInfo::Kind::kStaticMethod && b.random.DrawChance(40);
  func.flags = {FuncFlag::kMemoizeWrapper};
  func.flags.set(FuncFlag::kMemoizeWrapperLsb, is_lsb).set(FuncFlag::kAsync, is_async);
  func.user_attributes.push_back(MakeAttribute(state, is_lsb ? "__MemoizeLSB" : "__Memoize"));
  DeclareParameters(b, func_info);
  if (scope.has_this) b.Emit(Op::kCheckThis);
  const LocalRange keys = StoreMemoKeys(b, func_info);

  const Label miss = b.CreateLabel();
  const Label suspended = b.CreateLabel();
  const Label eager = b.CreateLabel();
  b.AddEdge(miss, 90);
  Instr& lookup = b.Emit(is_async ? Op::kMemoGetEager : Op::kMemoGet);
  lookup.set_label(miss).set_local_range(keys);
  if (is_async) {
    lookup.set_second_label(suspended);
    b.AddEdge(suspended, 50);
    b.Emit(Op::kRetC);
    b.BindLabel(suspended);
  }
  b.Emit(is_async ? Op::kRetCSuspended : Op::kRetC);

  b.BindLabel(miss);
  if (!is_async &&
      state.ShouldUse(Feature::k2026Forms, state.HasFeature(Feature::kImplicitContext) ? 60 : 15)) {
    EmitMemoAgnosticCall(b, func_info, implementation);
  } else {
    EmitForwardingCall(b, func_info, implementation, is_async ? eager : kNoInstr);
  }
  b.Emit(Op::kMemoSet).set_local_range(keys);
  b.Emit(is_async ? Op::kRetCSuspended : Op::kRetC);
  if (is_async) {
    b.BindLabel(eager);
    b.Emit(Op::kMemoSetEager).set_local_range(keys);
    b.Emit(Op::kRetC);
  }
}

}  // namespace hhfuzz::gen
