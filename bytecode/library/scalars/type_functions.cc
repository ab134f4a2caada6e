// Functions that test, name, convert or hide the type of a value.

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

template <IsTypeOp kOp>
Value Is(Host& host, const NativeCall& call) {
  HH_TRY(matches, IsType(host, call.args[0], kOp));
  return Value::Bool(*matches);
}

Value IsNumeric(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (!value.is_string()) return Value::Bool(IsNumber(value));
  HH_DO(host.ChargeBytes(value.as_string().size()));
  return Value::Bool(!ParseNumeric(value.as_string().view()).number.is_uninit());
}

// Whether the keys are 0, 1, 2 and so on, in that order.
Value IsListLike(Host& host, const NativeCall& call) {
  if (!call.args[0].is_array() || call.args[0].is_vec()) return Value::Bool(call.args[0].is_vec());
  const Array& array = call.args[0].as_array();
  HH_DO(host.Charge(array.size()));
  int64_t expected = 0;
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!Identical(array.key_at(at), Value::Int(expected++))) return Value::Bool(false);
  }
  return Value::Bool(true);
}

Value GetType(Host& host, const NativeCall& call) {
  return host.NewString(GetTypeName(call.args[0]));
}

Value BoolVal(Host& /*host*/, const NativeCall& call) { return Value::Bool(ToBool(call.args[0])); }

Value IntVal(Host& host, const NativeCall& call) {
  HH_TRY(decimal, ToInt(host, call.args[0]));
  if (!call.args[0].is_string()) return Value::Int(*decimal);
  const auto base = static_cast<int>(call.args[1].as_int());
  return Value::Int(std::strtoll(call.args[0].as_string().data(), nullptr, base));
}

Value FloatVal(Host& host, const NativeCall& call) {
  HH_TRY(real, ToDouble(host, call.args[0]));
  return Value::Double(*real);
}

Value StrVal(Host& host, const NativeCall& call) { return ToString(host, call.args[0]); }

Value ArrayKeyCast(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (value.is_string()) {
    HH_DO(host.ChargeBytes(value.as_string().size()));
    const std::optional<int64_t> number = ParseCanonicalInt(value.as_string().view());
    return number ? Value::Int(*number) : value;
  }
  if (value.is_null()) return host.NewString("");
  if (IsClassPointer(value)) return ClassToString(host, value, "array_key_cast");
  if (value.kind() == Kind::kEnumClassLabel) {
    return host.Throw("InvalidArgumentException",
                      "Enum Class Labels cannot be cast to an array key");
  }
  if (value.is_double()) return Value::Int(DoubleToInt(value.as_double()));
  if (value.is_bool() || value.is_int()) return Value::Int(value.as_int());
  return host.Throw(
      "InvalidArgumentException",
      value.kind() == Kind::kRFunc
          ? "Reified functions cannot be cast to an array key"
          : absl::StrCat(InternalTypeName(value), "s cannot be cast to an array-key"));
}

template <bool kMarked>
Value SetLegacyMark(Host& host, const NativeCall& call) {
  return MarkLegacy(host, call.args[0], call.args[1], kMarked);
}

Value Launder(Host& /*host*/, const NativeCall& call) { return call.args[0]; }
Value LaunderInOut(Host& /*host*/, const NativeCall& /*call*/) { return Value::Null(); }

using enum IsTypeOp;
using enum Effects;
constexpr NativeDecl kTypeFunctionRows[] = {
    {"is_null(readonly mixed $var)[]: bool", kPure, Is<kNull>},
    {"is_bool(readonly mixed $var)[]: bool", kPure, Is<kBool>},
    {"is_int(readonly mixed $var)[]: bool", kPure, Is<kInt>},
    {"is_integer(readonly mixed $var)[]: bool", kPure, Is<kInt>},
    {"is_long(readonly mixed $var)[]: bool", kPure, Is<kInt>},
    {"is_float(readonly mixed $var)[]: bool", kPure, Is<kDbl>},
    {"is_double(readonly mixed $var)[]: bool", kPure, Is<kDbl>},
    {"is_real(readonly mixed $var)[]: bool", kPure, Is<kDbl>},
    {"is_string(readonly mixed $var)[]: bool", kPure, Is<kStr>},
    {"is_scalar(readonly mixed $var)[]: bool", kPure, Is<kScalar>},
    {"is_array(readonly mixed $var): bool", kPure, Is<kArrLike>},
    {"is_object(readonly mixed $var)[]: bool", kPure, Is<kObj>},
    {"is_resource(readonly mixed $var)[]: bool", kPure, Is<kRes>},
    {"is_numeric(readonly mixed $var)[]: bool", kPure, IsNumeric},
    {"HH\\is_vec(readonly mixed $var)[]: bool", kPure, Is<kVec>},
    {"HH\\is_dict(readonly mixed $var)[]: bool", kPure, Is<kDict>},
    {"HH\\is_keyset(readonly mixed $var)[]: bool", kPure, Is<kKeyset>},
    {"HH\\is_varray(readonly mixed $var): bool", kPure, Is<kVec>},
    {"HH\\is_darray(readonly mixed $var): bool", kPure, Is<kDict>},
    {"..2024 HH\\is_vec_or_varray(readonly mixed $var)[]: bool", kPure, Is<kVec>},
    {"..2024 HH\\is_dict_or_darray(readonly mixed $var)[]: bool", kPure, Is<kDict>},
    {"HH\\is_any_array(readonly mixed $var)[]: bool", kPure, Is<kArrLike>},
    {"HH\\is_php_array(readonly mixed $var)[]: bool", kPure, Is<kLegacyArrLike>},
    {"HH\\is_list_like(readonly mixed $var)[]: bool", kPure, IsListLike},
    {"..2024 HH\\is_fun(readonly mixed $var)[]: bool", kPure, Is<kFunc>},
    {"..2024 HH\\is_class(readonly mixed $var)[]: bool", kPure, Is<kClass>},
    {"..2024 HH\\is_class_meth(readonly mixed $var)[]: bool", kPure, Is<kClsMeth>},
    {"HH\\is_array_marked_legacy(mixed $v)[]: bool", kPure, Is<kLegacyArrLike>},
    {"HH\\array_mark_legacy(mixed $v, bool $recursive = false)[]: mixed", kPure,
     SetLegacyMark<true>},
    {"HH\\array_unmark_legacy(mixed $v, bool $recursive = false)[]: mixed", kPure,
     SetLegacyMark<false>},
    {"gettype(readonly mixed $v)[]: string", kPure, GetType},
    {"..2024 boolval(mixed $var)[]: bool", kPure, BoolVal},
    {"2026.. HH\\legacy_is_truthy(readonly mixed $val)[]: bool", kPure, BoolVal},
    {"intval(mixed $var, int $base = 10)[]: int", kPure, IntVal},
    {"floatval(mixed $var)[]: float", kPure, FloatVal},
    {"doubleval(mixed $var)[]: float", kPure, FloatVal},
    {"strval(mixed $var)[]: string", kPure, StrVal},
    {"HH\\array_key_cast(mixed $key)[]: arraykey", kPure, ArrayKeyCast},
    {"__hhvm_intrinsics\\launder_value(mixed $value): mixed", kAny, Launder},
    {"__hhvm_intrinsics\\launder_value_inout(inout mixed $value): void", kAny, LaunderInOut},
};

}  // namespace

absl::Span<const NativeDecl> TypeFunctionRows() { return kTypeFunctionRows; }

}  // namespace hhfuzz
