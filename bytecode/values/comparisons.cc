// The comparison operators of operators.h.
//
// HHVM treats an array as equal to itself without comparing elements, so an array that holds NaN
// equals itself and no copy of itself. An optimizer may merge or split such arrays, so the host is
// notified whenever a result depends on array identity.

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "bytecode/values/array.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

// The number of elements that are charged as one step.
constexpr int64_t kElementsPerStep = 4;

template <typename T>
int CompareThreeWay(const T& left, const T& right) {
  return left == right ? 0 : (left > right ? 1 : -1);
}

// Numeric strings compare as numbers, unless overflow has made the numbers meaningless.
int OrderOfStrings(absl::string_view left, absl::string_view right) {
  const auto is_finite = [](const Numeric& parsed) {
    return !parsed.number.is_uninit() && std::isfinite(NumberAsDouble(parsed.number));
  };
  const Numeric a = ParseNumeric(left);
  const Numeric b = is_finite(a) ? ParseNumeric(right) : Numeric{};
  if (!is_finite(b)) return CompareThreeWay(left.compare(right), 0);
  if (a.number.is_int() && b.number.is_int())
    return CompareThreeWay(a.number.as_int(), b.number.as_int());
  if (b.number.is_int() && a.overflow != 0) return a.overflow;
  if (a.number.is_int() && b.overflow != 0) return -b.overflow;
  const int order = CompareThreeWay(NumberAsDouble(a.number), NumberAsDouble(b.number));
  const bool both_overflow = a.overflow != 0 && a.overflow == b.overflow;
  return order == 0 && both_overflow ? CompareThreeWay(left.compare(right), 0) : order;
}

// A collection is comparable with its immutable counterpart.
CollectionType GetCollectionFamily(CollectionType type) {
  if (IsMapType(type)) return CollectionType::kMap;
  if (IsSetType(type)) return CollectionType::kSet;
  return type == CollectionType::kImmVector ? CollectionType::kVector : type;
}

uint32_t CountDynamicProperties(const Value& dynamic_properties) {
  return dynamic_properties.is_uninit() ? 0 : dynamic_properties.as_array().size();
}

// One comparison, with all those of the operands' parts. The operands must be held: a warning can
// run the program's code.
class Comparer {
 public:
  explicit Comparer(Host& host) : host_(host) {}

  // `strict` is ===, which also asks for the same order of keys, and for the same objects.
  Result<bool> Equal(const Value& a, const Value& b, bool strict) {
    if (IsStringish(a) && IsStringish(b)) return EqualNames(a, b);
    if (a.kind() != b.kind()) return false;
    if (a.is_double()) return a.as_double() == b.as_double();
    if (a.is_array()) return EqualArrays(a, b, strict);
    if (a.is_object() && !strict) return EqualObjects(a.as_object(), b.as_object());
    return Identical(a, b);
  }

  // The result of Cmp. The other operators ask for `true_order`, which lacks the quirk below.
  Result<int> Order(const Value& a, const Value& b, bool true_order = false) {
    if (a.is_int() && b.is_int()) return CompareThreeWay(a.as_int(), b.as_int());
    if (IsNumber(a) && IsNumber(b)) return CompareThreeWay(NumberAsDouble(a), NumberAsDouble(b));
    if (IsStringish(a) && IsStringish(b)) {
      HH_TRY(order, OrderNames(a, b));
      // HHVM passes this result through a bool when the right operand is a class pointer.
      return true_order || b.is_string() ? *order : std::abs(*order);
    }
    if (a.kind() != b.kind()) return ThrowIncomparable(a, b);
    if (a.is_null_or_uninit() || a.is_bool()) return CompareThreeWay(ToBool(a), ToBool(b));
    if (a.is_vec()) return OrderVecs(a.as_array(), b.as_array());
    if (a.is_object()) return OrderObjects(a, b);
    return ThrowUnordered(a.kind());
  }

 private:
  Failure ThrowIncomparable(const Value& a, const Value& b) {
    return host_.Throw("InvalidOperationException",
                       absl::StrCat("Cannot compare ", DescribeType(a), " and ", DescribeType(b),
                                    " using a relational operator"));
  }

  Failure ThrowUnordered(Kind kind) {
    absl::string_view what = "with enum class labels";
    if (kind == Kind::kDict) what = "to compare dicts";
    if (kind == Kind::kKeyset) what = "to compare keysets";
    if (kind == Kind::kFunc) what = "to compare funcs";
    if (kind == Kind::kClsMeth) what = "to compare a clsmeth";
    if (kind == Kind::kRClsMeth) what = "to compare a reified class meth";
    if (kind == Kind::kRFunc) what = "with reified functions";
    if (kind == Kind::kObject) {
      what = "to compare a collection with an integer, double, string, array, or object";
    }
    return host_.Throw(
        "InvalidOperationException",
        absl::StrCat("Cannot use relational comparison operators (<, <=, >, >=, <=>) ", what));
  }

  bool Enter(const Host::Nesting& nesting, const Array& array) {
    return nesting.Check() && host_.Charge(1 + array.size() / kElementsPerStep);
  }

  Result<bool> EqualNames(const Value& a, const Value& b) {
    if (a.is_string() != b.is_string())
      HH_DO(!ClassToString(host_, a.is_string() ? b : a, "comparison").failed());
    HH_DO(host_.ChargeBytes(std::min(StringOf(a).size(), StringOf(b).size())));
    return StringOf(a).Equals(StringOf(b));
  }

  Result<int> OrderNames(const Value& a, const Value& b) {
    if (!a.is_lazy_class() || !b.is_lazy_class()) {
      HH_DO(!ClassToString(host_, a, "comparison").failed() &&
            !ClassToString(host_, b, "comparison").failed());
    }
    HH_DO(host_.ChargeBytes(size_t{StringOf(a).size()} + StringOf(b).size()));
    return OrderOfStrings(StringOf(a).view(), StringOf(b).view());
  }

  Result<bool> HoldsNan(const Array& array) {
    const Host::Nesting nesting(host_);
    HH_DO(Enter(nesting, array));
    for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
      const Value& element = array.value_at(at);
      HH_TRY(found, element.is_array() ? HoldsNan(element.as_array()) : IsNan(element));
      if (*found) return true;
    }
    return false;
  }

  Result<bool> EqualArrays(const Value& a, const Value& b, bool strict) {
    if (a.cell() == b.cell()) {
      HH_TRY(holds_nan, HoldsNan(a.as_array()));
      HH_DO(!*holds_nan || host_.NoteNanIdentity());
      return true;
    }
    bool ended_at_nan = false;
    HH_TRY(equal, EqualElements(a.as_array(), b.as_array(), strict, ended_at_nan));
    // Only identical arrays could have been one allocation.
    if (ended_at_nan && Identical(a, b)) HH_DO(host_.NoteNanIdentity());
    return equal;
  }

  Result<bool> EqualElements(const Array& a, const Array& b, bool strict, bool& ended_at_nan) {
    if (a.size() != b.size()) return false;
    const Host::Nesting nesting(host_);
    HH_DO(Enter(nesting, a));
    for (uint32_t i = a.first(), j = b.first(); i != a.end(); i = a.next(i), j = b.next(j)) {
      const Value* other = &b.value_at(j);
      if (a.kind != Kind::kVec) {
        HH_TRY(same_key, Equal(a.key_at(i), b.key_at(j), /*strict=*/true));
        if (!*same_key) other = strict ? nullptr : b.Find(a.key_at(i));
        if (other == nullptr) return false;
      }
      HH_TRY(equal, Equal(a.value_at(i), *other, strict));
      if (*equal) continue;
      ended_at_nan = IsNan(*other);
      return false;
    }
    return true;
  }

  // Detects a pair of objects that recurs inside itself, whose comparison would not terminate.
  bool EnterObjects(const Object& a, const Object& b) {
    const std::pair pair(&a, &b);
    if (std::ranges::contains(open_objects_, pair)) {
      return host_.Fatal("infinite recursion detected");
    }
    open_objects_.push_back(pair);
    return true;
  }

  Result<bool> EqualObjects(const Object& a, const Object& b) {
    if (&a == &b) return true;
    const ClassRef& cls = a.cls();
    if (cls.collection && b.cls().collection) {
      if (GetCollectionFamily(*cls.collection) != GetCollectionFamily(*b.cls().collection))
        return false;
    } else if (&cls != &b.cls() || cls.is_closure) {
      return false;
    }
    HH_DO(EnterObjects(a, b));
    const Result<bool> equal = cls.collection ? EqualCollections(a, b) : EqualProperties(a, b);
    open_objects_.pop_back();
    return equal;
  }

  Result<bool> EqualCollections(const Object& a, const Object& b) {
    const Value left = a.slots()[Object::kElementsSlot];
    const Value right = b.slots()[Object::kElementsSlot];
    if (a.cls().collection != CollectionType::kPair)
      return EqualArrays(left, right, /*strict=*/false);
    bool ended_at_nan = false;  // Pairs share no array in HHVM.
    return EqualElements(left.as_array(), right.as_array(), /*strict=*/false, ended_at_nan);
  }

  Result<bool> EqualProperties(const Object& a, const Object& b) {
    const auto differ = [this](const Value& left, const Value& right) -> Result<int> {
      HH_TRY(equal, Equal(left, right, /*strict=*/false));
      return *equal ? 0 : 1;
    };
    HH_TRY(difference, FirstDifference(a, b, Host::PropertyOrder::kBySlot, differ));
    return *difference == 0;
  }

  Result<int> OrderVecs(const Array& a, const Array& b) {
    if (a.size() != b.size()) return CompareThreeWay(a.size(), b.size());
    const Host::Nesting nesting(host_);
    HH_DO(Enter(nesting, a));
    for (uint32_t at = 0; at < a.size(); ++at) {
      HH_TRY(order, Order(a.value_at(at), b.value_at(at)));
      if (*order != 0) return order;
    }
    return 0;
  }

  Result<int> OrderObjects(const Value& a, const Value& b) {
    const Object& left = a.as_object();
    const Object& right = b.as_object();
    if (left.cls().collection || right.cls().collection) return ThrowUnordered(Kind::kObject);
    if (&left == &right) return 0;
    if (&left.cls() != &right.cls()) return ThrowIncomparable(a, b);
    if (left.cls().is_closure) return 1;
    HH_DO(EnterObjects(left, right));
    const Result<int> order =
        FirstDifference(left, right, Host::PropertyOrder::kAsPrinted,
                        [this](const Value& x, const Value& y) { return Order(x, y); });
    open_objects_.pop_back();
    return order;
  }

  // The first result of `compare` that is not zero, over the properties of two objects of one
  // class.
  template <typename CompareValues>
  Result<int> FirstDifference(const Object& a, const Object& b, Host::PropertyOrder order,
                              CompareValues compare) {
    const Value left_dynamic = a.dynamic_properties();
    const Value right_dynamic = b.dynamic_properties();
    if (CountDynamicProperties(left_dynamic) != CountDynamicProperties(right_dynamic))
      return CompareThreeWay(CountDynamicProperties(left_dynamic),
                             CountDynamicProperties(right_dynamic));
    const Host::Nesting nesting(host_);
    HH_DO(nesting.Check() &&
          host_.Charge(1 + std::ssize(a.slots()) + CountDynamicProperties(left_dynamic)));
    for (uint32_t i = 0; const auto property = host_.DeclaredPropertyAt(a.cls(), order, i); ++i) {
      const Value left = a.slots()[property->slot];
      const Value right = b.slots()[property->slot];
      if (property->is_late_init && (left.is_uninit() || right.is_uninit())) {
        return host_.Throw(
            "InvalidOperationException",
            absl::StrCat("Accessing <<__LateInit>> property '", property->declarer->name->view(),
                         "::", property->name->view(), "' before initialization"));
      }
      HH_TRY(difference, compare(left, right));
      if (*difference != 0) return difference;
    }
    if (CountDynamicProperties(left_dynamic) == 0) return 0;
    const Array& dynamic = left_dynamic.as_array();
    for (uint32_t at = dynamic.first(); at != dynamic.end(); at = dynamic.next(at)) {
      const Value* other = right_dynamic.as_array().Find(dynamic.key_at(at));
      HH_TRY(difference, other != nullptr ? compare(dynamic.value_at(at), *other) : 1);
      if (*difference != 0) return difference;
    }
    return 0;
  }

  Host& host_;
  absl::InlinedVector<std::pair<const Object*, const Object*>, 4> open_objects_;
};

}  // namespace

Result<int> Order(Host& host, const Value& left, const Value& right) {
  return Comparer(host).Order(Value(left), Value(right));
}

Value Compare(Host& host, Op op, const Value& left, const Value& right) {
  if (left.is_int() && right.is_int()) return CompareNumbers(op, left.as_int(), right.as_int());
  const Value a = left;
  const Value b = right;
  if (op == Op::kSame || op == Op::kNSame || op == Op::kEq || op == Op::kNeq) {
    HH_TRY(equal, Comparer(host).Equal(a, b, op == Op::kSame || op == Op::kNSame));
    return Value::Bool(*equal == (op == Op::kSame || op == Op::kEq));
  }
  if (IsNumber(a) && IsNumber(b)) return CompareNumbers(op, NumberAsDouble(a), NumberAsDouble(b));
  // The order of objects is not symmetric, and HHVM computes $a > $b as $b < $a.
  const bool swapped = a.is_object() && b.is_object() && (op == Op::kGt || op == Op::kGte);
  HH_TRY(order, Comparer(host).Order(swapped ? b : a, swapped ? a : b, op != Op::kCmp));
  return CompareNumbers(op, swapped ? -*order : *order, 0);
}

}  // namespace hhfuzz
