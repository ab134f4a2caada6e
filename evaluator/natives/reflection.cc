// Reflection on classes, members, constants and types.

#include <array>
#include <initializer_list>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/link/autoloader.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

const LinkedClass* CallerScope(const Machine& m) { return ProgramFrame(m).scope; }

// The class that an object has, or that a class pointer or a string names. Null if there is none.
Result<const LinkedClass*> ClassIn(Machine& m, const Value& value) {
  if (!value.is_string() && !value.is_lazy_class()) return LateBoundIn(value);
  return FindClassByComputedName(m, value.as_string().view());
}

Value NameOrFalse(const ClassRef* cls) {
  return cls != nullptr ? Value::Of(*cls->name) : Value::Bool(false);
}

Value GetClass(Machine& m, const NativeCall& call) {
  const Value& object = call.args[0];
  if (!object.is_null()) return NameOrFalse(object.is_object() ? LateBoundIn(object) : nullptr);
  if (CallerScope(m) == nullptr) {
    HH_DO(m.Raise(Severity::kWarning, "get_class() called without object from outside a class"));
  }
  return NameOrFalse(CallerScope(m));
}

Value GetParentClass(Machine& m, const NativeCall& call) {
  const Value& subject = call.args[0];
  if (m.semantics().get_parent_class_rejects_non_classes && !subject.is_object() &&
      !IsStringish(subject)) {
    return m.Throw("RuntimeException",
                   absl::StrCat("get_parent_class() was called with ", DataTypeName(subject.kind()),
                                ", expected object or string"));
  }
  HH_TRY(cls, subject.is_null() ? CallerScope(m) : ClassIn(m, subject));
  return NameOrFalse(*cls != nullptr ? (*cls)->parent : nullptr);
}

template <bool kStrictly>
Value IsA(Machine& m, const NativeCall& call) {
  const Value& subject = call.args[0];
  const bool allows_names = call.args[2].as_bool();
  HH_TRY(found, subject.is_object() || allows_names ? ClassIn(m, subject)
                                                    : Result<const LinkedClass*>(nullptr));
  const LinkedClass* cls = *found;
  // No class that can be defined here is a subtype of a class that the library lacks.
  const LinkedClass* base =
      m.definitions.FindClass(StripLeadingBackslash(call.args[1].as_string().view()));
  if (cls == nullptr || base == nullptr || cls->is(Attr::kTrait)) return Value::Bool(false);
  return Value::Bool(cls == base ? !kStrictly : cls->IsSubtypeOf(*base));
}

Value MethodExists(Machine& m, const NativeCall& call) {
  HH_TRY(found, ClassIn(m, call.args[0]));
  const LinkedClass* cls = *found;
  if (cls == nullptr) return Value::Bool(false);
  const String& name = call.args[1].as_string();
  bool exists = cls->FindMethod(name) != nullptr;
  for (const ClassRef* interface : cls->interfaces) {
    exists = exists || Linked(*interface).FindMethod(name) != nullptr;
  }
  if (!exists) HH_DO(CheckMethodNotMissing(m, *cls, name.view()));
  return Value::Bool(exists);
}

Value PropertyExists(Machine& m, const NativeCall& call) {
  const Value& subject = call.args[0];
  if (!subject.is_object() && !subject.is_string() && !subject.is_lazy_class()) {
    HH_DO(m.Raise(Severity::kWarning,
                  "First parameter must either be an object or the name of an existing class"));
    return Value::Null();
  }
  HH_TRY(found, ClassIn(m, subject));
  const LinkedClass* cls = *found;
  const String& name = call.args[1].as_string();
  if (cls == nullptr) return Value::Bool(false);
  if (cls->properties.Find(name) || cls->static_properties.Find(name)) return Value::Bool(true);
  if (!subject.is_object()) return Value::Bool(false);
  const Value& dynamic = subject.as_object().dynamic_properties();
  return Value::Bool(dynamic.is_dict() && dynamic.as_array().Find(name) != nullptr);
}

Value GetObjectVars(Machine& m, const NativeCall& call) {
  if (!call.args[0].is_object()) {
    return m.Throw("RuntimeException",
                   absl::StrCat("get_object_vars() expects parameter 1 to be object, ",
                                DataTypeName(call.args[0].kind()), " given"));
  }
  return VisibleProperties(m, call.args[0].as_object(), CallerScope(m));
}

// A class's methods in the order of HHVM's method table, where an override keeps the slot of the
// overridden method.
std::vector<const LinkedFunc*> InTableOrder(const LinkedClass& cls) {
  std::vector<const LinkedClass*> lineage;
  for (const LinkedClass* link = &cls; link != nullptr; link = link->super()) {
    lineage.push_back(link);
  }
  std::vector<const LinkedFunc*> methods;
  for (const auto& link : std::views::reverse(lineage)) {
    for (const LinkedFunc* method : link->methods) {
      if (const auto* own = cls.methods_by_name.Find(*method->name)) methods.push_back(*own);
    }
  }
  return methods;
}

// Adds the methods of Exception or Error in HHVM's order. The library declares them in another, and
// lacks one.
void AddRootThrowableMethodNames(Machine& m, const LinkedClass& cls, bool adds_protected,
                                 Value& names) {
  const auto add_names = [&](std::initializer_list<absl::string_view> list) {
    for (const absl::string_view name : list)
      Array::Append(m.heap(), names, Value::Of(m.Intern(name)));
  };
  if (cls.name->view() == "Exception")
    add_names({"getTraceOptions", "setTraceOptions", "__construct", "toStringPure"});
  add_names({"__construct", "getMessage", "getPrevious", "setPrevious", "getCode", "getFile",
             "getLine", "getTrace"});
  if (adds_protected) add_names({"__prependTrace"});
  add_names({"getTraceAsString", "__toString", "toString"});
  if (adds_protected) add_names({"toStringFromGetMessage"});
}

bool AddMethodNames(Machine& m, const LinkedClass& cls, const LinkedClass* scope, Value& names) {
  const Host::Nesting nesting(m);
  HH_DO(nesting.Check() && m.Charge(cls.depth + 1));
  const bool is_related = scope != nullptr && (scope->IsSubtypeOf(cls) || cls.IsSubtypeOf(*scope));
  if (cls.is_throwable && cls.super() == nullptr && !cls.is(Attr::kInterface))
    AddRootThrowableMethodNames(m, cls, is_related, names);
  for (const LinkedFunc* method : InTableOrder(cls)) {
    const bool is_visible =
        method->is(Attr::kPublic) || scope == &cls || (method->is(Attr::kProtected) && is_related);
    if (is_visible && !IsGeneratedName(*method->name)) {
      Array::Append(m.heap(), names, Value::Of(*method->name));
    }
  }
  if (cls.super() != nullptr) HH_DO(AddMethodNames(m, *cls.super(), scope, names));
  for (const LinkedClass* interface : cls.declared_interfaces) {
    HH_DO(AddMethodNames(m, *interface, scope, names));
  }
  return true;
}

Value GetClassMethods(Machine& m, const NativeCall& call) {
  HH_TRY(found, ClassIn(m, call.args[0]));
  const LinkedClass* cls = *found;
  if (cls == nullptr) return Value::Null();
  Value names = Array::New(m.heap(), Kind::kKeyset);
  HH_DO(AddMethodNames(m, *cls, CallerScope(m), names));
  return ToArray(m, names, Kind::kVec);
}

Value FunctionExists(Machine& m, const NativeCall& call) {
  const absl::string_view name = StripLeadingBackslash(call.args[0].as_string().view());
  const AutoloadScope scope(m.definitions, call.args[1].as_bool());
  if (m.definitions.FindFunction(name) != nullptr) return Value::Bool(true);
  HH_DO(CheckNotMissing(m, "function", name));
  return Value::Bool(false);
}

// "NAME" or "Class::NAME". Uninit if there is no such constant.
Value ConstantNamed(Machine& m, absl::string_view name) {
  name = StripLeadingBackslash(name);
  const size_t colons = name.find("::");
  if (colons == absl::string_view::npos) {
    HH_TRY(value, GlobalConstantValue(m, String::New(m.heap(), name).as_string()));
    if (value.is_uninit()) HH_DO(CheckNotMissing(m, "constant", name));
    return value;
  }
  HH_TRY(cls, FindClassByComputedName(m, name.substr(0, colons)));
  if (*cls == nullptr) return {};
  return ClassConstantValue(m, **cls, String::New(m.heap(), name.substr(colons + 2)).as_string());
}

Value Defined(Machine& m, const NativeCall& call) {
  const AutoloadScope scope(m.definitions, call.args[1].as_bool());
  HH_TRY(value, ConstantNamed(m, call.args[0].as_string().view()));
  return Value::Bool(!value.is_uninit());
}

Value GetConstant(Machine& m, const NativeCall& call) {
  const absl::string_view name = call.args[0].as_string().view();
  HH_TRY(value, ConstantNamed(m, name));
  if (!value.is_uninit()) return value;
  HH_DO(m.Raise(Severity::kWarning, absl::StrCat("constant(): Couldn't find constant ", name)));
  return Value::Null();
}

Value GlobalKeyExists(Machine& m, const NativeCall& call) {
  return Value::Bool(GetGlobals(m).as_array().Find(call.args[0]) != nullptr);
}

template <auto kGetTypeConstant = TypeConstantValue>
Value GetTypeStructure(Machine& m, const NativeCall& call) {
  const Value& owner = call.args[0];
  HH_TRY(name, IsStringish(owner) ? Value::Of(StringOf(owner))
                                  : (owner.is_object() ? Value::Of(*owner.as_object().cls().name)
                                                       : ToString(m, owner)));
  const absl::string_view text = name.as_string().view();
  Value type;
  if (call.args[1].is_string()) {
    HH_TRY(found, ClassIn(m, owner));
    const LinkedClass* cls = *found;
    if (cls == nullptr) return UndefinedClass(m, text);
    if (owner.is_string() && m.semantics().string_to_class_notice_names_operation)
      HH_DO(RaiseStringToClassNotice(m, text, "type_structure()"));
    type = kGetTypeConstant(m, *cls, call.args[1].as_string().view());
  } else {
    const LinkedAlias* alias = m.definitions.FindAlias(StripLeadingBackslash(text));
    if (alias == nullptr) HH_DO(CheckNotMissing(m, "alias", StripLeadingBackslash(text)));
    if (alias == nullptr) return m.Fatal(absl::StrCat("Non-existent type alias ", text));
    std::string error;
    type = ResolveAlias(m, *alias, name, error);
  }
  if (type.is_dict() || type.failed()) return type;
  return m.Fatal(absl::StrFormat(
      "resolving type alias %s failed. Have you declared all classes in the type alias", text));
}

Value GetAliasTypeStructure(Machine& m, const NativeCall& call) {
  std::array arguments = {call.args[0], Value::Null()};
  return GetTypeStructure(m, {.args = absl::MakeSpan(arguments)});
}

Value CreateClassPointer(Machine& m, const NativeCall& call) {
  HH_TRY(found, ClassIn(m, call.args[0]));
  const LinkedClass* cls = *found;
  return cls != nullptr ? Value::Class(*cls) : Value::Null();
}

Failure WrongPointer(Machine& m, absl::string_view expected_kind) {
  const absl::string_view name = m.frame->func->name->view();
  return m.Throw("InvalidArgumentException",
                 absl::StrCat("Argument 1 passed to ", name.substr(name.rfind('\\') + 1),
                              "() must be a ", expected_kind));
}

Value FunGetFunction(Machine& m, const NativeCall& call) {
  const Value& pointer = PlainPointer(call.args[0]);
  if (pointer.kind() != Kind::kFunc) return WrongPointer(m, "fun");
  return Value::Of(*pointer.as_func().name);
}

template <bool kOfClass>
Value ClassMethPart(Machine& m, const NativeCall& call) {
  const Value& pointer = PlainPointer(call.args[0]);
  if (pointer.kind() != Kind::kClsMeth) return WrongPointer(m, "class_meth");
  const ClsMethRef& pair = pointer.as_cls_meth();
  return Value::Of(kOfClass ? *pair.cls->name : *pair.method->name);
}

Value DescribeClosure(Machine& m, const NativeCall& call) {
  Value info = Array::New(m.heap(), Kind::kDict);
  const LinkedClass& cls = GetLinkedClass(*call.self);
  if (!cls.is_closure || m.semantics().closure_debug_info_is_empty) return info;
  const auto set = [&](Value& dict, absl::string_view key, Value value) {
    Array::Set(m.heap(), dict, String::New(m.heap(), key), std::move(value));
  };
  const ClosureView closure(*call.self);
  Value captures = Array::New(m.heap(), Kind::kDict);
  for (uint32_t slot = 0; slot < cls.properties.size(); ++slot) {
    const Value& capture = closure.captures()[slot];
    set(captures, cls.properties[slot].name->view(), capture.is_uninit() ? Value::Null() : capture);
  }
  if (!captures.as_array().empty()) set(info, "static", std::move(captures));
  const Func& body = *cls.methods.front()->decl;
  Value params = Array::New(m.heap(), Kind::kDict);
  for (size_t i = 0; i < body.params.size(); ++i) {
    const bool is_optional = body.params[i].default_entry != kNoInstr;
    set(params, absl::StrCat("$", m.pool().text(body.local_names[i])),
        Value::Of(m.Intern(is_optional ? "<optional>" : "<required>")));
  }
  if (!body.params.empty()) set(info, "parameter", std::move(params));
  if (closure.context().is_object()) set(info, "this", closure.context());
  return info;
}

template <size_t kSlot>
Value CredentialPart(Machine& /*m*/, const NativeCall& call) {
  return call.self->slots()[kSlot];
}

Value GetCredentialFullName(Machine& m, const NativeCall& call) {
  const auto slots = call.self->slots();
  if (slots[1].is_null()) return m.Unsupported("a FunctionCredential from `new`");
  if (slots[0].is_null()) return slots[1];
  return m.NewString(absl::StrCat(StringOf(slots[0]).view(), "::", StringOf(slots[1]).view()));
}

Value DescribeCredential(Machine& m, const NativeCall& call) {
  Value info = Array::New(m.heap(), Kind::kDict);
  size_t slot = 0;
  for (const absl::string_view key : {"class_name", "function_name", "file_name"}) {
    Array::Set(m.heap(), info, String::New(m.heap(), key), call.self->slots()[slot++]);
  }
  return info;
}

constexpr Binding kReflectionBindings[] = {
    {"get_class", GetClass},
    {"get_parent_class", GetParentClass},
    {"is_a", IsA<false>},
    {"is_subclass_of", IsA<true>},
    {"method_exists", MethodExists},
    {"property_exists", PropertyExists},
    {"get_object_vars", GetObjectVars},
    {"get_class_methods", GetClassMethods},
    {"function_exists", FunctionExists},
    {"defined", Defined},
    {"constant", GetConstant},
    {"HH\\global_key_exists", GlobalKeyExists},
    {"HH\\type_structure", GetTypeStructure<>},
    {"HH\\type_structure_no_throw", GetTypeStructure<TypeConstantOrEmptyType>},
    {"HH\\type_structure_for_alias", GetAliasTypeStructure},
    {"__hhvm_intrinsics\\create_class_pointer", CreateClassPointer},
    {"HH\\fun_get_function", FunGetFunction},
    {"HH\\class_meth_get_class", ClassMethPart<true>},
    {"HH\\class_meth_get_method", ClassMethPart<false>},
    {"Closure::__debugInfo", DescribeClosure},
    {"FunctionCredential::getClassName", CredentialPart<0>},
    {"FunctionCredential::getFunctionName", CredentialPart<1>},
    {"FunctionCredential::getFilename", CredentialPart<2>},
    {"FunctionCredential::getMethodOrFunctionName", GetCredentialFullName},
    {"FunctionCredential::__debugInfo", DescribeCredential},
};

}  // namespace

absl::Span<const Binding> ReflectionBindings() { return kReflectionBindings; }

}  // namespace hhfuzz::eval
