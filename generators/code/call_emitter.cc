#include "generators/code/call_emitter.h"

#include <bit>

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/members.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

using FunctionKind = FunctionInfo::Kind;

bool ShouldCallDynamically(Builder& b, const FunctionInfo& func_info) {
  if (!b.state.ShouldUse(Feature::kDynamicNames, 20)) return false;
  if (func_info.is_reified && !b.ShouldInjectFatalError()) return false;
  b.may_throw |= b.state.HasFeature(Feature::kOptions);
  return true;
}

void EmitFunctionCall(Builder& b, const FunctionInfo& func_info, CallEmitter& call) {
  b.EmitFrame();
  call.PushArguments();
  if (ShouldCallDynamically(b, func_info) && b.ShouldAllowCallByName()) {
    PushName(b, b.MaybeChangeFunctionCase(func_info.name));
    call.Emit(Op::kFCallFunc);
  } else if (b.state.ShouldUse(Feature::kPointers, 8) && !func_info.is_reified) {
    b.Emit(Op::kResolveFunc).set_name(func_info.name);
    call.Emit(Op::kFCallFunc);
  } else {
    call.Emit(Op::kFCallFuncD).set_name(func_info.name);
  }
}

void EmitMethodCall(Builder& b, const FunctionInfo& func_info, ClassIndex cls, bool is_null_safe,
                    CallEmitter& call) {
  if (is_null_safe || b.ShouldInjectError()) {
    PushExpression(b, {kObject | kNull, cls});
  } else {
    PushExpression(b, {kObject, cls});
  }
  b.Emit(Op::kNullUninit);
  call.PushArguments();
  const ObjMethodOp op = is_null_safe ? ObjMethodOp::kNullSafe : ObjMethodOp::kNullThrows;
  if (b.state.ShouldUse(Feature::kReadonly, 15))
    call.args().flags.set(CallFlag::kEnforceReadonlyThis);
  if (ShouldCallDynamically(b, func_info)) {
    PushName(b, func_info.name);
    call.Emit(Op::kFCallObjMethod).set_subop(op);
  } else {
    call.Emit(Op::kFCallObjMethodD).set_subop(op).set_name(func_info.name);
  }
}

// Emits a call with class-method syntax. If `func_info` is an instance method, it receives the
// caller's $this.
void EmitStaticCall(Builder& b, const FunctionInfo& func_info, ClassIndex cls, CallEmitter& call) {
  const bool is_late_bound = b.scope.has_this && b.state.IsSubclass(b.scope.cls, cls);
  if (func_info.is_abstract && !b.ShouldInjectFatalError()) {
    if (is_late_bound) {
      b.EmitFrame();
      call.PushArguments();
      call.Emit(Op::kFCallClsMethodSD)
          .set_subop(SpecialClsRef::kLateBoundCls)
          .set_name(func_info.name);
      return;
    }
    cls = ChooseConcreteSubclass(b.state, cls);
  }
  b.EmitFrame();
  call.PushArguments();
  const bool is_dynamic =
      b.state.HasOpcode(Op::kFCallClsMethod) && ShouldCallDynamically(b, func_info);
  if (is_dynamic) PushName(b, func_info.name);
  const auto logging = IsLogAsDynamicCallOp{
      DrawSubopNumber(b.random, b.state.instruction_set, Imm::kIsLogAsDynamicCallOp)};
  if (const auto special = ChooseSpecialClass(b, cls); special && b.random.DrawChance(70)) {
    Instr& instr = call.Emit(is_dynamic ? Op::kFCallClsMethodS : Op::kFCallClsMethodSD);
    instr.set_subop(*special);
    if (!is_dynamic) instr.set_name(func_info.name);
  } else if (is_dynamic) {
    PushClassPointer(b, cls);
    call.Emit(Op::kFCallClsMethod).set_subop(logging);
  } else if (b.random.DrawChance(20)) {
    PushClassValue(b, cls);
    call.Emit(Op::kFCallClsMethodM).set_subop(logging).set_name(func_info.name);
  } else {
    const ClassIndex named = b.random.DrawChance(50) ? cls : ChooseConcreteSubclass(b.state, cls);
    StringId name =
        b.ShouldInjectFatalError() ? ChooseAnyClassName(b.state) : b.state.GetClassName(named);
    // Calling a static method directly on its trait works only if the body does not use the class.
    const bool may_name_trait = func_info.purpose == FunctionInfo::Purpose::kCompute
                                    ? b.ShouldInjectError(10)
                                    : b.ShouldInjectFatalError();
    if (func_info.trait != nullptr && may_name_trait) name = func_info.trait->name;
    call.Emit(Op::kFCallClsMethodD).set_class_name(name).set_name(func_info.name);
  }
}

// Returns whether to use instance-call syntax; an injected error selects the wrong syntax. May also
// set the visibility context of `call`.
bool ShouldCallOnObject(Builder& b, const FunctionInfo& func_info, ClassIndex cls,
                        CallEmitter& call) {
  if (b.state.ShouldUse(Feature::kNonCanonicalBytecode, 4))
    call.args().context = b.state.GetClassName(func_info.owner);
  const bool is_method = func_info.kind == FunctionKind::kMethod;
  if (is_method && b.scope.has_this && b.state.IsSubclass(b.scope.cls, cls) &&
      b.random.DrawChance(20)) {
    b.may_throw = true;
    return false;
  }
  return is_method != b.ShouldInjectError();
}

// Prefers the class of an object variable, so that several calls share one receiver.
ClassIndex ChooseReceiverClass(Builder& b) {
  const LocalId variable = b.random.DrawChance(50) ? b.FindVariable(kObject | kNull) : kNoLocal;
  const ClassIndex known = variable != kNoLocal ? b.GetVariableType(variable).detail : 0;
  return known != 0 ? known : ChooseClass(b);
}

uint32_t FindReusableFunction(Builder& b, FunctionKind kind, FuncFlags flags, Type expected_type) {
  const GeneratorState& state = b.state;
  const bool ignores_visibility = b.ShouldInjectFatalError();
  return ChooseRecent(b.random, state.func_infos, [&](const FunctionInfo& func_info) {
    return func_info.is_reusable && func_info.kind == kind && func_info.flags == flags &&
           state.IsSubtype(func_info.result, expected_type) &&
           b.IsWithinStepBudget(func_info.cost) &&
           (ignores_visibility ||
            state.CanAccess(b.scope.cls, func_info.owner, func_info.visibility));
  });
}

}  // namespace

CallEmitter::CallEmitter(Builder& b, const FunctionInfo& func_info) : b_(b), func_info_(func_info) {
  for (int i = std::popcount(func_info.inout); i > 0; --i) {
    b.Emit(Op::kNullUninit);
    ++args_.result_count;
  }
}

void CallEmitter::PushArgument(uint32_t index) {
  const FunctionInfo::Parameter& param = func_info_.params[index];
  const bool is_ill_typed =
      param.hint.name == StringId::kNone ? b_.ShouldStoreWrongType() : b_.ShouldViolateHint();
  if (func_info_.is_inout(index)) {
    inout_targets_[index] = b_.FindWritable(is_ill_typed ? kAny : param.type);
    if (inout_targets_[index] != kNoLocal) {
      b_.EmitLocal(Op::kCGetL, inout_targets_[index]);
      return;
    }
    inout_targets_[index] = b_.ChooseTarget(b_.type_pinned_variables);
  }
  PushExpression(b_, is_ill_typed ? kAny : param.type);
}

// Returns how many arguments it pushed. An injected error omits a required name, or adds an unknown
// one.
uint32_t CallEmitter::PushNamedArguments() {
  GeneratorState& state = b_.state;
  std::array<Value, FunctionInfo::kMaxParams + 1> names;
  uint32_t count = 0;
  for (uint32_t i = 0; i < func_info_.named_count; ++i) {
    const bool is_optional = (func_info_.optional_named >> i & 1) != 0;
    if (is_optional ? b_.random.DrawChance(50) : b_.ShouldInjectError()) continue;
    PushArgument(i);
    names[count++] = Value::Of(state.pool().string(state.names.GetLocalName(i)));
  }
  // Another argument would move the fuel argument or the inout ones.
  const bool may_add_name = !func_info_.has_fuel && func_info_.inout == 0;
  if (func_info_.accepts_unknown_names ? b_.random.DrawChance(60)
                                       : may_add_name && b_.ShouldInjectError()) {
    // The name follows all others: it is a positional parameter's, or a variable's, or undeclared.
    const LocalId local = b_.random.DrawBetween(func_info_.named_count, FlowState::kMaxVariables);
    PushLeaf(b_, kPlainData);
    names[count++] = Value::Of(state.pool().string(state.names.GetLocalName(local)));
  }
  if (count > 0)
    args_.argument_names =
        state.pool().InternArray(Array::NewVec(state.scratch_heap, {names.data(), count}));
  return count;
}

void CallEmitter::PushExtraArguments(uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) PushLeaf(b_, kPlainData);
  args_.argument_count += count;
}

void CallEmitter::PushArguments(bool is_recursive) {
  GeneratorState& state = b_.state;
  DecisionSource& random = b_.random;
  // Leaf arguments allow the optimizer to constant-fold the call.
  const ScopedOverride depth_limit(b_.remaining_expression_depth,
                                   random.DrawChance(50) ? 0 : b_.remaining_expression_depth);
  const uint32_t first_plain = func_info_.has_fuel ? 1 : func_info_.named_count;
  const uint32_t fixed_count = std::max<uint32_t>(std::bit_width(func_info_.inout), first_plain);
  uint32_t count = random.DrawBetween(func_info_.required_count, func_info_.param_count);
  if (count > fixed_count && b_.ShouldInjectError()) --count;
  const bool unpacks = state.ShouldUse(Feature::kVariadics, func_info_.is_variadic ? 30 : 6);
  const uint32_t unpacked_count = unpacks ? random.DrawBetween(0, count - fixed_count) : 0;
  args_.argument_count = count - unpacked_count - func_info_.named_count;
  if (func_info_.named_count > 0 || state.HasFeature(Feature::kNamedArguments))
    args_.argument_count += PushNamedArguments();
  if (is_recursive || func_info_.calls_back) {
    b_.EmitLocal(Op::kCGetL, 0);
    if (is_recursive) {
      b_.EmitInt(1);
      b_.Emit(Op::kSub);
    }
  } else if (func_info_.has_fuel) {
    const uint32_t fuel = random.DrawBetween(1, 2);
    MaybeMakeOpaque(b_, 40, [&] { b_.EmitInt(fuel); }, [&] { b_.EmitInt(0); });
    b_.AddCost(fuel * func_info_.cost);
  }
  for (uint32_t i = first_plain; i < count; ++i) PushArgument(i);
  const bool is_complete = count == func_info_.param_count;
  const uint32_t extra_count = !is_complete             ? 0
                               : func_info_.is_variadic ? random.DrawBelow(3)
                                                        : b_.ShouldInjectError(3);
  PushExtraArguments(extra_count);
  if (unpacks) {
    args_.argument_count -= extra_count;
    args_.flags.set(CallFlag::kUnpack);
    if (unpacked_count + extra_count > 0) {
      b_.EmitPopping(Op::kNewVec, unpacked_count + extra_count);
      if (random.DrawChance(15)) b_.Emit(Op::kCastDict);
    } else if (b_.ShouldInjectError(3)) {
      PushNewValue(b_, kNull | kBool | kNum);
    } else {
      PushArrayLiteral(b_, Array::New(state.scratch_heap, Kind::kVec));
    }
  }
  if (!omits_generics_ && (func_info_.is_reified ? !b_.ShouldInjectFatalError()
                                                 : state.ShouldUse(Feature::kReified, 10))) {
    PushGenerics(b_);
    args_.flags.set(CallFlag::kGenerics);
  }
  if (func_info_.inout != 0 || (args_.argument_count > 0 && random.DrawChance(50))) {
    args_.inout = state.names.InternArgumentBits(args_.argument_count, func_info_.inout);
  }
  if (state.HasFeature(Feature::kReadonly)) {
    b_.may_throw = true;
    args_.flags.set(CallFlag::kEnforceMutableReturn, random.DrawChance(50));
    if (args_.argument_count > 0 && random.DrawChance(20)) {
      args_.readonly = state.names.InternArgumentBits(args_.argument_count, 1);
    }
  }
}

Type CallEmitter::Finish() {
  b_.may_throw |= func_info_.may_throw;
  b_.AddCost(func_info_.cost);
  if (func_info_.inout == 0) return func_info_.result;
  const Temporary result(b_);
  result.EmitStore();
  for (uint32_t i = 0; i < func_info_.param_count; ++i) {
    if (!func_info_.is_inout(i)) continue;
    if (inout_targets_[i] == kNoLocal) {
      b_.Emit(Op::kPopC);
    } else {
      b_.EmitStore(inout_targets_[i], func_info_.params[i].type_on_return);
    }
  }
  result.EmitMove();
  return func_info_.result;
}

Type EmitCallTo(Builder& b, const FunctionInfo& func_info, ClassIndex cls, Label eager,
                bool may_be_null) {
  CallEmitter call(b, func_info);
  call.args().eager_target = eager;
  const bool is_null_safe = may_be_null && func_info.kind == FunctionKind::kMethod &&
                            func_info.flags == FuncFlags() &&
                            b.random.DrawChance(func_info.inout != 0 ? 40 : 20);
  if (func_info.kind == FunctionKind::kFunction) {
    EmitFunctionCall(b, func_info, call);
  } else if (ShouldCallOnObject(b, func_info, cls, call)) {
    EmitMethodCall(b, func_info, cls, is_null_safe, call);
  } else {
    EmitStaticCall(b, func_info, cls, call);
  }
  return call.Finish().with(is_null_safe ? kNull : 0);
}

Type EmitMatchingCall(Builder& b, FunctionKind kind, FuncFlags flags, Type expected_type,
                      bool is_required, Label eager) {
  GeneratorState& state = b.state;
  // At expression depth 0, the arguments of an existing function could require calls to the same
  // function, with unbounded recursion.
  uint32_t index = is_required && b.remaining_expression_depth == 0
                       ? 0
                       : FindReusableFunction(b, kind, flags, expected_type);
  ClassIndex cls = state.func_infos[index].owner;
  if (index == 0 || (b.CanDefineFunction() && b.random.DrawChance(35))) {
    if (!is_required && !b.CanDefineFunction()) return {};
    cls = kind == FunctionKind::kFunction ? 0 : ChooseReceiverClass(b);
    const bool is_fluent = cls != 0 && expected_type.kinds == kAny && b.random.DrawChance(20);
    // If no more functions may be defined, use scalar parameters: other types can require new
    // functions.
    FunctionInfo signature =
        ChooseSignature(b, is_fluent ? Type(kObject, state.classes[cls].root) : expected_type,
                        b.CanDefineFunction() ? kAny : kScalar);
    signature.flags = flags;
    if (flags.has(FuncFlag::kGenerator)) signature.result_hint = {};
    if (kind == FunctionKind::kFunction) {
      index = DefineFunction(b, signature);
    } else {
      const ClassIndex owner = ChooseOwner(b, cls);
      const Attr visibility = ChooseVisibility(b, owner);
      index = DefineMethod(b, signature, kind, owner, visibility);
    }
  }
  if (cls != 0 && b.random.DrawChance(40)) cls = ChooseConcreteSubclass(state, cls);
  return EmitCallTo(b, state.func_infos[index], cls, eager, expected_type.may_be(kNull));
}

Type EmitResumableCall(Builder& b, FuncFlags flags, Type expected_type, Label eager) {
  FunctionKind kind = FunctionKind::kFunction;
  if (b.CanDefineFunction() && b.state.ShouldUse(Feature::kClasses, 35)) {
    kind = b.random.DrawChance(60) ? FunctionKind::kMethod : FunctionKind::kStaticMethod;
  }
  return EmitMatchingCall(b, kind, flags, expected_type, true, eager);
}

// Every call cycle must decrease the fuel argument. So `target` can be a transitive caller only if
// every function in between has fuel too; `calls_back` prevents other calls to those functions.
void EmitRecursiveCall(Builder& b) {
  const Builder* target = &b;
  const auto has_fuel = [](const Builder* builder) {
    return builder != nullptr && builder->func_info != nullptr && builder->func_info->has_fuel &&
           builder->func_info->kind == FunctionKind::kFunction;
  };
  while (has_fuel(target) && has_fuel(target->caller) && b.random.DrawChance(60)) {
    target->func_info->calls_back = true;
    target = target->caller;
  }
  const FunctionInfo& func_info = *target->func_info;
  if (func_info.flags != FuncFlags()) return;
  const Label skip = b.CreateLabel();
  b.EmitLocal(Op::kCGetL, 0);
  b.EmitInt(0);
  b.Emit(Op::kGt);
  b.EmitJump(Op::kJmpZ, skip);
  CallEmitter call(b, func_info);
  const bool is_method = func_info.kind == FunctionKind::kMethod;
  b.Emit(is_method ? Op::kThis : Op::kNullUninit, Op::kNullUninit);
  call.PushArguments(true);
  if (func_info.kind == FunctionKind::kStaticMethod) {
    const SpecialClsRef special = b.random.PickEnumUpTo(SpecialClsRef::kLateBoundCls);
    call.Emit(Op::kFCallClsMethodSD).set_subop(special).set_name(func_info.name);
  } else {
    call.Emit(is_method ? Op::kFCallObjMethodD : Op::kFCallFuncD).set_name(func_info.name);
  }
  const Type result = call.Finish();
  // Returning the recursive result makes the return type depend on itself, so its inference may
  // need widening.
  const FunctionInfo& current = *b.func_info;
  if (current.result.kinds == kAny && current.inout == 0 && current.flags == FuncFlags() &&
      b.random.DrawChance(60)) {
    if (b.random.DrawChance(60)) b.EmitPopping(Op::kNewVec, 1);
    b.Emit(Op::kRetC);
  } else {
    ConsumeValue(b, result);
  }
  b.BindLabel(skip);
}

}  // namespace hhfuzz::gen
