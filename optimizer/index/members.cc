// Which method, constant or property a name refers to, given what is known of the class.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/hhvm_names.h"
#include "optimizer/index/index.h"
#include "optimizer/types/bounds.h"

namespace hhfuzz::opt {
namespace {

constexpr int kMaxIncludedEnums = 128;

// The program's own class that `type` is or extends, if it names one.
const ClassInfo* GetProgramClass(Type type) {
  const bool is_own = type.has_class() && !type.cls().is_library &&
                      (!type.cls().is_interface || type.has(Detail::kExact));
  return is_own ? &type.cls() : nullptr;
}

bool IsMethodAccessible(Attrs attrs, const ClassInfo& owner, Scope scope) {
  if (attrs.has(Attr::kPrivate)) return scope.cls == &owner;
  return !attrs.has(Attr::kProtected) || (scope.cls != nullptr && scope.cls->Extends(owner));
}

// Access to a static property is checked against `cls`, and not the class that declares it.
bool IsStaticAccessible(const PropInfo& property, Type cls, Scope scope) {
  const Attrs attrs = property.decl->attrs;
  if (attrs.has(Attr::kInternal)) return false;
  if (attrs.has(Attr::kPublic)) return true;
  if (scope.cls != &cls.cls()) return false;
  return attrs.has(Attr::kProtected) || (cls.has(Detail::kExact) && property.cls == scope.cls);
}

// Whether `receiver` is an instance of an interface that declares the method.
bool IsRequired(const Pool& pool, Type receiver, const String& name, CallStyle style) {
  constexpr size_t kMaxSearched = 32;
  if (style != CallStyle::kObject || !receiver.has_class()) return false;
  const auto declares_method = [&](const ClassInfo* bound) {
    const std::vector<Func>& methods = bound->decl->methods;
    return bound->is_interface && methods.size() <= kMaxSearched &&
           std::ranges::any_of(
               methods, [&](const Func& method) { return pool.string(method.name).Equals(name); });
  };
  const auto additional = receiver.additional_interfaces();
  const auto inherited = receiver.cls().interfaces;
  return declares_method(&receiver.cls()) || std::ranges::any_of(additional, declares_method) ||
         std::ranges::any_of(inherited, declares_method);
}

// Whether the class has a method in HHVM's library that ours lacks.
bool MayHaveUnlistedMethod(const Semantics& semantics, Type receiver, const String& name) {
  if (!receiver.has_class()) return false;
  for (const ClassInfo* base = receiver.cls().library_base; base != nullptr; base = base->parent) {
    if (HhvmDefines(semantics, "method", absl::StrCat(base->name->view(), "::", name.view())))
      return true;
  }
  return false;
}

// Calls `visit` with each entry of `group` that a class of `type` may see. False if they exceed
// kMaxCandidates.
template <typename Table, typename Visit>
bool ForEachVisible(typename Table::Group group, Type type, Visit visit) {
  if (const ClassInfo* cls = GetProgramClass(type)) {
    if (const auto* entry = Table::Visible(group, *cls)) visit(*entry);
    group = type.has(Detail::kExact) ? typename Table::Group() : Table::Below(group, *cls);
  } else if (type.has(Detail::kExact)) {
    return true;
  }
  if (group.size() > kMaxCandidates) return false;
  for (const auto& entry : group) {
    // A class may implement an interface with a member of a parent that does not.
    if (!type.has_class() || !entry.cls->is_leaf || MayMeetBounds(*entry.cls, type)) visit(entry);
  }
  return true;
}

}  // namespace

Candidates<FuncInfo> Index::FindMethodFamily(Type receiver, const String& name, Scope scope,
                                             CallStyle style) {
  const Methods::Group group = methods_.Named(name);
  const ClassInfo* cls = GetProgramClass(receiver);
  const bool is_declared = cls != nullptr && Methods::Visible(group, *cls) != nullptr;
  Candidates<FuncInfo> found(true, is_declared || IsRequired(*pool_, receiver, name, style));
  const auto add = [&](const Methods::Entry& entry) {
    if (entry.member != nullptr) {
      const Attrs attrs = entry.member->decl->attrs;
      // No instance has an abstract method.
      if (attrs.has(Attr::kAbstract) && style != CallStyle::kClass) return;
      bool is_accessible = IsMethodAccessible(attrs, *entry.cls, scope);
      if (HH_FAULT(context_->faults, FoldInaccessibleMethod)) is_accessible = true;
      found.is_certain = found.is_certain && is_accessible;
    }
    found.Add(entry.member, entry.cls);
  };
  if (!ForEachVisible<Methods>(group, receiver, add)) return {};
  if (is_declared) return found;

  // Linking supplies these to a class that lacks them.
  if (style == CallStyle::kConstructor || absl::StartsWith(name.view(), "86")) return {};
  const Methods::Group inherited = library_->methods_.Named(name);
  if (cls == nullptr && !receiver.has(Detail::kExact)) {
    return inherited.empty() ? found : Candidates<FuncInfo>{};
  }
  const ClassInfo* base = receiver.cls().library_base;
  if (const auto* entry = base != nullptr ? Methods::Visible(inherited, *base) : nullptr) {
    found.is_certain = found.is_complete && found.members().empty();
    add(*entry);
  }
  return found;
}

Candidates<FuncInfo> Index::FindMethod(Type receiver, const String& name, Scope scope,
                                       CallStyle style) {
  if (!knows_all_members_) return {};
  Candidates<FuncInfo> found = FindMethodFamily(receiver, name, scope, style);
  bool may_be_shadowed = style == CallStyle::kObject;
  if (HH_FAULT(context_->faults, PrivateMethodShadowIgnored)) may_be_shadowed = false;
  if (may_be_shadowed) {
    // A private method of the calling class wins over whatever a subclass declares.
    const Methods::Group group = methods_.Named(name);
    const auto may_be_private = [](const Methods::Entry& entry) {
      return entry.member == nullptr || entry.member->has(Attr::kPrivate);
    };
    if (!scope.is_known &&
        (group.size() > kMaxCandidates || std::ranges::any_of(group, may_be_private))) {
      return {};
    }
    const auto* own = scope.cls != nullptr ? Methods::Visible(group, *scope.cls) : nullptr;
    if (own != nullptr && own->cls == scope.cls && may_be_private(*own)) {
      if (receiver.has_class() && receiver.cls().Extends(*scope.cls)) {
        found = {true, true};
      }
      if (CouldBe(*context_, receiver, Type::SubclassOf(kObj, *scope.cls)))
        found.Add(own->member, own->cls);
    }
  }
  if (!found.members().empty()) return found;
  // The lookup fails. But a name that the program never declares may be one of HHVM's library.
  return {found.is_complete && !methods_.Named(name).empty() &&
              !MayHaveUnlistedMethod(*semantics_, receiver, name),
          false};
}

bool Index::LacksMethod(Type receiver, const String& name) const {
  if (GetProgramClass(receiver) == nullptr && !receiver.has(Detail::kExact)) return false;
  const ClassInfo* base = receiver.cls().library_base;
  if (!knows_all_members_ ||
      (base != nullptr && Methods::Visible(library_->methods_.Named(name), *base) != nullptr)) {
    return false;
  }
  bool any = false;
  return ForEachVisible<Methods>(methods_.Named(name), receiver,
                                 [&](const auto&) { any = true; }) &&
         !any;
}

// Whether one enum includes another. `remaining_steps` becomes negative if that is not known.
bool Index::Includes(const ClassInfo& cls, const ClassInfo& other, int& remaining_steps) const {
  for (const StringId name : cls.decl->included_enums) {
    if (--remaining_steps < 0) break;
    const ClassInfo* included = FindClass(pool_->string(name));
    if (included == &other || (included != nullptr && Includes(*included, other, remaining_steps)))
      return true;
  }
  return false;
}

Candidates<const ConstantInfo> Index::FindClassConstant(Type cls, const String& name) const {
  if (!cls.has_class() || !knows_all_members_) return {};
  const ClassInfo& named = cls.cls();
  const bool is_exact = cls.has(Detail::kExact);
  if (named.is_library && library_ != nullptr) {
    return is_exact ? library_->FindClassConstant(cls, name) : Candidates<const ConstantInfo>{};
  }
  const Constants::Group group = class_constants_.Named(name);
  const Constants::Entry* visible = Constants::Visible(group, named);
  Candidates<const ConstantInfo> found(true, true);
  if (visible != nullptr) found.Add(visible->member);
  if (is_exact && visible != nullptr && visible->cls == &named && !visible->imported) return found;
  const bool may_be_in_library =
      library_ != nullptr && !library_->class_constants_.Named(name).empty();
  if (group.size() > kMaxCandidates || (named.is_interface && !is_exact) || may_be_in_library)
    return {};
  // Whichever of a parent's, a trait's and an interface's constant wins, it is among these.
  int remaining_steps = kMaxIncludedEnums;
  bool is_inherited = visible != nullptr;
  for (const Constants::Entry& entry : group) {
    const ClassInfo& owner = *entry.cls;
    const bool is_base =
        (owner.is_interface && named.IsA(owner)) || Includes(named, owner, remaining_steps);
    const bool may_be_hidden = visible != nullptr && visible->imported && named.Extends(owner);
    if (is_base || may_be_hidden ||
        (owner.is_interface ? !is_exact || named.MayBeA(owner)
                            : !is_exact && owner.Extends(named))) {
      found.Add(entry.member);
    }
    is_inherited = is_inherited || is_base;
  }
  if (found.members().empty() || remaining_steps < 0) return {};
  found.is_certain = found.is_certain && is_inherited;
  return found;
}

Candidates<PropInfo> Index::FindStaticProperty(Type cls, const String& name, Scope scope) const {
  const Properties::Group group = static_properties_.Named(name);
  const ClassInfo* named = GetProgramClass(cls);
  const bool is_declared = named != nullptr && Properties::Visible(group, *named) != nullptr;
  Candidates<PropInfo> found(knows_all_members_, knows_all_members_ && is_declared);
  const auto add = [&](const Properties::Entry& entry) {
    found.Add(entry.member);
    found.is_certain = found.is_certain && IsStaticAccessible(*entry.member, cls, scope);
  };
  if (!ForEachVisible<Properties>(group, cls, add) ||
      (!is_declared && !library_->static_properties_.Named(name).empty())) {
    return {};
  }
  return found;
}

PropInfo* Index::FindPrivateProperty(Scope scope, const String& name) const {
  if (scope.cls == nullptr) return nullptr;
  const auto* entry = Properties::Visible(private_properties_.Named(name), *scope.cls);
  return entry != nullptr && entry->cls == scope.cls ? entry->member : nullptr;
}

void Index::StoreProperty(PropInfo& property, Type type) {
  const Constraint& constraint = property.constraint;
  if (property.is_hint_enforced && !type.Could(kUninit)) {
    const Bits unchecked = property.may_become_null ? type.bits() & kNull : kBottom;
    type = constraint.GetCheckedType(*context_, type).Or(unchecked);
  } else if (constraint.takes_classes && type.Could(kClassLike)) {
    // A hint that only warns still converts.
    type = type.Or(kStr);
  }
  // Using a property that is unset may make it null, without a check of its hint.
  if (type.Could(kUninit) &&
      (property.is_hint_enforced || property.decl->attrs.has(Attr::kStatic))) {
    type = type.Or(kNull);
  }
  Type stored = type.WithThis(false);
  if (HH_FAULT(context_->faults, PropertyKeepsContextMark)) stored = type;
  dependencies_.Grow(*context_, property.contents, stored.AnyStaticness());
}

// `seen` keeps this linear: the properties are visited only when a new kind is stored.
void Index::StoreEverywhere(absl::Span<PropInfo> properties, bool is_static, Fact& seen,
                            Type type) {
  if (!dependencies_.Grow(*context_, seen, type.bits())) return;
  for (PropInfo& property : properties) {
    const Attrs attrs = property.decl->attrs;
    if (attrs.has(Attr::kStatic) != is_static) continue;
    if (HH_FAULT(context_->faults, ConstStaticStopsMerge) && is_static &&
        attrs.has(Attr::kIsConst)) {
      break;
    }
    StoreProperty(property, seen.type);
  }
}

void Index::StorePrivateProperty(Scope scope, const String* name, Type type) {
  if (scope.trait != nullptr) {
    for (const ClassInfo* user : GetTraitUsers(*scope.trait).members())
      StorePrivateProperty({user}, name, type);
  }
  if (!scope.is_known && scope.trait == nullptr) {
    StoreEverywhere(absl::MakeSpan(properties_), false, stored_in_any_instance_, type);
  }
  if (scope.cls == nullptr) return;
  if (HH_FAULT(context_->faults, DynamicPropWriteNotMerged) && name == nullptr) return;
  if (name != nullptr) {
    if (PropInfo* property = FindPrivateProperty(scope, *name)) StoreProperty(*property, type);
  } else {
    StoreEverywhere(GetProperties(*scope.cls), false, GetMembers(*scope.cls).stored_by_any_name,
                    type);
  }
}

void Index::StoreStaticProperty(Type cls, const String* name, Type type) {
  const auto store = [&](const Properties::Entry& entry) {
    if (entry.member != nullptr) StoreProperty(*entry.member, type);
  };
  if (name == nullptr || !ForEachVisible<Properties>(static_properties_.Named(*name), cls, store)) {
    StoreEverywhere(absl::MakeSpan(properties_), true, stored_in_any_static_, type);
  }
}

void Index::ExposeProperties() {
  StoreEverywhere(absl::MakeSpan(properties_), true, stored_in_any_static_, kCell);
  StoreEverywhere(absl::MakeSpan(properties_), false, stored_in_any_instance_, kCell);
}

}  // namespace hhfuzz::opt
