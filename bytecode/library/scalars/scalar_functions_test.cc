// The string, math, type and printing functions. An expectation is the host's log, and then the
// result.

#include <cmath>
#include <vector>

#include "bytecode/library/library.h"
#include "bytecode/values/host_testing.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

class ScalarFunctionsTest : public testing::Test {
 protected:
  Value S(absl::string_view text) { return h.Str(text); }

  // Fills in the defaults. A variadic parameter takes a vec.
  std::string Call(absl::string_view name, std::vector<Value> args) {
    const Library& library = Library::Get(kSemantics4165);
    const NativeFunc& native = *Library::FindNative(*library.FindFunction(h.Name(name)));
    const auto missing = static_cast<ptrdiff_t>(native.func->params.size() - args.size());
    args.insert(args.end(), native.defaults.end() - missing, native.defaults.end());
    return h.Report(native.decl->run(h, {absl::MakeSpan(args)}));
  }
  std::string Format(absl::string_view format, std::initializer_list<Value> args) {
    return Call("sprintf", {S(format), h.Vec(args)});
  }
  std::string Loose(const std::string& name, const Value& left, const Value& right) {
    return Call(R"(HH\Lib\Legacy_FIXME\)" + name, {left, right});
  }

  FakeHost h;
};

TEST_F(ScalarFunctionsTest, Strings) {
  EXPECT_EQ(Call("substr", {S("abcdef"), I(-4), I(-1)}), "\"cde\"");
  EXPECT_EQ(Call("substr", {S("abc"), I(3)}), "false");
  EXPECT_EQ(Call("substr", {S("abc"), I(INT64_MIN), I(INT64_MAX)}), "\"abc\"");
  EXPECT_EQ(Call("strpos", {S("abcabc"), I('c'), I(3)}), "5");
  EXPECT_EQ(Call("strpos", {S("a"), S("")}), "[E2 Empty delimiter] false");
  EXPECT_EQ(Call("trim", {S(absl::string_view("\0 a b\n", 6))}), "\"a b\"");
  EXPECT_EQ(Call("rtrim", {S("abxcab"), S("a..c")}), "\"abx\"");
  EXPECT_EQ(Call("explode", {S(","), S("a,b,c"), I(2)}), R"(vec["a","b,c"])");
  EXPECT_EQ(Call("explode", {S(","), S("a,b,c"), I(-2)}), R"(vec["a"])");
  EXPECT_EQ(Call("implode", {h.Vec({I(1), D(2.5), Value::Null()}), S("-")}), "\"1-2.5-\"");
  EXPECT_EQ(Call("str_replace", {h.Vec({S("a"), S("b")}), h.Vec({S("bc")}), S("ab")}), "\"c\"");
  EXPECT_EQ(Call("str_pad", {S("x"), I(6), S("ab"), I(2)}), "\"abxaba\"");
  EXPECT_EQ(Call("strcasecmp", {S("a"), S("D")}), "-3");
  EXPECT_EQ(Call("chr", {S("321")}), "\"A\"");
}

TEST_F(ScalarFunctionsTest, HugeResultsAreRefusedBeforeTheyAreBuilt) {
  h.heap().Reset(/*memory_limit=*/1 << 20);
  EXPECT_EQ(Call("str_repeat", {S("ab"), I(1 << 29)}), "Exhausted: memory");
  EXPECT_EQ(Call("str_repeat", {S("ab"), I(1 << 30)}),
            "Fatal: String length exceeded: 2147483648 > 2147483631");
  EXPECT_EQ(Format("%1000000000d", {I(1)}), "Exhausted: memory");
  Value wide = I(1);
  for (int i = 0; i < 100; ++i) wide = h.Vec({wide, wide});
  EXPECT_EQ(Call("var_dump", {wide, h.Vec({})}), "Exhausted: memory");
}

TEST_F(ScalarFunctionsTest, MathAndTypes) {
  EXPECT_EQ(Call("abs", {S("-1.5")}), "1.5");
  EXPECT_EQ(Call("abs", {h.Vec({})}), "false");
  EXPECT_EQ(Call("floor", {I(3)}), "3.0");
  EXPECT_EQ(Call("round", {D(1.955), I(2)}), "1.96");
  EXPECT_EQ(Call("round", {I(-2500), I(-3), I(3)}), "-2000.0");
  EXPECT_EQ(Call("max", {I(1), h.Vec({D(3), I(3)})}), "3.0");
  EXPECT_EQ(Call("min", {h.Keyset({I(4), I(2)}), h.Vec({})}), "2");
  EXPECT_EQ(Call("dechex", {I(-1)}), "\"ffffffffffffffff\"");
  EXPECT_EQ(Call("is_numeric", {S(" .5e1")}), "true");
  EXPECT_EQ(Call("is_numeric", {S("1e")}), "false");
  EXPECT_EQ(Call("gettype", {h.LazyClass("C")}), "\"string\"");
  EXPECT_EQ(Call("HH\\array_key_cast", {S("-12")}), "-12");
  EXPECT_EQ(Call("HH\\array_key_cast", {S("-0")}), "\"-0\"");
}

TEST_F(ScalarFunctionsTest, LooseComparisons) {
  EXPECT_EQ(Loose("eq", S("1e1"), S("10")), "true");
  EXPECT_EQ(Loose("eq", h.Vec({Value::Null()}), h.Vec({I(0)})), "true");
  EXPECT_EQ(Loose("eq", Value::Null(), S("0")), "false");
  EXPECT_EQ(Loose("lt", S("5 apples"), D(5.5)), "true");
  EXPECT_EQ(Loose("gte", h.Vec({D(NAN)}), h.Vec({I(1)})), "false");
  EXPECT_EQ(Loose("lte", h.Vec({D(NAN)}), h.Vec({I(1)})), "false");
}

TEST_F(ScalarFunctionsTest, Formats) {
  EXPECT_EQ(Format("%05d|%-05d|%+d|%'*4s|%.2s", {I(-42), I(7), I(1), S("a"), S("xyz")}),
            "\"-0042|7    |+1|***a|xy\"");
  EXPECT_EQ(Format("%2$X %1$b %%", {I(5), I(255)}), "\"FF 101 %\"");
  EXPECT_EQ(Format("%.2f %e %G", {S("1.005"), D(12345.678), D(1e-7)}),
            "\"1.00 1.234568e+4 1.0E-7\"");
  EXPECT_EQ(Format("%d %d", {I(1)}), "[E2 Invalid argument: arguments: (too few)] false");
}

TEST_F(ScalarFunctionsTest, Printing) {
  const Value object = h.NewObject("C");
  object.as_object().dynamic_properties() =
      h.Dict({{S(absl::string_view("\0C\0p", 4)), h.Vec({D(-0.0), S("it's")})}});
  EXPECT_EQ(Call("var_dump", {object, h.Vec({})}), R"(object(C) (1) {
  ["p":"C":private]=>
  vec(2) {
    float(-0)
    string(4) "it's"
  }
}
null)");
  EXPECT_EQ(Call("print_r", {object}), R"(C Object
(
    [p:C:private] => Vec
        (
            [0] => -0
            [1] => it's
        )

)
true)");
  EXPECT_EQ(Call("var_export", {object}),
            "C::__set_state(darray[\n  'p' => \n  vec [\n    -0,\n    'it\\'s',\n  ],\n])true");

  h.methods["__debugInfo"] = [&] { return h.Vec({object}); };
  EXPECT_EQ(Call("var_dump", {object, h.Vec({})}),
            "object(C) (1) {\n  [0]=>\n  *RECURSION*\n}\nnull");
}

}  // namespace
}  // namespace hhfuzz
