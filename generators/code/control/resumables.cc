// Generators, iterators and async functions.

#include "generators/code/call_emitter.h"
#include "generators/code/code_generator.h"
#include "generators/code/control/implicit_contexts.h"
#include "generators/code/control/iterators.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/bodies.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/magic_methods.h"

namespace hhfuzz::gen {
namespace {

bool CanSuspendAs(const Builder& b, FuncFlag flag) {
  return b.func_info != nullptr && b.func_info->flags.has(flag) && b.stack_depth() == 0;
}

// Emits Yield or YieldK, which leaves the sent value on the stack.
void EmitYield(Builder& b) {
  const bool has_key = b.func_info->flags.has(FuncFlag::kPairGenerator);
  if (has_key) PushExpression(b, kArrayKey);
  PushExpression(b, b.func_info->result);
  b.Emit(has_key ? Op::kYieldK : Op::kYield);
}

bool TryEmitYield(Builder& b) {
  if (!CanSuspendAs(b, FuncFlag::kGenerator)) return false;
  EmitYieldStatement(b);
  return true;
}

Type StartGenerator(Builder& b, bool is_async) {
  FuncFlags flags = {FuncFlag::kGenerator};
  flags.set(FuncFlag::kAsync, is_async).set(FuncFlag::kPairGenerator, b.random.DrawChance(30));
  if (!b.state.ShouldUse(Feature::kClosures, 25)) return EmitResumableCall(b, flags, kAny);
  return CallNewClosure(b, {.flags = flags, .result = ChooseType(b)});
}

// Consumes the iterator on top of the stack, with a loop or an array cast.
void EmitTraversal(Builder& b, Type key, Type element) {
  if (b.random.DrawChance(80)) return EmitForeach(b, key, element, 2);
  b.Emit(b.random.PickOneOf({Op::kCastVec, Op::kCastDict, Op::kCastKeyset}));
  b.may_throw = true;
  ConsumeValue(b, b.random.DrawChance(60) ? kArray : Type());
}

bool EmitGeneratorForeach(Builder& b) {
  if (!b.CanDefineFunction() || b.trip_count > 2) return false;
  EmitTraversal(b, kArrayKey, StartGenerator(b, false));
  return true;
}

void EmitAsioJoin(Builder& b) { b.EmitLibraryCall("HH\\Asio\\join", 1); }

// Steps a generator with explicit calls of next(), send() and raise().
bool EmitGeneratorMethodCalls(Builder& b) {
  constexpr absl::string_view kQueries[] = {"current", "current", "key", "valid", "getReturn"};
  if (!b.CanDefineFunction() || b.error_policy == ErrorPolicy::kNoErrors) return false;
  const bool is_async = b.state.ShouldUse(Feature::kAsync, 35);
  const Temporary generator(b);
  StartGenerator(b, is_async);
  generator.EmitStore();
  const auto call = [&](absl::string_view method, ValueKindMask argument) {
    generator.EmitLoad();
    b.Emit(Op::kNullUninit);
    if (argument != 0) PushLeaf(b, argument);
    b.EmitMethodCallByName(method, argument != 0 ? 1 : 0);
  };
  for (uint32_t step = 0, steps = b.random.DrawBetween(1, 3); step < steps; ++step) {
    const uint32_t selector = step == 0 ? 0 : b.random.DrawBelow(10);
    if (is_async) b.Emit(Op::kNullUninit, Op::kNullUninit, Op::kNullUninit, Op::kNullUninit);
    call(selector < 5   ? "next"
         : selector < 9 ? "send"
                        : "raise",
         selector < 5   ? 0
         : selector < 9 ? kScalar
                        : kThrowable);
    if (is_async) {
      EmitAsioJoin(b);
    } else {
      b.Emit(Op::kPopC);
      b.EmitFrame();
      // Without ContGetReturn, the last method does not exist.
      call(kQueries[b.random.DrawBelow(b.state.HasOpcode(Op::kContGetReturn) ? 5 : 4)], 0);
    }
    b.EmitLibraryCall("var_dump", 1);
    b.Emit(Op::kPopC);
  }
  b.may_throw = true;
  return true;
}

Type MakeAwaitableType(Builder& b, Type result) {
  return result.kinds == kAny ? Type(kAwaitable) : MakeSingletonType(b.state, kAwaitable, result);
}

Type GetAwaitedType(const Builder& b, Type awaitable, Type expected_type) {
  return expected_type.kinds == kAny ? b.state.GetElementType(awaitable) : expected_type;
}

// Emits an await as hackc does: if the callee finishes eagerly, the call jumps past the Await.
Type PushAwaitedCall(Builder& b, Type expected_type) {
  if (!CanSuspendAs(b, FuncFlag::kAsync) || !b.CanDefineFunction()) return {};
  const Label done = b.CreateLabel();
  const Type result = EmitResumableCall(b, {FuncFlag::kAsync}, expected_type, done);
  if (b.random.DrawChance(50)) {
    b.Emit(Op::kDup);
    b.Emit(Op::kIsTypeC).set_subop(IsTypeOp::kNull);
    b.EmitJump(Op::kJmpNZ, done);
  }
  b.Emit(Op::kAwait);
  b.BindLabel(done);
  return result;
}

Type PushAwaitedValue(Builder& b, Type expected_type) {
  if (!CanSuspendAs(b, FuncFlag::kAsync) || !b.CanDefineFunction()) return {};
  const Type awaitable = PushOperand(b, MakeAwaitableType(b, expected_type));
  b.Emit(Op::kAwait);
  b.may_throw = true;
  return GetAwaitedType(b, awaitable, expected_type);
}

Type PushJoinedValue(Builder& b, Type expected_type) {
  if (!b.CanDefineFunction()) return {};
  b.EmitFrame();
  const Type awaitable = PushExpression(b, MakeAwaitableType(b, expected_type));
  EmitAsioJoin(b);
  return GetAwaitedType(b, awaitable, expected_type);
}

bool EmitAwaitStatement(Builder& b) {
  const Type result =
      CanSuspendAs(b, FuncFlag::kAsync) ? PushAwaitedCall(b, kAny) : PushJoinedValue(b, kAny);
  if (result) ConsumeValue(b, result);
  return static_cast<bool>(result);
}

// Awaits a RescheduleWaitHandle, which always suspends the function and lets other code run.
bool EmitReschedule(Builder& b) {
  if (!CanSuspendAs(b, FuncFlag::kAsync)) return false;
  b.EmitFrame();
  b.EmitInt(0);
  b.EmitInt(0);
  b.EmitCall(Op::kFCallClsMethodD, {.argument_count = 2})
      .set_class_name(b.state.InternName("HH\\RescheduleWaitHandle"))
      .set_name(b.state.InternName("create"));
  b.Emit(Op::kAwait, Op::kPopC);
  return true;
}

// Emits a `concurrent` block with two awaitables.
bool EmitConcurrentBlock(Builder& b) {
  if (!CanSuspendAs(b, FuncFlag::kAsync) || !b.CanDefineFunction()) return false;
  const Temporary first(b);
  const Temporary second(b);
  const Type first_type = PushExpression(b, kAwaitable);
  first.EmitStore();
  const Type second_type = PushExpression(b, kAwaitable);
  second.EmitStore();
  b.Emit(Op::kAwaitAll).set_local_range({first.local(), 2});
  b.Emit(Op::kPopC);
  first.EmitMove();
  b.Emit(Op::kWHResult);
  ConsumeValue(b, b.state.GetElementType(first_type));
  second.EmitMove();
  b.Emit(Op::kWHResult);
  ConsumeValue(b, b.state.GetElementType(second_type));
  b.may_throw = true;
  return true;
}

// Iterates over an instance of a new HH\Iterator class, whose methods the iterator instructions
// call.
bool EmitIteratorForeach(Builder& b) {
  GeneratorState& state = b.state;
  if (!b.CanDefineFunction() || b.trip_count > 1) return false;
  PendingClass& cls = state.pending_declarations.AddClass(
      state.names.MakeUniqueName(SymbolKind::kClass), b.func.unit, state.line);
  cls.interfaces.push_back(state.InternName("HH\\Iterator"));
  const StringId counter_name = state.InternName("left");
  cls.properties.emplace_back(counter_name, Attrs{Attr::kPrivate}).initial = Value::Int(2);
  const auto new_method = [&](absl::string_view name) -> PendingFunc& {
    PendingFunc& func = state.pending_declarations.AddMethod(state.InternName(name), cls);
    func.attrs = {Attr::kPublic};
    return func;
  };
  {
    Builder valid(state, new_method("valid"), {}, &b);
    valid.Emit(Op::kCheckThis, Op::kBaseH);
    valid.EmitPopping(Op::kIncDecM, 0)
        .set_subop(IncDecOp::kPostDec)
        .set_key(MemberKey::OfName(KeyKind::kPT, counter_name));
    valid.Emit(Op::kCastBool, Op::kRetC);
  }
  const Type element = ChooseType(b, kPlainData);
  for (const absl::string_view name : {"rewind", "next", "key", "current"}) {
    FunctionInfo func_info = {.result = element, .has_reserved_name = true};
    GenerateBody(b, func_info, new_method(name), {.is_short = true});
    b.may_throw |= func_info.may_throw;
    b.AddCost(2 * func_info.cost);
  }
  b.Emit(Op::kNewObjD).set_class_name(cls.name);
  EmitTraversal(b, element, element);
  return true;
}

bool EmitAggregateForeach(Builder& b) {
  if (!b.state.HasFeature(Feature::kClasses) || b.trip_count > 1) return false;
  const ClassIndex cls = ChooseClass(b);
  const FunctionInfo* method = GetOrDefineMagicMethod(b, cls, MagicMethod::kIterate);
  if (method == nullptr) return false;
  PushExpression(b, {kObject, method->owner});
  EmitTraversal(b, kInt, method->result);
  return true;
}

constexpr ExpressionGenerator kResumableExpressions[] = {
    {PushAwaitedCall, kAny, Feature::kAsync, 8},
    {PushAwaitedValue, kAny, Feature::kAsync, 5},
    {PushJoinedValue, kAny, Feature::kAsync, 1},
};
constexpr StatementGenerator kResumableStatements[] = {
    {TryEmitYield, Feature::kGenerators, 50},
    {EmitGeneratorForeach, Feature::kGenerators, 9, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitGeneratorMethodCalls, Feature::kGenerators, 7},
    {EmitAwaitStatement, Feature::kAsync, 14},
    {EmitReschedule, Feature::kAsync, 25},
    {EmitConcurrentBlock, Feature::kAsync, 6},
    {EmitImplicitContextScope, Feature::kImplicitContext, 25, kNeedsBlockDepth},
    {DumpImplicitContext, Feature::kImplicitContext, 10},
    {EmitAggregateForeach, Feature::kMagicMethods, 3, kNeedsBlockDepth | kNeedsEmptyStack},
    {EmitIteratorForeach, Feature::kMagicMethods, 6, kNeedsBlockDepth | kNeedsEmptyStack},
};

}  // namespace

void EmitYieldStatement(Builder& b) {
  EmitYield(b);
  ConsumeValue(b, b.random.DrawChance(25) ? kScalar : Type());
}

constinit const CodeGeneratorTable kResumableGenerators = {
    kResumableExpressions, {}, kResumableStatements};

}  // namespace hhfuzz::gen
