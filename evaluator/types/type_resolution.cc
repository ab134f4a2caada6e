// Resolves type structures. Field order is HHVM's, since programs print the result.

#include <algorithm>
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

constexpr absl::string_view kThis = "HH\\this";

// What is being resolved.
struct Context {
  TypeScope scope;
  absl::string_view name;            // Of the alias or type constant; empty for neither.
  const Value* arguments = nullptr;  // An alias's type parameters, as a dict.
};

// Every member returns Failed to stop, either because the run did or with `error` set.
class Resolver {
 public:
  Resolver(Machine& m, std::string& error, bool is_tested = false)
      : m_(m),
        error_(error),
        is_tested_(is_tested),
        aliases_hold_names_(m.semantics().alias_structures_hold_their_names) {}

  // Turns a failure with an error into Uninit.
  Value Finish(Value result) const {
    return result.failed() && !error_.empty() ? Value() : std::move(result);
  }

  Value Resolve(const Value& input, const Context& context) {
    const Host::Nesting nesting(m_);
    HH_DO(nesting.Check() && m_.Charge(1));
    // HHVM only asserts this.
    if (!input.is_dict())
      return m_.End(TerminationReason::kUndefinedBehavior, "type-structure: a part is no dict");
    const TypeStructure type(input);
    switch (type.kind()) {
      case TypeKind::kUnresolved:
        if (const ActiveAlias* active = FindActiveAlias(type.Text("classname")))
          return ResolveRecursion(type, *active, context);
        return CopyNames(type, ResolveName(type, context));
      case TypeKind::kTypeAccess:
        return CopyNames(type, ResolveAccess(type, context));
      case TypeKind::kUnion:
        return CopyNames(type, ResolveUnion(type, context));
      case TypeKind::kClassPointer:
      case TypeKind::kClassOrClassname:
        return CopyNames(type, Begin(type, type.kind()));
      case TypeKind::kTypeVar: {
        const Value* argument = TypeStructure(context.arguments).Find(type.Text("name"));
        return argument != nullptr ? CopyNames(type, *argument) : input;
      }
      case TypeKind::kTuple:
      case TypeKind::kFunction:
      case TypeKind::kShape:
      case TypeKind::kReified:
      case TypeKind::kDarray:
      case TypeKind::kVarray:
      case TypeKind::kVarrayOrDarray:
      case TypeKind::kDict:
      case TypeKind::kVec:
      case TypeKind::kKeyset:
      case TypeKind::kVecOrDict:
      case TypeKind::kAnyArray:
        return CopyNames(type, ResolveParts(type, context));
      default:
        return input;
    }
  }

  Value ResolveAlias(const TypeAlias& alias, Value definition, const Value& name,
                     const Value* arguments) {
    // The library's listings are shared with versions whose structures lack the name.
    if (aliases_hold_names_ && alias.attrs.has(Attr::kBuiltin))
      Set(definition, "alias", Value::Of(m_.string(alias.name)));
    const Context context{.name = StringOf(name).view(), .arguments = arguments};
    if (aliases_hold_names_) active_aliases_.push_back({context.name, definition});
    HH_TRY(resolved, Resolve(definition, context));
    if (aliases_hold_names_) {
      active_aliases_.pop_back();
    } else {
      Set(resolved, "alias", name);
    }
    return resolved;
  }

  // Uninit if the class has no such type constant with a value.
  Value ResolveConstant(const LinkedClass& cls, absl::string_view name) {
    const LinkedConstant* constant = cls.constants.Find(name);
    if (constant == nullptr || constant->decl->kind != ClassConstant::Kind::kType ||
        !constant->decl->value) {
      return {};
    }
    Value& cache = ConstantCache(m_, cls, cls.constants.GetSlotIndex(*constant));
    if (cache.failed()) {
      return Refuse(absl::StrFormat("Cannot declare self-referencing type constant '%s::%s'",
                                    cls.name->view(), name));
    }
    if (cache.is_uninit()) {
      cache = Value::Failed();
      cache = Resolver(m_, error_).Resolve(*constant->decl->value, {{constant->cls, &cls}, name});
      if (cache.failed()) return std::exchange(cache, Value());
    }
    return cache;
  }

 private:
  // An alias whose definition is being resolved.
  struct ActiveAlias {
    absl::string_view name;
    Value definition;

    bool is_case_type() const { return TypeStructure(definition).Has("case_type"); }
  };

  Failure Refuse(std::string error) {
    error_ = std::move(error);
    return {};
  }

  Failure Refuse(const Context& context, absl::string_view cause) {
    std::string what = "anonymous type structure";
    if (!context.name.empty()) {
      const LinkedClass* cls = context.scope.late_bound;
      what = cls != nullptr ? absl::StrCat("type constant ", cls->name->view(), "::", context.name)
                            : absl::StrCat("type alias ", context.name);
    }
    return Refuse(absl::StrCat("when resolving ", what, ", ", cause));
  }

  void Set(Value& type, absl::string_view field, Value value) {
    SetField(m_, type, field, std::move(value));
  }

  void CopyField(TypeStructure from, absl::string_view field, Value& to) {
    if (const Value* value = from.Find(field)) Set(to, field, *value);
  }

  Value CopyNames(TypeStructure from, Value to) {
    if (!aliases_hold_names_) return to;
    for (const absl::string_view field : {"typevars", "alias", "case_type"})
      CopyField(from, field, to);
    return to;
  }

  void CopyModifiers(TypeStructure from, Value& to) {
    if (!m_.semantics().like_modifiers_are_dropped && from.Has("like"))
      Set(to, "like", Value::Bool(true));
    for (const absl::string_view modifier : {"nullable", "soft"}) {
      if (from.Has(modifier)) Set(to, modifier, Value::Bool(true));
    }
  }

  Value Begin(TypeStructure from, TypeKind kind) {
    Value type = Array::New(m_.heap(), Kind::kDict, 4);
    CopyModifiers(from, type);
    Set(type, "kind", Value::Int(static_cast<int>(kind)));
    if (from.Has("allows_unknown_fields")) Set(type, "allows_unknown_fields", Value::Bool(true));
    return type;
  }

  Value ResolveList(absl::Span<const Value> types, const Context& context) {
    Value list = Array::New(m_.heap(), Kind::kVec, static_cast<uint32_t>(types.size()));
    for (const Value& type : types) {
      HH_TRY(resolved, Resolve(type, context));
      Array::Append(m_.heap(), list, std::move(resolved));
    }
    return list;
  }

  // Resolves a field that holds a type or a list of them, if it is there.
  bool ResolveField(TypeStructure from, absl::string_view field, const Context& context,
                    Value& to) {
    const Value* value = from.Find(field);
    if (value == nullptr) return true;
    HH_TRY(resolved,
           value->is_vec() ? ResolveList(from.List(field), context) : Resolve(*value, context));
    Set(to, field, std::move(resolved));
    return true;
  }

  Value ResolveParts(TypeStructure type, const Context& context) {
    Value result = Begin(type, type.kind());
    if (type.kind() == TypeKind::kShape) {
      if (type.Has("splat_elem_types")) return ResolveSplat(type, context);
      HH_TRY(fields, ResolveShapeFields(type, context));
      Set(result, "fields", std::move(fields));
      HH_DO(ResolveField(type, "variadic_type", context, result));
    } else if (type.kind() == TypeKind::kReified) {
      FillHole(type, context, result);
      if (TypeStructure(result).Has("splat_elem_types")) result = Resolve(result, context);
    } else {
      for (const absl::string_view field : {"elem_types", "optional_elem_types", "return_type",
                                            "param_types", "variadic_type", "generic_types"}) {
        HH_DO(ResolveField(type, field, context, result));
      }
    }
    CopyField(type, "typevars", result);
    return result;
  }

  Value ResolveSplat(TypeStructure type, const Context& context) {
    HH_TRY(operands, ResolveList(type.List("splat_elem_types"), context));
    bool is_invalid = false;
    HH_TRY(result, MergeShapeSplat(m_, operands.as_array().elements(), is_invalid));
    if (is_invalid && is_tested_)
      return m_.Fatal(R"("is" and "as" operators cannot be used with an invalid shape splat)");
    CopyModifiers(type, result);
    return result;
  }

  // Recursion through a case type is allowed, so plain aliases may occur again inside one.
  Value ResolveUnion(TypeStructure type, const Context& context) {
    const std::vector<ActiveAlias> outer_aliases = active_aliases_;
    std::erase_if(active_aliases_, [](const ActiveAlias& alias) { return !alias.is_case_type(); });
    const bool was_in_union = std::exchange(is_in_union_, true);
    Value result = Begin(type, TypeKind::kUnion);
    HH_DO(ResolveField(type, "union_types", context, result));
    is_in_union_ = was_in_union;
    active_aliases_ = outer_aliases;
    return result;
  }

  const ActiveAlias* FindActiveAlias(absl::string_view name) const {
    const auto found = std::ranges::find(active_aliases_, name, &ActiveAlias::name);
    return found != active_aliases_.end() ? &*found : nullptr;
  }

  Value ResolveRecursion(TypeStructure use, const ActiveAlias& alias, const Context& context) {
    if (!alias.is_case_type())
      return Refuse(absl::StrCat("Alias ", alias.name, " is being used recursively"));
    const Value definition = alias.definition;  // Resolving the arguments invalidates `alias`.
    Value result = Begin(TypeStructure(nullptr), TypeKind::kRecursiveUnion);
    Set(result, "case_type", *use.Find("classname"));
    CopyField(use, "alias", result);
    HH_TRY(arguments, ResolveAliasArguments(use, TypeStructure(definition), context));
    if (arguments.is_dict()) Set(result, "typevar_types", std::move(arguments));
    return result;
  }

  bool ResolveRefinements(TypeStructure type, const Context& context, Value& to) {
    const Array* members = type.FindDict("with_refinements");
    if (members == nullptr) return true;
    Value refinements = Array::New(m_.heap(), Kind::kDict);
    for (uint32_t at = members->first(); at != members->end(); at = members->next(at)) {
      const TypeStructure member(members->value_at(at));
      Value resolved = Array::New(m_.heap(), Kind::kDict);
      CopyField(member, "is_ctx", resolved);
      for (const absl::string_view field : {"equals", "as", "super"})
        HH_DO(ResolveField(member, field, context, resolved));
      Array::Set(m_.heap(), refinements, members->key_at(at), std::move(resolved));
    }
    Set(to, "with_refinements", std::move(refinements));
    return true;
  }

  void FillHole(TypeStructure hole, const Context& context, Value& result) {
    const Value* id = hole.Find("id");
    const absl::Span<const Value> holes = context.scope.holes;
    if (id == nullptr || !id->is_int() || static_cast<uint64_t>(id->as_int()) >= holes.size()) {
      return;
    }
    const Array& filling = holes[id->as_int()].as_array();
    for (uint32_t at = filling.first(); at != filling.end(); at = filling.next(at)) {
      Array::Set(m_.heap(), result, filling.key_at(at), filling.value_at(at));
    }
  }

  Value ResolveShapeFields(TypeStructure shape, const Context& context) {
    Value result = Array::New(m_.heap(), Kind::kDict);
    const Array* fields = shape.fields();
    if (fields == nullptr) return result;
    for (uint32_t at = fields->first(); at != fields->end(); at = fields->next(at)) {
      const TypeStructure field(fields->value_at(at));
      Value key = fields->key_at(at);
      if (field.Has("is_cls_cns") && key.is_string()) key = ResolveFieldName(key, context);
      if (key.failed()) return key;
      const Value* wrapped = field.Find("value");
      HH_TRY(type, Resolve(wrapped != nullptr ? *wrapped : fields->value_at(at), context));
      if (field.Has("optional_shape_field")) Set(type, "optional_shape_field", Value::Bool(true));
      Array::Set(m_.heap(), result, key, std::move(type));
    }
    return result;
  }

  Value ResolveFieldName(const Value& spelling, const Context& context) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(spelling.as_string().view(), absl::MaxSplits("::", 1));
    HH_TRY(cls, FindClass(parts.first, context));
    HH_TRY(key, ClassConstantValue(m_, **cls, String::New(m_.heap(), parts.second).as_string()));
    if (IsClassPointer(key)) return ClassToString(m_, key);
    if (Has(kKeyKinds, key)) return key;
    return Refuse(absl::StrFormat(
        "class constant %s::%s is not a string or an int and cannot be used as shape field names",
        parts.first, parts.second));
  }

  const Value* FindAlias(absl::string_view name) const {
    const LinkedAlias* alias = m_.definitions.FindAlias(name);
    return alias != nullptr && alias->decl->structure.is_dict() ? &alias->decl->structure : nullptr;
  }

  Result<const LinkedClass*> FindClass(absl::string_view name, const Context& context) {
    const TypeScope& scope = context.scope;
    if (scope.late_bound != nullptr && scope.declaring != nullptr) {
      if (name == kThis) return scope.late_bound;
      if (name == "self") return scope.declaring;
      if (name == "parent") {
        if (scope.declaring->super() != nullptr) return scope.declaring->super();
        return Refuse(context, absl::StrCat("class ", scope.declaring->name->view(),
                                            " does not have a parent"));
      }
    }
    while (const Value* alias = FindAlias(name)) {
      HH_DO(m_.Charge(1));
      if (!TypeStructure(alias).Has("classname")) {
        return Refuse(context, absl::StrCat("alias ", name, " does not resolve to a class"));
      }
      name = TypeStructure(alias).Text("classname");
    }
    if (const LinkedClass* cls = m_.definitions.FindClass(name)) return cls;
    HH_DO(CheckNotMissing(m_, "class", name) && CheckNotMissing(m_, "alias", name));
    return Refuse(context, absl::StrCat("class ", name, " not found"));
  }

  Value ResolveName(TypeStructure type, const Context& context) {
    const absl::string_view name = type.Text("classname");
    if (const Value* alias = FindAlias(name)) return ApplyAlias(type, *alias, context);
    if (name == "callable") {
      Value result = Begin(type, TypeKind::kClass);
      CopyField(type, "classname", result);
      CopyField(type, "typevars", result);
      return result;
    }
    HH_TRY(found, FindClass(name, context));
    const LinkedClass& cls = **found;
    TypeKind kind = cls.is(Attr::kEnum) ? TypeKind::kEnum : TypeKind::kClass;
    if (cls.is(Attr::kInterface)) kind = TypeKind::kInterface;
    if (cls.is(Attr::kTrait)) kind = TypeKind::kTrait;
    Value result = Begin(type, kind);
    Set(result, "classname", Value::Of(*cls.name));
    if (name == kThis) Set(result, "exact", Value::Bool(true));
    HH_DO(ResolveField(type, "generic_types", context, result) &&
          ResolveRefinements(type, context, result));
    CopyField(type, "typevars", result);
    return result;
  }

  // A dict from the type parameters of `definition` to the arguments of `use`. Uninit if either has
  // none.
  Value ResolveAliasArguments(TypeStructure use, TypeStructure definition, const Context& context) {
    if (!definition.Has("typevars") || !use.Has("generic_types")) return {};
    HH_TRY(types, ResolveList(use.List("generic_types"), context));
    Value arguments = Array::New(m_.heap(), Kind::kDict);
    int64_t position = 0;
    for (const absl::string_view parameter : absl::StrSplit(definition.Text("typevars"), ',')) {
      if (const Value* type = types.as_array().Find(position++)) Set(arguments, parameter, *type);
    }
    return arguments;
  }

  Value ApplyAlias(TypeStructure use, const Value& definition, const Context& context) {
    const Value name = Value::Of(m_.Intern(use.Text("classname")));
    HH_TRY(arguments, ResolveAliasArguments(use, TypeStructure(definition), context));
    const TypeAlias& alias = *m_.definitions.FindAlias(name.as_string())->decl;
    Value result = alias.resolved_structure;
    if (!result.is_dict() || is_in_union_) {
      const Value typevars = Value::Of(m_.Intern("typevars"));
      Value applied = definition;
      if (arguments.is_dict() && !aliases_hold_names_) Array::Remove(m_.heap(), applied, typevars);
      result = ResolveAlias(alias, std::move(applied), name, &arguments);
      if (!result.is_dict()) return result;
      if (arguments.is_dict()) Set(result, "typevar_types", arguments);
      if (aliases_hold_names_) Array::Remove(m_.heap(), result, typevars);
    }
    CopyModifiers(use, result);
    return result;
  }

  Value ResolveAccess(TypeStructure type, const Context& context) {
    absl::string_view owner = type.Text("root_name");
    absl::string_view previous;
    Value result = Begin(type, TypeKind::kNothing);
    std::string previous_owner;
    for (const Value& step : type.List("access_list")) {
      const absl::string_view name = step.is_string() ? step.as_string().view() : "";
      if (!previous_owner.empty()) {
        const TypeKind kind = TypeStructure(result).kind();
        const bool is_trait_or_xhp = kind == TypeKind::kTrait || kind == TypeKind::kXhp;
        if (kind != TypeKind::kClass && kind != TypeKind::kInterface &&
            !(is_trait_or_xhp && m_.semantics().trait_type_constants_bind_self)) {
          return Refuse(context, absl::StrFormat("%s::%s does not resolve to a class or an "
                                                 "interface and cannot contain type constant %s",
                                                 previous_owner, previous, name));
        }
        owner = TypeStructure(result).Text("classname");
      }
      HH_TRY(cls, FindClass(owner, context));
      HH_TRY(constant, ResolveConstant(**cls, name));
      if (constant.is_uninit()) {
        return Refuse(
            context,
            absl::StrFormat("class %s does not have non-abstract type constant %s", owner, name));
      }
      previous_owner = std::string(owner);
      previous = name;
      result = std::move(constant);
    }
    CopyModifiers(type, result);
    return result;
  }

  Machine& m_;
  std::string& error_;
  bool is_tested_;
  bool aliases_hold_names_;
  bool is_in_union_ = false;
  std::vector<ActiveAlias> active_aliases_;
};

}  // namespace

Value ResolveType(Machine& m, const Value& type, const TypeScope& scope, std::string& error) {
  Resolver resolver(m, error, scope.is_tested);
  return resolver.Finish(resolver.Resolve(type, {scope}));
}

Value ResolveAlias(Machine& m, const LinkedAlias& alias, const Value& name, std::string& error) {
  if (alias.decl->resolved_structure.is_dict()) return alias.decl->resolved_structure;
  Resolver resolver(m, error);
  return resolver.Finish(resolver.ResolveAlias(*alias.decl, alias.decl->structure, name, nullptr));
}

Value TypeConstantOrEmptyType(Machine& m, const LinkedClass& cls, absl::string_view name) {
  const LinkedConstant* constant = cls.constants.Find(name);
  if (constant == nullptr || constant->decl->kind != ClassConstant::Kind::kType)
    return TypeConstantValue(m, cls, name);
  std::string error;
  Value type = Resolver(m, error).ResolveConstant(cls, name);
  if (error.empty() && !type.is_uninit()) return m.MakeStatic(type);
  type = Array::New(m.heap(), Kind::kDict);
  Array::Set(m.heap(), type, Value::Of(m.Intern("kind")),
             Value::Int(static_cast<int64_t>(TypeKind::kClass)));
  Array::Set(m.heap(), type, Value::Of(m.Intern("classname")),
             Value::Of(m.Intern(R"(HH\__internal\type_structure_non_existant_class)")));
  return m.MakeStatic(type);
}

Value TypeConstantValue(Machine& m, const LinkedClass& cls, absl::string_view name) {
  std::string error;
  Value type = Resolver(m, error).ResolveConstant(cls, name);
  if (!error.empty()) return m.Fatal(error);
  if (!type.is_uninit()) return m.MakeStatic(type);
  const LinkedConstant* constant = cls.constants.Find(name);
  const std::string full_name = absl::StrCat(cls.name->view(), "::", name);
  if (constant != nullptr && constant->decl->kind == ClassConstant::Kind::kType) {
    return m.Fatal(absl::StrCat("Type constant ", full_name, " is abstract"));
  }
  return m.Fatal(absl::StrCat("Non-existent type constant ", full_name));
}

}  // namespace hhfuzz::eval
