#include "optimizer/types/bounds.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace hhfuzz::opt {
namespace {

// Longer chains of ancestors, and larger families, are not searched.
constexpr size_t kMaxSearched = 64;

template <typename Test>
bool AnyBound(Type type, Test test) {
  const auto additional = type.additional_interfaces();
  return test(&type.cls()) || std::ranges::any_of(additional, test);
}

template <typename Visit>
void ForEachBound(Type type, Visit visit) {
  visit(type.cls());
  for (const ClassInfo* interface : type.additional_interfaces()) visit(*interface);
}

// Classes and interfaces of which none implies another. A class comes first.
class Bounds {
 public:
  // Past Type::kMaxBounds, `bound` is omitted, which only widens the type.
  void Add(const ClassInfo& bound) {
    if (std::ranges::any_of(list_, [&](auto* own) { return own->IsA(bound); })) return;
    list_.erase(
        std::remove_if(list_.begin(), list_.end(), [&](auto* own) { return bound.IsA(*own); }),
        list_.end());
    if (list_.size() == Type::kMaxBounds) return;
    list_.insert(bound.is_interface ? list_.end() : list_.begin(), &bound);
  }

  // Ignores library bounds: their subtypes are in two hierarchies, so `family` is incomplete.
  bool MayBeMet() const {
    const auto meets_all = [this](const ClassInfo* cls) {
      return std::ranges::all_of(list_, [&](auto* own) { return cls->MayBeA(*own); });
    };
    for (const ClassInfo* bound : list_) {
      if (bound->is_library || bound->family.size() > kMaxSearched) continue;
      return std::ranges::any_of(bound->family, meets_all);
    }
    return true;
  }

  Type ToType(TypeContext& context, Bits kind) const {
    if (list_.empty()) return kind;
    if (list_.size() == 1) return Type::SubclassOf(kind, *list_[0]);
    return Type::Bounded(kind, context.arena.Copy<const ClassInfo*>(list_));
  }

 private:
  absl::InlinedVector<const ClassInfo*, Type::kMaxBounds> list_;
};

}  // namespace

bool IsWithin(Type type, const ClassInfo& bound) {
  return AnyBound(type, [&](const ClassInfo* own) { return own->IsA(bound); });
}

bool MayMeetBounds(const ClassInfo& cls, Type type) {
  return !AnyBound(type, [&](const ClassInfo* bound) { return !cls.MayBeA(*bound); });
}

bool IsBoundsSubtype(Type a, Type b) {
  if (b.has(Detail::kExact)) return a.has(Detail::kExact) && &a.cls() == &b.cls();
  return !AnyBound(b, [&](const ClassInfo* bound) { return !IsWithin(a, *bound); });
}

Type UniteBounds(TypeContext& context, Type a, Type b) {
  if (a.WithThis(false) == b.WithThis(false)) return a;
  Bounds common;
  const ClassInfo* ancestor = &a.cls();
  for (size_t steps = 0; ancestor != nullptr && steps < kMaxSearched; ++steps) {
    if (IsWithin(b, *ancestor)) {
      common.Add(*ancestor);
      break;
    }
    ancestor = ancestor->parent;
  }
  ForEachBound(a, [&](const ClassInfo& bound) {
    if (bound.is_interface && IsWithin(b, bound)) common.Add(bound);
    for (const ClassInfo* interface : bound.interfaces) {
      if (IsWithin(b, *interface)) common.Add(*interface);
    }
  });
  return common.ToType(context, a.bits());
}

Type IntersectBounds(TypeContext& context, Type a, Type b) {
  if (a.has(Detail::kExact)) {
    return (b.has(Detail::kExact) ? &a.cls() == &b.cls() : MayMeetBounds(a.cls(), b)) ? a : kBottom;
  }
  if (b.has(Detail::kExact)) {
    if (IsBoundsSubtype(b, a)) return b;
    return MayMeetBounds(b.cls(), a) ? a : kBottom;
  }
  const ClassInfo& left = a.cls();
  const ClassInfo& right = b.cls();
  if (!left.is_interface && !right.is_interface && !left.Extends(right) && !right.Extends(left)) {
    return kBottom;
  }
  Bounds both;
  for (const Type type : {a, b}) ForEachBound(type, [&](const ClassInfo& one) { both.Add(one); });
  return both.MayBeMet() ? both.ToType(context, a.bits()) : kBottom;
}

}  // namespace hhfuzz::opt
