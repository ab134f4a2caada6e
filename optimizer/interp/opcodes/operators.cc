// Arithmetic, concatenation and the casts of scalars.

#include <array>
#include <bit>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/operators.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

constexpr Bits kPrintable = kNull | kBool | kNum | kStringLike | kLabel;

Outcome NumericOutcome(Op op, Type left, Type right) {
  if (!left.Could(kNum) || !right.Could(kNum)) return {};
  Bits kinds = kBottom;
  if (left.Could(kInt) && right.Could(kInt))
    kinds |= op == Op::kDiv || op == Op::kPow ? kNum : kInt;
  if (left.Could(kDbl) || right.Could(kDbl)) kinds |= kDbl;
  const bool may_divide_by_zero =
      (op == Op::kDiv || op == Op::kMod) && !(right.has(Detail::kInt) && right.integer() != 0) &&
      !(right.has(Detail::kDouble) && op == Op::kDiv && right.real() != 0);
  return {op == Op::kMod ? kInt : kinds, left.Is(kNum) && right.Is(kNum) && !may_divide_by_zero};
}

Outcome BitwiseOutcome(Op op, Type left, Type right) {
  const Bits allowed = op == Op::kShl || op == Op::kShr ? kInt : kArrayKey;
  const Bits kinds = left.AnyStaticness().bits() & right.AnyStaticness().bits() & allowed;
  return {kinds, kinds != kArrayKey && left.Is(kinds) && right.Is(kinds)};
}

// For operands that are not all constants. An object may convert too, but never safely.
Outcome InferConversionsToString(Interp& in, absl::Span<const Type> operands, Bits convertible) {
  Outcome outcome{kStr, true};
  for (const Type operand : operands) {
    if (!operand.Could(convertible | kObj)) return {};
    outcome.is_safe =
        outcome.is_safe && operand.Is(convertible) && ConvertsWithoutWarning(in, operand);
  }
  return outcome;
}

Outcome ConcatOutcome(Interp& in, absl::Span<const Type> operands) {
  const auto folded = in.constant_folder().Fold(operands, [](Host& host, absl::Span<Value> values) {
    return ConcatN(host, values) ? values[0] : Value::Failed();
  });
  if (folded.has_value()) return {*folded, true};
  return InferConversionsToString(in, operands, kPrintable & ~GetCastOnlyKinds(in.semantics()));
}

// The int that leaves any other as it is, when it is the right operand.
std::optional<int64_t> GetIdentityOperand(Op op) {
  if (op == Op::kMod) return std::nullopt;
  if (op == Op::kBitAnd) return -1;
  return op == Op::kMul || op == Op::kDiv || op == Op::kPow ? 1 : 0;
}

Update InferIncDec(Interp& in, IncDecOp op, Type old) {
  const bool increments = op == IncDecOp::kPreInc || op == IncDecOp::kPostInc;
  // What is neither a number nor a string stays as it is, unless it throws.
  const Type kept = old.Without(kFunc | (increments ? kNull : kBottom));
  Type stored = kept.Without(kNum | kStringLike);
  if (old.Could(kNum)) {
    const Type step = Type::Int(increments ? 1 : -1);
    stored = Union(in.types(), stored, BinaryOutcome(in, Op::kAdd, old.Only(kNum), step).type);
  }
  if (old.Could(kStringLike)) stored = stored.Or(kStr | (old.bits() & kClassLike));
  const bool returns_new_value = op == IncDecOp::kPreInc || op == IncDecOp::kPreDec;
  return {stored, returns_new_value ? stored : kept, kept == old && !old.Could(kStringLike)};
}

}  // namespace

Bits GetCastOnlyKinds(const Semantics& semantics) {
  return semantics.concat_rejects_non_strings ? kNull | kBool | kDbl : kBottom;
}

bool ConvertsWithoutWarning(Interp& in, Type type) {
  return !type.Could(kClassLike) || !in.options().raise_class_conversion_warning;
}

Outcome BinaryOutcome(Interp& in, Op op, Type left, Type right) {
  const Type operands[] = {left, right};
  if (op == Op::kConcat) return ConcatOutcome(in, operands);
  const auto folded =
      in.constant_folder().Fold(operands, [op](Host& host, absl::Span<Value> values) {
        return Arithmetic(host, op, values[0], values[1]);
      });
  if (folded.has_value()) return {*folded, true};
  static constexpr OpSet kBitwiseOps{Op::kBitAnd, Op::kBitOr, Op::kBitXor, Op::kShl, Op::kShr};
  return kBitwiseOps.contains(op) ? BitwiseOutcome(op, left, right)
                                  : NumericOutcome(op, left, right);
}

Update InferUpdate(Interp& in, const Instr& instr, Type old) {
  if (instr.info().has(Imm::kIncDecOp)) return InferIncDec(in, instr.subop<IncDecOp>(), old);
  // In the order of SetOpOp.
  constexpr std::array kOps = {Op::kAdd, Op::kSub,    Op::kMul,   Op::kConcat, Op::kDiv, Op::kPow,
                               Op::kMod, Op::kBitAnd, Op::kBitOr, Op::kBitXor, Op::kShl, Op::kShr};
  const Outcome outcome = BinaryOutcome(in, kOps[instr.subop_number(Imm::kSetOpOp)], old, in.Top());
  return {outcome.type, outcome.type, outcome.is_safe && !outcome.type.empty()};
}

void DoArithmetic(Interp& in, const Instr& instr) {
  const Type left = in.Top(1);
  const Type right = in.Top();
  if (left == Type(kInt) && right.Is(kInt) && right.has(Detail::kInt) &&
      GetIdentityOperand(instr.op()) == right.integer() &&
      in.Reduce(Rule::kDropIdentityOperand, {kPop})) {
    return;
  }
  in.Finish(BinaryOutcome(in, instr.op(), left, right));
}

void DoConcat(Interp& in, const Instr& instr) {
  const uint32_t count = instr.op() == Op::kConcat ? 2 : instr.count();
  absl::InlinedVector<Type, 4> operands;
  for (uint32_t i = count; i-- > 0;) operands.push_back(in.Top(i));
  if (count == 2) {
    const Type right = operands[1];
    const bool is_empty = right.Is(kStr) && right.has(Detail::kName) && right.string().size() == 0;
    if (is_empty && !operands[0].Could(GetCastOnlyKinds(in.semantics())) &&
        in.Reduce(Rule::kConcatEmptyToCast, {kPop, Instr(Op::kCastString)})) {
      return;
    }
  }
  // The two opcodes may convert their operands in different orders.
  bool is_order_free = in.semantics().concat_n_converts_left_to_right || in.Top().Is(kArrayKey) ||
                       in.Top(1).Is(kArrayKey);
  if (HH_FAULT(in.faults(), SeedConcatNShrinksToConcat)) is_order_free = true;
  if (instr.op() == Op::kConcatN && count == 2 && is_order_free &&
      in.Reduce(Rule::kShrinkConcatN, {Instr(Op::kConcat)})) {
    return;
  }
  in.Finish(ConcatOutcome(in, operands));
}

void DoBitNot(Interp& in, const Instr& /*instr*/) {
  const Type operand = in.Top();
  const auto folded = in.constant_folder().Fold(
      {&operand, 1}, [](Host& host, absl::Span<Value> values) { return BitNot(host, values[0]); });
  if (folded.has_value()) return in.Finish({*folded, true});
  in.Finish({(operand.bits() & kInt) | (operand.Could(kStringLike) ? kStr : kBottom),
             operand.Is(kArrayKey)});
}

void DoCastNumber(Interp& in, const Instr& instr) {
  const Type operand = in.Top();
  const Bits target = instr.op() == Op::kCastInt ? kInt : kDbl;
  if (operand.Is(target)) {
    if (!in.Reduce(Rule::kDropNumberCast, {})) in.MarkEffectFree();
    return;
  }
  const auto folded =
      in.constant_folder().Fold({&operand, 1}, [&](Host& host, absl::Span<Value> values) -> Value {
        if (target == kDbl) {
          HH_TRY(real, ToDouble(host, values[0]));
          return Value::Double(*real);
        }
        HH_TRY(integer, ToInt(host, values[0]));
        return Value::Int(*integer);
      });
  if (folded.has_value()) return in.Finish({*folded, true});
  Bits convertible = kNull | kBool | kNum | kStringLike | kArray;
  if (HH_FAULT(in.faults(), SeedCastIntThrowsOnlyForObjects)) convertible = ~kObj;
  in.Finish({target, operand.Is(convertible) && ConvertsWithoutWarning(in, operand)});
}

void DoCastString(Interp& in, const Instr& /*instr*/) {
  const Type operand = in.Top();
  if (operand.Is(kStr)) {
    if (!in.Reduce(Rule::kDropStringCast, {})) in.MarkEffectFree();
    return;
  }
  const auto folded = in.constant_folder().Fold(
      {&operand, 1},
      [](Host& host, absl::Span<Value> values) { return ToString(host, values[0]); });
  if (folded.has_value()) return in.Finish({*folded, true});
  in.Finish(InferConversionsToString(in, {&operand, 1}, kPrintable));
}

void DoDblAsBits(Interp& in, const Instr& /*instr*/) {
  const Type operand = in.Top();
  if (!operand.Could(kDbl)) return in.Finish({Type::Int(0)});
  const bool is_known = operand.IsConstant() && !std::isnan(operand.real());
  in.Finish({is_known ? Type::Int(std::bit_cast<int64_t>(operand.real())) : kInt});
}

}  // namespace hhfuzz::opt
