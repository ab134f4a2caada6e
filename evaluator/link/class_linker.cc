#include "evaluator/link/class_linker.h"

#include <algorithm>

#include <bit>
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/func_linker.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

template <typename List, typename Item>
void AddOnce(List& list, Item item) {
  if (!std::ranges::contains(list, item)) list.push_back(item);
}

// What the runtime knows about some of the library's classes.
struct LibraryClassTraits {
  absl::string_view name;
  Layout layout = Layout::kPlain;
  std::optional<CollectionType> collection;
  KindSet admitted_kinds = 0;
  bool is_throwable = false;
};

constexpr LibraryClassTraits kLibraryClassTraits[] = {
    {"HH\\Vector", Layout::kCollection, CollectionType::kVector},
    {"HH\\Map", Layout::kCollection, CollectionType::kMap},
    {"HH\\Set", Layout::kCollection, CollectionType::kSet},
    {"HH\\Pair", Layout::kCollection, CollectionType::kPair},
    {"HH\\ImmVector", Layout::kCollection, CollectionType::kImmVector},
    {"HH\\ImmMap", Layout::kCollection, CollectionType::kImmMap},
    {"HH\\ImmSet", Layout::kCollection, CollectionType::kImmSet},
    {"Closure", Layout::kClosure},
    {"Generator", Layout::kGenerator},
    {"HH\\AsyncGenerator", Layout::kGenerator},
    {"HH\\Awaitable", Layout::kWaitHandle},
    {.name = "Exception", .is_throwable = true},
    {.name = "Error", .is_throwable = true},
    {.name = "HH\\Traversable", .admitted_kinds = kArrayKinds},
    {.name = "HH\\KeyedTraversable", .admitted_kinds = kArrayKinds},

    {.name = "HH\\Container", .admitted_kinds = kArrayKinds},
    {.name = "HH\\KeyedContainer", .admitted_kinds = kArrayKinds},
    {.name = "XHPChild", .admitted_kinds = kArrayKinds | kKeyKinds | MakeKindSet(Kind::kDouble)},
    {.name = "Stringish", .admitted_kinds = MakeKindSet(Kind::kString)},
};

class ClassLinker {
 public:
  ClassLinker(Definitions& definitions, LinkedClass& cls)
      : definitions_(definitions),
        semantics_(definitions.semantics()),
        pool_(definitions.pool()),
        cls_(cls),
        decl_(*cls.decl),
        name_(cls.name->view()) {}

  LinkFailure Link(FuncIndex first_func) {
    cls_.is_mock = FindUserAttribute(pool_, decl_.user_attributes, "__MockClass") != nullptr;
    cls_.is_reified = ReadGenerics(pool_, decl_.user_attributes, cls_.generics);
    if (cls_.is_reified) {
      cls_.describe_generics = semantics_.alias_structures_hold_their_names
                                   ? DescribeGenericsWithAliasArguments
                                   : DescribeGenerics;
    }
    if (LinkFailure failure = FindParent()) return failure;
    if (LinkFailure failure = LinkTraits()) return failure;
    if (LinkFailure failure = CheckParent()) return failure;
    if (cls_.unit->is_library) MarkSpecial();
    if (LinkFailure failure = LinkMethods(definitions_, first_func, cls_)) return failure;
    if (LinkFailure failure = LinkInterfaces()) return failure;
    if (LinkFailure failure = LinkEnum()) return failure;
    if (LinkFailure failure = LinkConstants(definitions_, cls_)) return failure;
    if (LinkFailure failure = LinkProperties(definitions_, cls_)) return failure;
    if (LinkFailure failure = LinkRequirements(definitions_, cls_)) return failure;
    return cls_.unit->is_library ? std::nullopt : CheckAttributes();
  }

 private:
  const LinkedClass* Find(StringId name) const {
    return definitions_.FindClass(pool_.string(name));
  }

  LinkFailure FindParent() {
    if (pool_.text(decl_.parent).empty()) return std::nullopt;
    const LinkedClass* parent = Find(decl_.parent);
    if (parent == nullptr) return absl::StrCat("unknown class ", pool_.text(decl_.parent));
    cls_.parent = parent;
    cls_.depth = parent->depth + 1;
    cls_.layout = parent->layout;
    cls_.is_throwable = parent->is_throwable;
    cls_.has_memo_slot = parent->has_memo_slot;
    cls_.has_reified_parent = parent->is_reified || parent->has_reified_parent;
    return std::nullopt;
  }

  LinkFailure CheckParent() const {
    const LinkedClass* parent = cls_.super();
    if (parent == nullptr) return std::nullopt;
    const absl::string_view parent_name = parent->name->view();
    const bool is_enum = parent->is_any({Attr::kEnum, Attr::kEnumClass});
    if (is_enum || parent->is_any({Attr::kFinal, Attr::kInterface, Attr::kTrait})) {
      const bool is_final = parent->is(Attr::kFinal);
      if (!is_final || is_enum || !cls_.is_mock || parent->layout != Layout::kPlain) {
        absl::string_view kind = parent->is(Attr::kInterface) ? "interface" : "trait";
        if (is_final) kind = "final class";
        if (is_enum) kind = "enum";
        return absl::StrFormat("Class %s may not inherit from %s (%s)", name_, kind, parent_name);
      }
      if (parent->is(Attr::kAbstract) && !IsAbstractFinal(cls_)) {
        return absl::StrFormat(
            "Class %s with __MockClass inheriting 'abstract final' class %s must also be "
            "'abstract final'",
            name_, parent_name);
      }
    }
    if (cls_.is(Attr::kIsConst) && !parent->is(Attr::kIsConst)) {
      return absl::StrFormat("Const class %s cannot extend non-const parent %s", name_,
                             parent_name);
    }
    return CheckSealed(*parent);
  }

  LinkFailure CheckSealed(const LinkedClass& base) const {
    if (!base.is(Attr::kSealed) || cls_.is_mock) return std::nullopt;
    const UserAttribute* allowed = FindUserAttribute(pool_, base.decl->user_attributes, "__Sealed");
    if (allowed != nullptr && allowed->arguments.is_vec()) {
      for (const Value& name : allowed->arguments.as_array().elements()) {
        const bool is_name = name.is_string() || name.is_lazy_class();
        if (is_name && name.as_string().view() == name_) return std::nullopt;
      }
    }
    return absl::StrFormat(
        "Class %s may not inherit from sealed %s (%s) without being in the whitelist", name_,
        base.is(Attr::kInterface) ? "interface" : "class", base.name->view());
  }

  void MarkSpecial() {
    for (const LibraryClassTraits& special : kLibraryClassTraits) {
      if (special.name != name_) continue;
      cls_.layout = special.layout;
      cls_.collection = special.collection;
      cls_.admitted_kinds = special.admitted_kinds;
      cls_.is_throwable = special.is_throwable;
    }
  }

  LinkFailure LinkTraits() {
    for (const StringId name : decl_.traits) {
      const LinkedClass* trait = Find(name);
      if (trait == nullptr) return absl::StrFormat("Unknown trait '%s'", pool_.text(name));
      if (!trait->is(Attr::kTrait)) {
        return absl::StrFormat("%s cannot use %s - it is not a trait", name_, trait->name->view());
      }
      if (LinkFailure failure = CheckSealed(*trait)) return failure;
      // A class with no_expand_trait already holds its traits' members.
      if (!cls_.is(Attr::kNoExpandTrait)) cls_.traits.push_back(trait);
    }
    return std::nullopt;
  }

  void InheritInterfaces(const LinkedClass& from) {
    for (const ClassRef* interface : from.all_interfaces) AddOnce(cls_.all_interfaces, interface);
  }

  LinkFailure LinkInterfaces() {
    if (cls_.super() != nullptr) cls_.all_interfaces = cls_.super()->all_interfaces;
    for (const StringId name : decl_.interfaces) {
      const LinkedClass* interface = Find(name);
      if (interface == nullptr) return absl::StrCat("Undefined interface: ", pool_.text(name));
      if (!interface->is(Attr::kInterface)) {
        return absl::StrFormat("%s cannot implement %s - it is not an interface", name_,
                               interface->name->view());
      }
      if (LinkFailure failure = CheckSealed(*interface)) return failure;
      cls_.declared_interfaces.push_back(interface);
      AddOnce(cls_.all_interfaces, interface);
      InheritInterfaces(*interface);
    }
    for (const StringId name : decl_.traits) InheritInterfaces(*Find(name));
    if (cls_.methods_by_name.Find("__toString") != nullptr) {
      for (const absl::string_view name : {"StringishObject", "Stringish", "XHPChild"}) {
        if (const LinkedClass* implied = definitions_.FindClass(name)) {
          AddOnce(cls_.all_interfaces, implied);
        }
      }
    }
    cls_.interfaces = cls_.all_interfaces;
    if (ImplementsInterface(cls_, "HH\\Iterator") &&
        ImplementsInterface(cls_, "IteratorAggregate")) {
      return absl::StrFormat(
          "Class %s cannot implement both IteratorAggregate and Iterator at the same time", name_);
    }
    return CheckInterfaceMethods(definitions_, cls_);
  }

  bool IsValidEnumBase(const HintMeaning& base) const {
    const KindSet kinds = base.kinds & ~MakeKindSet(Kind::kNull);
    if (!semantics_.enum_base_is_a_full_hint) {
      return std::popcount(kinds) > 1 || (kinds & kKeyKinds) != 0;
    }
    if (base.test != HintMeaning::Test::kNone) return base.test == HintMeaning::Test::kNothing;
    return (kinds != 0 && (kinds & ~kKeyKinds) == 0) ||
           kinds == (MakeKindSet(Kind::kString) | kClassKinds);
  }

  LinkFailure LinkEnum() {
    if (!cls_.is_any({Attr::kEnum, Attr::kEnumClass})) return std::nullopt;
    cls_.enum_kinds = kKeyKinds;
    if (cls_.is(Attr::kEnum)) {
      const HintMeaning base = definitions_.Resolve(LinkHint(pool_, decl_.enum_type));
      if (!IsValidEnumBase(base)) return absl::StrCat("Invalid base type for enum ", name_);
      const KindSet kinds = base.kinds & ~MakeKindSet(Kind::kNull);
      if (std::has_single_bit(kinds)) cls_.enum_kinds = kinds;
      cls_.enum_hint_kinds = semantics_.enum_base_is_a_full_hint ? base.kinds : cls_.enum_kinds;
    }
    for (const StringId name : decl_.included_enums) {
      if (LinkFailure failure = IncludeEnum(name)) return failure;
    }
    return std::nullopt;
  }

  LinkFailure IncludeEnum(StringId name) {
    const LinkedClass* included = Find(name);
    if (included == nullptr) return absl::StrCat("Undefined enum: ", pool_.text(name));
    if (included->is(Attr::kEnum) != cls_.is(Attr::kEnum) ||
        included->is(Attr::kEnumClass) != cls_.is(Attr::kEnumClass)) {
      return absl::StrFormat("%s cannot include %s - it is not an enum%s", name_,
                             included->name->view(), cls_.is(Attr::kEnumClass) ? " class" : "");
    }
    if (LinkFailure failure = CheckSealed(*included)) return failure;
    if (cls_.enum_kinds != kKeyKinds && cls_.enum_kinds != included->enum_kinds) {
      return absl::StrFormat("%s cannot include %s - base type mismatch", name_,
                             included->name->view());
    }
    AddOnce(cls_.included_enums, included);
    for (const LinkedClass* transitive : included->included_enums) {
      AddOnce(cls_.included_enums, transitive);
    }
    return std::nullopt;
  }

  LinkFailure CheckAttributes() const {
    if (cls_.is_mock && !definitions_.options().allow_mock_class) {
      return absl::StrFormat("Class %s uses <<__MockClass>>, but Eval.AllowMockClass is disabled",
                             name_);
    }
    if (!semantics_.modules_cover_classes) return std::nullopt;
    const bool is_module_level =
        FindUserAttribute(pool_, decl_.user_attributes, "__ModuleLevelTrait") != nullptr;
    if (!cls_.is(Attr::kTrait) || cls_.is(Attr::kInternal)) {
      if (!is_module_level) return std::nullopt;
      return "Attribute <<__ModuleLevelTrait>> can only be specified on public traits";
    }
    const auto describe = [&](absl::string_view kind, StringId name) {
      return absl::StrFormat("Trait %s is public and therefore cannot define the internal %s %s",
                             name_, kind, pool_.text(name));
    };
    for (const Func& method : decl_.methods) {
      if (!is_module_level && method.attrs.has(Attr::kInternal) &&
          !method.attrs.has(Attr::kTrait)) {
        return describe("method", method.name);
      }
    }
    for (const Property& property : decl_.properties) {
      if (property.attrs.has(Attr::kInternal) && !property.attrs.has(Attr::kStatic)) {
        return describe("property", property.name);
      }
    }
    return std::nullopt;
  }

  Definitions& definitions_;
  const Semantics& semantics_;
  const Pool& pool_;
  LinkedClass& cls_;
  const Class& decl_;
  absl::string_view name_;
};

}  // namespace

LinkFailure LinkClass(Definitions& definitions, FuncIndex first_func, LinkedClass& cls) {
  return ClassLinker(definitions, cls).Link(first_func);
}

bool ImplementsInterface(const LinkedClass& cls, absl::string_view name) {
  return std::ranges::any_of(cls.all_interfaces, [&](const ClassRef* interface) {
    return absl::EqualsIgnoreCase(interface->name->view(), name);
  });
}

int GetVisibilityRank(Attrs attrs) {
  if (attrs.has(Attr::kPrivate)) return 2;
  return attrs.has(Attr::kProtected) ? 1 : 0;
}

absl::string_view VisibilityName(Attrs attrs) {
  static constexpr absl::string_view kNames[] = {"public", "protected", "private"};
  return kNames[GetVisibilityRank(attrs)];
}

absl::string_view GetVisibilityModifiers(const Semantics& semantics, Attrs attrs) {
  if (!semantics.modules_cover_classes || !attrs.has(Attr::kInternal) ||
      attrs.has(Attr::kPrivate)) {
    return VisibilityName(attrs);
  }
  return attrs.has(Attr::kProtected) ? "protected internal" : "internal";
}

absl::string_view ConstantKindName(ClassConstant::Kind kind) {
  static constexpr absl::string_view kNames[] = {"constant", "type constant", "context constant"};
  return kNames[static_cast<int>(kind)];
}

}  // namespace hhfuzz::eval
