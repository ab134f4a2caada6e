#include "optimizer/types/contains.h"

#include <bit>
#include <cmath>

namespace hhfuzz::opt {
namespace {

uint32_t GetStaticnessBit(const Value& value, uint32_t both) {
  return both & (value.is_counted() ? kCounted : kStatic);
}

uint32_t GetKindBit(const Value& value) {
  switch (value.kind()) {
    case Kind::kUninit:
      return kUninit;
    case Kind::kNull:
      return kNull;
    case Kind::kBool:
      return value.as_bool() ? kTrue : kFalse;
    case Kind::kInt:
      return kInt;
    case Kind::kDouble:
      return kDbl;
    case Kind::kString:
      return GetStaticnessBit(value, kStr);
    case Kind::kVec:
      return GetStaticnessBit(value, value.as_array().empty() ? kEmptyVec : kFilledVec);
    case Kind::kDict:
      return GetStaticnessBit(value, value.as_array().empty() ? kEmptyDict : kFilledDict);
    case Kind::kKeyset:
      return GetStaticnessBit(value, value.as_array().empty() ? kEmptyKeyset : kFilledKeyset);
    case Kind::kObject:
      return kObj;
    case Kind::kClass:
      return kCls;
    case Kind::kLazyClass:
      return kLazyCls;
    case Kind::kFunc:
      return kFunc;
    case Kind::kClsMeth:
      return kClsMeth;
    case Kind::kRFunc:
      return kRFunc;
    case Kind::kRClsMeth:
      return kRClsMeth;
    case Kind::kEnumClassLabel:
      return kLabel;
    case Kind::kFailed:
      break;
  }
  return 0;
}

TypeMismatch MismatchUnless(bool fits) { return fits ? TypeMismatch::kNone : TypeMismatch::kOther; }

TypeMismatch FindMismatchAt(const Elements& elements, size_t index, const Array& array,
                            uint32_t at) {
  const TypeMismatch of_key =
      elements.keys.empty() ? TypeMismatch::kNone
                            : FindTypeMismatch(elements.keys[index], array.key_at(at), nullptr);
  if (of_key != TypeMismatch::kNone) return of_key;
  return FindTypeMismatch(elements.values[index], array.value_at(at), nullptr);
}

TypeMismatch FindElementsMismatch(const Elements& elements, const Array& array) {
  const bool is_uniform = elements.form == Elements::Form::kUniform;
  if (!is_uniform && array.size() != elements.values.size()) return TypeMismatch::kOther;
  const size_t leading = elements.leading != nullptr ? elements.leading->keys.size() : 0;
  if (array.size() < leading) return TypeMismatch::kOther;
  size_t i = 0;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at), ++i) {
    TypeMismatch mismatch = FindMismatchAt(elements, is_uniform ? 0 : i, array, at);
    if (mismatch == TypeMismatch::kNone && leading != 0) {
      mismatch = i < leading ? FindMismatchAt(*elements.leading, i, array, at)
                             : FindMismatchAt(*elements.trailing, 0, array, at);
    }
    if (mismatch != TypeMismatch::kNone) return mismatch;
  }
  return TypeMismatch::kNone;
}

TypeMismatch FindClassMismatch(Type type, const ClassRef& cls, const ClassRef* late_bound) {
  for (const ClassInfo* interface : type.additional_interfaces()) {
    if (!cls.IsA(interface->name->view())) return TypeMismatch::kOther;
  }
  const String& name = *type.cls().name;
  if (cls.name != &name &&
      !(type.has(Detail::kExact) ? cls.name->EqualsIgnoringCase(name) : cls.IsA(name.view()))) {
    return TypeMismatch::kOther;
  }
  return type.is_this() && &cls != late_bound ? TypeMismatch::kLateBinding : TypeMismatch::kNone;
}

// Nothing in a program can tell one NaN from another.
TypeMismatch FindDoubleMismatch(double a, double b) {
  if (std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b)) return TypeMismatch::kNone;
  return a == b ? TypeMismatch::kZeroSign : MismatchUnless(std::isnan(a) && std::isnan(b));
}

TypeMismatch FindLiteralMismatch(const Value& literal, const Value& value) {
  if (Identical(literal, value)) return TypeMismatch::kNone;
  if (literal.kind() != value.kind()) return TypeMismatch::kOther;
  if (value.is_double()) return FindDoubleMismatch(literal.as_double(), value.as_double());
  if (!value.is_array()) return TypeMismatch::kOther;
  const Array& a = literal.as_array();
  const Array& b = value.as_array();
  if (a.size() != b.size()) return TypeMismatch::kOther;
  for (uint32_t i = a.first(), j = b.first(); i != a.end(); i = a.next(i), j = b.next(j)) {
    const TypeMismatch mismatch = FindLiteralMismatch(a.value_at(i), b.value_at(j));
    if (mismatch != TypeMismatch::kNone) return mismatch;
  }
  return TypeMismatch::kOther;
}

}  // namespace

TypeMismatch FindTypeMismatch(Type type, const Value& value, const ClassRef* late_bound) {
  const uint32_t bit = GetKindBit(value);
  if ((type.bits() & bit) == 0) {
    return (type.AnyStaticness().bits() & bit) != 0 ? TypeMismatch::kStaticness
                                                    : TypeMismatch::kOther;
  }
  if (value.is_array() && value.as_array().has_legacy_mark() && !type.may_be_irregular()) {
    return TypeMismatch::kOther;
  }
  if ((Type::kDetailable & bit) == 0) return TypeMismatch::kNone;
  switch (type.detail()) {
    case Detail::kNone:
      return TypeMismatch::kNone;
    case Detail::kInt:
      return MismatchUnless(value.as_int() == type.integer());
    case Detail::kDouble:
      return FindDoubleMismatch(value.as_double(), type.real());
    case Detail::kName:
      return MismatchUnless(value.as_string().Equals(type.string()));
    case Detail::kLiteral:
      if (&value.as_array() == &type.literal()) return TypeMismatch::kNone;
      return FindLiteralMismatch(Value::Of(type.literal()), value);
    case Detail::kElements:
      return FindElementsMismatch(type.elements(), value.as_array());
    case Detail::kExact:
    case Detail::kSubclass:
      return FindClassMismatch(type, value.is_object() ? value.as_object().cls() : value.as_class(),
                               late_bound);
    case Detail::kAwaitable:
      return FindTypeMismatch(type.wait_handle(), value, late_bound);
  }
  return TypeMismatch::kOther;
}

}  // namespace hhfuzz::opt
