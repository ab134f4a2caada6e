// A class's properties: its parent's, its own and its traits'.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/class_linker.h"
#include "evaluator/link/func_linker.h"

namespace hhfuzz::eval {
namespace {

// Whether a trait may declare again a property that the class already has.
bool AgreesWithTrait(const LinkedProperty& existing, const LinkedProperty& incoming) {
  constexpr Attrs kIgnored = {Attr::kNoBadRedeclare, Attr::kSysInitialVal,
                              Attr::kNoImplicitNull, Attr::kInitialSatisfiesTc,
                              Attr::kPersistent,     Attr::kTrait};
  if (((existing.attrs.bits() ^ incoming.attrs.bits()) & ~kIgnored.bits()) != 0) return false;
  if (existing.is(Attr::kSysInitialVal) || incoming.is(Attr::kSysInitialVal)) return true;
  const Value& a = existing.initial;
  const Value& b = incoming.initial;
  if (a.is_double() && b.is_double()) return a.as_double() == b.as_double();
  return Has(MakeKindSet(Kind::kNull, Kind::kBool) | kKeyKinds, a) && Identical(a, b);
}

class PropertyLinker {
 public:
  PropertyLinker(Definitions& definitions, LinkedClass& cls)
      : definitions_(definitions), cls_(cls), name_(cls.name->view()) {}

  LinkFailure Link() {
    if (cls_.super() != nullptr) Inherit(*cls_.super());
    for (const Property& decl : cls_.decl->properties) {
      const LinkedProperty own = Describe(decl);
      if (LinkFailure failure = own.is(Attr::kStatic) ? DeclareStatic(own) : Declare(own)) {
        return failure;
      }
    }
    for (const LinkedClass* trait : cls_.traits) {
      for (const auto* table : {&trait->properties, &trait->static_properties}) {
        for (const LinkedProperty& incoming : *table) {
          if (LinkFailure failure = Import(incoming)) return failure;
        }
      }
    }
    if (cls_.super() != nullptr) {
      for (const uint32_t slot : cls_.super()->print_order) PrintNext(slot);
    }
    cls_.needs_initialization = NeedsInitialization();
    return std::nullopt;
  }

 private:
  void Inherit(const LinkedClass& parent) {
    for (const LinkedProperty& property : parent.properties) {
      if (property.is(Attr::kPrivate)) {
        cls_.properties.AddHidden(property);
      } else {
        cls_.properties.Add(property);
      }
    }
    for (const LinkedProperty& property : parent.static_properties) {
      if (property.is(Attr::kLsb)) {
        StoreHere(cls_.static_properties.Add(property));
      } else if (!property.is(Attr::kPrivate)) {
        cls_.static_properties.Add(property);
      }
    }
  }

  LinkedProperty Describe(const Property& decl) {
    const Pool& pool = definitions_.pool();
    TypeCheck& check = definitions_.NewTypeCheck();
    check = LinkTypeCheck(pool, decl.hint, nullptr, cls_.decl);
    return {&pool.string(decl.name), decl.attrs, &cls_, decl.initial, &check};
  }

  void StoreHere(LinkedProperty& property) {
    property.storage_class = &cls_;
    property.storage_slot = cls_.static_properties.GetSlotIndex(property);
  }

  void PrintNext(uint32_t slot) {
    printed_.resize(cls_.properties.size());
    if (!printed_[slot]) cls_.print_order.push_back(slot);
    printed_[slot] = true;
  }

  LinkFailure CheckVisibility(const LinkedProperty& own, const LinkedProperty& inherited) const {
    if (GetVisibilityRank(own.attrs) <= GetVisibilityRank(inherited.attrs)) return std::nullopt;
    return absl::StrFormat(
        "Access level to %s::$%s must be %s (as in class %s) or weaker", name_, own.name->view(),
        GetVisibilityModifiers(definitions_.semantics(), inherited.attrs), ParentName());
  }

  absl::string_view ParentName() const { return cls_.parent ? cls_.parent->name->view() : name_; }

  LinkFailure Declare(const LinkedProperty& own) {
    const absl::string_view name = own.name->view();
    if (const LinkedProperty* other = cls_.static_properties.Find(*own.name)) {
      return absl::StrFormat("Cannot redeclare static %s::$%s as non-static %s::$%s",
                             other->cls->name->view(), name, name_, name);
    }
    LinkedProperty* existing = cls_.properties.FindMutable(*own.name);
    if (existing == nullptr) {
      PrintNext(cls_.properties.GetSlotIndex(cls_.properties.Add(own)));
      return std::nullopt;
    }
    if (LinkFailure failure = CheckVisibility(own, *existing)) return failure;
    if (own.is(Attr::kIsConst) != existing->is(Attr::kIsConst)) {
      return absl::StrFormat(
          "Cannot redeclare property %s of class %s with different constness in class %s", name,
          ParentName(), name_);
    }
    if (own.is(Attr::kLateInit) != existing->is(Attr::kLateInit)) {
      return absl::StrFormat("Property %s::$%s must %sbe <<__LateInit>> (as in class %s)", name_,
                             name, existing->is(Attr::kLateInit) ? "" : "not ", ParentName());
    }
    const bool is_readonly = existing->is(Attr::kReadonly);
    *existing = own;
    existing->attrs.set(Attr::kReadonly, is_readonly);
    redeclares_ = true;
    PrintNext(cls_.properties.GetSlotIndex(*existing));
    return std::nullopt;
  }

  LinkFailure DeclareStatic(const LinkedProperty& own) {
    const absl::string_view name = own.name->view();
    if (const LinkedProperty* other = cls_.properties.Find(*own.name)) {
      return absl::StrFormat("Cannot redeclare non-static %s::$%s as static %s::$%s",
                             other->cls->name->view(), name, name_, name);
    }
    LinkedProperty* existing = cls_.static_properties.FindMutable(*own.name);
    if (existing == nullptr) {
      StoreHere(cls_.static_properties.Add(own));
      return std::nullopt;
    }
    if (LinkFailure failure = CheckVisibility(own, *existing)) return failure;
    if (existing->is(Attr::kLsb)) {
      return absl::StrFormat("Cannot redeclare LSB static %s::%s as %s::%s",
                             existing->cls->name->view(), name, name_, name);
    }
    StoreHere(*existing = own);
    return std::nullopt;
  }

  LinkFailure Import(const LinkedProperty& incoming) {
    const absl::string_view name = incoming.name->view();
    const bool is_static = incoming.is(Attr::kStatic);
    auto& table = is_static ? cls_.static_properties : cls_.properties;
    const auto& other_table = is_static ? cls_.properties : cls_.static_properties;
    const auto incompatible = [&] {
      return absl::StrFormat(
          "trait declaration of property '%s' is incompatible with previous declaration", name);
    };
    if (other_table.Find(name) != nullptr) return incompatible();
    if (!is_static && cls_.is(Attr::kIsConst) && !incoming.is(Attr::kIsConst)) {
      return absl::StrFormat(
          "trait's non-const declaration of property '%s' is incompatible with a const class",
          name);
    }
    LinkedProperty* existing = table.FindMutable(*incoming.name);
    if (existing == nullptr) {
      existing = &table.Add(incoming);
      existing->cls = &cls_;
    } else if (is_static && existing->is(Attr::kLsb)) {
      return absl::StrFormat("trait declaration of property '%s' would redeclare LSB static", name);
    } else if (!AgreesWithTrait(*existing, incoming)) {
      return incompatible();
    }
    if (is_static) {
      existing->cls = &cls_;
      StoreHere(*existing);
    } else {
      PrintNext(table.GetSlotIndex(*existing));
    }
    return std::nullopt;
  }

  bool NeedsInitialization() const {
    const bool validates_hints =
        definitions_.semantics().property_hints_are_validated && !cls_.unit->is_library;
    const bool checks_all_literals = definitions_.semantics().initial_values_have_preconditions;
    const auto is_doubtful = [&](const LinkedProperty& property) {
      const TypeCheck& check = *property.check;
      if (Has(check.always_passing, property.initial)) return false;
      return NeedsInitialCheck(property) ||
             (checks_all_literals && !property.initial.is_null_or_uninit()) ||
             (validates_hints && check.hint.meaning.test == HintMeaning::Test::kUnresolved);
    };
    return redeclares_ || (cls_.super() != nullptr && cls_.super()->needs_initialization) ||
           !cls_.property_initializers.empty() || cls_.static_properties.size() != 0 ||
           std::ranges::any_of(cls_.properties, is_doubtful);
  }

  Definitions& definitions_;
  LinkedClass& cls_;
  absl::string_view name_;
  absl::InlinedVector<bool, 16> printed_;
  bool redeclares_ = false;
};

}  // namespace

LinkFailure LinkProperties(Definitions& definitions, LinkedClass& cls) {
  return PropertyLinker(definitions, cls).Link();
}

}  // namespace hhfuzz::eval
