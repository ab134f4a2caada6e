// Math functions.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/library/library.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/operators.h"

namespace hhfuzz {
namespace {

double Real(const NativeCall& call, size_t index) { return NumberAsDouble(call.args[index]); }

// Converts the argument of abs() or a rounding function. Returns false for an array or a pointer,
// as those functions do.
Value ToNumber(Host& host, const Value& value) {
  if (IsNumber(value)) return value;
  if (value.is_array() || value.kind() > Kind::kObject) return Value::Bool(false);
  HH_TRY(integer, ToInt(host, value));
  Value parsed = value.is_string() ? ParseNumeric(value.as_string().view()).number : Value();
  return parsed.is_uninit() ? Value::Int(*integer) : parsed;
}

Value Abs(Host& host, const NativeCall& call) {
  HH_TRY(number, ToNumber(host, call.args[0]));
  if (number.is_double()) return Value::Double(std::fabs(number.as_double()));
  if (number.is_int() && number.as_int() < 0)
    return Arithmetic(host, Op::kSub, Value::Int(0), number);
  return number;
}

template <double (*kRound)(double)>
Value RoundWhole(Host& host, const NativeCall& call) {
  HH_TRY(number, ToNumber(host, call.args[0]));
  return IsNumber(number) ? Value::Double(kRound(NumberAsDouble(number))) : number;
}

// The values of the PHP_ROUND_HALF_ constants.
enum RoundHalf : uint8_t { kHalfUp = 1, kHalfDown, kHalfEven, kHalfOdd };

double RoundToWhole(double value, int64_t mode) {
  const double up = std::floor(std::fabs(value) + 0.5);
  const bool is_odd = std::fmod(up, 2) != 0;
  const bool goes_down =
      mode == kHalfDown || (mode == kHalfEven && is_odd) || (mode == kHalfOdd && !is_odd);
  return std::copysign(goes_down && std::fabs(value) == up - 0.5 ? up - 1 : up, value);
}

double ScaleByPowerOfTen(double value, int64_t places) {
  const double power = std::pow(10.0, std::fabs(static_cast<double>(places)));
  return places >= 0 ? value * power : value / power;
}

// PHP first rounds to 15 significant digits, so that 1.955 rounds as it is written.
double RoundToPlaces(double value, int64_t places, int64_t mode) {
  constexpr int kDigits = 15;
  constexpr int kExactPowers = 22;
  if (!std::isfinite(value) || value == 0) return value;
  const int64_t precise =
      kDigits - 1 - static_cast<int64_t>(std::floor(std::log10(std::fabs(value))));
  double shifted = ScaleByPowerOfTen(value, places);
  if (precise > places && precise - places < kDigits) {
    shifted =
        ScaleByPowerOfTen(RoundToWhole(ScaleByPowerOfTen(value, precise), mode), places - precise);
  } else if (std::fabs(shifted) >= 1e15) {
    return value;
  }
  const double whole = RoundToWhole(shifted, mode);
  if (std::abs(places) <= kExactPowers) return ScaleByPowerOfTen(whole, -places);
  const double parsed = StringToDouble(absl::StrFormat("%fe%d", whole, -places));
  return std::isinf(parsed) ? value : parsed;
}

Value Round(Host& host, const NativeCall& call) {
  HH_TRY(number, ToNumber(host, call.args[0]));
  if (!IsNumber(number)) return number;
  const int64_t places = static_cast<int32_t>(call.args[1].as_int());
  const double real = NumberAsDouble(number);
  if (number.is_int() && places >= 0) return Value::Double(real);
  return Value::Double(RoundToPlaces(real, places, call.args[2].as_int()));
}

template <double (*kFunction)(double)>
Value OfReal(Host& /*host*/, const NativeCall& call) {
  return Value::Double(kFunction(Real(call, 0)));
}

template <bool (*kTest)(double)>
Value TestReal(Host& /*host*/, const NativeCall& call) {
  return Value::Bool(kTest(Real(call, 0)));
}

Value Log(Host& /*host*/, const NativeCall& call) {
  const double natural = std::log(Real(call, 0));
  return Value::Double(Real(call, 1) <= 0 ? natural : natural / std::log(Real(call, 1)));
}

template <double (*kFunction)(double, double)>
Value OfTwoReals(Host& /*host*/, const NativeCall& call) {
  return Value::Double(kFunction(Real(call, 0), Real(call, 1)));
}

Value Pow(Host& host, const NativeCall& call) {
  return Arithmetic(host, Op::kPow, call.args[0], call.args[1]);
}

Value Intdiv(Host& host, const NativeCall& call) {
  const int64_t dividend = call.args[0].as_int();
  const int64_t divisor = call.args[1].as_int();
  if (divisor == 0) return host.Throw("DivisionByZeroError", "Division by zero");
  if (divisor == -1 && dividend == std::numeric_limits<int64_t>::min()) {
    return host.Throw("ArithmeticError", "Division of PHP_INT_MIN by -1 is not an integer");
  }
  return Value::Int(dividend / divisor);
}

template <int kBase>
Value ToBase(Host& host, const NativeCall& call) {
  HH_TRY(number, ToInt(host, call.args[0]));
  char digits[64];
  const char* end =
      std::to_chars(digits, std::end(digits), static_cast<uint64_t>(*number), kBase).ptr;
  return host.NewString(absl::string_view(digits, end - digits));
}

// Skips bytes that are no digits of the base. The result is a float from the first overflow on.
template <int kBase>
Value FromBase(Host& host, const NativeCall& call) {
  HH_TRY(text, ToString(host, call.args[0]));
  HH_DO(host.ChargeBytes(text.as_string().size()));
  Value number = Value::Int(0);
  for (const char& byte : text.as_string().view()) {
    int digit = 0;
    if (std::from_chars(&byte, &byte + 1, digit, kBase).ec != std::errc()) continue;
    const bool fits =
        number.is_int() && number.as_int() <= (std::numeric_limits<int64_t>::max() - digit) / kBase;
    number = fits ? Value::Int(number.as_int() * kBase + digit)
                  : Value::Double(NumberAsDouble(number) * kBase + digit);
  }
  return number;
}

Value FormatNumber(Host& host, const NativeCall& call) {
  constexpr size_t kGroupSize = 3;
  HH_TRY(point, call.args[2].is_null() ? host.NewString(".") : ToString(host, call.args[2]));
  HH_TRY(separator, call.args[3].is_null() ? host.NewString(",") : ToString(host, call.args[3]));
  const int decimals = std::max(static_cast<int32_t>(call.args[1].as_int()), 0);
  const double number = Real(call, 0);
  const double rounded = RoundToPlaces(number < 0 ? -number : number, decimals, kHalfUp);
  HH_DO(host.ReserveString(decimals) && host.ChargeBytes(decimals));
  const std::string digits = absl::StrFormat("%.*F", decimals, rounded);
  if (!absl::ascii_isdigit(digits.front())) return host.NewString(digits);
  const size_t whole_count = std::min(digits.find('.'), digits.size());
  HH_DO(host.ReserveString(whole_count * separator.as_string().size()));
  std::string text = number < 0 ? "-" : "";
  for (size_t i = 0; i < whole_count; ++i) {
    if (i != 0 && (whole_count - i) % kGroupSize == 0)
      text.append_range(separator.as_string().view());
    text += digits[i];
  }
  if (decimals != 0)
    absl::StrAppend(&text, point.as_string().view(), digits.substr(whole_count + 1));
  return host.NewString(text);
}

// HHVM's M_PI, which has 14 digits.
Value GetPi(Host& /*host*/, const NativeCall& /*call*/) { return Value::Double(3.1415926535898); }

// The extremum of the arguments, or of the elements of a single container. Ties select the first.
template <Op kComparison>
Value FindExtremum(Host& host, const NativeCall& call) {
  const bool has_one_argument = call.args[1].as_array().empty();
  if (has_one_argument && ContainerElements(call.args[0]) == nullptr) return call.args[0];
  HH_TRY(others, ToArray(host, call.args[has_one_argument ? 0 : 1], Kind::kVec));
  absl::Span<const Value> rest = others.as_array().elements();
  if (rest.empty()) return Value::Null();
  HH_DO(host.Charge(std::ssize(rest)));
  const Value* best = has_one_argument ? rest.data() : call.args.data();
  for (const Value& candidate : rest.subspan(has_one_argument ? 1 : 0)) {
    HH_TRY(is_new_extremum, Compare(host, kComparison, candidate, *best));
    if (is_new_extremum.as_bool()) best = &candidate;
  }
  return *best;
}

// The compiler's form of max() and min() with two arguments, which compares the other way round.
template <Op kComparison>
Value FindExtremumOfTwo(Host& host, const NativeCall& call) {
  HH_TRY(selects_second, Compare(host, kComparison, call.args[0], call.args[1]));
  return call.args[selects_second.as_bool() ? 1 : 0];
}

using enum Effects;
constexpr NativeDecl kMathRows[] = {
    {"abs(mixed $number)[]: mixed", kPure, Abs},
    {"ceil(mixed $number)[]: mixed", kPure, RoundWhole<std::ceil>},
    {"floor(mixed $number)[]: mixed", kPure, RoundWhole<std::floor>},
    {"round(mixed $val, int $precision = 0, int $mode = 1)[]: mixed", kPure, Round},
    {"sqrt(float $arg)[]: float", kPure, OfReal<std::sqrt>},
    {"exp(float $arg)[]: float", kPure, OfReal<std::exp>},
    {"sin(float $arg)[]: float", kPure, OfReal<std::sin>},
    {"cos(float $arg)[]: float", kPure, OfReal<std::cos>},
    {"tan(float $arg)[]: float", kPure, OfReal<std::tan>},
    {"asin(float $arg)[]: float", kPure, OfReal<std::asin>},
    {"acos(float $arg)[]: float", kPure, OfReal<std::acos>},
    {"atan(float $arg)[]: float", kPure, OfReal<std::atan>},
    {"sinh(float $arg)[]: float", kPure, OfReal<std::sinh>},
    {"cosh(float $arg)[]: float", kPure, OfReal<std::cosh>},
    {"tanh(float $arg)[]: float", kPure, OfReal<std::tanh>},
    {"log10(float $arg)[]: float", kPure, OfReal<std::log10>},
    {"log1p(float $arg)[]: float", kPure, OfReal<std::log1p>},
    {"expm1(float $arg)[]: float", kPure, OfReal<std::expm1>},
    {"atan2(float $y, float $x)[]: float", kPure, OfTwoReals<std::atan2>},
    {"hypot(float $x, float $y)[]: float", kPure, OfTwoReals<std::hypot>},
    {"hack pi()[]: float", kPure, GetPi},
    {"bindec(mixed $digits)[]: mixed", kPure, FromBase<2>},
    {"octdec(mixed $digits)[]: mixed", kPure, FromBase<8>},
    {"hexdec(mixed $digits)[]: mixed", kPure, FromBase<16>},
    {"number_format(float $number, int $decimals = 0, $point = '.', $separator = ',')[]: string",
     kPure, FormatNumber},
    {"log(float $arg, float $base = 0.0)[]: float", kPure, Log},
    {"fmod(float $x, float $y)[]: float", kPure, OfTwoReals<std::fmod>},
    {"is_nan(float $val)[]: bool", kPure, TestReal<std::isnan>},
    {"is_finite(float $val)[]: bool", kPure, TestReal<std::isfinite>},
    {"is_infinite(float $val)[]: bool", kPure, TestReal<std::isinf>},
    {"..4.165 pow(mixed $base, mixed $exp)[]: mixed", kPure, Pow},
    {"2024.. pow(num $base, num $exp)[]: num", kPure, Pow},
    {"intdiv(int $numerator, int $divisor)[]: mixed", kPure, Intdiv},
    {"decbin(mixed $number)[]: string", kPure, ToBase<2>},
    {"decoct(mixed $number)[]: string", kPure, ToBase<8>},
    {"dechex(mixed $number)[]: string", kPure, ToBase<16>},
    {"max(mixed $value1, mixed ...$argv)[]: mixed", kPure, FindExtremum<Op::kGt>},
    {"min(mixed $value1, mixed ...$argv)[]: mixed", kPure, FindExtremum<Op::kLt>},
    {"__SystemLib\\max2(mixed $arg1, mixed $arg2): mixed", kPure, FindExtremumOfTwo<Op::kLt>},
    {"__SystemLib\\min2(mixed $arg1, mixed $arg2): mixed", kPure, FindExtremumOfTwo<Op::kGt>},
};

}  // namespace

absl::Span<const NativeDecl> MathRows() { return kMathRows; }

}  // namespace hhfuzz
