// Library calls that inspect the program's declarations, or call back into the program.

#include "bytecode/ir/semantics.h"
#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/callables.h"
#include "generators/declarations/case_types.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/constants.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/initializers.h"
#include "generators/declarations/members.h"
#include "generators/declarations/names.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// The meaning of an argument. The library's hints are only `string` or `mixed`.
enum class ArgumentRole : uint8_t {
  kNone,
  kInstance,
  kClassOrInstance,
  kClassName,
  kFunctionName,
  kMember,
  kValue
};

struct ReflectionCall {
  absl::string_view function;
  std::array<ArgumentRole, 2> arguments;
};
constexpr ReflectionCall kReflectionCalls[] = {
    {"get_class", {ArgumentRole::kInstance}},
    {"get_parent_class", {ArgumentRole::kClassOrInstance}},
    {"get_object_vars", {ArgumentRole::kInstance}},
    {"get_class_methods", {ArgumentRole::kClassOrInstance}},
    {"is_a", {ArgumentRole::kClassOrInstance, ArgumentRole::kClassName}},
    {"is_subclass_of", {ArgumentRole::kClassOrInstance, ArgumentRole::kClassName}},
    {"method_exists", {ArgumentRole::kClassOrInstance, ArgumentRole::kFunctionName}},
    {"property_exists", {ArgumentRole::kClassOrInstance, ArgumentRole::kMember}},
    {"function_exists", {ArgumentRole::kFunctionName}},
    {"defined", {ArgumentRole::kMember}},
    {"HH\\global_key_exists", {ArgumentRole::kMember}},
    {"is_callable", {ArgumentRole::kValue}},
};

template <typename T>
void PushRecentName(Builder& b, const StableList<T>& list) {
  const StringId name = ChooseRecentName(b.state, list);
  MaybeMakeOpaque(b, 25, [&] { b.EmitString(name); }, [&] { PushNewValue(b, kString); });
}

void PushArgument(Builder& b, ArgumentRole role) {
  switch (role) {
    case ArgumentRole::kInstance:
      PushExpression(b, kObject);
      break;
    case ArgumentRole::kClassOrInstance:
      PushExpression(b, b.random.DrawChance(50) ? kObject : kClass);
      break;
    case ArgumentRole::kClassName:
      b.EmitString(ChooseClassNameFor(b.state, {kObject, ChooseClass(b)}));
      break;
    case ArgumentRole::kFunctionName:
      PushRecentName(b, b.state.func_infos);
      break;
    case ArgumentRole::kMember:
      PushRecentName(b, b.state.members);
      break;
    case ArgumentRole::kValue:
      PushExpression(b, kAny);
      break;
    case ArgumentRole::kNone:
      break;
  }
}

Condition PushReflectionCall(Builder& b) {
  if (!b.state.HasFeature(Feature::kClasses)) return {};
  const ReflectionCall& call = b.random.PickFrom(kReflectionCalls);
  b.EmitFrame();
  for (const ArgumentRole role : call.arguments) PushArgument(b, role);
  b.EmitLibraryCall(call.function, call.arguments[1] == ArgumentRole::kNone ? 1 : 2);
  return {.value = kAny};
}

bool EmitReflectionDump(Builder& b) {
  if (!b.state.HasFeature(Feature::kClasses)) return false;
  EmitVarDump(b, [&] { PushReflectionCall(b); });
  return true;
}

bool DumpTypeConstant(Builder& b) {
  GeneratorState& state = b.state;
  if (!state.HasFeature(Feature::kClasses)) return false;
  const ClassIndex cls = ChooseClass(b);
  const StringId name = state.names.MakeUniqueName(SymbolKind::kClassConstant);
  DeclareTypeConstant(state, cls, name,
                      ChooseStructure(state, {}, ChooseType(b, kPlainData | kObject)).dict);
  EmitVarDump(b, [&] {
    b.EmitFrame();
    PushExpression(b, {b.random.DrawChance(70) ? kClass : kObject, cls});
    b.EmitString(name);
    b.EmitLibraryCall("HH\\type_structure", 2);
    if (b.random.DrawChance(50)) return;
    b.Emit(Op::kBaseC).set_subop(MOpMode::kWarn);
    const StringId field =
        state.InternName(b.random.PickOneOf<absl::string_view>({"kind", "classname", "nullable"}));
    b.EmitPopping(Op::kQueryM, 1).set_key(MemberKey::OfName(KeyKind::kET, field));
  });
  b.may_throw = true;
  return true;
}

bool DumpAliasStructure(Builder& b) {
  GeneratorState& state = b.state;
  const Type type = ChooseType(b, kPlainData | kObject);
  const StringId name = CanHaveCaseType(type) && state.ShouldUse(Feature::kCaseTypes, 40)
                            ? DeclareCaseType(state, type)
                            : DeclareAlias(state, {}, ChooseStructure(state, {}, type).dict);
  EmitVarDump(b, [&] {
    b.EmitFrame();
    MaybeMakeOpaque(b, 25, [&] { b.EmitString(name); }, [&] { PushNewValue(b, kString); });
    b.EmitLibraryCall(
        b.random.DrawChance(60) ? "HH\\type_structure_for_alias" : "HH\\type_structure", 1);
  });
  b.may_throw = true;
  return true;
}

bool CallUserFunc(Builder& b) {
  if (!b.CanDefineFunction() ||
      (b.state.semantics->call_user_func_is_fatal && b.error_policy != ErrorPolicy::kAllowFatal))
    return false;
  const Type callable = ChooseCallableType(b);
  FunctionInfo& signature = b.state.func_infos[callable.detail];
  signature.inout = signature.named_count = signature.optional_named = 0;
  const bool as_array = signature.param_count > 0 && b.random.DrawChance(40);
  EmitVarDump(b, [&] {
    b.EmitFrame();
    PushCallable(b, callable, true);
    for (uint32_t i = 0; i < signature.param_count; ++i)
      PushExpression(b, signature.params[i].type);
    if (as_array) b.EmitPopping(Op::kNewVec, signature.param_count);
    b.EmitLibraryCall(as_array ? "call_user_func_array" : "call_user_func",
                      as_array ? 2 : 1 + signature.param_count);
  });
  return true;
}

bool EmitEnumMethodCall(Builder& b) {
  constexpr absl::string_view kMethods[] = {"getValues", "isValid", "coerce", "assert"};
  const Member& member = ChooseEnumCase(b.state, kArrayKey);
  const uint32_t method = b.random.DrawBelow(std::size(kMethods));
  EmitVarDump(b, [&] {
    b.EmitFrame();
    if (method > 0) PushExpression(b, b.random.DrawChance(70) ? member.type : kScalar);
    b.EmitCall(Op::kFCallClsMethodD, {.argument_count = method > 0 ? 1U : 0U})
        .set_class_name(member.declaring_class->name)
        .set_name(b.state.InternName(kMethods[method]));
  });
  b.may_throw = true;
  return true;
}

// Declares an enum class, the only kind of class whose constants may be objects, and pushes its
// constant.
Type PushEnumClassMember(Builder& b, Type expected_type) {
  GeneratorState& state = b.state;
  const ClassIndex instance_class =
      ChooseConcreteSubclass(state, EnsureDetail(b, expected_type).detail);
  if (!b.CanDefineFunction() || state.classes[state.classes[instance_class].root].is_reified)
    return {};
  PendingClass& cls = state.pending_declarations.AddClass(
      state.names.MakeUniqueName(SymbolKind::kEnum), b.func.unit, state.line);
  cls.attrs = {Attr::kEnumClass};
  cls.parent = state.InternName("HH\\BuiltinEnumClass");
  cls.enum_type = MakeNamedHint(state, "HH\\mixed");
  cls.enum_type.user_name = StringId::kNone;
  cls.user_attributes.push_back(MakeAttribute(state, "__EnumClass"));
  const StringId name = state.InternName("A");
  cls.constants.push_back({.name = name, .value = Value()});
  PendingFunc& func = AddInitializer(state, cls, "86cinit");
  func.params.emplace_back();
  {
    Builder initializer(state, func, {}, &b);
    initializer.AddHiddenLocal("constName");
    initializer.Emit(Op::kNewObjD).set_class_name(state.classes[instance_class].decl->name);
    initializer.Emit(Op::kRetC);
  }
  if (!state.ShouldUse(Feature::kPost4165Forms, 30)) {
    b.Emit(Op::kClsCnsD).set_name(name).set_class_name(cls.name);
  } else {
    b.EmitFrame();
    b.Emit(Op::kEnumClassLabel).set_name(name);
    b.EmitCall(Op::kFCallClsMethodD, {.argument_count = 1})
        .set_class_name(cls.name)
        .set_name(state.InternName("valueOf"));
  }
  return {kObject, instance_class};
}

constexpr ExpressionGenerator kReflectionExpressions[] = {
    {PushEnumClassMember, kObject, Feature::kEnums, 4}};
constexpr ConditionGenerator kReflectionConditions[] = {{PushReflectionCall, Feature::kLibrary, 2}};
constexpr StatementGenerator kReflectionStatements[] = {
    {EmitReflectionDump, Feature::kLibrary, 4},
    {DumpTypeConstant, Feature::kTypeStructures, 2},
    {DumpAliasStructure, Feature::kAliases, 3, 0, HhvmVersion::k2026},
    {CallUserFunc, Feature::kLibrary, 1},
    {EmitEnumMethodCall, Feature::kEnums, 2},
};

}  // namespace

constinit const CodeGeneratorTable kReflectionGenerators = {
    kReflectionExpressions, kReflectionConditions, kReflectionStatements};

}  // namespace hhfuzz::gen
