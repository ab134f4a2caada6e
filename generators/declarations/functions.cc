#include "generators/declarations/functions.h"

#include <algorithm>

#include "generators/code/call_emitter.h"
#include "generators/code/values.h"
#include "generators/declarations/bodies.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/magic_methods.h"
#include "generators/declarations/memoize_wrappers.h"
#include "generators/declarations/names.h"

namespace hhfuzz::gen {
namespace {

using FunctionKind = FunctionInfo::Kind;

// Often returns the type of one of the caller's variables, so that the caller can pass that
// variable.
Type ChooseParameterType(Builder& b, ValueKindMask kinds) {
  if (b.scope.has_this && (kinds & kObject) != 0 && b.random.DrawChance(25))
    return {kObject, b.scope.cls};
  const LocalId variable = b.random.DrawChance(45) ? b.FindVariable(kinds) : kNoLocal;
  if (variable != kNoLocal) return b.GetVariableType(variable);
  return kinds == kAny && b.random.DrawChance(8) ? kAny : ChooseType(b, kinds);
}

void AddParameter(Builder& b, FunctionInfo& func_info, Type type, bool may_be_inout) {
  GeneratorState& state = b.state;
  const uint32_t index = func_info.param_count++;
  FunctionInfo::Parameter& param = func_info.params[index];
  param.type = param.type_on_return = type;
  param.hint = ChooseHint(state, type);
  if (func_info.required_count < index || state.ShouldUse(Feature::kDefaults, 25)) return;
  ++func_info.required_count;
  if (!may_be_inout || !state.ShouldUse(Feature::kInout, 30)) return;
  func_info.inout |= 1U << index;
  if (param.hint.name == StringId::kNone && b.random.DrawChance(50)) {
    param.type_on_return = ChooseType(b, kPlainData);
  }
}

bool IsResumable(const FunctionInfo& func_info) {
  return func_info.flags.has_any({FuncFlag::kAsync, FuncFlag::kGenerator});
}

// An object is a valid memo key only if its class has getInstanceKey(), which this may define.
bool CanBeMemoKey(Builder& b, Type type) {
  if (type.is(kObject | kNull) && type.detail != 0) {
    const FunctionInfo* method = b.state.HasFeature(Feature::kMagicMethods)
                                     ? GetOrDefineMagicMethod(b, type.detail, MagicMethod::kMemoKey)
                                     : nullptr;
    return method != nullptr && b.state.IsSubclass(type.detail, method->owner);
  }
  return type.is(kScalar | kClass) || (b.state.IsLiteralType(type) && type.detail != 0);
}

bool CanMemoize(Builder& b, const FunctionInfo& func_info) {
  return func_info.inout == 0 && func_info.optional_named == 0 &&
         func_info.required_count == func_info.param_count && !func_info.is_variadic &&
         !func_info.is_reified && !func_info.is_abstract &&
         !func_info.flags.has(FuncFlag::kGenerator) &&
         std::all_of(
             func_info.params.begin(), func_info.params.begin() + func_info.param_count,
             [&](const FunctionInfo::Parameter& param) { return CanBeMemoKey(b, param.type); });
}

// Implements the async `func_info` as a non-async function that returns an awaitable. Callers use
// both in the same way.
void DefineAsNonAsync(Builder& b, FunctionInfo& func_info, PendingFunc& func, BodyContext context) {
  FunctionInfo non_async = func_info;
  non_async.flags = {};
  non_async.has_fuel = false;
  non_async.result = MakeSingletonType(b.state, kAwaitable, func_info.result);
  non_async.result_hint = {};
  context.overridden = nullptr;
  GenerateBody(b, non_async, func, context);
  func_info.cost = non_async.cost;
  func_info.may_throw = non_async.may_throw;
}

// Generates the body of `func`, possibly as a memoize wrapper of a second function.
void DefineImplementation(Builder& b, FunctionInfo& func_info, PendingFunc& func,
                          const BodyContext& context) {
  GeneratorState& state = b.state;
  if (func_info.flags == FuncFlags(FuncFlag::kAsync) && b.CanDefineFunction() &&
      b.random.DrawChance(12)) {
    return DefineAsNonAsync(b, func_info, func, context);
  }
  if (func_info.has_reserved_name || !state.ShouldUse(Feature::kMemoization, 40) ||
      !CanMemoize(b, func_info)) {
    return GenerateBody(b, func_info, func, context);
  }
  const StringId name =
      state.names.MakeUniqueName(func.cls != nullptr ? SymbolKind::kMethod : SymbolKind::kFunction);
  PendingFunc& inner = state.pending_declarations.AddFunction(name, func.unit);
  inner.cls = func.cls;
  inner.attrs = func.attrs;
  inner.attrs.set(Attr::kFinal, false);
  BodyContext memoized_context = context;
  memoized_context.is_memoized = true;
  GenerateBody(b, func_info, inner, memoized_context);
  GenerateMemoizeWrapper(b, func_info, func, name, context.scope);
}

PendingFunc& AddMethod(GeneratorState& state, const FunctionInfo& func_info,
                       PendingClass& declaring_class, Attr visibility) {
  PendingFunc& func = state.pending_declarations.AddMethod(func_info.name, declaring_class);
  func.attrs = {visibility};
  func.attrs.set(Attr::kStatic, func_info.kind == FunctionKind::kStaticMethod);
  return func;
}

void DeclareAbstract(Builder& b, FunctionInfo func_info, PendingClass& declaring_class,
                     Attr visibility) {
  func_info.is_abstract = true;
  PendingFunc& func = AddMethod(b.state, func_info, declaring_class, visibility);
  func.attrs.set(Attr::kAbstract);
  GenerateBody(b, func_info, func, {});
}

// Defines the method in `cls` or in its trait.
PendingFunc& DefineInClass(Builder& b, FunctionInfo& func_info, ClassIndex cls, Attr visibility,
                           BodyContext context) {
  const ClassInfo& info = b.state.classes[cls];
  // Two traits of one class must not define the same method.
  const bool has_trait =
      info.trait != nullptr && (cls == func_info.owner || b.state.HasParent(cls));
  const bool in_trait = info.is_interface || (has_trait && b.random.DrawChance(60));
  if (has_trait && !in_trait && !info.shares_trait && !func_info.has_reserved_name &&
      b.random.DrawChance(30)) {
    DeclareAbstract(b, func_info, *info.trait, visibility);
  }
  context.scope = {.cls = cls, .has_this = func_info.kind == FunctionKind::kMethod};
  PendingFunc& func =
      AddMethod(b.state, func_info, in_trait ? *info.trait : *info.decl, visibility);
  DefineImplementation(b, func_info, func, context);
  return func;
}

// Returns whether any subclass overrides `func_info`.
bool DefineOverrides(Builder& b, FunctionInfo& func_info, bool is_abstract) {
  GeneratorState& state = b.state;
  bool has_any = false;
  uint32_t public_in = 0;  // Bit i is set if the method is public in class `func_info.owner + i`.
  for (ClassIndex cls = func_info.owner + 1; cls < state.classes[func_info.owner].end; ++cls) {
    if (!state.IsSubclass(cls, func_info.owner)) continue;
    const ClassIndex parent = state.classes[cls].parent;
    const bool is_required = is_abstract && parent == func_info.owner;
    const bool overrides = is_required || (!state.is_over_budget() && b.random.DrawChance(35));
    const bool is_public =
        (public_in >> (parent - func_info.owner) & 1) != 0 ||
        (overrides && (func_info.kind == FunctionKind::kStaticMethod || b.random.DrawChance(50)));
    if (is_public) public_in |= 1U << (cls - func_info.owner);
    if (!overrides) continue;
    const bool has_parent =
        !is_required && func_info.visibility != Attr::kPrivate && state.HasParent(cls);
    has_any = true;
    DefineInClass(b, func_info, cls, is_public ? Attr::kPublic : func_info.visibility,
                  {.overridden = has_parent ? &func_info : nullptr, .is_short = true});
  }
  return has_any;
}

// May replace class hints with `this`, which accepts only the late-bound class. Instances of other
// classes then violate the hint.
void MaybeHintWithThis(Builder& b, FunctionInfo& func_info) {
  GeneratorState& state = b.state;
  const ClassInfo& owner = state.classes[func_info.owner];
  const bool may_fail = state.hint_errors_throw || b.error_policy == ErrorPolicy::kAllowFatal;
  const bool accepts_any_object = may_fail || owner.end == owner.root + 1;
  const auto maybe_replace = [&](Type type, TypeHint& hint, uint32_t percent) {
    if (!type.is(kObject | kNull) || !state.IsSubclass(func_info.owner, type.detail) ||
        !state.ShouldUse(Feature::kHints, percent)) {
      return;
    }
    hint = MakeNamedHint(state, "HH\\this");
    hint.flags.set(HintFlag::kNullable, type.may_be(kNull));
    func_info.may_throw |= may_fail;
  };
  if ((func_info.kind == FunctionKind::kMethod || accepts_any_object) &&
      !func_info.flags.has(FuncFlag::kGenerator)) {
    maybe_replace(func_info.result, func_info.result_hint, 65);
  }
  for (uint32_t i = 0; i < func_info.param_count && accepts_any_object; ++i) {
    maybe_replace(func_info.params[i].type, func_info.params[i].hint, 25);
  }
}

}  // namespace

FunctionInfo& RegisterFunction(GeneratorState& state, FunctionInfo func_info, FunctionKind kind,
                               SymbolKind symbol_kind) {
  func_info.kind = kind;
  if (func_info.name == StringId::kNone) func_info.name = state.names.MakeUniqueName(symbol_kind);
  if (IsResumable(func_info)) func_info.inout = 0;
  func_info.is_reusable = func_info.may_throw = func_info.is_abstract = false;
  func_info.may_be_shadowed = false;
  func_info.cost = 0;
  return state.func_infos[state.func_infos.Add(func_info)];
}

FunctionInfo ChooseSignature(Builder& b, Type result, ValueKindMask param_kinds) {
  GeneratorState& state = b.state;
  FunctionInfo func_info;
  if (state.ShouldUse(Feature::kRecursion,
                      b.func_info != nullptr && b.func_info->has_fuel ? 50 : 15)) {
    func_info.has_fuel = true;
    func_info.params[0] = {.type = kInt, .hint = ChooseHint(state, kInt)};
    func_info.param_count = func_info.required_count = 1;
  }
  for (uint32_t count = b.random.PickOneOf({0U, 0U, 1U, 1U, 1U, 1U, 2U, 2U, 3U}); count > 0;
       --count) {
    AddParameter(b, func_info, ChooseParameterType(b, param_kinds), true);
  }
  func_info.is_variadic = state.ShouldUse(Feature::kVariadics, 15);
  func_info.is_reified = state.ShouldUse(Feature::kReified, 40);
  if (result.kinds != kAny && result.is(param_kinds) && func_info.param_count < 2 &&
      b.random.DrawChance(30)) {
    AddParameter(b, func_info, result, false);
  }
  if (result.kinds == kAny) {
    // Using a parameter's type allows the body to return that parameter.
    const bool returns_param_type = func_info.param_count > 0 && b.random.DrawChance(45);
    // With `param_kinds` as the result type, each return statement and each override can have a
    // different type.
    result = returns_param_type ? func_info.params[b.random.DrawBelow(func_info.param_count)].type
             : b.random.DrawChance(func_info.has_fuel ? 60 : 20) ? Type(param_kinds)
                                                                 : ChooseType(b, param_kinds);
  }
  func_info.result = result;
  func_info.result_hint = ChooseHint(state, result);
  MaybeNameParameters(state, func_info);
  return func_info;
}

void MaybeNameParameters(GeneratorState& state, FunctionInfo& signature) {
  if (signature.has_fuel || signature.inout != 0 || !state.ShouldUse(Feature::kNamedArguments, 50))
    return;
  signature.accepts_unknown_names = state.random.DrawChance(10);
  if (signature.param_count == 0) return;
  signature.named_count = state.random.DrawBetween(1, signature.param_count);
  for (uint32_t i = 0; i < signature.named_count; ++i) {
    if (i >= signature.required_count || state.random.DrawChance(35))
      signature.optional_named |= 1U << i;
  }
  signature.required_count = std::max(signature.required_count, signature.named_count);
}

Type ChooseCallableType(Builder& b, Type result) {
  FunctionInfo func_info = ChooseSignature(b, result, kPlainData | kObject);
  func_info.has_fuel = func_info.is_reified = false;
  return {kCallable, b.state.func_infos.Add(func_info)};
}

uint32_t DefineFunction(Builder& b, FunctionInfo signature) {
  GeneratorState& state = b.state;
  const uint32_t index = state.func_infos.size();
  FunctionInfo& func_info =
      RegisterFunction(state, signature, FunctionKind::kFunction, SymbolKind::kFunction);
  DefineImplementation(
      b, func_info, state.pending_declarations.AddFunction(func_info.name, state.ChooseUnit()), {});
  func_info.is_reusable = b.error_policy != ErrorPolicy::kAllowFatal && !func_info.calls_back;
  return index;
}

uint32_t DefineMethod(Builder& b, FunctionInfo signature, FunctionKind kind, ClassIndex owner,
                      Attr visibility) {
  GeneratorState& state = b.state;
  const uint32_t index = state.func_infos.size();
  signature.has_reserved_name = signature.name != StringId::kNone;
  signature.has_fuel = signature.has_fuel && !signature.has_reserved_name;
  signature.kind = kind;
  signature.owner = owner;
  signature.visibility = visibility;
  if (!signature.has_reserved_name)
    signature.name = ChooseName(state, state.func_infos, signature, SymbolKind::kMethod);
  FunctionInfo& func_info = RegisterFunction(state, signature, kind, SymbolKind::kMethod);
  MaybeHintWithThis(b, func_info);
  const ClassInfo& info = state.classes[owner];
  const bool may_be_in_interface = !func_info.has_reserved_name && visibility == Attr::kPublic;
  const bool is_abstract =
      info.is_abstract && func_info.target_property == nullptr &&
      (may_be_in_interface ||
       (visibility == Attr::kProtected && !info.is_interface && !func_info.has_reserved_name)) &&
      b.random.DrawChance(40);
  PendingClass* const interface = info.is_interface && !is_abstract ? info.decl : info.interface;
  if (may_be_in_interface && interface != nullptr && b.random.DrawChance(40)) {
    DeclareAbstract(b, func_info, *interface, visibility);
  }
  PendingFunc* own_method = nullptr;
  if (is_abstract) {
    DeclareAbstract(b, func_info, *info.decl, visibility);
  } else {
    own_method = &DefineInClass(b, func_info, owner, visibility, {});
    if (own_method->cls != info.decl) func_info.trait = own_method->cls;
  }
  if (!DefineOverrides(b, func_info, is_abstract) && own_method != nullptr &&
      own_method->cls == info.decl) {
    func_info.may_be_shadowed = visibility == Attr::kPrivate;
    own_method->attrs.set(Attr::kFinal, !func_info.may_be_shadowed && b.random.DrawChance(20));
  }
  func_info.is_abstract = is_abstract;
  func_info.is_reusable =
      b.error_policy != ErrorPolicy::kAllowFatal && !func_info.has_reserved_name;
  return index;
}

void PushAwaitable(Builder& b, Type awaitable) {
  EmitResumableCall(b, {FuncFlag::kAsync}, b.state.GetElementType(awaitable));
}

UserAttribute MakeAttribute(GeneratorState& state, absl::string_view name) {
  return {state.InternName(name),
          state.pool().MakeStatic(Array::New(state.scratch_heap, Kind::kVec))};
}

}  // namespace hhfuzz::gen
