#include "generators/declarations/bodies.h"

#include <algorithm>
#include <bit>

#include "generators/code/call_emitter.h"
#include "generators/code/code_generator.h"
#include "generators/code/control/returns.h"
#include "generators/code/data/ill_typed.h"
#include "generators/code/data/members.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/constants.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/type_structures.h"
#include "generators/templates/def_use.h"

namespace hhfuzz::gen {
namespace {

// May replace `hint` with `T as hint`. A violated upper bound only warns, unless a runtime option
// enforces it.
void MaybeConvertToUpperBound(Builder& b, TypeHint& hint) {
  if (!IsEnforced(hint) || hint.flags.has(HintFlag::kTypeVar) ||
      !b.state.ShouldUse(Feature::kOptions, 20))
    return;
  constexpr absl::string_view kNames[] = {"Ta", "Tb", "Tc", "Td", "Te"};
  const StringId name = b.state.InternName(kNames[b.func.upper_bounds.size()]);
  b.func.upper_bounds.push_back(ConvertToUpperBound(hint, name));
}

// Returns a rule by which the function also gets the coeffects of a parameter, its class, its
// closure's creator or its caller.
CoeffectRule ChooseCoeffectRule(Builder& b) {
  using enum CoeffectRule::Kind;
  if (b.func.flags.has(FuncFlag::kClosureBody)) return {.kind = kClosureParentScope};
  const LocalId param = b.FindVariable(kCallable | kObject | kNull);
  const Type type = param != kNoLocal ? b.GetVariableType(param) : Type();
  if (type.may_be(kCallable) && !type.may_be(kObject)) return {.kind = kFunParam, .index = param};
  if (type.may_be(kObject) && type.detail != 0) {
    return {
        .kind = kCcParam, .index = param, .path = {DeclareContextConstant(b.state, type.detail)}};
  }
  if (b.scope.cls == 0 || b.random.DrawChance(20)) return {.kind = kCaller};
  const bool is_of_generic = HasOwnGeneric(b) && b.ShouldInjectFatalError();
  return {.kind = is_of_generic ? kCcReified : kCcThis,
          .is_class = is_of_generic && b.generics == kNoLocal,
          .path = {DeclareContextConstant(b.state, b.scope.cls)}};
}

void ChooseCoeffects(Builder& b) {
  Func& func = b.func;
  for (uint32_t count = b.random.PickOneOf({0U, 1U, 1U, 1U, 2U}); count > 0; --count) {
    func.static_coeffects.push_back(ChooseCoeffect(b.state));
  }
  b.may_throw = true;
  if (func.flags.has(FuncFlag::kGenerator) || !b.random.DrawChance(50)) return;
  // A rule adds to the static coeffects, which are `defaults` if the function declares none.
  if (func.static_coeffects.empty() && b.random.DrawChance(90))
    func.static_coeffects.push_back(b.state.InternName("pure"));
  func.coeffect_rules.push_back(ChooseCoeffectRule(b));
  b.AddHiddenLocal("0Coeffects");
}

void ChooseQualifiers(Builder& b) {
  GeneratorState& state = b.state;
  Attrs& attrs = b.func.attrs;
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 24)
    attrs.set(selector < 20   ? Attr::kDynCallable
              : selector < 22 ? Attr::kInterceptable
                              : Attr::kNoInjection);
  if (b.error_policy == ErrorPolicy::kNoErrors) return;
  if (selector == 99) {
    Value message = GetScalarLiteral(state, {kString, 0, state.ChooseLiteralIndex()});
    b.func.user_attributes.push_back(
        {state.InternName("__Deprecated"),
         state.pool().MakeStatic(Array::NewVec(state.scratch_heap, {&message, 1}))});
    b.may_throw = true;
  }
  if (state.program->options.enforce_modules > 0 && !b.func.flags.has(FuncFlag::kClosureBody) &&
      b.random.DrawChance(30) && state.MayHaveInternalMembers(b.func.cls)) {
    attrs.set(Attr::kInternal).set(Attr::kInternalSoft, state.ShouldUse(Feature::k2026Forms, 25));
    b.may_throw = true;
  }
  if (state.ShouldUse(Feature::kReadonly, 25)) attrs.set(Attr::kReadonlyReturn);
  if (b.scope.has_this && state.ShouldUse(Feature::kReadonly, 40)) attrs.set(Attr::kReadonlyThis);
  if (state.ShouldUse(Feature::kCoeffects, 45)) ChooseCoeffects(b);
}

// Binds the entry point for a call that omits the parameter `index`. The variables from
// `first_unset` on, and the optional named parameters, may be unset there.
void BindDefaultEntry(Builder& b, const FunctionInfo& func_info, LocalId index,
                      LocalId first_unset) {
  const Label entry = b.CreateLabel();
  b.BindEntryPoint(entry, first_unset);
  for (LocalId i = 0; i < func_info.named_count; ++i) {
    if ((func_info.optional_named >> i & 1) != 0) b.RefineType(i, kUnset);
  }
  b.func.params[index].default_entry = entry;
  b.func.params[index].default_text = b.state.InternName("default");
}

void StoreDefaultValue(Builder& b, const FunctionInfo& func_info, LocalId index) {
  const ScopedOverride depth_limit(b.remaining_expression_depth, b.random.DrawChance(20) ? 1 : 0);
  const FunctionInfo::Parameter& param = func_info.params[index];
  if (func_info.is_abstract) {
    b.Emit(Op::kNull);
  } else {
    PushExpression(b, b.ShouldViolateHint() ? kAny : param.type);
    if (IsEnforced(param.hint)) b.EmitLocal(Op::kVerifyParamType, index);
  }
  b.EmitStore(index, param.type);
}

void EmitDefaultValueEntries(Builder& b, const FunctionInfo& func_info, Label main_entry,
                             LocalId first_working) {
  if (func_info.required_count == func_info.param_count && func_info.optional_named == 0) return;
  b.func_info = nullptr;
  b.locked_variables = ~uint32_t{0};
  b.generics = kNoLocal;
  b.remaining_block_depth = 0;
  for (LocalId i = func_info.required_count; i < func_info.param_count; ++i) {
    BindDefaultEntry(b, func_info, i, i);
    StoreDefaultValue(b, func_info, i);
  }
  // A call that omits any argument runs the entries of all named parameters, so each tests its own.
  for (LocalId i = 0; i < func_info.named_count; ++i) {
    if ((func_info.optional_named >> i & 1) == 0) continue;
    const Label is_passed = b.CreateLabel();
    BindDefaultEntry(b, func_info, i, func_info.param_count);
    b.EmitLocal(Op::kIsUnsetL, i);
    b.EmitJump(Op::kJmpZ, is_passed);
    StoreDefaultValue(b, func_info, i);
    b.BindLabel(is_passed);
  }
  // Sets a local that is unset when the body is entered without default values.
  const LocalId last = b.variable_count() - 1;
  if (last >= first_working && b.state.ShouldUse(Feature::kNonCanonicalBytecode, 30)) {
    b.EmitStore(last, PushNewValue(b, kScalar));
  }
  b.EmitJump(Op::kEnter, main_entry);
}

// May check the first parameter against the function's reified generic, or against the structure of
// its hint.
void CheckReifiedParameter(Builder& b, const FunctionInfo& func_info) {
  if (func_info.param_count == 0 || !b.state.ShouldUse(Feature::kReified, 40)) return;
  if (b.func.params[0].hint.flags.has(HintFlag::kUnenforced)) return;
  // In HHVM 4.165, VerifyParamTypeTS repeats the ordinary check, and would repeat its warning.
  const bool may_warn =
      b.func.params[0].hint.flags.has(HintFlag::kSoft) || !b.func.upper_bounds.empty();
  if (may_warn && !b.state.HasFeature(Feature::kPost4165Forms)) return;
  const Type type = func_info.params[0].type;
  if (func_info.is_reified &&
      (b.state.hint_errors_throw || b.error_policy == ErrorPolicy::kAllowFatal)) {
    if (b.random.DrawChance(70)) b.func.params[0].hint = MakeTypeVariableHint(b.state);
    PushOwnGeneric(b);
  } else if (IsEnforced(func_info.params[0].hint) && std::has_single_bit(type.kinds)) {
    PushResolvedStructure(b, ChooseStructure(b.state, b.scope, type));
  } else {
    return;
  }
  b.may_throw = true;
  b.EmitLocal(Op::kVerifyParamTypeTS, 0);
}

bool EmitTargetPropertyWrite(Builder& b) {
  if (b.func_info->kind == FunctionInfo::Kind::kClosure ||
      !b.state.ShouldUse(Feature::kClosures, 30)) {
    return EmitLvalueMutation(b);
  }
  CallNewClosure(b, {.result = kNull,
                     .purpose = FunctionInfo::Purpose::kWriteProperty,
                     .target_property = b.target_property});
  b.Emit(Op::kPopC);
  return true;
}

// Returns the probability that the body ends in a throw. It is higher for memoized and magic
// methods, whose callers have paths that only an exception reaches.
uint32_t GetThrowPercent(const Builder& b, const FunctionInfo& func_info,
                         const BodyContext& context) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return 0;
  if (context.is_memoized || func_info.has_reserved_name) return 12;
  return b.state.HasFeature(Feature::kExceptions) ? 4 : 0;
}

void EmitBodyStatements(Builder& b, const FunctionInfo& func_info, const BodyContext& context) {
  const bool is_generator = func_info.flags.has(FuncFlag::kGenerator);
  const bool is_short = !b.is_likely() || func_info.purpose != FunctionInfo::Purpose::kNone;
  const bool is_computation = func_info.purpose == FunctionInfo::Purpose::kCompute;
  if (is_computation) b.recent_variable_percent = 95;
  CheckReifiedParameter(b, func_info);
  if (is_generator) b.Emit(Op::kCreateCont, Op::kPopC);
  // AwaitLowPri must precede every other await of its function.
  if (func_info.flags == FuncFlags(FuncFlag::kAsync) &&
      b.state.ShouldUse(Feature::k2026Forms, 15)) {
    b.Emit(Op::kAwaitLowPri);
    ConsumeValue(b, b.random.DrawChance(25) ? kNull : Type());
  }
  const uint32_t count = is_short ? b.random.DrawChance(b.is_likely() ? 35 : 25)
                                  : b.random.PickOneOf({0U, 0U, 0U, 1U, 1U, 1U, 2U, 2U, 3U, 4U});
  for (uint32_t i = 0; i < count && !b.state.is_over_budget(); ++i) {
    // Often use a parameter or a capture first, since its type comes from interprocedural analysis.
    EmitStatement(b, i == 0 && b.random.DrawChance(30) ? EmitUseOfAnyVariable : nullptr);
  }
  if (func_info.purpose == FunctionInfo::Purpose::kWriteProperty && b.target_property != nullptr) {
    const auto change = [&] { EmitStatement(b, EmitTargetPropertyWrite); };
    b.random.DrawChance(75) ? change() : EmitConditionally(b, change);
    if (b.random.DrawChance(30)) change();
  }
  // Print the line number, so that the output shows when the function is called. This matters most
  // for magic methods, which run during an instruction.
  if (b.random.DrawChance(func_info.has_reserved_name ? 60 : is_computation ? 30 : 4)) {
    b.EmitInt(b.state.line);
    b.Emit(Op::kPrint, Op::kPopC);
  }
  if (func_info.has_fuel) EmitRecursiveCall(b);
  if (is_generator) EmitYieldStatement(b);
  if (count > 0 && b.random.DrawChance(45)) EmitVariableDump(b, 3);
  if (b.random.DrawChance(GetThrowPercent(b, func_info, context))) {
    PushThrowable(b);
    b.Emit(Op::kThrow);
    b.may_throw = true;
    return;
  }
  if (b.ShouldInjectFatalError() && b.random.DrawChance(30)) {
    PushNewValue(b, kString);
    b.Emit(b.random.DrawChance(50) ? Op::kExit : Op::kFatal);
    return;
  }
  b.remaining_expression_depth =
      b.state.is_over_budget() || is_short ? 0 : b.random.PickOneOf({0U, 1U, 1U, 2U});
  if (is_computation) b.remaining_expression_depth = b.random.DrawBetween(0, 2);
  EmitReturn(b);
}

}  // namespace

void DeclareParameters(Builder& b, const FunctionInfo& func_info) {
  Func& func = b.func;
  func.return_hint = func_info.result_hint;
  MaybeConvertToUpperBound(b, func.return_hint);
  for (uint32_t i = 0; i < func_info.param_count; ++i) {
    Param& param = func.params.emplace_back();
    param.hint = func_info.params[i].hint;
    MaybeConvertToUpperBound(b, param.hint);
    if (IsEnforced(param.hint) && !b.state.HasFeature(Feature::k2026Forms) &&
        b.state.ShouldUse(Feature::kNonCanonicalBytecode, 2))
      param.hint.flags.set(HintFlag::kUnenforced);
    param.is_inout = func_info.is_inout(i);
    param.is_named = i < func_info.named_count;
    param.is_readonly = !param.is_inout && b.state.ShouldUse(Feature::kReadonly, 30);
    b.RecordAssignment(b.AddVariable({}), func_info.params[i].type);
  }
  func.attrs.set(Attr::kVariadicNamedParam, func_info.accepts_unknown_names);
  if (func_info.is_variadic) {
    func.params.push_back({.hint = b.random.DrawChance(70)
                                       ? TypeHint()
                                       : ChooseHint(b.state, b.state.ChooseValueKind(kScalar)),
                           .is_variadic = true});
    b.AddVariable(kVec);
  }
  if (func_info.is_reified) {
    DeclareReifiedGeneric(b.state, false, func.user_attributes, func.type_parameters);
    b.generics = b.AddHiddenLocal("0ReifiedGenerics");
  }
  b.type_pinned_variables = func_info.inout;
  if (func_info.has_fuel) b.locked_variables = GetVariableBit(0);
}

void AddWorkingVariables(Builder& b, uint32_t min_count, uint32_t max_count) {
  const uint32_t count = std::min(b.variable_count() + b.random.DrawBetween(min_count, max_count),
                                  FlowState::kMaxVariables);
  while (b.variable_count() < count) b.AddVariable(kUnset);
}

void GenerateBody(Builder& caller, FunctionInfo& func_info, PendingFunc& func,
                  const BodyContext& context) {
  Builder b(caller.state, func, context.scope, &caller);
  b.func_info = &func_info;
  if (context.is_short) b.entry_probability /= 2;
  b.overridden = context.overridden;
  if (const Member* target_property = func_info.target_property;
      target_property != nullptr &&
      b.state.CanAccess(context.scope.cls, target_property->owner, target_property->visibility)) {
    b.target_property = target_property;
  }
  DeclareParameters(b, func_info);
  const Label main_entry = b.CreateLabel();
  b.BindLabel(main_entry);
  LocalId first_working = kNoLocal;
  if (func_info.is_abstract) {
    EmitReturn(b);
  } else {
    func.flags = FuncFlags::FromBits(func.flags.bits() | func_info.flags.bits());
    ChooseQualifiers(b);
    for (const Type capture : context.captures) b.AddVariable(capture);
    first_working = b.variable_count();
    AddWorkingVariables(b, 1, 3);
    EmitBodyStatements(b, func_info, context);
  }
  EmitDefaultValueEntries(b, func_info, main_entry, first_working);
  func_info.cost = std::max(func_info.cost, b.cost());
  func_info.may_throw |= b.may_throw;
}

}  // namespace hhfuzz::gen
