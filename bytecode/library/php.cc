#include "bytecode/library/php.h"

#include <array>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/library/library.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

Failure FailAsUnsupported(Host& host, absl::string_view feature) {
  return host.Fatal(absl::StrCat(kPhpFeaturePrefix, feature));
}

bool IsPhpArray(const Value& value) {
  return value.is_dict() && value.as_array().has_legacy_mark();
}
bool IsScalar(const Value& value) {
  return value.is_null() || value.is_bool() || IsNumber(value) || value.is_string();
}

Value ToPhpNumber(Host& host, const Value& value) {
  if (IsNumber(value)) return value;
  if (!IsScalar(value)) return FailAsUnsupported(host, "coercion of arrays and objects to numbers");
  if (!value.is_string()) return Value::Int(ToBool(value) ? 1 : 0);
  HH_DO(host.ChargeBytes(value.as_string().size()));
  const Value number = ParseNumeric(value.as_string().view(), TrailingText::kIgnored).number;
  return number.is_uninit() ? Value::Int(0) : number;
}

bool Overflows(Op op, int64_t left, int64_t right) {
  int64_t result = 0;
  if (op == Op::kAdd) return __builtin_add_overflow(left, right, &result);
  if (op == Op::kSub) return __builtin_sub_overflow(left, right, &result);
  return __builtin_mul_overflow(left, right, &result);
}

enum class Overflow : uint8_t { kWraps, kToFloat };

Value Calculate(Host& host, Op op, Overflow overflow, const Value& a, const Value& b) {
  const bool is_bitwise = op == Op::kBitAnd || op == Op::kBitOr || op == Op::kBitXor;
  if (is_bitwise && a.is_string() && b.is_string()) return Arithmetic(host, op, a, b);
  HH_TRY(left, ToPhpNumber(host, a));
  HH_TRY(right, ToPhpNumber(host, b));
  if (overflow == Overflow::kToFloat && left.is_int() && right.is_int() &&
      Overflows(op, left.as_int(), right.as_int())) {
    left = Value::Double(NumberAsDouble(left));
  }
  return Arithmetic(host, op, left, right);
}

template <Op kOp, Overflow kOverflow = Overflow::kWraps>
Value Binary(Host& host, const NativeCall& call) {
  return Calculate(host, kOp, kOverflow, call.args[0], call.args[1]);
}

template <Op kOp, Overflow kOverflow>
Value Step(Host& host, const NativeCall& call) {
  if (!IsNumber(call.args[0])) return FailAsUnsupported(host, "coercions in ++ and --");
  return Calculate(host, kOp, kOverflow, call.args[0], Value::Int(1));
}

Value Join(Host& host, const NativeCall& call) {
  HH_DO(Concat(host, call.args[0], call.args[1]));
  return call.args[0];
}

// Brings both operands of a loose comparison to numbers or to strings.
bool CoerceForComparison(Host& host, Value& left, Value& right) {
  const auto replace = [](Value& target, Value result) {
    target = std::move(result);
    return !target.failed();
  };
  for (const auto& [operand, other] : {std::pair(&left, &right), std::pair(&right, &left)}) {
    if (operand->is_null() && other->is_string()) HH_DO(replace(*operand, host.NewString("")));
    if (operand->is_object() && other->is_string())
      HH_DO(replace(*operand, ToString(host, *operand)));
  }
  const auto fits = [](const Value& value) { return IsScalar(value) || IsPhpArray(value); };
  if (fits(left) && fits(right) &&
      (left.is_null() || left.is_bool() || right.is_null() || right.is_bool())) {
    left = Value::Int(ToBool(left) ? 1 : 0);
    right = Value::Int(ToBool(right) ? 1 : 0);
    return true;
  }
  if (!IsScalar(left) || !IsScalar(right)) {
    return FailAsUnsupported(host, "loose comparison of arrays and objects");
  }
  if (left.is_string() && right.is_string()) {
    HH_DO(host.ChargeBytes(left.as_string().size() + right.as_string().size()));
    const Numeric a = ParseNumeric(left.as_string().view());
    const Numeric b = ParseNumeric(right.as_string().view());
    if (a.number.is_uninit() || b.number.is_uninit()) return true;
    if (a.overflow != 0 || b.overflow != 0)
      return FailAsUnsupported(host, "coercion of huge numeric strings");
  }
  HH_DO(replace(left, ToPhpNumber(host, left)) && replace(right, ToPhpNumber(host, right)));
  if (left.kind() != right.kind()) {
    left = Value::Double(NumberAsDouble(left));
    right = Value::Double(NumberAsDouble(right));
  }
  return true;
}

template <Op kOp>
Value Loose(Host& host, const NativeCall& call) {
  HH_DO(CoerceForComparison(host, call.args[0], call.args[1]));
  return Compare(host, kOp, call.args[0], call.args[1]);
}

// `a` and `b` must be equal under the 2024 operator, which ignores the legacy mark.
Result<bool> HaveSameMarks(Host& host, const Value& a, const Value& b) {
  if (!a.is_array()) return true;
  const Host::Nesting nesting(host);
  HH_DO(nesting.Check() && host.Charge(a.as_array().size()));
  if (IsPhpArray(a) != IsPhpArray(b)) return false;
  const Array& operand = a.as_array();
  for (uint32_t at = operand.first(); at != operand.end(); at = operand.next(at)) {
    HH_TRY(same, HaveSameMarks(host, operand.value_at(at), *b.as_array().Find(operand.key_at(at))));
    if (!*same) return false;
  }
  return true;
}

template <bool kExpected>
Value Strict(Host& host, const NativeCall& call) {
  HH_TRY(same, Compare(host, Op::kSame, call.args[0], call.args[1]));
  if (!same.as_bool()) return Value::Bool(!kExpected);
  HH_TRY(marks, HaveSameMarks(host, call.args[0], call.args[1]));
  return Value::Bool(*marks == kExpected);
}

Value Key(Host& host, const NativeCall& call) {
  const Value& key = call.args[1];
  if (!IsPhpArray(call.args[0]) || key.is_int()) return key;
  if (!key.is_string()) return FailAsUnsupported(host, "coercion of array keys");
  const std::optional<int64_t> number = ParseCanonicalInt(key.as_string().view());
  return number ? Value::Int(*number) : key;
}

Value CastArray(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (IsPhpArray(value)) return value;
  if (!IsScalar(value))
    return FailAsUnsupported(host, "coercion of containers and objects to arrays");
  Value array = Array::New(host.heap(), Kind::kDict);
  if (!value.is_null()) Array::Set(host.heap(), array, Value::Int(0), value);
  Array::SetLegacyMark(host.heap(), array, true);
  return array;
}

Value IsDict(Host& /*host*/, const NativeCall& call) {
  return Value::Bool(call.args[0].is_dict() && !IsPhpArray(call.args[0]));
}

// The guards return their operand.

template <bool kWantsPhpArray>
Value Hint(Host& host, const NativeCall& call) {
  const Value& value = call.args[0];
  if (!value.is_dict() || IsPhpArray(value) == kWantsPhpArray) return value;
  return FailAsUnsupported(host, "type hints that tell arrays from dicts");
}

Value Appendable(Host& host, const NativeCall& call) {
  return IsPhpArray(call.args[0]) ? call.args[0]
                                  : Value(FailAsUnsupported(host, "AddNewElemC on a non-array"));
}

Value Integer(Host& host, const NativeCall& call) {
  return call.args[0].is_int() ? call.args[0]
                               : Value(FailAsUnsupported(host, "coercions in a switch"));
}

Value RequireObject(Host& host, const NativeCall& call) {
  return call.args[0].is_object() ? call.args[0]
                                  : Value(FailAsUnsupported(host, "calls on a non-object"));
}

Value Global(Host& host, const NativeCall& call) {
  const Value& name = call.args[0];
  if (!name.is_string()) return FailAsUnsupported(host, "coercion of a global's name");
  const absl::string_view text = name.as_string().view();
  if (absl::StartsWith(text, "_") || text == "GLOBALS" || text == "argv") {
    return FailAsUnsupported(host, "predefined globals");
  }
  return name;
}

Value DefinedGlobal(Host& host, const NativeCall& call) {
  HH_TRY(name, Global(host, call));
  HH_TRY(function, host.NewString("HH\\global_key_exists"));
  HH_TRY(exists, host.Call(function, {name}));
  return exists.as_bool() ? name : Value(FailAsUnsupported(host, "undefined variables"));
}

Value Callee(Host& host, const NativeCall& call) {
  const Value& callee = call.args[0];
  if (!callee.is_string() ||
      Library::Get(host.semantics()).FindFunction(callee.as_string()) == nullptr) {
    return callee;
  }
  const std::optional<absl::string_view> name =
      FindPhpFunctionReplacement(callee.as_string().view());
  if (name) return host.NewString(*name);
  return FailAsUnsupported(host, absl::StrCat("library function ", callee.as_string().view()));
}

Value Stop(Host& host, const NativeCall& call) {
  return host.Fatal(call.args[0].as_string().view());
}

// The 2024 var_dump differs in its name for PHP arrays, and in omitting object ids.
bool Dump(Host& host, const Value& value, const std::string& indent) {
  if (IsScalar(value)) {
    HH_TRY(function, host.NewString("var_dump"));
    return host.Write(indent) && !host.Call(function, {value}).failed();
  }
  if (!value.is_array()) return FailAsUnsupported(host, "var_dump of objects");
  const Host::Nesting nesting(host);
  const Array& array = value.as_array();
  HH_DO(nesting.Check() && host.Charge(array.size()));
  HH_DO(host.Write(absl::StrCat(indent, IsPhpArray(value) ? "array" : ArrayTypeName(value), "(",
                                array.size(), ") {\n")));
  const std::string inner = indent + "  ";
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (const Value key = array.key_at(at); value.is_dict()) {
      HH_DO(host.Write(key.is_int()
                           ? absl::StrCat(inner, "[", key.as_int(), "]=>\n")
                           : absl::StrCat(inner, "[\"", key.as_string().view(), "\"]=>\n")));
    }
    HH_DO(Dump(host, array.value_at(at), inner));
  }
  return host.Write(indent + "}\n");
}

Value PhpVarDump(Host& host, const NativeCall& call) {
  HH_DO(Dump(host, call.args[0], ""));
  for (const Value& value : call.args[1].as_array().elements()) HH_DO(Dump(host, value, ""));
  return Value::Null();
}

#define HH_UNARY(name) "hack static __SystemLib\\PHP::" #name "($value)[]", Effects::kPure
#define HH_BINARY(name) "hack static __SystemLib\\PHP::" #name "($left, $right)[]", Effects::kPure
constexpr auto kPhpRows = std::to_array<NativeDecl>({
    {HH_BINARY(Add), Binary<Op::kAdd>},
    {HH_BINARY(Sub), Binary<Op::kSub>},
    {HH_BINARY(Mul), Binary<Op::kMul>},
    {HH_BINARY(AddO), Binary<Op::kAdd, Overflow::kToFloat>},
    {HH_BINARY(SubO), Binary<Op::kSub, Overflow::kToFloat>},
    {HH_BINARY(MulO), Binary<Op::kMul, Overflow::kToFloat>},
    {HH_BINARY(Div), Binary<Op::kDiv>},
    {HH_BINARY(Mod), Binary<Op::kMod>},
    {HH_BINARY(Pow), Binary<Op::kPow>},
    {HH_BINARY(BitAnd), Binary<Op::kBitAnd>},
    {HH_BINARY(BitOr), Binary<Op::kBitOr>},
    {HH_BINARY(BitXor), Binary<Op::kBitXor>},
    {HH_BINARY(Shl), Binary<Op::kShl>},
    {HH_BINARY(Shr), Binary<Op::kShr>},
    {HH_BINARY(Concat), Join},
    {HH_BINARY(Same), Strict<true>},
    {HH_BINARY(NSame), Strict<false>},
    {HH_BINARY(Eq), Loose<Op::kEq>},
    {HH_BINARY(Neq), Loose<Op::kNeq>},
    {HH_BINARY(Lt), Loose<Op::kLt>},
    {HH_BINARY(Lte), Loose<Op::kLte>},
    {HH_BINARY(Gt), Loose<Op::kGt>},
    {HH_BINARY(Gte), Loose<Op::kGte>},
    {HH_BINARY(Cmp), Loose<Op::kCmp>},
    {HH_BINARY(Key), Key},
    {HH_UNARY(Inc), Step<Op::kAdd, Overflow::kWraps>},
    {HH_UNARY(Dec), Step<Op::kSub, Overflow::kWraps>},
    {HH_UNARY(IncO), Step<Op::kAdd, Overflow::kToFloat>},
    {HH_UNARY(DecO), Step<Op::kSub, Overflow::kToFloat>},
    {HH_UNARY(CastArray), CastArray},
    {HH_UNARY(IsDict), IsDict},
    {HH_UNARY(ArrayHint), Hint<true>},
    {HH_UNARY(DictHint), Hint<false>},
    {HH_UNARY(Appendable), Appendable},
    {HH_UNARY(Integer), Integer},
    {HH_UNARY(Object), RequireObject},
    {HH_UNARY(Global), Global},
    {HH_UNARY(Callee), Callee},
    {"hack static __SystemLib\\PHP::DefinedGlobal($name)", Effects::kAny, DefinedGlobal},
    {"hack static __SystemLib\\PHP::Stop(string $feature)", Effects::kAny, Stop},
    {"hack __SystemLib\\php_var_dump($value, ...$values)", Effects::kAny, PhpVarDump},
});
#undef HH_BINARY
#undef HH_UNARY

}  // namespace

absl::Span<const NativeDecl> PhpRows() { return kPhpRows; }

int64_t PhpYearOf(const Pool& pool, const Unit& unit) {
  const UserAttribute* attribute = FindUserAttribute(pool, unit.user_attributes, kPhpAttribute);
  const Value* year =
      attribute != nullptr ? attribute->arguments.as_array().Find(int64_t{0}) : nullptr;
  return year != nullptr && year->is_int() ? year->as_int() : 0;
}

std::optional<absl::string_view> FindPhpFunctionReplacement(absl::string_view name) {
  // These give what they gave, or raise an error.
  // clang-format off
  static constexpr absl::string_view kUnchanged[] = {
      "abs", "bin2hex", "ceil", "chr", "count", "dechex", "floor", "get_class", "implode", "is_nan",
      "is_null", "is_numeric", "method_exists", "ord", "printf", "restore_error_handler",
      "set_error_handler", "sizeof", "sprintf", "sqrt", "str_repeat", "strlen", "strpos",
      "strtolower", "strtoupper", "substr", "trigger_error", "trim", "HH\\Asio\\join"};
  // clang-format on
  if (absl::EqualsIgnoreCase(name, "var_dump")) return "__SystemLib\\php_var_dump";
  for (const absl::string_view unchanged : kUnchanged) {
    if (absl::EqualsIgnoreCase(name, unchanged)) return unchanged;
  }
  return std::nullopt;
}

}  // namespace hhfuzz
