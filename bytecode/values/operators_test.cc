// Casts, operators and element access. An expectation is the host's log, and then the result.

#include "bytecode/values/operators.h"

#include <cmath>

#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/fast_paths.h"
#include "bytecode/values/host_testing.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

class OperatorsTest : public testing::Test {
 protected:
  Value S(absl::string_view text) { return h.Str(text); }

  Value Apply(Op op, const Value& left, const Value& right) {
    return IsComparison(op) ? Compare(h, op, left, right) : Arithmetic(h, op, left, right);
  }
  std::string Run(Op op, const Value& left, const Value& right) {
    return h.Report(Apply(op, left, right));
  }
  std::string Get(const Value& base, const Value& key, MOpMode mode = MOpMode::kWarn) {
    return h.Report(GetElement(h, base, key, mode));
  }
  // These show the base afterwards. An Uninit key appends.
  std::string Set(Value base, const Value& key, const Value& element) {
    const Value result = SetElement(h, base, key.is_uninit() ? nullptr : &key, element);
    return h.Report(result.failed() ? result : base);
  }
  std::string Unset(Value base, const Value& key) {
    return h.Report(UnsetElement(h, base, key) ? base : Value::Failed());
  }
  std::string Step(IncDecOp op, Value target) { return h.Report(IncDec(h, op, target)); }

  template <Op... kOps>
  void ExpectFastPathsAgree(const Value& left, const Value& right) {
    const auto check = [&](Op op, auto fast) {
      Value result = left;
      const Value slow = Apply(op, left, right);
      EXPECT_TRUE(Identical(result, fast(result, right, result) ? slow : left))
          << Show(left) << NameOf(op) << Show(right);
    };
    (check(kOps, TryFastBinary<kOps>), ...);
  }

  FakeHost h;
};

TEST_F(OperatorsTest, Arithmetic) {
  EXPECT_EQ(Run(Op::kAdd, I(INT64_MAX), I(1)), "-9223372036854775808");
  EXPECT_EQ(Run(Op::kDiv, I(6), I(3)), "2");
  EXPECT_EQ(Run(Op::kDiv, I(7), I(2)), "3.5");
  EXPECT_EQ(Run(Op::kDiv, I(INT64_MIN), I(-1)), "9.2233720368548E+18");
  EXPECT_EQ(Run(Op::kMod, I(INT64_MIN), I(-1)), "0");
  EXPECT_EQ(Run(Op::kMod, I(1), D(0.5)), "DivisionByZeroException: Division by zero");
  EXPECT_EQ(Run(Op::kPow, I(2), I(62)), "4611686018427387904");
  EXPECT_EQ(Run(Op::kPow, I(2), I(64)), "1.844674407371E+19");
  EXPECT_EQ(Run(Op::kPow, I(2), I(-1)), "0.5");
  EXPECT_EQ(Run(Op::kShl, I(1), I(65)), "2");
  EXPECT_EQ(Run(Op::kBitOr, S("A"), S("  ")), "\"a \"");
  EXPECT_EQ(Run(Op::kBitXor, S("ab"), S(" ")), "\"A\"");
  EXPECT_EQ(
      Run(Op::kMul, S("2"), h.Vec({})),
      "InvalidOperationException: Cannot perform mathematical operation on string and HH\\vec");
  EXPECT_EQ(h.Report(BitNot(h, Value::Null())), "Fatal: Unsupported operand type for ~");
}

TEST_F(OperatorsTest, FastPathsAgreeWithTheOperators) {
  const Value numbers[] = {I(0),    I(-1),  I(7),   I(INT64_MIN), D(0),
                           D(-0.0), D(2.5), D(NAN), D(INFINITY)};
  for (const Value& left : numbers) {
    for (const Value& right : numbers) {
      using enum Op;
      ExpectFastPathsAgree<kAdd, kSub, kMul, kDiv, kMod, kPow, kShr, kBitAnd, kSame, kNeq, kLt,
                           kGte, kCmp>(left, right);
    }
  }
}

TEST_F(OperatorsTest, IncrementAndDecrement) {
  EXPECT_EQ(Step(IncDecOp::kPreInc, S("Zz9")), "[E8 Increment on string 'Zz9'] \"AAa0\"");
  EXPECT_EQ(Step(IncDecOp::kPreDec, S("b")), "[E8 Decrement on string 'b'] \"b\"");
  EXPECT_EQ(Step(IncDecOp::kPostInc, D(1.5)), "1.5");
  EXPECT_EQ(Step(IncDecOp::kPreDec, Value::Null()), "null");
  EXPECT_EQ(Step(IncDecOp::kPreInc, S("0x1A")),
            "InvalidOperationException: Cannot perform pre/post inc/dec on numeric string");
}

TEST_F(OperatorsTest, Casts) {
  const auto text = [&](double value) { return h.Report(ToString(h, D(value))); };
  EXPECT_EQ(text(-0.0), "\"0\"");
  EXPECT_EQ(text(0.1 + 0.2), "\"0.3\"");
  EXPECT_EQ(text(0.0001), "\"0.0001\"");
  EXPECT_EQ(text(0.00001), "\"1.0E-5\"");
  EXPECT_EQ(text(1e13), "\"10000000000000\"");
  EXPECT_EQ(text(-1.5e14), "\"-1.5E+14\"");
  EXPECT_EQ(*ToInt(h, S(" +12e3x")), 12);
  EXPECT_EQ(*ToInt(h, S("-99999999999999999999")), INT64_MIN);
  EXPECT_EQ(*ToInt(h, D(1e30)), 0);
  EXPECT_EQ(*ToInt(h, D(NAN)), INT64_MIN);
  EXPECT_EQ(*ToDouble(h, S(" +12e3x")), 12000);
  EXPECT_EQ(*ToDouble(h, S("inf")), 0);
  EXPECT_FALSE(ToBool(S("0")) || ToBool(h.NewCollection(CollectionType::kSet, h.Dict({}))));
  EXPECT_TRUE(ToBool(S("0.0")) && ToBool(D(NAN)));
  EXPECT_EQ(h.Report(ToString(h, h.NewObject("C"))),
            "[E4096 Object of class C could not be converted to string] \"\"");
  EXPECT_EQ(h.Report(ToArray(h, h.Vec({I(2), h.LazyClass("C"), I(2)}), Kind::kKeyset)),
            "keyset[2,\"C\"]");
  EXPECT_EQ(h.Report(ToArray(h, h.NewObject("C"), Kind::kVec)),
            "InvalidOperationException: Non-iterable object to vec conversion");
}

TEST_F(OperatorsTest, Comparisons) {
  EXPECT_EQ(Run(Op::kEq, I(1), D(1)), "false");
  EXPECT_EQ(Run(Op::kLte, I(1), D(1)), "true");
  EXPECT_EQ(Run(Op::kCmp, D(NAN), I(1)), "-1");
  EXPECT_EQ(Run(Op::kLt, D(NAN), I(1)), "false");
  EXPECT_EQ(Run(Op::kEq, S("10"), S("1e1")), "false");
  EXPECT_EQ(Run(Op::kCmp, S("10"), S("1e1")), "0");
  EXPECT_EQ(Run(Op::kCmp, S("10"), S("9 ")), "-1");
  EXPECT_EQ(Run(Op::kLt, S("9223372036854775808"), S("9223372036854775809")), "true");
  EXPECT_EQ(Run(Op::kGt, h.Vec({I(0), I(0)}), h.Vec({I(9)})), "true");
  EXPECT_EQ(Run(Op::kLt, I(1), S("2")),
            "InvalidOperationException: Cannot compare int and string using a relational operator");
  const Value forwards = h.Dict({{I(1), I(1)}, {I(2), I(2)}});
  const Value backwards = h.Dict({{I(2), I(2)}, {I(1), I(1)}});
  EXPECT_EQ(Run(Op::kEq, forwards, backwards), "true");
  EXPECT_EQ(Run(Op::kSame, forwards, backwards), "false");
  EXPECT_EQ(Run(Op::kEq, h.Instance("C", forwards), h.Instance("C", backwards)), "true");
  EXPECT_EQ(Run(Op::kEq, h.NewCollection(CollectionType::kMap, forwards),
                h.NewCollection(CollectionType::kImmMap, backwards)),
            "true");
  h.settings.raise_class_conversion_warning = true;
  EXPECT_EQ(Run(Op::kSame, S("C"), h.LazyClass("C")), "[E2 Class to string conversion] true");
}

TEST_F(OperatorsTest, NotifiesTheHostWhenArrayIdentityDecidesAComparison) {
  const auto nested_nan = [&] { return h.Vec({h.Vec({D(NAN)})}); };
  const Value shared = nested_nan();
  EXPECT_EQ(Run(Op::kSame, shared, shared), "[NaN identity] true");
  EXPECT_EQ(Run(Op::kSame, shared, nested_nan()), "[NaN identity] false");
  EXPECT_EQ(Run(Op::kSame, h.Vec({D(NAN), I(1)}), h.Vec({D(NAN), I(2)})), "false");
}

TEST_F(OperatorsTest, ComparingHugeOrCyclicValuesEnds) {
  h.heap().Reset(Heap::kUnlimited, /*step_limit=*/100000);
  const Value a = h.NewObject("C");
  const Value b = h.NewObject("C");
  for (const Value& object : {a, b}) {
    object.as_object().dynamic_properties() = h.Dict({{S("self"), object}});
  }
  EXPECT_EQ(Run(Op::kEq, a, b), "Fatal: infinite recursion detected");
  Value deep = I(1);
  Value wide = I(1);
  for (int i = 0; i < 2000; ++i) deep = h.Vec({deep});
  for (int i = 0; i < 100; ++i) wide = h.Vec({wide, wide});
  EXPECT_EQ(Run(Op::kCmp, deep, deep), "Exhausted: nesting");
  EXPECT_EQ(Run(Op::kSame, wide, wide), "Exhausted: steps");
}

TEST_F(OperatorsTest, ReadingElements) {
  EXPECT_EQ(Get(h.Vec({I(5)}), I(1)),
            "OutOfBoundsException: Out of bounds vec access: invalid index 1");
  EXPECT_EQ(Get(h.Vec({I(5)}), S("0"), MOpMode::kNone), "null");
  EXPECT_EQ(Get(h.Dict({}), D(1), MOpMode::kNone),
            "InvalidArgumentException: Invalid dict key: expected a key of type int or string, "
            "float given");
  EXPECT_EQ(Get(S("abc"), S("1x")), "\"b\"");
  EXPECT_EQ(Get(S("abc"), I(-1)), "[E8 Uninitialized string offset: -1] \"\"");
  EXPECT_EQ(Get(I(1), I(0)), "[E2 Cannot use a scalar value as an array] null");
  EXPECT_EQ(Get(h.NewCollection(CollectionType::kMap, h.Dict({})), S("k")),
            "OutOfBoundsException: String key \"k\" is not defined");
  EXPECT_FALSE(*IssetElement(h, S("abc"), S("1x")) ||
               *IssetElement(h, h.Vec({Value::Null()}), I(0)));
  EXPECT_EQ(h.Report(Idx(h, h.Vec({Value::Null()}), I(0), I(7))), "null");
  EXPECT_EQ(h.Report(Idx(h, h.Vec({}), Value::Null(), I(7))), "7");
}

TEST_F(OperatorsTest, WritingElements) {
  EXPECT_EQ(Set(S("a"), I(3), S("xyz")), "\"a  x\"");
  EXPECT_EQ(Set(h.Dict({{I(4), I(0)}}), {}, I(1)), "dict[4=>0,5=>1]");
  Value emptied = h.Dict({{I(4), I(0)}});
  ASSERT_TRUE(UnsetElement(h, emptied, I(4)));
  EXPECT_EQ(Set(emptied, {}, I(1)),
            "[E8 Hack Array Compat: append to dict at index > (maxIntKey + 1)] dict[5=>1]");
  EXPECT_EQ(Set(h.Dict({{I(INT64_MAX), I(0)}}), {}, I(1)),
            "[E2 Cannot add element to the array as the next element is already occupied] "
            "dict[9223372036854775807=>0]");
  EXPECT_EQ(Set(Value::Null(), I(0), I(1)), "OutOfBoundsException: Promoting null to array");
  EXPECT_EQ(Set(h.Keyset({}), I(0), I(0)),
            "InvalidOperationException: Invalid operation on keyset");
  EXPECT_EQ(Set(h.NewCollection(CollectionType::kSet, h.Dict({})), {}, I(3)), "Set{dict[3=>3]}");
  EXPECT_EQ(Set(h.NewCollection(CollectionType::kImmVector, h.Vec({I(1)})), I(0), I(3)),
            "InvalidOperationException: Cannot modify immutable object of type ImmVector");
  EXPECT_EQ(Unset(h.Vec({I(1), I(2)}), I(1)), "vec[1]");
  EXPECT_EQ(Unset(h.Vec({I(1), I(2)}), I(0)),
            "InvalidOperationException: Vecs do not support unsetting non-end elements");
  EXPECT_EQ(h.Report(MarkLegacy(h, h.Vec({h.Dict({})}), Value::Bool(true), true)),
            "varray[darray[]]");
}

TEST_F(OperatorsTest, NestedWriteCopiesSharedArrays) {
  const Value original = h.Vec({h.Vec({I(1)})});
  Value changed = original;
  Value scratch;
  Value* inner = ElementForWrite(h, changed, I(0), MOpMode::kDefine, scratch);
  const Value key = I(0);
  EXPECT_EQ(h.Report(SetOpElement(h, *inner, &key, SetOpOp::kConcatEqual, S("!"))), "\"1!\"");
  EXPECT_EQ(Show(original) + Show(changed), "vec[vec[1]]vec[vec[\"1!\"]]");
}

TEST_F(OperatorsTest, ConversionMayFreeTheBaseOfAWrite) {
  const Value key = I(0);
  Value base;
  h.methods["__toString"] = [&] {
    base = Value::Null();
    base = h.Vec({S("other")});
    return S("b");
  };
  base = h.Vec({S("a")});
  EXPECT_EQ(h.Report(SetOpElement(h, base, &key, SetOpOp::kConcatEqual, h.NewObject("C"))),
            "\"ab\"");
  EXPECT_EQ(Show(base), "vec[\"other\"]");
  base = S("text");
  EXPECT_EQ(h.Report(SetElement(h, base, &key, h.NewObject("C"))), "\"b\"");
  EXPECT_EQ(Show(base), "vec[\"other\"]");
}

TEST_F(OperatorsTest, SetRange) {
  const auto set = [&](int64_t offset, const Value& source, uint32_t size, SetRangeOp op) {
    Value base = S("......");
    return h.Report(SetRange(h, base, I(offset), source, I(-1), size, op) ? base : Value::Failed());
  };
  EXPECT_EQ(set(1, I(0x6261), 2, SetRangeOp::kForward), "\".ab...\"");
  EXPECT_EQ(set(3, S("xyz"), 1, SetRangeOp::kReverse), "\"...zyx\"");
  EXPECT_EQ(set(0, h.Vec({I(0x6261), I(0x6463)}), 2, SetRangeOp::kReverse), "\"cdab..\"");
  EXPECT_EQ(set(3, D(1), 4, SetRangeOp::kForward),
            "OutOfBoundsException: Cannot set 4-byte range at offset 3 in string of length 6");
}

}  // namespace
}  // namespace hhfuzz
