// Functions that look up a class by its name, or convert between classes and names.

#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/conversions.h"
#include "evaluator/link/autoloader.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/missing.h"

namespace hhfuzz::eval {
namespace {

bool IsClassOrEnum(const LinkedClass& cls) { return !cls.is_any({Attr::kInterface, Attr::kTrait}); }
bool IsInterface(const LinkedClass& cls) { return cls.is(Attr::kInterface); }
bool IsTrait(const LinkedClass& cls) { return cls.is(Attr::kTrait); }
bool IsEnum(const LinkedClass& cls) { return cls.is_any({Attr::kEnum, Attr::kEnumClass}); }

template <bool (*kHasKind)(const LinkedClass&)>
Value ClassExists(Machine& m, const NativeCall& call) {
  const AutoloadScope scope(m.definitions, call.args[1].as_bool());
  HH_TRY(cls, FindClassByComputedName(m, call.args[0].as_string().view()));
  return Value::Bool(*cls != nullptr && kHasKind(**cls));
}

Value GetClassConstants(Machine& m, const NativeCall& call) {
  HH_TRY(cls, FindClassByComputedName(m, call.args[0].as_string().view()));
  Value constants = Array::New(m.heap(), Kind::kDict);
  if (*cls == nullptr) return constants;
  HH_DO(m.Charge((*cls)->constants.size()));
  for (const LinkedConstant& constant : (*cls)->constants) {
    if (constant.cls != *cls || constant.lacks_value() ||
        constant.decl->kind != ClassConstant::Kind::kValue) {
      continue;
    }
    HH_TRY(value, ClassConstantValue(m, **cls, *constant.name));
    if (value.is_uninit()) return m.Unsupported("get_class_constants of an abstract constant");
    Array::Set(m.heap(), constants, Value::Of(*constant.name), std::move(value));
  }
  return constants;
}

Value ClassToClassname(Machine& /*m*/, const NativeCall& call) {
  return Value::Of(StringOf(call.args[0]));
}

Value GetClassFromObject(Machine& /*m*/, const NativeCall& call) {
  return Value::Class(call.args[0].as_object().cls());
}

enum class Relation : uint8_t { kParents, kInterfaces, kTraits };

// A dict from the name of each related class to that class, or for a trait to its name.
Value ListRelatedClasses(Machine& m, const LinkedClass& cls, Relation relation) {
  Value related = Array::New(m.heap(), Kind::kDict);
  const auto add = [&](const ClassRef& other) {
    Array::Set(m.heap(), related, Value::Of(*other.name), Value::Class(other));
  };
  HH_DO(m.Charge(cls.depth + std::ssize(cls.interfaces)));
  if (relation == Relation::kParents) {
    for (const ClassRef* parent = cls.parent; parent != nullptr; parent = parent->parent)
      add(*parent);
  } else if (relation == Relation::kInterfaces) {
    for (const ClassRef* interface : cls.interfaces) {
      // The library declares its interfaces in another order than HHVM.
      if (Linked(*interface).unit->is_library)
        return m.Unsupported("class_implements with a builtin interface");
      add(*interface);
    }
  } else {
    if (cls.unit->is_library) return m.Unsupported("class_uses of a builtin class");
    for (const StringId trait : cls.decl->traits) {
      Array::Set(m.heap(), related, Value::Of(m.string(trait)), Value::Of(m.string(trait)));
    }
  }
  return related;
}

template <Relation kRelation>
Value GetRelatedClasses(Machine& m, const NativeCall& call) {
  const Value& subject = call.args[0];
  if (const LinkedClass* cls = LateBoundIn(subject)) return ListRelatedClasses(m, *cls, kRelation);
  const absl::string_view function = m.frame->func->name->view();
  if (!IsStringish(subject)) {
    return Warn(m, absl::StrCat(function, "(): object or string expected"), Value::Bool(false));
  }
  const bool autoloads = call.args[1].as_bool();
  const LinkedClass* cls = nullptr;
  {
    const AutoloadScope scope(m.definitions, autoloads);
    HH_TRY(found, FindClassByComputedName(m, subject.as_string().view()));
    cls = *found;
  }
  if (cls != nullptr) return ListRelatedClasses(m, *cls, kRelation);
  return Warn(m,
              absl::StrCat(function, "(): Class ", subject.as_string().data(), " does not exist",
                           autoloads ? " and could not be loaded" : ""),
              Value::Bool(false));
}

Value GetTypeStructureClassname(Machine& m, const NativeCall& call) {
  HH_TRY(type, m.definitions.FindFunction("HH\\type_structure")->runtime_native(m, call));
  const Value* name = type.as_array().Find(absl::string_view("classname"));
  if (name == nullptr) return ThrowMissingArrayKey(m, type, String::New(m.heap(), "classname"));
  return Value::Of(StringOf(*name));
}

Value GetTypeStructureClass(Machine& m, const NativeCall& call) {
  HH_TRY(name, GetTypeStructureClassname(m, call));
  HH_TRY(cls, FindClassByComputedName(m, name.as_string().view()));
  if (*cls == nullptr) return m.Unsupported("type_structure_class of an undefined class");
  return Value::Class(**cls);
}

constexpr Binding kClassBindings[] = {
    {"class_parents", GetRelatedClasses<Relation::kParents>},
    {"class_implements", GetRelatedClasses<Relation::kInterfaces>},
    {"class_uses", GetRelatedClasses<Relation::kTraits>},
    {"HH\\type_structure_classname", GetTypeStructureClassname},
    {"HH\\type_structure_class", GetTypeStructureClass},
    {"class_exists", ClassExists<IsClassOrEnum>},
    {"interface_exists", ClassExists<IsInterface>},
    {"trait_exists", ClassExists<IsTrait>},
    {"enum_exists", ClassExists<IsEnum>},
    {"get_class_constants", GetClassConstants},
    {"HH\\class_to_classname", ClassToClassname},
    {"HH\\get_class_from_object", GetClassFromObject},
};

}  // namespace

absl::Span<const Binding> ClassBindings() { return kClassBindings; }

}  // namespace hhfuzz::eval
