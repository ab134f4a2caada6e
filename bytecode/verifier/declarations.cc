// Verify(), and the rules for units, classes and their members.

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/match.h"
#include "bytecode/ir/program_limits.h"
#include "bytecode/verifier/context.h"

namespace hhfuzz {
namespace verifier {
namespace {

bool HasOneVisibility(Attrs attrs) {
  constexpr Attrs kVisibilities = {Attr::kPublic, Attr::kProtected, Attr::kPrivate};
  return std::has_single_bit(attrs.bits() & kVisibilities.bits());
}

bool IsTypeStructure(const Value& value) { return value.is_dict() && !value.as_array().empty(); }

class ProgramChecker : Context {
 public:
  // If `only` is given, the other functions are taken to be valid.
  ProgramChecker(const Program& program, const Func* only)
      : Context(program), program_(program), only_(only) {}

  std::optional<VerifyError> Run() && {
    const auto each_unit = [this](bool (ProgramChecker::*check)()) {
      return std::ranges::all_of(program_.units, [&](const Unit& next) {
        unit = &next;
        return (this->*check)();
      });
    };
    if (program_.units.empty()) Fail("no-unit", "the program has no unit");
    if (each_unit(&ProgramChecker::CountUnit) && each_unit(&ProgramChecker::DeclareUnit)) {
      each_unit(&ProgramChecker::CheckUnit);
    }
    return std::move(error);
  }

 private:
  // Runs `check` on each element of `list`, with `current` pointing at it.
  template <typename T, typename Check>
  static bool Each(const std::vector<T>& list, const T*& current, Check check) {
    for (const T& element : list) {
      current = &element;
      if (!check(element)) return false;
    }
    current = nullptr;
    return true;
  }
  template <typename T, typename Check>
  bool EachDeclaration(const std::vector<T>& list, Check check) {
    for (const T& element : list) {
      declaration = element.name;
      if (!check(element)) return false;
    }
    declaration = StringId::kNone;
    return true;
  }

  bool CountUnit() {
    class_count_ += unit->classes.size();
    function_count_ += unit->functions.size();
    for (const Class& each : unit->classes) function_count_ += each.methods.size();
    if (function_count_ <= kMaxFunctions && class_count_ <= kMaxClasses) return true;
    return Fail("limit", "a program has at most ", kMaxFunctions, " functions and ", kMaxClasses,
                " classes");
  }

  template <typename Map, typename T>
  bool Declare(Map& names, StringId name, T entry, const char* kind) {
    if (name <= StringId::kEmpty) return Fail("empty-name", "a ", kind, " has no name");
    if (names.Find(pool.string(name)) != nullptr) {
      return Fail("duplicate-name", "the ", kind, " ", pool.text(name), " is declared twice");
    }
    names[pool.string(name)] = entry;
    return true;
  }

  bool DeclareCallable(StringId name, const char* kind) {
    return semantics.function_names_are_case_sensitive
               ? Declare(case_sensitive_callables_, name, true, kind)
               : Declare(callables_, name, true, kind);
  }

  bool DeclareUnit() {
    const auto declare_class = [this](const Class& next) {
      closure_scopes.AddClass(IsClosure(pool, next));
      return Declare(types, next.name, NamedType{unit, &next, ++classes_declared_}, "class");
    };
    return Each(unit->functions, func,
                [this](const Func& next) { return DeclareCallable(next.name, "function"); }) &&
           Each(unit->classes, cls, declare_class) &&
           EachDeclaration(unit->aliases,
                           [this](const TypeAlias& alias) {
                             // HHVM checks a redeclaration when it loads the unit.
                             const NamedType* earlier = types.Find(pool.string(alias.name));
                             return (earlier != nullptr && earlier->unit == unit) ||
                                    Declare(types, alias.name, NamedType{unit}, "type");
                           }) &&
           EachDeclaration(unit->constants,
                           [this](const Constant& constant) {
                             return Declare(names_, constant.name, true, "constant") &&
                                    CheckValue(constant.value);
                           }) &&
           EachDeclaration(unit->modules, [this](const Module& entry) {
             return Declare(modules_, entry.name, true, "module") &&
                    CheckAttributes(*this, entry.user_attributes);
           });
  }

  bool CheckUnit() {
    bool has_entry_point = false;
    const auto check_function = [&](const Func& next) {
      if (FindUserAttribute(pool, next.user_attributes, "__EntryPoint") != nullptr &&
          std::exchange(has_entry_point, true)) {
        return Fail("entry-point", "the unit has a second entry point");
      }
      return CheckFunc();
    };
    const auto check_alias = [this](const TypeAlias& alias) {
      const Value& resolved = alias.resolved_structure;
      if (!IsTypeStructure(alias.structure) ||
          !(resolved.is_uninit() || IsTypeStructure(resolved))) {
        return Fail("type-structure", "the alias needs a type structure");
      }
      return CheckAttributes(*this, alias.user_attributes);
    };
    class_number = 0;
    return CheckAttributes(*this, unit->user_attributes) &&
           EachDeclaration(unit->aliases, check_alias) &&
           Each(unit->functions, func, check_function) &&
           Each(unit->classes, cls, [this](const Class&) { return CheckClass(); });
  }

  bool CheckValue(const Value& value) {
    if (!value.is_counted() && (value.is_uninit() || value.is_array() || IsLiteral(value))) {
      return true;
    }
    return Fail("literal", "a value in a declaration is not a static literal");
  }

  bool CheckClass() {
    class_number = ++classes_checked_;
    callables_.Clear();
    case_sensitive_callables_.Clear();
    names_.Clear();
    properties.Clear();
    return CheckAttributes(*this, cls->user_attributes, cls->type_parameters) && CheckAncestors() &&
           CheckClassAttrs() && (!IsClosure(pool, *cls) || CheckClosure()) &&
           EachDeclaration(cls->constants, [this](const auto& c) { return CheckConstant(c); }) &&
           EachDeclaration(cls->properties, [this](const auto& p) { return CheckProperty(p); }) &&
           Each(cls->methods, func, [this](const Func&) { return CheckMethod() && CheckFunc(); });
  }

  bool CheckAncestors() {
    const auto has_unnamed = [](const std::vector<StringId>& names) {
      return std::ranges::any_of(names, [](StringId name) { return name <= StringId::kEmpty; });
    };
    if (cls->parent == StringId::kEmpty || has_unnamed(cls->interfaces) ||
        has_unnamed(cls->traits) || has_unnamed(cls->included_enums)) {
      return Fail("empty-name", "a parent, interface, trait or included enum has no name");
    }
    if (cls->parent == StringId::kNone) return true;
    const NamedType* parent = types.Find(pool.string(cls->parent));
    if (parent == nullptr || parent->cls == nullptr) return true;
    if (parent->cls == cls) return Fail("class-parent", "the class extends itself");
    return !IsClosure(pool, *parent->cls) || Fail("class-parent", "the class extends a closure");
  }

  bool CheckClassAttrs() {
    using enum Attr;
    const Attrs attrs = cls->attrs;
    if (attrs.has(kFinal) && attrs.has(kInterface)) {
      return Fail("class-attributes", "an interface cannot be final");
    }
    if (attrs.has(kIsConst) && attrs.has_any({kEnum, kEnumClass, kInterface, kTrait})) {
      return Fail("class-attributes", "an interface, trait or enum cannot be is_const");
    }
    if (attrs.has(kIsConst) && !attrs.has(kNoDynamicProps)) {
      return Fail("class-attributes", "a class that is_const needs no_dynamic_props");
    }
    if (!attrs.has(kSealed)) return true;
    if (attrs.has(kFinal) && !attrs.has(kTrait)) {
      return Fail("class-attributes", "a class cannot be both final and sealed");
    }
    const UserAttribute* allowed = FindUserAttribute(pool, cls->user_attributes, "__Sealed");
    const auto is_name = [](const Value& name) { return name.is_string() || name.is_lazy_class(); };
    if (allowed != nullptr) {
      const absl::Span<const Value> names = allowed->arguments.as_array().elements();
      if (std::ranges::all_of(names, is_name)) return true;
    }
    return Fail("class-attributes", "a sealed class needs __Sealed, with class names");
  }

  bool CheckClosure() {
    using enum Attr;
    if (cls->methods.size() != 1 || pool.text(cls->methods[0].name) != "__invoke" ||
        !cls->methods[0].attrs.has(kPublic) || !cls->methods[0].flags.has(FuncFlag::kClosureBody)) {
      return Fail("closure", "a closure has one method: a public __invoke that isClosureBody");
    }
    if (cls->attrs.has_any({kInterface, kTrait, kEnum, kEnumClass, kAbstract}) ||
        !cls->traits.empty()) {
      return Fail("closure", "a closure is a concrete class, without traits");
    }
    return std::ranges::none_of(
               cls->properties,
               [](const Property& capture) { return capture.attrs.has(kStatic); }) ||
           Fail("closure", "a closure's captures cannot be static");
  }

  bool CheckConstant(const ClassConstant& constant) {
    if (!Declare(names_, constant.name, true, "constant")) return false;
    if (constant.kind == ClassConstant::Kind::kContext) return true;
    if (!constant.value) {
      return constant.is_abstract || Fail("constant", "a constant needs a value, or isAbstract");
    }
    if (constant.kind == ClassConstant::Kind::kType && !IsTypeStructure(*constant.value)) {
      return Fail("type-structure", "a type constant needs a type structure");
    }
    return CheckValue(*constant.value);
  }

  bool CheckProperty(const Property& property) {
    using enum Attr;
    if (!HasOneVisibility(property.attrs)) {
      return Fail("visibility", "a property needs exactly one of public, protected and private");
    }
    if (property.attrs.has(kIsConst) && property.attrs.has(kLateInit)) {
      return Fail("property-attributes", "a property cannot be both is_const and late_init");
    }
    if (cls->attrs.has(kIsConst) && !property.attrs.has_any({kIsConst, kStatic})) {
      return Fail("property-attributes", "an instance property of a const class needs is_const");
    }
    return Declare(properties, property.name, &property, "property") &&
           CheckValue(property.initial) && CheckAttributes(*this, property.user_attributes);
  }

  bool CheckMethod() {
    using enum Attr;
    const absl::string_view name = pool.text(func->name);
    if (!HasOneVisibility(func->attrs)) {
      return Fail("visibility", "a method needs exactly one of public, protected and private");
    }
    if (func->attrs.has(kFinal) && func->attrs.has(kAbstract)) {
      return Fail("method-attributes", "a method cannot be both abstract and final");
    }
    if (func->attrs.has(kStatic)) {
      if (absl::EqualsIgnoreCase(name, "__construct")) {
        return Fail("method-attributes", "a constructor cannot be static");
      }
    } else if (name == "86pinit" || name == "86sinit" || name == "86linit" || name == "86cinit") {
      return Fail("method-attributes", "an initializer must be static");
    }
    return DeclareCallable(func->name, "method");
  }

  bool CheckFunc() {
    if (only_ != nullptr && func != only_) return true;
    return CheckSignature(*this) && CheckCode(*this) && CheckFlow(*this);
  }

  const Program& program_;
  const Func* only_;
  size_t function_count_ = 0;
  size_t class_count_ = 0;
  uint32_t classes_declared_ = 0;
  uint32_t classes_checked_ = 0;
  // Functions, and later each class's methods. The semantics select one of the two maps.
  NameMap<bool> callables_;
  NameMap<bool, NameCase::kSignificant> case_sensitive_callables_;
  NameMap<bool, NameCase::kSignificant> names_;  // Constants, and later each class's.
  NameMap<bool, NameCase::kSignificant> modules_;
};

}  // namespace
}  // namespace verifier

std::optional<VerifyError> Verify(const Program& program) {
  return verifier::ProgramChecker(program, nullptr).Run();
}

std::optional<VerifyError> VerifyAfterEdit(const Program& program, const Func& edited) {
  // Only the rules for closures relate two functions.
  const auto creates = [](const Instr& instr) { return instr.op() == Op::kCreateCl; };
  const bool concerns_closure =
      edited.flags.has(FuncFlag::kClosureBody) || std::ranges::any_of(edited.code, creates);
  return verifier::ProgramChecker(program, concerns_closure ? nullptr : &edited).Run();
}

}  // namespace hhfuzz
