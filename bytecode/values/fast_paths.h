#pragma once

// The operators on two ints or two doubles, which need no Host. Inline, for the evaluator's loop.

#include <cstdint>

#include "bytecode/ir/opcodes.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

constexpr bool IsComparison(Op op) {
  return op == Op::kSame || op == Op::kNSame || op == Op::kEq || op == Op::kNeq || op == Op::kLt ||
         op == Op::kLte || op == Op::kGt || op == Op::kGte || op == Op::kCmp;
}

// `op` is a comparison. Cmp gives -1 for operands that have no order.
template <typename Number>
[[gnu::always_inline]] inline Value CompareNumbers(Op op, Number left, Number right) {
  if (op == Op::kSame || op == Op::kEq) return Value::Bool(left == right);
  if (op == Op::kNSame || op == Op::kNeq) return Value::Bool(left != right);
  if (op == Op::kLt) return Value::Bool(left < right);
  if (op == Op::kLte) return Value::Bool(left <= right);
  if (op == Op::kGt) return Value::Bool(left > right);
  if (op == Op::kGte) return Value::Bool(left >= right);
  return Value::Int(left == right ? 0 : (left > right ? 1 : -1));
}

// Both functions return Uninit for the cases that operators.h handles: Pow, and any operation that
// throws.
[[gnu::always_inline]] inline Value IntArithmetic(Op op, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left);
  const auto b = static_cast<uint64_t>(right);
  const auto wrapped = [](uint64_t bits) { return Value::Int(static_cast<int64_t>(bits)); };
  if (op == Op::kAdd) return wrapped(a + b);
  if (op == Op::kSub) return wrapped(a - b);
  if (op == Op::kMul) return wrapped(a * b);
  if (op == Op::kBitAnd) return wrapped(a & b);
  if (op == Op::kBitOr) return wrapped(a | b);
  if (op == Op::kBitXor) return wrapped(a ^ b);
  if (op == Op::kShl) return wrapped(a << (b & 63));
  if (op == Op::kShr) return Value::Int(left >> (b & 63));
  if (op == Op::kMod && right != 0) return Value::Int(right == -1 ? 0 : left % right);
  if (op == Op::kDiv && right != 0) {
    const bool overflows = right == -1 && left == INT64_MIN;
    if (!overflows && left % right == 0) return Value::Int(left / right);
    return Value::Double(static_cast<double>(left) / static_cast<double>(right));
  }
  return {};
}

[[gnu::always_inline]] inline Value DoubleArithmetic(Op op, double left, double right) {
  if (op == Op::kAdd) return Value::Double(left + right);
  if (op == Op::kSub) return Value::Double(left - right);
  if (op == Op::kMul) return Value::Double(left * right);
  if (op == Op::kDiv && right != 0) return Value::Double(left / right);
  return {};
}

// Computes an arithmetic or comparison opcode if that is simple, and says whether it did. `result`
// may be one of the operands.
template <Op op>
[[gnu::always_inline]] inline bool TryFastBinary(const Value& left, const Value& right,
                                                 Value& result) {
  Value computed;
  if (left.is_int() && right.is_int()) {
    computed = IsComparison(op) ? CompareNumbers(op, left.as_int(), right.as_int())
                                : IntArithmetic(op, left.as_int(), right.as_int());
  } else if (left.is_double() && right.is_double()) {
    computed = IsComparison(op) ? CompareNumbers(op, left.as_double(), right.as_double())
                                : DoubleArithmetic(op, left.as_double(), right.as_double());
  }
  if (computed.is_uninit()) return false;
  result = std::move(computed);
  return true;
}

}  // namespace hhfuzz
