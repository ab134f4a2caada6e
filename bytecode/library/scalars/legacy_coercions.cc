// HH\Lib\Legacy_FIXME: PHP's loose comparisons and arithmetic, which Hack's operators have dropped.
// Each comparison coerces its operands as PHP did, and then applies Hack's operator, which may
// still throw.

#include "bytecode/library/library.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

bool IsCallablePointer(const Value& value) {
  return value.kind() >= Kind::kFunc && value.kind() <= Kind::kRClsMeth;
}
bool IsPlainObject(const Value& value) {
  return value.is_object() && !value.as_object().cls().collection;
}
bool IsNumericString(const Value& value) {
  return value.is_string() && !ParseNumeric(value.as_string().view()).number.is_uninit();
}

// The number that a string starts with, or `otherwise`.
Value LeadingNumber(Host& host, const Value& stringish, const Value& otherwise = Value::Int(0)) {
  HH_TRY(string, ToString(host, stringish));
  HH_DO(host.ChargeBytes(string.as_string().size()));
  Value number = ParseNumeric(string.as_string().view(), TrailingText::kIgnored).number;
  return number.is_uninit() ? otherwise : number;
}

// The groups within which containers are compared element by element.
enum class Shape : uint8_t { kNone, kVec, kDict, kVector, kMap, kSet };

Shape GetShape(const Value& value) {
  if (value.is_vec()) return Shape::kVec;
  if (value.is_dict()) return Shape::kDict;
  if (!value.is_object() || IsPlainObject(value)) return Shape::kNone;
  const std::optional<CollectionType> type = value.as_object().cls().collection;
  if (type && IsMapType(*type)) return Shape::kMap;
  return type && IsSetType(*type) ? Shape::kSet : Shape::kVector;
}

// Unordered operands must fail every relation, so the comparison result depends on the relation
// tested.
enum class Relation : uint8_t { kLess, kGreater, kOrder, kEqual };

class LooseComparer {
 public:
  LooseComparer(Host& host, Relation relation) : host_(host), relation_(relation) {}

  // -1, 0 or 1.
  Result<int> Order(Value left, Value right) {
    const Host::Nesting nesting(host_);
    HH_DO(nesting.Check() && host_.Charge(1));
    const Host::HelperFrame frame(host_, R"(HH\Lib\Legacy_FIXME\__cast_and_compare)");
    if (right.is_null() && !IsStringish(left) && !left.is_object())
      return Order(std::move(left), Value::Bool(false));
    if (const Shape shape = GetShape(left);
        shape != Shape::kNone && shape == GetShape(right) &&
        (shape == Shape::kVec || relation_ == Relation::kEqual)) {
      return OrderElements(Value(*ContainerElements(left)), Value(*ContainerElements(right)));
    }
    if (IsPlainObject(left) && IsPlainObject(right) && left.cell() != right.cell()) {
      return OrderObjects(left.as_object(), right.as_object());
    }
    HH_DO(Coerce(left, right));
    HH_TRY(result,
           Compare(host_, relation_ == Relation::kEqual ? Op::kNeq : Op::kCmp, left, right));
    if (IsNan(left) || IsNan(right)) return relation_ == Relation::kLess ? 1 : -1;
    return static_cast<int>(result.as_int());
  }

 private:
  int Unordered() const { return relation_ == Relation::kGreater ? -1 : 1; }

  static bool AreUnordered(const Object& left, const Object& right) {
    return &left.cls() != &right.cls() || left.cls().is_closure;
  }

  Result<int> OrderElements(const Value& left, const Value& right) {
    const Array& left_array = left.as_array();
    const Array& right_array = right.as_array();
    if (left_array.size() != right_array.size())
      return left_array.size() > right_array.size() ? 1 : -1;
    for (uint32_t at = left_array.first(); at != left_array.end(); at = left_array.next(at)) {
      const Value& element = left_array.value_at(at);
      const Value* other = right_array.Find(left_array.key_at(at));
      if (other == nullptr) return 1;
      HH_TRY(order, Order(element, *other));
      if (*order == 0) continue;
      const bool flips = relation_ == Relation::kGreater && element.is_object() &&
                         other->is_object() &&
                         AreUnordered(element.as_object(), other->as_object());
      return flips ? -*order : *order;
    }
    return 0;
  }

  Result<int> OrderObjects(const Object& left, const Object& right) {
    if (AreUnordered(left, right)) return Unordered();
    HH_TRY(left_properties, host_.Properties(left));
    HH_TRY(right_properties, host_.Properties(right));
    const Array& left_array = left_properties.as_array();
    const Array& right_array = right_properties.as_array();
    if (left_array.size() != right_array.size())
      return left_array.size() > right_array.size() ? 1 : -1;
    const Array& iterated = relation_ == Relation::kGreater ? right_array : left_array;
    for (uint32_t at = iterated.first(); at != iterated.end(); at = iterated.next(at)) {
      const Value* a = left_array.Find(iterated.key_at(at));
      const Value* b = right_array.Find(iterated.key_at(at));
      if (a == nullptr || b == nullptr) return Unordered();
      HH_TRY(order, Order(*a, *b));
      if (*order == 0) continue;
      if (!IsNan(*a) && !IsNan(*b)) return order;
      return relation_ == Relation::kGreater && *order == -1 ? 1 : -1;
    }
    return 0;
  }

  bool Coerce(Value& left, Value& right) {
    if (right.is_null() || right.is_bool()) return CoerceToBool(right, left);
    if (left.is_null() && IsCallablePointer(right)) return true;
    if (left.is_null() || left.is_bool()) return CoerceToBool(left, right);
    const bool for_equality = relation_ == Relation::kEqual;
    if (for_equality && IsNumericString(left) && IsNumericString(right)) {
      HH_DO(Replace(left, LeadingNumber(host_, left)));
    }
    HH_DO(CoerceTowards(left, right) && CoerceTowards(right, left));
    if (for_equality && IsNumber(left) && IsNumber(right) && left.kind() != right.kind()) {
      left = Value::Double(NumberAsDouble(left));
      right = Value::Double(NumberAsDouble(right));
    }
    return true;
  }

  // `simple` is null or a bool.
  bool CoerceToBool(Value& simple, Value& other) {
    if (simple.is_null() && IsStringish(other)) return Replace(simple, host_.NewString(""));
    const bool is_true = ToBool(other) || (simple.is_null() && other.is_object());
    simple = Value::Bool(ToBool(simple));
    if (!IsCallablePointer(other) && (!other.is_array() || relation_ == Relation::kEqual)) {
      other = Value::Bool(is_true);
    }
    return true;
  }

  // Converts `value` to a number if it is a string and `other` is a number, or to the type of
  // `other` if it is an object.
  bool CoerceTowards(Value& value, Value& other) {
    if (IsStringish(value) && IsNumber(other)) return Replace(value, LeadingNumber(host_, value));
    if (!IsPlainObject(value)) return true;
    if (other.is_int()) return !ToInt(host_, value).failed();  // No object allows either cast.
    if (other.is_double()) return !ToDouble(host_, value).failed();
    if (!IsStringish(other)) return true;
    HH_TRY(has_text, host_.HasMethod(value.as_object().cls(), "__toString"));
    if (*has_text) return Replace(value, ToString(host_, value));
    value = Value::Bool(true);
    other = Value::Bool(false);
    return true;
  }

  static bool Replace(Value& target, Value result) {
    target = std::move(result);
    return !target.failed();
  }

  Host& host_;
  Relation relation_;
};

template <Op kOp, Relation kAsked>
Value LooseCompare(Host& host, const NativeCall& call) {
  const Value& left = call.args[0];
  const Value& right = call.args[1];
  if (kAsked != Relation::kEqual &&
      ((IsNumber(left) && IsNumber(right)) || (IsStringish(left) && IsStringish(right)))) {
    return Compare(host, kOp, left, right);
  }
  HH_TRY(order, LooseComparer(host, kAsked).Order(left, right));
  return CompareNumbers(kOp, *order, 0);
}

Value CastForArithmetic(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (value.is_null() || value.is_bool()) return Value::Int(ToBool(value) ? 1 : 0);
  return IsStringish(value) ? LeadingNumber(host, value) : value;
}

Value CastForExponent(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  const bool is_zero =
      value.is_array() || value.kind() == Kind::kFunc || value.kind() == Kind::kRFunc;
  return is_zero ? Value::Int(0) : CastForArithmetic(host, call);
}

template <IncDecOp kOp>
Value LooseStep(Host& host, const NativeCall& call) {
  constexpr bool kUp = kOp == IncDecOp::kPreInc;
  Value value = call.args[0];
  if (kUp && value.is_null()) return Value::Int(1);
  if (value.is_string() && value.as_string().size() == 0) {
    return kUp ? host.NewString("1") : Value::Int(-1);
  }
  if (IsNumericString(value)) value = LeadingNumber(host, value);
  return value.failed() ? value : IncDec(host, kOp, value);
}

Value StrToNumeric(Host& host, const NativeCall& call) {
  return LeadingNumber(host, call.args[0], Value::Null());
}

using enum Effects;
constexpr NativeDecl kLegacyCoercionRows[] = {
    {R"(hack HH\Lib\Legacy_FIXME\lt(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kLt, Relation::kLess>},
    {R"(hack HH\Lib\Legacy_FIXME\lte(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kLte, Relation::kLess>},
    {R"(hack HH\Lib\Legacy_FIXME\gt(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kGt, Relation::kGreater>},
    {R"(hack HH\Lib\Legacy_FIXME\gte(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kGte, Relation::kGreater>},
    {R"(hack HH\Lib\Legacy_FIXME\cmp(mixed $l, mixed $r)[]: int)", kPure,
     LooseCompare<Op::kCmp, Relation::kOrder>},
    {R"(hack HH\Lib\Legacy_FIXME\eq(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kEq, Relation::kEqual>},
    {R"(hack HH\Lib\Legacy_FIXME\neq(mixed $l, mixed $r)[]: bool)", kPure,
     LooseCompare<Op::kNeq, Relation::kEqual>},
    {R"(hack HH\Lib\Legacy_FIXME\cast_for_arithmetic(mixed $value)[]: mixed)", kPure,
     CastForArithmetic},
    {R"(hack HH\Lib\Legacy_FIXME\cast_for_exponent(mixed $value)[]: mixed)", kPure,
     CastForExponent},
    {R"(hack HH\Lib\Legacy_FIXME\increment(mixed $value)[]: mixed)", kPure,
     LooseStep<IncDecOp::kPreInc>},
    {R"(hack HH\Lib\Legacy_FIXME\decrement(mixed $value)[]: mixed)", kPure,
     LooseStep<IncDecOp::kPreDec>},
    {R"(HH\str_to_numeric(string $str)[]: ?num)", kPure, StrToNumeric},
};

}  // namespace

absl::Span<const NativeDecl> LegacyCoercionRows() { return kLegacyCoercionRows; }

}  // namespace hhfuzz
