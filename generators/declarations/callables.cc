#include "generators/declarations/callables.h"

#include "absl/strings/str_cat.h"
#include "generators/code/call_emitter.h"
#include "generators/code/instruction_sequences.h"
#include "generators/declarations/bodies.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/magic_methods.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

using FunctionKind = FunctionInfo::Kind;

void EmitCreateClosure(Builder& b, const ClosureSite& site) {
  const FunctionInfo& func_info = b.state.func_infos[site.body];
  b.EmitPopping(Op::kCreateCl, site.capture_count).set_class_name(func_info.name);
  b.may_throw |= func_info.may_throw;
  b.AddCost(func_info.cost);
}

ClosureSite PushNewClosure(Builder& b, FunctionInfo signature) {
  GeneratorState& state = b.state;
  if (signature.result.is(kAwaitable) && signature.flags == FuncFlags() && signature.inout == 0 &&
      b.random.DrawChance(70)) {
    signature.flags = {FuncFlag::kAsync};
    signature.result = state.GetElementType(signature.result);
    signature.result_hint = {};
  }
  ClosureSite site = {.creator = &b.func, .body = state.func_infos.size()};
  FunctionInfo& func_info =
      RegisterFunction(state, signature, FunctionKind::kClosure, SymbolKind::kClosure);
  PendingClass& cls = state.pending_declarations.AddClass(func_info.name, b.func.unit, state.line);
  cls.attrs = {Attr::kNoOverride};
  cls.parent = state.InternName("Closure");
  const Scope scope = {b.scope.cls, b.scope.has_this && b.random.DrawChance(90)};
  PendingFunc& func = state.pending_declarations.AddMethod(state.InternName("__invoke"), cls);
  func.attrs = {Attr::kPublic};
  func.attrs.set(Attr::kStatic, !scope.has_this);
  func.flags = {FuncFlag::kClosureBody};

  for (uint32_t remaining_count = b.random.DrawBetween(0, ClosureSite::kMaxCaptures);
       remaining_count > 0; --remaining_count) {
    const LocalId variable =
        b.FindVariable(state.ShouldUse(Feature::kUnsetLocals, 20) ? ~0U : kAny);
    if (variable == kNoLocal) break;
    site.captures[site.capture_count++] = b.GetVariableType(variable);
    b.EmitLocal(Op::kCUGetL, variable);
  }
  GenerateBody(b, func_info, func,
               {.scope = scope, .captures = {site.captures.data(), site.capture_count}});
  const size_t first_capture = func.params.size() + func.coeffect_rules.size();
  for (uint32_t i = 0; i < site.capture_count; ++i) {
    cls.properties.push_back({.name = func.local_names[first_capture + i],
                              .attrs = {Attr::kPrivate, Attr::kSysInitialVal}});
  }
  EmitCreateClosure(b, site);
  return site;
}

// Instantiates the closure class of `site` again, with new captured values.
void PushExistingClosure(Builder& b, const ClosureSite site) {
  const ScopedOverride depth_limit(b.remaining_expression_depth, 0);
  const ScopedOverride prevent_reuse(b.state.last_closure.creator, nullptr);
  for (uint32_t i = 0; i < site.capture_count; ++i) {
    PushExpression(b, b.ShouldStoreWrongType() ? kPlainData : site.captures[i]);
  }
  EmitCreateClosure(b, site);
}

// Pushes `vec['C', 'm']` or 'C::m'.
void PushStaticMethodName(Builder& b, ClassIndex cls, StringId method) {
  Pool& pool = b.state.pool();
  if (b.random.DrawChance(35)) {
    PushName(b, pool.Intern(
                    absl::StrCat(pool.text(b.state.GetClassName(cls)), "::", pool.text(method))));
    return;
  }
  PushClassValue(b, cls);
  b.EmitString(method);
  b.EmitPopping(Op::kNewVec, 2);
}

void PushStaticMethodPointer(Builder& b, const FunctionInfo& func_info) {
  GeneratorState& state = b.state;
  const ClassIndex cls = ChooseConcreteSubclass(state, func_info.owner);
  const auto special = ChooseSpecialClass(b, func_info.is_abstract ? cls : func_info.owner);
  const StringId class_name = state.classes[cls].decl->name;
  const bool is_reified = func_info.is_reified;
  if (!is_reified && func_info.visibility == Attr::kPublic &&
      state.ShouldUse(Feature::kDynamicNames, 25)) {
    return PushStaticMethodName(b, cls, func_info.name);
  }
  const bool from_stack = b.random.DrawChance(30);
  if (from_stack) PushClassPointer(b, cls);
  if (is_reified) PushGenerics(b);
  if (from_stack) {
    b.Emit(is_reified ? Op::kResolveRClsMethod : Op::kResolveClsMethod).set_name(func_info.name);
  } else if (special) {
    b.Emit(is_reified ? Op::kResolveRClsMethodS : Op::kResolveClsMethodS)
        .set_subop(*special)
        .set_name(func_info.name);
  } else {
    b.Emit(is_reified ? Op::kResolveRClsMethodD : Op::kResolveClsMethodD)
        .set_class_name(class_name)
        .set_name(func_info.name);
  }
}

void PushFunctionPointer(Builder& b, const FunctionInfo& func_info) {
  if (func_info.is_reified) {
    PushGenerics(b);
    b.Emit(Op::kResolveRFunc).set_name(func_info.name);
  } else if (b.state.ShouldUse(Feature::kDynamicNames, 35) && b.ShouldAllowCallByName()) {
    PushName(b, b.MaybeChangeFunctionCase(func_info.name));
  } else {
    b.Emit(Op::kResolveFunc).set_name(func_info.name);
  }
}

}  // namespace

void PushCallable(Builder& b, Type callable, bool will_be_called) {
  GeneratorState& state = b.state;
  const ScopedOverride probability(b.entry_probability,
                                   b.entry_probability / (will_be_called ? 1 : 2));
  FunctionInfo signature = state.func_infos[callable.detail];
  const ClosureSite& last = state.last_closure;
  if (last.creator == &b.func && last.signature == callable.detail && b.random.DrawChance(60)) {
    return PushExistingClosure(b, last);
  }
  if (state.HasFeature(Feature::kClasses) && state.ShouldUse(Feature::kMagicMethods, 15) &&
      b.CanDefineFunction() && TryPushInvocableObject(b, signature)) {
    return;
  }
  if (!state.HasFeature(Feature::kPointers) || state.ShouldUse(Feature::kClosures, 60)) {
    state.last_closure = PushNewClosure(b, signature);
    state.last_closure.signature = callable.detail;
    return;
  }
  signature.is_reified = state.ShouldUse(Feature::kReified, 40);
  const bool is_method = state.ShouldUse(Feature::kClasses, 40);
  const ClassIndex owner = is_method ? ChooseClass(b) : 0;
  const FunctionInfo& func_info =
      state.func_infos[is_method ? DefineMethod(b, signature, FunctionKind::kStaticMethod, owner,
                                                Attr::kPublic)
                                 : DefineFunction(b, signature)];
  b.may_throw |= func_info.may_throw;
  b.AddCost(func_info.cost);
  return is_method ? PushStaticMethodPointer(b, func_info) : PushFunctionPointer(b, func_info);
}

Type CallNewClosure(Builder& b, const FunctionInfo& signature) {
  CallEmitter call(b, signature);
  b.EmitFrame();
  call.PushArguments();
  PushNewClosure(b, signature);
  call.Emit(Op::kFCallFunc);
  return call.Finish();
}

}  // namespace hhfuzz::gen
