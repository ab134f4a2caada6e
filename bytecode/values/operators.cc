#include "bytecode/values/operators.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/numbers.h"

namespace hhfuzz {
namespace {

Failure ThrowBadOperands(Host& host, absl::string_view operation, const Value& left,
                         const Value& right) {
  return host.Throw("InvalidOperationException",
                    absl::StrCat("Cannot perform ", operation, " operation on ", DescribeType(left),
                                 " and ", DescribeType(right)));
}

// By squaring. At the first overflow the rest is done in doubles, which decides the rounding.
Value IntPower(int64_t base, int64_t exponent) {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  int64_t result = 1;
  while (exponent != 0) {
    int64_t product = 0;
    if (exponent % 2 != 0) {
      --exponent;
      if (__builtin_mul_overflow(result, base, &product)) {
        return Value::Double(real(result) * real(base) * std::pow(real(base), real(exponent)));
      }
      result = product;
    } else {
      exponent /= 2;
      if (__builtin_mul_overflow(base, base, &product)) {
        return Value::Double(real(result) * std::pow(real(base) * real(base), real(exponent)));
      }
      base = product;
    }
  }
  return Value::Int(result);
}

// Uninit for a division by zero.
Value NumberArithmetic(Op op, const Value& left, const Value& right) {
  const bool ints = left.is_int() && right.is_int();
  if (op == Op::kPow) {
    if (ints && right.as_int() >= 0) return IntPower(left.as_int(), right.as_int());
    return Value::Double(std::pow(NumberAsDouble(left), NumberAsDouble(right)));
  }
  if (!ints && op != Op::kMod) {
    return DoubleArithmetic(op, NumberAsDouble(left), NumberAsDouble(right));
  }
  const auto as_int = [](const Value& number) {
    return number.is_int() ? number.as_int() : DoubleToInt(number.as_double());
  };
  return IntArithmetic(op, as_int(left), as_int(right));
}

// BitOr keeps the tail of the longer operand, and the other two drop it.
Value BitwiseOnStrings(Host& host, Op op, absl::string_view shorter, absl::string_view longer) {
  if (shorter.size() > longer.size()) std::swap(shorter, longer);
  HH_TRY(result, host.NewString(op == Op::kBitOr ? longer : longer.substr(0, shorter.size())));
  char* bytes = String::MutableBytes(host.heap(), result);
  for (size_t i = 0; i < shorter.size(); ++i) {
    bytes[i] = static_cast<char>(IntArithmetic(op, bytes[i], shorter[i]).as_int());
  }
  return result;
}

Value Bitwise(Host& host, Op op, const Value& left, const Value& right) {
  if (left.is_int() && right.is_int()) return IntArithmetic(op, left.as_int(), right.as_int());
  if (left.is_string() && right.is_string() && op != Op::kShl && op != Op::kShr) {
    return BitwiseOnStrings(host, op, left.as_string().view(), right.as_string().view());
  }
  return ThrowBadOperands(host, "a bitwise", left, right);
}

Value ToConcatOperand(Host& host, const Value& value) {
  const bool is_rejected = value.is_null_or_uninit() || value.is_bool() || value.is_double();
  if (!is_rejected || !host.semantics().concat_rejects_non_strings) return ToString(host, value);
  return host.Throw(
      "InvalidOperationException",
      absl::StrCat("Attempted ", value.is_bool() ? "bool" : DataTypeName(value.kind()),
                   " to string conversion for string concatenation/interpolation"));
}

// Leaves `value` alone on failure, so that a caught exception finds the target unchanged.
bool ConvertToString(Host& host, Value& value) {
  if (value.is_string()) return true;
  HH_TRY(text, ToConcatOperand(host, value));
  value = std::move(text);
  return true;
}

bool AppendString(Host& host, Value& string, const Value& tail) {
  const absl::string_view text = tail.as_string().view();
  HH_DO(host.ReserveString(string.as_string().size() + text.size()));
  String::Append(host.heap(), string, text);
  return true;
}

// "Az" gives "Ba", and "zz" gives "aaa". A byte that is no letter or digit stops the carry.
std::string IncrementString(absl::string_view text) {
  std::string result(text);
  for (size_t at = result.size(); at-- > 0;) {
    char& byte = result[at];
    if (!absl::ascii_isalnum(byte)) return result;
    if (byte != 'z' && byte != 'Z' && byte != '9') {
      ++byte;
      return result;
    }
    byte = static_cast<char>(byte == '9' ? '0' : byte - ('z' - 'a'));
  }
  return (result.front() == '0' ? '1' : result.front()) + result;
}

Failure ThrowBadIncDec(Host& host, absl::string_view operand) {
  return host.Throw("InvalidOperationException",
                    absl::StrCat("Cannot perform pre/post inc/dec on ", operand));
}

Value StepString(Host& host, const Value& stringish, bool increment) {
  HH_TRY(string, ClassToString(host, stringish, "increment op"));
  const absl::string_view text = string.as_string().view();
  HH_DO(host.ChargeBytes(text.size()));
  if (text.empty()) return ThrowBadIncDec(host, "empty string");
  if (!ParseNumeric(text).number.is_uninit()) return ThrowBadIncDec(host, "numeric string");
  HH_DO(
      host.Raise(Severity::kNotice, absl::StrCat(increment ? "Increment" : "Decrement",
                                                 " on string '", string.as_string().data(), "'")));
  if (!increment) return stringish;
  return host.NewString(IncrementString(text));
}

// The value one above or below `old`. Most kinds just stay as they are.
Value Step(Host& host, const Value& old, bool increment) {
  if (IsNumber(old)) return NumberArithmetic(Op::kAdd, old, Value::Int(increment ? 1 : -1));
  if (IsStringish(old)) return StepString(host, old, increment);
  if (old.is_null() && increment) return ThrowBadIncDec(host, "null");
  if (old.kind() == Kind::kFunc) HH_DO(!ToInt(host, old).failed());
  return old;
}

}  // namespace

Value Arithmetic(Host& host, Op op, const Value& left, const Value& right) {
  if (op == Op::kBitAnd || op == Op::kBitOr || op == Op::kBitXor || op == Op::kShl ||
      op == Op::kShr) {
    return Bitwise(host, op, left, right);
  }
  if (!IsNumber(left) || !IsNumber(right))
    return ThrowBadOperands(host, "mathematical", left, right);
  Value result = NumberArithmetic(op, left, right);
  if (result.is_uninit()) return host.Throw("DivisionByZeroException", "Division by zero");
  return result;
}

Value BitNot(Host& host, const Value& operand) {
  if (operand.is_int()) return Value::Int(~operand.as_int());
  if (IsStringish(operand)) {
    HH_TRY(result, ClassToString(host, operand, "increment op"));  // HHVM's name for it.
    char* bytes = String::MutableBytes(host.heap(), result);
    std::transform(bytes, bytes + result.as_string().size(), bytes,
                   [](char byte) { return static_cast<char>(~byte); });
    return result;
  }
  if (operand.is_double()) {
    return host.Throw("InvalidOperationException", "Cannot perform a bitwise not on float");
  }
  if (operand.kind() == Kind::kFunc) HH_DO(!ToInt(host, operand).failed());
  return host.Fatal("Unsupported operand type for ~");
}

bool Concat(Host& host, Value& left, const Value& right) {
  HH_DO(ConvertToString(host, left));
  if (right.is_string()) return AppendString(host, left, right);
  HH_TRY(tail, ToConcatOperand(host, right));
  return AppendString(host, left, tail);
}

bool ConcatN(Host& host, absl::Span<Value> operands) {
  if (!host.semantics().concat_n_converts_left_to_right) {
    HH_DO(ConvertToString(host, operands.back()));
  }
  for (Value& operand : operands) HH_DO(ConvertToString(host, operand));
  for (const Value& operand : operands.subspan(1)) HH_DO(AppendString(host, operands[0], operand));
  return true;
}

Value SetOp(Host& host, SetOpOp op, Value& target, const Value& right) {
  // In the order of SetOpOp.
  constexpr std::array kOps = {Op::kAdd, Op::kSub,    Op::kMul,   Op::kConcat, Op::kDiv, Op::kPow,
                               Op::kMod, Op::kBitAnd, Op::kBitOr, Op::kBitXor, Op::kShl, Op::kShr};
  if (op == SetOpOp::kConcatEqual) {
    HH_TRY(tail, ToConcatOperand(host, right));
    HH_DO(Concat(host, target, tail));
  } else {
    HH_TRY(result, Arithmetic(host, kOps[static_cast<size_t>(op)], target, right));
    target = std::move(result);
  }
  return target;
}

Value IncDec(Host& host, IncDecOp op, Value& target) {
  Value old = target.is_uninit() ? Value::Null() : target;
  HH_TRY(stepped, Step(host, old, op == IncDecOp::kPreInc || op == IncDecOp::kPostInc));
  target = stepped;
  return op == IncDecOp::kPreInc || op == IncDecOp::kPreDec ? stepped : old;
}

}  // namespace hhfuzz
