// Arithmetic, concatenation, casts and comparisons.

#include <algorithm>

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

struct Operands {
  Type left;
  Type right;
  LocalId left_variable = kNoLocal;
};

// Pushes operands of the types `left` and `right`. The right operand is often the same value, the
// same code, or a nearly equal literal. If `right` is empty, a type similar to the left operand's
// is used.
Operands PushOperands(Builder& b, Type left, Type right, uint32_t variable_percent = 35) {
  Operands result;
  variable_percent = std::max(variable_percent, b.recent_variable_percent - 10);
  const auto related = [&] {
    if (!right) return ChooseSimilarType(b, result.left);
    return result.left.is(right.kinds) && b.random.DrawChance(40) ? result.left : right;
  };
  if (b.random.DrawChance(variable_percent)) result.left_variable = b.FindOperand(left);
  if (result.left_variable != kNoLocal && b.random.DrawChance(50)) {
    result.left = b.GetVariableType(result.left_variable);
    result.right = PushOperand(b, related());
    b.EmitLocal(Op::kCGetL2, result.left_variable);
    return result;
  }
  const bool duplicates_left = b.random.DrawChance(8);
  const std::optional<Builder::Checkpoint> start =
      duplicates_left ? std::optional(b.GetCheckpoint()) : std::nullopt;
  result.left = result.left_variable != kNoLocal ? ReadVariable(b, result.left_variable)
                                                 : PushOperand(b, left);
  if (!start || (right && !result.left.is(right.kinds))) {
    result.right = PushOperand(b, related());
    return result;
  }
  if (b.IsRepeatable(*start) && b.random.DrawChance(60)) {
    b.EmitCopy(*start, b.GetCheckpoint());
  } else {
    b.Emit(Op::kDup);
  }
  result.right = result.left;
  return result;
}

Type PushArithmetic(Builder& b, Type expected_type) {
  const bool is_mixed = expected_type.is(kDouble) && b.random.DrawChance(50);
  const bool double_first = b.random.DrawChance(50);
  PushOperands(b, is_mixed && !double_first ? kNum : expected_type,
               is_mixed && double_first ? kNum : expected_type);
  b.Emit(b.random.PickOneOf({Op::kAdd, Op::kAdd, Op::kSub, Op::kMul}));
  return expected_type.kinds;
}

// Div and Pow return an int or a float, depending on the operand values.
Type PushDivideOrPower(Builder& b, Type expected_type) {
  if (!expected_type.may_be(kDouble)) return {};
  PushOperands(b, expected_type.may_be(kInt) ? kNum : kDouble, kNum);
  const bool divides = b.error_policy != ErrorPolicy::kNoErrors && b.random.DrawChance(60);
  b.Emit(divides ? Op::kDiv : Op::kPow);
  b.may_throw |= divides;
  return expected_type.kinds & kNum;
}

Type PushModulo(Builder& b, Type /*expected_type*/) {
  if (b.error_policy != ErrorPolicy::kNoErrors && b.random.DrawChance(50)) {
    PushOperands(b, kNum, kInt);
    b.may_throw = true;
  } else {
    PushOperand(b, kInt);
    b.EmitInt(b.random.PickOneOf({-1, 1, 2, 3, 7}));
  }
  b.Emit(Op::kMod);
  return kInt;
}

Type PushBitwise(Builder& b, Type expected_type) {
  if (b.random.DrawChance(15)) {
    PushExpression(b, b.ShouldInjectFatalError() ? kAny : expected_type);
    b.Emit(Op::kBitNot);
    return expected_type.kinds;
  }
  PushOperands(b, expected_type, expected_type);
  const bool shifts = expected_type.is(kInt) && b.random.DrawChance(40);
  b.Emit(shifts ? b.random.PickOneOf({Op::kShl, Op::kShr})
                : b.random.PickOneOf({Op::kBitAnd, Op::kBitOr, Op::kBitXor}));
  return expected_type.kinds;
}

Type PushConcatenation(Builder& b, Type /*expected_type*/) {
  const uint32_t count = b.random.PickOneOf({2U, 2U, 2U, 3U, 3U, 4U});
  const bool uses_concat_n = b.random.DrawChance(35);
  const Type common_type = ChooseStringable(b);
  for (uint32_t i = 0; i < count; ++i) {
    if (b.random.DrawChance(55)) {
      PushExpression(b, common_type);
    } else {
      PushStringable(b);
    }
    if (i > 0 && !uses_concat_n) b.Emit(Op::kConcat);
  }
  if (uses_concat_n) b.EmitPopping(Op::kConcatN, count);
  return kString;
}

Type PushScalarCast(Builder& b, Type expected_type) {
  if (expected_type.is(kString)) {
    if (b.random.DrawChance(30)) {
      PushStringable(b);
    } else {
      PushExpression(b, b.ShouldInjectError() ? kPlainData : kScalar);
    }
    b.Emit(Op::kCastString);
  } else if (expected_type.is(kBool)) {
    PushExpression(b, kAny);
    b.Emit(Op::kCastBool);
  } else {
    PushOperand(b, kPlainData);
    b.Emit(expected_type.is(kInt) ? Op::kCastInt : Op::kCastDouble);
  }
  return expected_type.kinds;
}

Type PushNot(Builder& b, Type /*expected_type*/) {
  PushExpression(b, kAny);
  b.Emit(Op::kNot);
  return kBool;
}

Type PushDoubleBits(Builder& b, Type /*expected_type*/) {
  PushOperand(b, kDouble);
  b.Emit(Op::kDblAsBits);
  return kInt;
}

Type PrintValue(Builder& b, Type /*expected_type*/) {
  PushStringable(b);
  b.Emit(Op::kPrint);
  return Type::MakeSmallInt(1);
}

Type PushSourceLocationName(Builder& b, Type /*expected_type*/) {
  b.Emit(b.random.PickOneOf({Op::kFile, Op::kDir, Op::kMethod, Op::kMethod}));
  return kString;
}

Operands PushOrderedOperands(Builder& b) {
  const ValueKindMask value_kind =
      b.state.ChooseValueKind(b.random.DrawChance(70) ? kNum | kString : kAny);
  const Operands operands =
      PushOperands(b, value_kind, (value_kind & kNum) != 0 ? kNum : value_kind, 50);
  b.may_throw |= !operands.left.is(kNum | kString | kBool);
  return operands;
}

Type PushThreeWayComparison(Builder& b, Type /*expected_type*/) {
  PushOrderedOperands(b);
  b.Emit(Op::kCmp);
  return kInt;
}

Condition PushRelationalTest(Builder& b) {
  const Operands operands = PushOrderedOperands(b);
  b.Emit(b.random.PickOneOf({Op::kLt, Op::kLte, Op::kGt, Op::kGte}));
  return {.value = kBool, .variable = operands.left_variable};
}

Condition PushEqualityTest(Builder& b) {
  const Operands operands = PushOperands(b, kAny, b.random.DrawChance(85) ? Type() : kAny, 75);
  const Op op =
      b.random.PickOneOf({Op::kSame, Op::kSame, Op::kSame, Op::kNSame, Op::kEq, Op::kNeq});
  b.Emit(op);
  Condition condition = {.value = kBool, .variable = operands.left_variable};
  const bool is_positive = op == Op::kSame || op == Op::kEq;
  (is_positive ? condition.if_true : condition.if_false) = operands.left.only(operands.right.kinds);
  return condition;
}

// Compares a variable with a literal on either side, a pattern that peephole rules match.
Condition PushLiteralEqualityTest(Builder& b) {
  const bool is_quiet = b.ShouldReadUnset();
  const LocalId variable = b.FindVariable(is_quiet ? kAny | kUnset : kAny);
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable);
  const bool is_related = type.may_be(kPlainData) && b.random.DrawChance(80);
  Type literal_type = is_related ? type.only(kPlainData) : Type(kScalar, 0, type.literal_index);
  if (type.may_be(kUnset | kNull) && b.random.DrawChance(35)) literal_type = kNull;
  const ScopedOverride only_literals(b.remaining_expression_depth, 0);
  const bool literal_first = b.random.DrawChance(40);
  if (!literal_first) b.EmitLocal(is_quiet ? Op::kCGetQuietL : Op::kCGetL, variable);
  const Type literal = PushNewValue(b, literal_type);
  if (literal_first) b.EmitLocal(is_quiet ? Op::kCGetQuietL : Op::kCGetL, variable);
  const Op op =
      b.random.PickOneOf({Op::kSame, Op::kSame, Op::kSame, Op::kNSame, Op::kEq, Op::kNeq});
  b.Emit(op);
  const Type equal = type.only(literal.kinds);
  const Type different = literal.is(kNull) ? type.without(kNull | kUnset) : type;
  if (op == Op::kSame || op == Op::kEq) return {kBool, variable, equal, different};
  return {kBool, variable, different, equal};
}

bool EchoConcatenation(Builder& b) {
  ConsumeValue(b, PushConcatenation(b, kString));
  return true;
}

constexpr ExpressionGenerator kOperatorExpressions[] = {
    {PushArithmetic, kNum, Feature::kArithmetic, 30},
    {PushDivideOrPower, kAny, Feature::kArithmetic, 4},
    {PushModulo, kInt, Feature::kArithmetic, 6},
    {PushBitwise, kInt, Feature::kBitwise, 14},
    {PushBitwise, kString, Feature::kBitwise, 4},
    {PushConcatenation, kString, Feature::kStrings, 30},
    {PushScalarCast, kBool | kNum | kString, Feature::kCasts, 14},
    {PushNot, kBool, Feature::kAlways, 14},
    {PushDoubleBits, kInt, Feature::kDoubles, 2},
    {PrintValue, kInt, Feature::kStrings, 2},
    {PushSourceLocationName, kString, Feature::kStrings, 2},
    {PushThreeWayComparison, kInt, Feature::kComparisons, 5},
};
constexpr ConditionGenerator kOperatorConditions[] = {
    {PushRelationalTest, Feature::kComparisons, 14},
    {PushEqualityTest, Feature::kComparisons, 20},
    {PushLiteralEqualityTest, Feature::kComparisons, 18},
};

constexpr StatementGenerator kOperatorStatements[] = {{EchoConcatenation, Feature::kStrings, 10}};

}  // namespace

constinit const CodeGeneratorTable kOperatorGenerators = {kOperatorExpressions, kOperatorConditions,
                                                          kOperatorStatements};

}  // namespace hhfuzz::gen
