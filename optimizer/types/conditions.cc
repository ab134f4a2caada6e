// What the outcome of a condition says about a type.

#include <cmath>

#include "absl/container/inlined_vector.h"
#include "bytecode/library/library.h"
#include "optimizer/types/arrays.h"
#include "optimizer/types/lattice.h"

namespace hhfuzz::opt {
namespace {

bool IsFalsyConstant(Type type) {
  if (type.has(Detail::kInt)) return type.integer() == 0;
  if (type.has(Detail::kDouble)) return type.real() == 0;
  return type.has(Detail::kName) && type.Could(kStr) &&
         (type.string().view().empty() || type.string().view() == "0");
}

// Only objects of the library, such as collections, can be false.
bool HasOnlyTruthyObjects(Type type) {
  return type.has_class() && !type.cls().is_interface &&
         (type.cls().library_base == nullptr || type.cls().is_closure);
}

Type SamePart(TypeContext& context, Type type, Type compared, bool nested);

Type SameDoubles(const TypeContext& context, Type type, Type other, bool nested) {
  // Within an array, NaN is the same as itself if the two arrays are one allocation.
  const auto is_nan = [](Type t) { return t.has(Detail::kDouble) && std::isnan(t.real()); };
  if (is_nan(type) || is_nan(other)) return nested ? type : kBottom;
  if (!other.has(Detail::kDouble)) return type;
  if (type.has(Detail::kDouble)) {
    bool same = type.real() == other.real();
    if (HH_FAULT(context.faults, SeedSameFoldsAcrossSignedZeros)) same = type == other;
    return same ? type : kBottom;
  }
  if (HH_FAULT(context.faults, SeedSamePinsSignInArrays) && nested) return other;
  if (HH_FAULT(context.faults, SameZeroPinsSign) && !nested) return other;
  return other.real() == 0 ? type : other;
}

const String* GetName(Type type) {
  if (type.has(Detail::kName)) return &type.string();
  return type.has(Detail::kExact) ? type.cls().name : nullptr;
}

Type SameNames(TypeContext& context, Type type, Type other) {
  if (type.Is(kCls) && other.Is(kCls)) return Intersection(context, type, other);
  if (HH_FAULT(context.faults, SeedClassNeverSameAsLazyClass) && type.Is(kClassLike) &&
      other.Is(kClassLike)) {
    return Intersection(context, type, other);
  }
  const String* own = GetName(type);
  const String* name = GetName(other);
  if (name == nullptr) return type;
  if (own != nullptr) {
    const bool strings = type.Is(kStr) && other.Is(kStr);
    return (strings ? own->Equals(*name) : own->EqualsIgnoringCase(*name)) ? type : kBottom;
  }
  return type.Is(kStr) && other.Is(kStr) ? Type::Named(type.bits(), *name) : type;
}

Type SameArrays(TypeContext& context, Type type, Type other) {
  const std::optional<uint32_t> size = FilledSize(other);
  if (!size.has_value() || *size > kMaxElements) {
    const bool is_plain = type.has(Detail::kNone) || other.has(Detail::kNone);
    return is_plain || !SamePart(context, ValueType(context, type), ValueType(context, other), true)
                            .empty()
               ? type
               : kBottom;
  }
  if (FilledSize(type).value_or(*size) != *size) return kBottom;
  const Elements& own = GetElements(context, type);
  const Elements& layout = GetElements(context, other);
  absl::InlinedVector<Type, 16> keys;
  absl::InlinedVector<Type, 16> values;
  for (size_t i = 0; i < *size; ++i) {
    const size_t index = own.form == Elements::Form::kUniform ? 0 : i;
    if (!layout.keys.empty()) {
      keys.push_back(Intersection(context, own.keys[index], layout.keys[i].AnyStaticness()));
    }
    values.push_back(SamePart(context, own.values[index], layout.values[i], true));
  }
  const Type result = keys.empty() ? MakeTuple(context, type.bits(), values)
                                   : MakeShape(context, type.bits(), keys, values);
  if (type.has(Detail::kLiteral) && !result.empty()) return type;
  return result.WithIrregular(type.may_be_irregular());
}

Type SamePart(TypeContext& context, Type type, Type compared, bool nested) {
  context.fuel.Burn(1, "type-fuel");
  Type other = compared.AnyStaticness();
  if (HH_FAULT(context.faults, SameRespectsStaticness)) other = compared;
  constexpr Bits kSpecial = kDbl | kStringLike | kFilledArray;
  Type result =
      Intersection(context, type.Without(kSpecial), other.Without(kSpecial).WithIrregular(true));
  if (type.Could(kDbl) && other.Could(kDbl)) {
    result =
        Union(context, result, SameDoubles(context, type.Only(kDbl), other.Only(kDbl), nested));
  }
  if (type.Could(kStringLike) && other.Could(kStringLike)) {
    result =
        Union(context, result, SameNames(context, type.Only(kStringLike), other.Only(kStringLike)));
  }
  const Bits arrays = type.bits() & other.bits() & kFilledArray;
  if (arrays != kBottom) {
    const Type filled = SameArrays(context, type.Only(arrays), other.Only(arrays));
    if (HH_FAULT(context.faults, CouldBeForgetsEmptyArray) && filled.empty()) {
      return result.Without(kEmptyArray);
    }
    result = Union(context, result, filled);
  }
  return result;
}

}  // namespace

Type TruthyPart(Type type) {
  const Bits falsy = kUninit | kNull | kFalse | kEmptyArray;
  return type.Without(IsFalsyConstant(type) ? falsy | Type::kDetailable : falsy);
}

Type FalsyPart(TypeContext& context, Type type) {
  Bits kinds = kUninit | kNull | kFalse | kEmptyArray;
  if (!HasOnlyTruthyObjects(type)) kinds |= kObj;
  if (type.has(Detail::kNone) || IsFalsyConstant(type)) kinds |= kNum | kStr;
  const Type falsy = type.Only(kinds);
  Type zero;
  if ((falsy.bits() & Type::kDetailable) == kInt) zero = Type::Int(0);
  if (HH_FAULT(context.faults, SeedFalsyFloatIsPositiveZero) &&
      falsy.Only(Type::kDetailable) == Type(kDbl)) {
    zero = Type::Double(0);
  }
  if (HH_FAULT(context.faults, SeedFalsyStringIsEmpty) &&
      falsy.Only(Type::kDetailable) == Type(kStr)) {
    zero = Type::Named(kStr, Library::pool().string(StringId::kEmpty));
  }
  return zero.empty() ? falsy : zero.WithBits(falsy.bits()).WithIrregular(falsy.may_be_irregular());
}

Type PartSameAs(TypeContext& context, Type type, Type other) {
  return SamePart(context, type, other, false);
}

}  // namespace hhfuzz::opt
