#pragma once

// Hack's operators, with the notices and exceptions of the host's Semantics. No operand is Uninit.
// The evaluator and the constant folder both call these.

#include <cstdint>

#include "absl/types/span.h"
#include "bytecode/ir/opcodes.h"
#include "bytecode/ir/subops.h"
#include "bytecode/values/host.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// Add, Sub, Mul, Div, Mod, Pow, BitAnd, BitOr, BitXor, Shl or Shr.
Value Arithmetic(Host& host, Op op, const Value& left, const Value& right);
// Same, NSame, Eq, Neq, Lt, Lte, Gt, Gte (a bool) or Cmp (an int).
Value Compare(Host& host, Op op, const Value& left, const Value& right);
// -1, 0 or 1, as `left <=> right`.
Result<int> Order(Host& host, const Value& left, const Value& right);
Value BitNot(Host& host, const Value& operand);

// These two leave the result in the first operand, and extend it in place if it is the sole owner.
// They convert their operands in the order of the opcodes of the same names.
[[nodiscard]] bool Concat(Host& host, Value& left, const Value& right);
[[nodiscard]] bool ConcatN(Host& host, absl::Span<Value> operands);

// Both change `target`, which may be Uninit, and return the expression's value. They may run the
// program's code before they write, so `target` must stay where it is if they do.
Value SetOp(Host& host, SetOpOp op, Value& target, const Value& right);
Value IncDec(Host& host, IncDecOp op, Value& target);

}  // namespace hhfuzz
