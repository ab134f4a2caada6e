// Comparisons and truth, with what each outcome says about the operands.

#include <utility>

#include "bytecode/values/operators.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"

namespace hhfuzz::opt {
namespace {

std::optional<Type> FoldComparison(Interp& in, Op op) {
  const Type operands[] = {in.Top(1), in.Top()};
  return in.constant_folder().Fold(operands, [op](Host& host, absl::Span<Value> values) {
    return Compare(host, op, values[0], values[1]);
  });
}

// The kinds that == can find equal to one of these.
Bits EqualKinds(Type type) {
  return type.AnyStaticness().bits() | (type.Could(kStringLike) ? kStringLike : kBottom);
}

// The kinds that < can compare with one of these.
Bits OrderedKinds(Type type) {
  Bits kinds = kBottom;
  for (const Bits family : {kNull, kBool, kNum, kStringLike, kVec, kObj}) {
    if (type.Could(family)) kinds |= family;
  }
  return kinds;
}

// Only of a kind with one value does "not the same" say anything.
Type PartOtherThan(Type type, Type other) {
  const bool is_alone = other.bits() == kNull || other.bits() == kTrue || other.bits() == kFalse;
  return is_alone ? type.Without(other.bits()) : type;
}

Test::Subject MakeSubject(Source source, Type same, Type different) {
  return {source, OrUnset(same), OrUnset(different)};
}

void Negate(Test& test) {
  std::swap(test.first.if_true, test.first.if_false);
  std::swap(test.second.if_true, test.second.if_false);
  std::swap(test.identical_if_true, test.identical_if_false);
}

void CompareIdentity(Interp& in, Op op, bool is_negated) {
  TypeContext& types = in.types();
  const Slot left = in.slot(1);
  const Slot right = in.slot();
  const bool is_safe =
      !in.options().raise_class_conversion_warning ||
      !(left.type.Could(kClassLike | kFilledArray) || right.type.Could(kClassLike | kFilledArray));
  // NaN differs from itself, and an array that holds it may.
  if (!left.type.Could(kDbl | kFilledArray) && in.AreIdentical(0, 1)) {
    return in.Finish({Type::Bool(!is_negated), is_safe});
  }
  const Type left_same = PartSameAs(types, left.type, right.type);
  if (left_same.empty()) return in.Finish({Type::Bool(is_negated), is_safe});
  Test test{.op = op,
            .first = MakeSubject(left.source, left_same, PartOtherThan(left.type, right.type))};
  if (right.source.local != Source::kCellBelow && right.source.local != kNoLocal) {
    test.second = MakeSubject(right.source, PartSameAs(types, right.type, left.type),
                              PartOtherThan(right.type, left.type));
    Bits exact = kNull | kBool | kInt | kObj;
    if (HH_FAULT(in.faults(), SeedSameLinksSignedZeros)) exact |= kDbl;
    test.identical_if_true = left_same.Is(exact) || in.AreIdentical(0, 1);
  }
  if (is_negated) Negate(test);
  in.FinishTest(test, true, true, is_safe);
}

}  // namespace

void DoEquality(Interp& in, const Instr& instr) {
  const Op op = instr.op();
  if (const std::optional<Type> folded = FoldComparison(in, op)) return in.Finish({*folded, true});
  const bool is_negated = op == Op::kNSame || op == Op::kNeq;
  const Type left = in.Top(1);
  const Type right = in.Top();
  if (left.Is(kBool) && (right.Is(kTrue) || right.Is(kFalse))) {
    const bool keeps = right.Is(kTrue) != is_negated;
    if (keeps ? in.Reduce(Rule::kCompareBoolWithLiteral, {kPop})
              : in.Reduce(Rule::kCompareBoolWithLiteral, {kPop, Instr(Op::kNot)})) {
      return;
    }
  }
  if (op == Op::kSame || op == Op::kNSame) return CompareIdentity(in, op, is_negated);
  // == and === differ only in how they compare the contents of arrays and objects.
  const bool compares_arrays = (EqualKinds(left) & EqualKinds(right) & kFilledArray) != 0;
  bool compares_objects = left.Could(kObj) && right.Could(kObj) && !in.AreIdentical(0, 1);
  if (HH_FAULT(in.faults(), SeedUnrelatedClassesNeverEqual) && !CouldBe(in.types(), left, right)) {
    compares_objects = false;
  }
  if (compares_arrays || compares_objects) return in.Finish({kBool});
  if (in.Reduce(Rule::kEqualityToIdentity, {Instr(is_negated ? Op::kNSame : Op::kSame)})) return;
  CompareIdentity(in, op, is_negated);
}

void DoOrdering(Interp& in, const Instr& instr) {
  const Type left = in.Top(1);
  const Type right = in.Top();
  if (!left.Could(OrderedKinds(right) | EqualKinds(right))) return in.Stop();
  // Objects of different classes have no order.
  if (left.Is(kObj) && right.Is(kObj) && left.has_class() && right.has_class()) {
    bool are_unrelated = !CouldBe(in.types(), left, right);
    if (HH_FAULT(in.faults(), UnrelatedObjectsNeverCompare)) {
      are_unrelated = &left.cls() != &right.cls();
    }
    if (are_unrelated) return in.Stop();
  }
  if (const std::optional<Type> folded = FoldComparison(in, instr.op())) {
    if (HH_FAULT(in.faults(), ThrowingCompareEscapesFolder)) {
      Check(!folded->empty(), "folder-threw");
    }
    return in.Finish({*folded, true});
  }
  if (!left.Could(OrderedKinds(right))) return in.Stop();
  const Type both = left.bits() | right.bits();
  in.Finish(
      {instr.op() == Op::kCmp ? kInt : kBool, both.Is(kNum) || both.Is(kStr) || both.Is(kBool)});
}

void DoTruth(Interp& in, const Instr& instr) {
  const Type operand = in.Top();
  if (instr.op() == Op::kCastBool && operand.Is(kBool) && in.Reduce(Rule::kDropBoolCast, {}))
    return;
  Test test = in.GetTest(in.slot());
  bool may_be_true = !TruthyPart(operand).empty();
  bool may_be_false = !FalsyPart(in.types(), operand).empty();
  if (instr.op() == Op::kNot) {
    Negate(test);
    std::swap(may_be_true, may_be_false);
    if (HH_FAULT(in.faults(), NotOnArrayIgnoresNegation) && operand.Is(kArray) &&
        !operand.IsConstant()) {
      std::swap(may_be_true, may_be_false);
    }
  }
  in.FinishTest(test, may_be_true, may_be_false, true);
}

void DoSelect(Interp& in, const Instr& /*instr*/) {
  const bool may_be_true = !TruthyPart(in.Top()).empty();
  const bool may_be_false = !FalsyPart(in.types(), in.Top()).empty();
  if (!may_be_true && in.Reduce(Rule::kFoldSelect, {kPop, kPop})) return;
  in.Finish(
      {Union(in.types(), may_be_true ? in.Top(1) : kBottom, may_be_false ? in.Top(2) : kBottom)});
}

}  // namespace hhfuzz::opt
