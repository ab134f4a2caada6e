#include "optimizer/types/lattice.h"

#include <algorithm>
#include <array>

#include "absl/container/inlined_vector.h"
#include "optimizer/types/arrays.h"
#include "optimizer/types/bounds.h"

namespace hhfuzz::opt {
namespace {

using Form = Elements::Form;
using Types = absl::InlinedVector<Type, 16>;

// The functions on details below take the detailable parts of two types, of one family.

bool IsArrayDetail(Type type) { return type.has(Detail::kLiteral) || type.has(Detail::kElements); }
bool IsLongLiteral(Type type) {
  return type.has(Detail::kLiteral) && type.literal().size() > kMaxElements;
}

// For ints, floats, names and literals.
bool IsSameConstant(const TypeContext& context, Type a, Type b) {
  if (a.detail() != b.detail()) return false;
  if (a.has(Detail::kName)) return a.string().Equals(b.string());
  if (HH_FAULT(context.faults, SignedZerosAreOneType) && a.has(Detail::kDouble) &&
      a.real() == b.real()) {
    return true;
  }
  return a.integer() == b.integer();
}

// The class detail of `type`, which for an awaitable is that of its wait handle.
Type AsClassDetail(Type type) { return type.has(Detail::kAwaitable) ? type.wait_handle() : type; }

Type MakeAwaitableWithHandle(TypeContext& context, Type wait_handle, Type result) {
  if (DetailDepth(result) >= kMaxDetailDepth) result = result.WithoutDetail();
  if (result == Type(kInitCell)) return wait_handle;
  const std::array parts = {result.WithThis(false), wait_handle.WithThis(false)};
  return Type::FromPointer(kObj, Detail::kAwaitable, context.arena.New(parts)->data());
}

// Whether two tuples have one size, or two shapes the same keys.
bool HaveSameLayout(const Elements& a, const Elements& b) {
  return a.form == b.form && a.form != Form::kUniform && a.values.size() == b.values.size() &&
         std::equal(a.keys.begin(), a.keys.end(), b.keys.begin(), IsSameKey);
}

// Combines the types at each index of `layout` with those at the same index of `other`, or with the
// one key and value type of a uniform `other`.
template <typename Combine>
Type CombineElements(TypeContext& context, Bits kinds, const Elements& layout,
                     const Elements& other, Combine combine) {
  Types keys;
  Types values;
  for (size_t i = 0; i < layout.values.size(); ++i) {
    const size_t index = other.form == Form::kUniform ? 0 : i;
    if (!layout.keys.empty()) keys.push_back(combine(layout.keys[i], other.keys[index]));
    values.push_back(combine(layout.values[i], other.values[index]));
  }
  return keys.empty() ? MakeTuple(context, kinds, values) : MakeShape(context, kinds, keys, values);
}

bool AllSubtypes(TypeContext& context, absl::Span<const Type> a, absl::Span<const Type> b) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (!IsSubtype(context, a[i], b[b.size() == 1 ? 0 : i])) return false;
  }
  return true;
}

// How many leading fields have the same keys in both.
size_t CountCommonFields(const Fields& a, const Fields& b) {
  const auto ends =
      std::mismatch(a.keys.begin(), a.keys.end(), b.keys.begin(), b.keys.end(), IsSameKey);
  return static_cast<size_t>(ends.first - a.keys.begin());
}

bool AreFieldsSubtypes(TypeContext& context, const Fields& inner, const Fields& outer) {
  const size_t count = outer.keys.size();
  return CountCommonFields(inner, outer) == count &&
         AllSubtypes(context, inner.keys.first(count), outer.keys) &&
         AllSubtypes(context, inner.values.first(count), outer.values) &&
         AllSubtypes(context, inner.keys.subspan(count), {&outer.other_key, 1}) &&
         AllSubtypes(context, inner.values.subspan(count), {&outer.other_value, 1}) &&
         IsSubtype(context, inner.other_key, outer.other_key) &&
         IsSubtype(context, inner.other_value, outer.other_value);
}

bool IsArraySubtype(TypeContext& context, Type a, Type b) {
  if (b.has(Detail::kLiteral)) {
    if (a.has(Detail::kLiteral)) return IsSameConstant(context, a, b);
    if (IsLongLiteral(b) || a.may_be_irregular() || b.literal().has_legacy_mark()) return false;
  }
  const Elements& inner = GetElements(context, a);
  const Elements& outer = GetElements(context, b);
  if (&inner == &outer) return true;
  if (outer.form != Form::kUniform) {
    return HaveSameLayout(inner, outer) && AllSubtypes(context, inner.keys, outer.keys) &&
           AllSubtypes(context, inner.values, outer.values);
  }
  if (outer.leading != nullptr)
    return AreFieldsSubtypes(context, GetFields(inner), GetFields(outer));
  if (HH_FAULT(context.faults, ShapeSubtypeIgnoresOwnKeys) && inner.form == Form::kShape) {
    return outer.keys[0].Could(kStr) && AllSubtypes(context, inner.values, outer.values);
  }
  return IsSubtype(context, KeyType(context, a), outer.keys[0]) &&
         AllSubtypes(context, inner.values, outer.values);
}

bool IsDetailSubtype(TypeContext& context, Type a, Type b) {
  context.fuel.Burn(1, "type-fuel");
  if (IsArrayDetail(b)) return IsArraySubtype(context, a, b);
  if (b.has(Detail::kAwaitable)) {
    return a.has(Detail::kAwaitable) && IsSubtype(context, a.awaited(), b.awaited()) &&
           IsSubtype(context, a.wait_handle(), b.wait_handle());
  }
  if (!b.has_class()) return IsSameConstant(context, a, b);
  a = AsClassDetail(a);
  if (!a.has_class() || (b.is_this() && !a.is_this())) return false;
  return IsBoundsSubtype(a, b);
}

// The fields that both start with stay, and the others become optional. Bottom if there are none.
Type UniteFields(TypeContext& context, Bits kinds, const Fields& a, const Fields& b) {
  const size_t count = CountCommonFields(a, b);
  if (count == 0) return kBottom;
  Types keys;
  Types values;
  for (size_t i = 0; i < count; ++i) {
    keys.push_back(Union(context, a.keys[i], b.keys[i]));
    values.push_back(Union(context, a.values[i], b.values[i]));
  }
  Fields both{keys, values, Union(context, a.other_key, b.other_key),
              Union(context, a.other_value, b.other_value)};
  for (const Fields* fields : {&a, &b}) {
    for (size_t i = count; i < fields->keys.size(); ++i) {
      both.other_key = Union(context, both.other_key, fields->keys[i]);
      both.other_value = Union(context, both.other_value, fields->values[i]);
    }
  }
  return MakeDict(context, kinds, both);
}

Type UniteArrays(TypeContext& context, Type a, Type b) {
  const Bits kinds = a.bits() | b.bits();
  const bool one_kind = a.AnyStaticness().bits() == b.AnyStaticness().bits();
  if (a.has(Detail::kLiteral) && IsSameConstant(context, a, b)) return a.WithBits(kinds);
  if (Type(kinds).Is(kFilledDict)) {
    const Type dict = UniteFields(context, kinds, GetFields(GetElements(context, a)),
                                  GetFields(GetElements(context, b)));
    if (!dict.empty()) return dict;
  } else if (one_kind && FilledSize(a).has_value() && FilledSize(a) == FilledSize(b)) {
    const Elements& left = GetElements(context, a);
    const Elements& right = GetElements(context, b);
    if (HaveSameLayout(left, right)) {
      return CombineElements(context, kinds, left, right,
                             [&](Type x, Type y) { return Union(context, x, y); });
    }
  }
  return MakeUniform(context, kinds, Union(context, KeyType(context, a), KeyType(context, b)),
                     Union(context, ValueType(context, a), ValueType(context, b)));
}

Type UniteClasses(TypeContext& context, Type a, Type b) {
  if (a.has(Detail::kAwaitable) && b.has(Detail::kAwaitable)) {
    return MakeAwaitableWithHandle(context, Union(context, a.wait_handle(), b.wait_handle()),
                                   Union(context, a.awaited(), b.awaited()));
  }
  a = AsClassDetail(a);
  b = AsClassDetail(b);
  if (!a.has_class() || !b.has_class()) return a.bits();
  return UniteBounds(context, a, b).WithThis(a.is_this() && b.is_this());
}

Type UniteDetails(TypeContext& context, Type a, Type b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  const Type kinds = a.bits() | b.bits();
  if (kinds.Is(kFilledArray)) return UniteArrays(context, a, b);
  if (kinds.Is(kObj) || kinds.Is(kCls)) return UniteClasses(context, a, b);
  const bool one_family = a.AnyStaticness().bits() == b.AnyStaticness().bits();
  const bool same = one_family && !a.has(Detail::kNone) && IsSameConstant(context, a, b);
  return same ? a.WithBits(kinds.bits()) : kinds;
}

Type IntersectArrays(TypeContext& context, Type a, Type b) {
  const Bits kinds = a.bits();
  if (a.has(Detail::kLiteral) && b.has(Detail::kLiteral)) return kBottom;
  if (IsLongLiteral(a) || IsLongLiteral(b)) return a;
  const auto meet = [&](Type x, Type y) { return Intersection(context, x, y); };
  const Elements& left = GetElements(context, a);
  const Elements& right = GetElements(context, b);
  if (left.form == Form::kUniform) {
    // A vec whose keys are all one constant has one element.
    if (right.form == Form::kTuple && !IsSubtype(context, KeyType(context, b), left.keys[0])) {
      return kBottom;
    }
    const Type both = right.form == Form::kUniform
                          ? MakeUniform(context, kinds, meet(left.keys[0], right.keys[0]),
                                        meet(left.values[0], right.values[0]))
                          : CombineElements(context, kinds, right, left,
                                            [&](Type x, Type y) { return meet(y, x); });
    return left.leading != nullptr && !both.empty() ? a : both;
  }
  if (right.form != Form::kUniform && !HaveSameLayout(left, right)) return kBottom;
  const Type both = CombineElements(context, kinds, left, right, meet);
  return a.has(Detail::kLiteral) && !both.empty() ? a : both;
}

Type IntersectClasses(TypeContext& context, Type a, Type b) {
  if (!a.has(Detail::kAwaitable) && !b.has(Detail::kAwaitable)) {
    return IntersectBounds(context, a, b).WithThis(a.is_this() || b.is_this());
  }
  // Only the library's wait handles have that detail, and they implement no interface.
  if (AsClassDetail(a).cls().is_interface || AsClassDetail(b).cls().is_interface) return kBottom;
  const Type handle = Intersection(context, AsClassDetail(a), AsClassDetail(b));
  if (handle.empty() || a.is_this()) return handle;
  return MakeAwaitableWithHandle(context, handle,
                                 Intersection(context, AwaitedType(a), AwaitedType(b)));
}

// Here `a` and `b` have the same kinds.
Type IntersectDetails(TypeContext& context, Type a, Type b) {
  if (b.has(Detail::kNone) || IsDetailSubtype(context, a, b)) return a;
  if (a.has(Detail::kNone) || IsDetailSubtype(context, b, a)) return b;
  if (a.Is(kFilledArray)) return IntersectArrays(context, a, b);
  return a.Is(kObj | kCls) ? IntersectClasses(context, a, b) : kBottom;
}

// The union of `part`, which may have a detail, and the kinds in `plain`, which have none.
Type AssembleType(Type part, Bits plain, bool irregular) {
  return part.WithBits(part.bits() | plain).WithIrregular(irregular);
}

// Only the kinds of an array's keys and values are kept.
Type FlattenDetail(TypeContext& context, Type type) {
  if (!IsArrayDetail(type)) return type.WithoutDetail();
  const Type part =
      MakeUniform(context, type.detailed_bits(), KeyType(context, type).WithoutDetail(),
                  ValueType(context, type).WithoutDetail());
  return AssembleType(part, type.bits() & ~Type::kDetailable, type.may_be_irregular());
}

}  // namespace

void TypeContext::Reset(const FaultSet& fault_set, int64_t fuel_amount) {
  arena.Reset();
  fuel.Fill(fuel_amount);
  faults = Faults(fault_set);
  if (!long_literals.empty()) long_literals.clear();
}

bool IsSubtype(TypeContext& context, Type a, Type b) {
  if (!a.Is(b.bits()) || (a.may_be_irregular() && !b.may_be_irregular())) return false;
  if (!a.Could(b.detailed_bits()) || a == b) return true;
  return IsDetailSubtype(context, a.Only(Type::kDetailable), b.Only(Type::kDetailable));
}

bool CouldBe(TypeContext& context, Type a, Type b) {
  const Bits common = a.bits() & b.bits();
  if (common == kBottom) return false;
  if (a.has(Detail::kNone) || b.has(Detail::kNone)) return true;
  if ((common & ~Type::kDetailable) != 0) return true;
  return !IntersectDetails(context, a.Only(common), b.Only(common)).empty();
}

Type Union(TypeContext& context, Type a, Type b) {
  if (a == b || b.empty()) return a;
  if (a.empty()) return b;
  const bool irregular = a.may_be_irregular() || b.may_be_irregular();
  const Bits kinds = a.bits() | b.bits();
  if (a.has(Detail::kNone) && b.has(Detail::kNone)) return Type(kinds).WithIrregular(irregular);
  if (IsSubtype(context, b, a)) return a;
  if (IsSubtype(context, a, b)) return b;
  const Type part = UniteDetails(context, a.Only(Type::kDetailable), b.Only(Type::kDetailable));
  if (HH_FAULT(context.faults, AwaitableUnionLosesNull) && a.has(Detail::kAwaitable) &&
      b.has(Detail::kAwaitable)) {
    return part;
  }
  return AssembleType(part, kinds & ~Type::kDetailable, irregular);
}

Type Intersection(TypeContext& context, Type a, Type b) {
  const Bits common = a.bits() & b.bits();
  const bool irregular = a.may_be_irregular() && b.may_be_irregular();
  const Bits kinds = common & Type::kDetailable;
  if (kinds == kBottom || b.has(Detail::kNone)) return a.Only(common).WithIrregular(irregular);
  const Type part = IntersectDetails(context, a.Only(kinds), b.Only(kinds));
  if (HH_FAULT(context.faults, IntersectionDropsSharedNull) && part.empty()) return kBottom;
  return AssembleType(part, common & ~Type::kDetailable, irregular);
}

Type Widen(TypeContext& context, Type a, Type b) {
  if (IsSubtype(context, b, a)) return a;
  const Type both = Union(context, a, b);
  Type widened = FlattenDetail(context, both);
  if (HH_FAULT(context.faults, WideningSubtypeShortcut) &&
      IsSubtype(context, a.Only(Type::kDetailable), b)) {
    widened = both;
  }
  // A type that nests up to the limit has not been stopped from growing.
  Check(DetailDepth(widened) < kMaxDetailDepth, "widening-diverged");
  return widened;
}

Type MakeAwaitable(TypeContext& context, Type result) {
  if (context.awaitable == nullptr) return kObj;
  return MakeAwaitableWithHandle(context, Type::SubclassOf(kObj, *context.awaitable), result);
}

Type AwaitedType(Type type) {
  if (!type.Could(kObj)) return kBottom;
  return type.has(Detail::kAwaitable) ? type.awaited() : kInitCell;
}

}  // namespace hhfuzz::opt
