// Calls of the program's own functions, methods and callable values.

#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "generators/code/call_emitter.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"
#include "generators/templates/repeated_calls.h"

namespace hhfuzz::gen {
namespace {

template <FunctionInfo::Kind kKind>
Type PushCallResult(Builder& b, Type expected_type) {
  return EmitMatchingCall(b, kKind, {}, expected_type, false);
}

template <Type (*kCall)(Builder&, Type)>
bool EmitAsStatement(Builder& b) {
  const Type type = kCall(b, kAny);
  if (type) ConsumeValue(b, type);
  return static_cast<bool>(type);
}

Type EmitIndirectCall(Builder& b, Type expected_type) {
  GeneratorState& state = b.state;
  LocalId variable = b.FindVariable(kCallable);
  Type callable = variable != kNoLocal ? b.GetVariableType(variable) : Type();
  if (callable.detail == 0 ||
      !state.IsSubtype(state.func_infos[callable.detail].result, expected_type)) {
    if (!b.CanDefineFunction() || (expected_type.may_be(kCallable) && expected_type.kinds != kAny))
      return {};
    callable = ChooseCallableType(b, expected_type);
    variable = kNoLocal;
  }
  const ScopedOverride lock_variable(b.locked_variables,
                                     b.locked_variables | GetVariableBit(variable));
  CallEmitter call(b, state.func_infos[callable.detail]);
  if (variable != kNoLocal && b.ShouldInjectError(4)) {
    // A closure has an __invoke method. A function pointer does not, so the call then fails.
    ReadVariable(b, variable);
    b.Emit(Op::kNullUninit);
    call.PushArguments();
    call.Emit(Op::kFCallObjMethodD).set_name(state.InternName("__invoke"));
    return call.Finish();
  }
  // The callable may be a reified pointer.
  if (state.semantics->reified_pointer_calls_pass_no_generics) call.OmitGenerics();
  b.EmitFrame();
  call.PushArguments();
  if (variable != kNoLocal && b.CanDefineFunction() && b.random.DrawChance(25)) {
    PushCallable(b, callable, true);
  } else if (variable != kNoLocal) {
    ReadVariable(b, variable);
  } else if (b.random.DrawChance(60)) {
    PushCallable(b, callable, true);
  } else {
    PushExpression(b, callable);
  }
  call.Emit(Op::kFCallFunc);
  b.may_throw |= state.HasFeature(Feature::kOptions);
  return call.Finish();
}

Type EmitCallThroughVariable(Builder& b, Type expected_type) {
  return b.FindVariable(kCallable) != kNoLocal ? EmitIndirectCall(b, expected_type) : Type();
}

// Calls the most recent function again, with arguments of the same parameter types.
bool EmitSecondCall(Builder& b) {
  const uint32_t index = b.state.func_infos.size() - 1;
  const FunctionInfo& func_info = b.state.func_infos[index];
  if (!func_info.is_reusable || func_info.flags != FuncFlags() ||
      !b.IsWithinStepBudget(func_info.cost) ||
      (!b.state.CanAccess(b.scope.cls, func_info.owner, func_info.visibility) &&
       b.error_policy != ErrorPolicy::kAllowFatal)) {
    return false;
  }
  EmitVarDump(b, [&] { EmitCallTo(b, func_info, func_info.owner); });
  if (b.random.DrawChance(25)) ConsumeValue(b, EmitCallTo(b, func_info, func_info.owner));
  return true;
}

Type EmitParentCall(Builder& b, Type expected_type) {
  const FunctionInfo* func_info = b.overridden;
  if (func_info == nullptr || !b.state.IsSubtype(func_info->result, expected_type) ||
      !b.IsWithinStepBudget(func_info->cost) || func_info->flags != FuncFlags() ||
      func_info->has_fuel) {
    return {};
  }
  CallEmitter call(b, *func_info);
  b.EmitFrame();
  call.PushArguments();
  call.Emit(Op::kFCallClsMethodSD).set_subop(SpecialClsRef::kParentCls).set_name(func_info->name);
  return call.Finish();
}

// Returns the name of the wrapper that hackc emits for meth_caller(), which forwards its arguments
// to `method`. Defines the wrapper on first use.
StringId GetOrDefineMethCaller(Builder& caller, FunctionInfo& method) {
  GeneratorState& state = caller.state;
  Pool& pool = state.pool();
  const StringId cls = state.classes[method.owner].decl->name;
  const char* prefix = state.HasFeature(Feature::k2026Forms) ? "MethCaller$" : "\\MethCaller$";
  const StringId name =
      pool.Intern(absl::StrCat(prefix, pool.text(cls), "$", pool.text(method.name)));
  if (std::exchange(method.has_meth_caller, true)) return name;
  PendingFunc& func = state.pending_declarations.AddFunction(name, caller.func.unit);
  func.attrs = {Attr::kIsMethCaller, Attr::kNoInjection};
  func.attrs.set(Attr::kBuiltin, state.semantics->meth_callers_are_builtin);
  Value class_name = Value::Of(pool.string(cls));
  func.user_attributes.push_back(
      {state.InternName("__MethCaller"),
       pool.MakeStatic(Array::NewVec(state.scratch_heap, {&class_name, 1}))});
  func.params.resize(2);
  func.params.back().is_variadic = true;
  Builder b(state, func, {}, &caller);
  b.EmitLocal(Op::kCGetL, b.AddHiddenLocal("o"));
  b.Emit(Op::kNullUninit);
  b.EmitLocal(Op::kCGetL, b.AddHiddenLocal("args"));
  b.EmitCall(Op::kFCallObjMethodD, {.flags = {CallFlag::kUnpack}}).set_name(method.name);
  b.Emit(Op::kRetC);
  return name;
}

bool EmitMethCallerCall(Builder& b) {
  const uint32_t index =
      ChooseRecent(b.random, b.state.func_infos, [&](const FunctionInfo& func_info) {
        return func_info.is_reusable && func_info.kind == FunctionInfo::Kind::kMethod &&
               func_info.inout == 0 && func_info.named_count == 0 &&
               func_info.visibility == Attr::kPublic && !func_info.is_reified &&
               b.IsWithinStepBudget(func_info.cost);
      });
  if (index == 0) return false;
  FunctionInfo& method = b.state.func_infos[index];
  EmitVarDump(b, [&] {
    CallEmitter call(b, method);
    b.EmitFrame();
    PushExpression(b, {kObject, method.owner});
    // The object is the first argument, where named arguments would have to be.
    const ScopedOverride no_names(b.state.features,
                                  Features(b.state.features).set(Feature::kNamedArguments, false));
    call.PushArguments();
    call.args() = {.flags = call.args().flags, .argument_count = call.args().argument_count + 1};
    const StringId name = GetOrDefineMethCaller(b, method);
    b.Emit(Op::kResolveMethCaller).set_name(name);
    call.Emit(Op::kFCallFunc);
    call.Finish();
  });
  return true;
}

Type EmitUndefinedCall(Builder& b, Type expected_type) {
  if (!b.ShouldInjectFatalError()) return {};
  if (b.random.DrawChance(10)) {
    PushNewValue(b, kString);
    b.Emit(Op::kEval);
  } else if (b.random.DrawChance(50)) {
    b.EmitFrame();
    if (b.random.DrawChance(50)) {
      b.EmitLibraryCall("missing", 0);
    } else {
      PushLeaf(b, kPlainData | kObject | kClass);
      b.EmitCall(Op::kFCallFunc, {});
    }
  } else {
    PushExpression(b, kAny);
    b.Emit(Op::kNullUninit);
    b.EmitMethodCallByName("missing", 0);
  }
  return expected_type;
}

constexpr auto kCallFunction = PushCallResult<FunctionInfo::Kind::kFunction>;
constexpr auto kCallMethod = PushCallResult<FunctionInfo::Kind::kMethod>;
constexpr auto kCallStatic = PushCallResult<FunctionInfo::Kind::kStaticMethod>;

constexpr ExpressionGenerator kCallExpressions[] = {
    {kCallFunction, kAny, Feature::kFunctions, 9},
    {kCallMethod, kAny, Feature::kClasses, 6},
    {kCallStatic, kAny, Feature::kClasses, 3},
    {EmitIndirectCall, kAny, Feature::kClosures, 2},
    {EmitIndirectCall, kAny, Feature::kPointers, 1},
    {EmitParentCall, kAny, Feature::kInheritance, 15},
    {EmitUndefinedCall, kAny, Feature::kInjectedErrors, 2},
};
constexpr StatementGenerator kCallStatements[] = {
    {EmitAsStatement<kCallFunction>, Feature::kFunctions, 18},
    {EmitAsStatement<kCallMethod>, Feature::kClasses, 24},
    {EmitAsStatement<kCallStatic>, Feature::kClasses, 10},
    {EmitAsStatement<EmitIndirectCall>, Feature::kClosures, 8},
    {EmitAsStatement<EmitIndirectCall>, Feature::kPointers, 4},
    {EmitAsStatement<EmitCallThroughVariable>, Feature::kAlways, 30},
    {EmitRepeatedCallsTemplate, Feature::kFunctions, 16, kNeedsBlockDepth},
    {EmitSecondCall, Feature::kAlways, 20},
    {EmitMethCallerCall, Feature::kPointers, 2},
};

}  // namespace

constinit const CodeGeneratorTable kCallGenerators = {kCallExpressions, {}, kCallStatements};

}  // namespace hhfuzz::gen
