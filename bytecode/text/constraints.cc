#include "bytecode/text/constraints.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace hhfuzz::text {
namespace {

const UpperBound* FindEntry(const std::vector<UpperBound>& list, StringId type_parameter) {
  const auto found = std::ranges::find(list, type_parameter, &UpperBound::type_parameter);
  return found != list.end() ? &*found : nullptr;
}

const UpperBound* FindBounds(StringId type_parameter, const Func* func, const Class* cls) {
  if (func != nullptr) {
    if (const UpperBound* entry = FindEntry(func->upper_bounds, type_parameter)) return entry;
    if (std::ranges::contains(func->shadowed_type_parameters, type_parameter)) return nullptr;
  }
  return cls != nullptr ? FindEntry(cls->upper_bounds, type_parameter) : nullptr;
}

// The flags that a use of a type parameter passes on to its bounds.
uint16_t GetInheritedBits(const TypeHint& hint) {
  return HintFlags(hint.flags).set(HintFlag::kTypeVar, false).bits();
}

bool IsSameConstraint(const TypeHint& a, const TypeHint& b) {
  return a.name == b.name && a.flags == b.flags;
}

}  // namespace

TypeHint UpperBoundCollector::AddType(StringId user_name, std::vector<TypeHint> constraints) {
  TypeHint hint = constraints.front();
  hint.user_name = user_name;
  if (hint.flags.has(HintFlag::kTypeVar) && !hint.flags.has(HintFlag::kUpperBound)) {
    constraints.erase(constraints.begin());
  } else if (constraints.size() > 1 || hint.flags.has(HintFlag::kUpperBound)) {
    hint = MakeTypeParameterHint(user_name, hint.flags);
  } else {
    return hint;
  }
  for (TypeHint& bound : constraints) {
    bound.user_name = bound.name;
    bound.flags = HintFlags::FromBits(bound.flags.bits() & ~GetInheritedBits(hint));
  }
  if (const auto found = entry_indexes_.find(hint.name);
      found != entry_indexes_.end() &&
      std::ranges::equal(entries_[found->second].bounds, constraints, IsSameConstraint)) {
    return hint;
  }
  // Uses of one name may differ in their bounds, and each must keep its own.
  const absl::string_view name = pool_.text(hint.name);
  for (size_t suffix = entries_.size();
       !entry_indexes_.try_emplace(hint.name, entries_.size()).second; ++suffix) {
    hint.name = pool_.Intern(absl::StrCat(name, "$", suffix));
  }
  entries_.push_back({hint.name, std::move(constraints)});
  return hint;
}

// A sole bound has replaced the type parameter, whose name remains only in `user_name`.
TypeHint UpperBoundCollector::MakeTypeParameterHint(StringId user_name, HintFlags bound_flags) {
  absl::string_view name = absl::StripPrefix(pool_.text(user_name), "@");
  HintFlags flags = HintFlag::kTypeVar;
  if (absl::ConsumePrefix(&name, "?")) {
    flags.set(HintFlag::kNullable, bound_flags.has(HintFlag::kNullable));
    flags.set(HintFlag::kDisplayNullable, bound_flags.has(HintFlag::kDisplayNullable));
  }
  return {user_name, pool_.Intern(name.empty() ? "T" : name), flags};
}

std::vector<UpperBound> UpperBoundCollector::TakeUpperBounds() {
  std::erase_if(entries_, [](const UpperBound& entry) { return entry.bounds.empty(); });
  entry_indexes_.clear();
  return std::exchange(entries_, {});
}

void ShadowClassBounds(Class& cls) {
  if (cls.upper_bounds.empty()) return;
  absl::flat_hash_set<StringId> bounded_in_class;
  for (const UpperBound& entry : cls.upper_bounds) bounded_in_class.insert(entry.type_parameter);
  for (Func& method : cls.methods) {
    absl::flat_hash_set<StringId> declared_in_method;
    for (const UpperBound& entry : method.upper_bounds) {
      declared_in_method.insert(entry.type_parameter);
    }
    const auto shadow = [&](const TypeHint& hint) {
      if (hint.flags.has(HintFlag::kTypeVar) && bounded_in_class.contains(hint.name) &&
          declared_in_method.insert(hint.name).second) {
        method.shadowed_type_parameters.push_back(hint.name);
      }
    };
    shadow(method.return_hint);
    for (const Param& param : method.params) shadow(param.hint);
  }
}

std::vector<TypeHint> ExpandUpperBounds(const Pool& pool, const TypeHint& hint, const Func* func,
                                        const Class* cls) {
  const UpperBound* entry =
      hint.flags.has(HintFlag::kTypeVar) ? FindBounds(hint.name, func, cls) : nullptr;
  if (entry == nullptr) return {hint};
  const bool is_reified =
      func != nullptr && (FindUserAttribute(pool, func->user_attributes, "__Reified") ||
                          (cls && FindUserAttribute(pool, cls->user_attributes, "__Reified")));
  std::vector<TypeHint> constraints;
  if (entry->bounds.size() != 1 || is_reified) constraints.push_back(hint);
  for (TypeHint bound : entry->bounds) {
    bound.flags = HintFlags::FromBits(bound.flags.bits() | GetInheritedBits(hint));
    constraints.push_back(bound);
  }
  return constraints;
}

}  // namespace hhfuzz::text
