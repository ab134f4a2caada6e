#include "evaluator/runtime/class_state.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/runtime/properties.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

bool RunInitializer(Machine& m, const LinkedFunc& func, const LinkedClass& cls) {
  return !Invoke(m, func, Value::Class(cls), {}, Caller::kPureRuntime).failed();
}

// `cls` and those of its ancestors whose `done` flag is false, the root first.
absl::InlinedVector<const LinkedClass*, 4> FindUnprocessedAncestors(Machine& m,
                                                                    const LinkedClass& cls,
                                                                    bool ClassState::* done) {
  absl::InlinedVector<const LinkedClass*, 4> chain;
  for (const LinkedClass* link = &cls; link != nullptr && !(m.GetState(*link).*done);
       link = link->super()) {
    chain.push_back(link);
  }
  std::ranges::reverse(chain);
  return chain;
}

bool CheckRedeclarations(Machine& m, const LinkedClass& cls) {
  if (const LinkedClass* parent = cls.super()) {
    for (uint32_t slot = 0; slot < parent->properties.size(); ++slot) {
      const LinkedProperty& property = cls.properties[slot];
      if (property.cls != &cls || property.is(Attr::kNoBadRedeclare)) continue;
      HH_DO(CheckRedeclaredType(m, property, parent->properties[slot]));
    }
  }
  m.GetState(cls).was_checked_against_parent = true;
  return true;
}

// Whether `value` has one of `kinds`, or is an array with such a value at any depth.
Result<bool> HoldsKind(Machine& m, const Value& value, KindSet kinds) {
  if (!value.is_counted() || !value.is_array()) return Has(kinds, value);
  const Host::Nesting nesting(m);
  const Array& array = value.as_array();
  HH_DO(nesting.Check() && m.Charge(array.size()));
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    HH_TRY(holds, HoldsKind(m, array.value_at(at), kinds));
    if (*holds) return true;
  }
  return false;
}

Failure EndInInvalidInitialValue(Machine& m, absl::string_view what) {
  return m.EndInUndefinedBehavior(Instr(Op::kInitProp), what);
}

// Checks the literal initial value of `property`. `value` is its copy, which a hint may convert.
bool CheckInitialLiteral(Machine& m, const LinkedClass& cls, const LinkedProperty& property,
                         Value& value) {
  HH_DO(CheckPropertyHintIsValid(m, property));
  const bool has_preconditions = m.semantics().initial_values_have_preconditions;
  if (!NeedsInitialCheck(property)) {
    return !has_preconditions || IsValidUncheckedLiteral(m, property) ||
           EndInInvalidInitialValue(m, "an unchecked initial value fails the property's hint");
  }
  HH_DO(CheckPropertyValue(m, cls, property, value));
  return !has_preconditions || property.is(Attr::kStatic) ||
         value.kind() == property.initial.kind() ||
         EndInInvalidInitialValue(m, "the property's hint converts its literal initial value");
}

// Checks the preconditions of the values that 86pinit has computed for the properties of `cls`.
bool CheckComputedValues(Machine& m, const LinkedClass& cls, absl::Span<const Value> values) {
  // HHVM makes a value static unless its property is deep_init. A pointer can be static only if
  // its target is persistent, as all are in a repo.
  KindSet dynamic_kinds = MakeKindSet(Kind::kObject, Kind::kRFunc, Kind::kRClsMeth);
  if (!m.run.repo_mode && !cls.is(Attr::kPersistent))
    dynamic_kinds |= MakeKindSet(Kind::kFunc, Kind::kClass, Kind::kClsMeth);
  for (uint32_t slot = 0; slot < values.size(); ++slot) {
    const LinkedProperty& property = cls.properties[slot];
    if (values[slot].is_uninit() && !property.is(Attr::kLateInit))
      return EndInInvalidInitialValue(m, "the initializers leave a property unset");
    if (property.is(Attr::kDeepInit)) continue;
    HH_TRY(is_dynamic, HoldsKind(m, values[slot], dynamic_kinds));
    if (*is_dynamic) return EndInInvalidInitialValue(m, "the initial value needs deep_init");
  }
  return true;
}

bool ComputeInitialValues(Machine& m, const LinkedClass& cls) {
  std::vector<Value>& values = m.GetState(cls).initial_values;
  if (cls.property_initializers.empty() || !values.empty()) return true;
  for (const LinkedProperty& property : cls.properties) values.push_back(property.initial);
  const auto& initializers = cls.property_initializers;
  for (auto func = initializers.rbegin(); func != initializers.rend(); ++func) {
    if (RunInitializer(m, **func, cls)) continue;
    values.clear();
    return false;
  }
  return !m.semantics().initial_values_have_preconditions || CheckComputedValues(m, cls, values);
}

bool FillStaticValues(Machine& m, const LinkedClass& cls) {
  for (const LinkedProperty& property : cls.static_properties) {
    if (property.storage_class == &cls) StaticValue(m, property) = property.initial;
  }
  for (const LinkedProperty& property : cls.static_properties) {
    if (property.storage_class == &cls)
      HH_DO(CheckInitialLiteral(m, cls, property, StaticValue(m, property)));
  }
  for (const auto* list : {&cls.static_initializers, &cls.lsb_initializers}) {
    for (const LinkedFunc* func : *list) HH_DO(RunInitializer(m, *func, cls));
  }
  return true;
}

bool ComputeStaticValues(Machine& m, const LinkedClass& cls) {
  ClassState& state = m.GetState(cls);
  if (state.has_static_values) return true;
  // This decides what an initializer that uses a static property of its own class finds.
  state.has_static_values = !m.semantics().static_initializers_recurse;
  state.has_static_values = FillStaticValues(m, cls);
  return state.has_static_values;
}

bool InitializeStaticProperties(Machine& m, const LinkedClass& cls) {
  if (cls.static_properties.size() == 0 || m.GetState(cls).has_static_values) return true;
  for (const LinkedClass* link : FindUnprocessedAncestors(m, cls, &ClassState::has_static_values)) {
    HH_DO(ComputeStaticValues(m, *link));
  }
  return true;
}

bool CanReachStatic(const LinkedClass& cls, const LinkedProperty& property,
                    const LinkedClass* scope) {
  const LinkedClass& owner = property.is(Attr::kLsb) ? *property.cls : cls;
  if (property.is(Attr::kPublic) || scope == &owner) return true;
  return property.is(Attr::kProtected) && scope != nullptr &&
         (owner.IsSubtypeOf(*scope) || scope->IsSubtypeOf(owner));
}

Failure InitializationFailure(Machine& m, const LinkedClass& cls, const String& name) {
  const Value exception = m.Catch();
  if (exception.is_uninit()) return {};
  HH_TRY(text, m.CallMethod(exception.as_object(), "__toString", {}));
  return m.Fatal(absl::StrFormat("'%s::%s' initialization failure: %s", cls.name->view(),
                                 name.view(), text.is_string() ? text.as_string().view() : ""));
}

Value ComputeConstant(Machine& m, const LinkedClass& cls, const String& name) {
  const LinkedFunc* compute = cls.FindMethod(absl::string_view("86cinit"));
  if (compute == nullptr) return {};
  const Value argument = Value::Of(name);
  Value value = Invoke(m, *compute, Value::Class(cls), {&argument, 1}, Caller::kRuntime);
  if (value.failed()) return InitializationFailure(m, cls, name);
  HH_TRY(holds_object, HoldsKind(m, value, MakeKindSet(Kind::kObject)));
  if (*holds_object && !cls.is(Attr::kEnumClass)) {
    return m.Fatal("Value unsuitable as class constant");
  }
  return value;
}

}  // namespace

bool InitializeClassSlow(Machine& m, const LinkedClass& cls) {
  for (const LinkedClass* link :
       FindUnprocessedAncestors(m, cls, &ClassState::was_checked_against_parent)) {
    HH_DO(CheckRedeclarations(m, *link));
  }
  // They are not checked again after an initializer has thrown.
  if (!m.GetState(cls).has_checked_literals) {
    for (const LinkedProperty& property : cls.properties) {
      Value initial = property.initial;
      HH_DO(CheckInitialLiteral(m, cls, property, initial));
    }
    m.GetState(cls).has_checked_literals = true;
  }
  HH_DO(ComputeInitialValues(m, cls));
  HH_DO(InitializeStaticProperties(m, cls));
  m.GetState(cls).is_initialized = true;
  return true;
}

Value& StaticValue(Machine& m, const LinkedProperty& property) {
  std::vector<Value>& values = m.GetState(*property.storage_class).static_values;
  if (values.empty()) values.resize(property.storage_class->static_properties.size());
  return values[property.storage_slot];
}

Result<StaticLookup> FindStaticProperty(Machine& m, const LinkedClass& cls,
                                        const LinkedClass* scope, const String& name,
                                        bool needs_value) {
  HH_DO(m.semantics().static_access_initializes_only_statics ? InitializeStaticProperties(m, cls)
                                                             : InitializeClass(m, cls));
  const LinkedProperty* property = cls.static_properties.Find(name);
  if (property == nullptr) return StaticLookup{};
  Value& value = StaticValue(m, *property);
  if (value.is_uninit()) {
    const bool is_late_init = property->is(Attr::kLateInit);
    if (is_late_init && needs_value) return ReadBeforeInitialization(m, *property);
    if (!is_late_init && m.semantics().initial_values_have_preconditions)
      return EndInInvalidInitialValue(m, "the initializers leave a static property unset");
  }
  if (property->is(Attr::kInternal)) HH_DO(CheckModuleBoundary(m, cls, *property));
  if (!CanReachStatic(cls, *property, scope)) return StaticLookup{};
  return StaticLookup{property, &value};
}

Value& ConstantCache(Machine& m, const LinkedClass& cls, uint32_t slot) {
  std::vector<Value>& constants = m.GetState(cls).constants;
  if (constants.empty()) constants.resize(cls.constants.size());
  return constants[slot];
}

Value ClassConstantValue(Machine& m, const LinkedClass& cls, const String& name) {
  const LinkedConstant* constant = cls.constants.Find(name);
  if (constant == nullptr || constant->decl->kind != ClassConstant::Kind::kValue) return {};
  const std::optional<Value>& declared = constant->decl->value;
  if (!declared || !declared->is_uninit()) return declared.value_or(Value());
  const LinkedClass& owner = *constant->cls;
  Value& cache = ConstantCache(m, owner, owner.constants.GetSlotIndex(*owner.constants.Find(name)));
  if (cache.failed()) {
    return m.Fatal(absl::StrFormat("Cannot declare self-referencing constant '%s::%s'",
                                   owner.name->view(), name.view()));
  }
  if (cache.is_uninit()) {
    cache = Value::Failed();
    cache = ComputeConstant(m, owner, *constant->name);
    if (cache.failed()) return std::exchange(cache, Value());
  }
  return cache;
}

Value GlobalConstantValue(Machine& m, const String& name) {
  const Constant* constant = m.definitions.FindConstant(name);
  if (constant == nullptr) return {};
  if (!constant->value.is_uninit()) return constant->value;
  Value& computed = m.state.constants;
  if (computed.is_uninit()) computed = Array::New(m.heap(), Kind::kDict);
  if (const Value* known = computed.as_array().Find(name)) return *known;
  // The function is in the constant's namespace.
  std::string function(name.view());
  function.insert(function.rfind('\\') + 1, "86cinit_");
  const LinkedFunc* compute = m.definitions.FindFunction(function);
  if (compute == nullptr) return {};
  HH_TRY(value, Invoke(m, *compute, {}, {}, Caller::kRuntime));
  if (!m.run.repo_mode || !m.semantics().repo_constants_are_recomputed)
    Array::Set(m.heap(), computed, Value::Of(name), value);
  return value;
}

Value EnumKey(const Value& value) {
  if (value.is_class()) return Value::Of(*value.as_class().name);
  if (value.is_lazy_class()) return Value::Of(value.as_string());
  if (!value.is_string()) return value.is_int() ? value : Value();
  const absl::string_view text = value.as_string().view();
  int64_t number = 0;
  const bool is_number = absl::SimpleAtoi(text, &number) && absl::AlphaNum(number).Piece() == text;
  return is_number ? Value::Int(number) : value;
}

Result<const ClassState*> EnumTables(Machine& m, const LinkedClass& cls) {
  ClassState& state = m.GetState(cls);
  if (!state.enum_values.is_uninit()) return &state;
  Value values = Array::New(m.heap(), Kind::kDict);
  Value names = Array::New(m.heap(), Kind::kDict);
  for (const LinkedConstant& constant : cls.constants) {
    HH_TRY(value, ClassConstantValue(m, cls, *constant.name));
    if (value.is_uninit()) continue;
    Array::Set(m.heap(), values, Value::Of(*constant.name), value);
    if (cls.is(Attr::kEnumClass)) continue;
    const Value key = EnumKey(value);
    if (key.is_uninit()) {
      return m.Fatal(
          absl::StrCat(cls.name->view(), " enum can only contain string and int values"));
    }
    Array::Set(m.heap(), names, key, Value::Of(*constant.name));
  }
  state.enum_values = std::move(values);
  state.enum_names = std::move(names);
  return &state;
}

Result<bool> EnumHasValue(Machine& m, const LinkedClass& cls, const Value& value) {
  const Value key = EnumKey(value);
  if (key.is_uninit()) return false;
  HH_TRY(tables, EnumTables(m, cls));
  return (*tables)->enum_names.as_array().Find(key) != nullptr;
}

Value& GetGlobals(Machine& m) {
  Value& globals = m.state.globals;
  if (!globals.is_uninit()) return globals;
  constexpr uint32_t kUsualCount = 12;
  globals = Array::New(m.heap(), Kind::kDict, kUsualCount);
  const auto define = [&](absl::string_view name, Value value) {
    Array::Set(m.heap(), globals, Value::Of(m.Intern(name)), std::move(value));
  };
  Value script = Value::Of(*m.definitions.unit(0).path);
  define("argc", Value::Int(1));
  define("argv", Array::NewVec(m.heap(), {&script, 1}));
  const Value command_line = globals;
  for (const absl::string_view name :
       {"_SERVER", "_GET", "_POST", "_COOKIE", "_FILES", "_ENV", "_REQUEST"}) {
    if (m.semantics().request_globals_are_removed && (name == "_COOKIE" || name == "_REQUEST"))
      continue;
    define(name, name == "_SERVER" ? command_line : Array::New(m.heap(), Kind::kDict));
  }
  return globals;
}

}  // namespace hhfuzz::eval
