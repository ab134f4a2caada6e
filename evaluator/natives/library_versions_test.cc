// The differences between versions of HHVM in operators and the library. Each test of a field of
// Semantics holds both outputs.

#include <string>
#include <utility>

#include "evaluator/library_calls_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz::library_testing {
namespace {

using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

constexpr absl::string_view kDeclarations = R"(
.class C {
  .method [public] __toString() { String "[C]"
    Dup
    Print
    PopC
    RetC
  }
  .method [public static dyn_callable] m() { Int 1
    RetC
  }
}
.function ["__Reified"("""v:4:{i:1;i:0;i:0;i:0;}""")] generic() { .declvars $0ReifiedGenerics;
  Null
  RetC
}
.class [no_override] Closure$main extends Closure {
  .method [public static] __invoke($x) isClosureBody { Null
    RetC
  }
}
)";

class LibraryVersionsTest : public LibraryCallsTest {
 protected:
  // The results in 4.165 and in 2026.
  std::pair<std::string, std::string> EvalInBoth(const Code& code, absl::string_view options = "") {
    SetVersion("4.165", options);
    std::string old_result = Eval(code, std::string(kDeclarations));
    SetVersion("2026", options);
    return {old_result, Eval(code, std::string(kDeclarations))};
  }

  const Code method_pointer_ = "ResolveClsMethodD \"C\" \"m\"\n";
};

TEST_F(LibraryVersionsTest, ConcatRejectsNonStrings) {
  const auto rejects = [](absl::string_view type) {
    return absl::StrCat("'InvalidOperationException:Attempted", type,
                        "tostringconversionforstringconcatenation/interpolation'");
  };
  EXPECT_THAT(EvalInBoth(S("a") + D("1.5") + "Concat\n"), Pair("'a1.5'", rejects("double")));
  EXPECT_THAT(EvalInBoth("True\n" + I(2) + "Concat\n"), Pair("'12'", rejects("bool")));
  EXPECT_THAT(EvalInBoth("Null\nPopL $result\n" + S("a") + "SetOpL $result ConcatEqual\n"),
              Pair("'a'", rejects("null")));
  EXPECT_THAT(EvalInBoth(D("1.5") + "CastString\n"), Pair("'1.5'", "'1.5'"));
}

TEST_F(LibraryVersionsTest, ConcatNConvertsLeftToRight) {
  EXPECT_THAT(EvalInBoth(vec_ + I(1) + dict_ + "ConcatN 3\n"),
              Pair(HasSubstr("Dicttostring"), HasSubstr("Vectostring")));
}

TEST_F(LibraryVersionsTest, ObjectToStringThrows) {
  EXPECT_THAT(EvalInBoth(New("C", {}) + "CastString\n"),
              Pair("[C]'[C]'", "'TypecastException:ObjectofclassCcouldnotbeconvertedtostring'"));
}

TEST_F(LibraryVersionsTest, FailedCastsUseHackTypeNames) {
  EXPECT_THAT(EvalInBoth(Pointer("odd") + "CastInt\n"),
              Pair(HasSubstr("Cannotconvertfunctoint"), HasSubstr("Cannotconvertfunctiontoint")));
  EXPECT_THAT(EvalInBoth(method_pointer_ + "CastDouble\n"),
              Pair(HasSubstr("Cannotconvertclsmethtodouble"),
                   HasSubstr("Cannotconvertclassmethodtofloat")));
}

TEST_F(LibraryVersionsTest, ReifiedPointerCastsThrow) {
  EXPECT_THAT(EvalInBoth(Vec({Dict({S("kind"), I(1)})}) + "ResolveRFunc \"generic\"\nCastInt\n"),
              Pair(StartsWith("Fatalerror:Cannotconvertreifiedfunctiontoint"),
                   "'InvalidOperationException:Cannotconvertreifiedfunctiontoint'"));
}

TEST_F(LibraryVersionsTest, ClassConversionNoticeNamesOperation) {
  EXPECT_THAT(
      EvalInBoth("LazyClass \"C\"\nCastInt\n", ".option \"Eval.RaiseClassConversionWarning=1\";"),
      Pair(StartsWith("Warning:Classtostringconversion"),
           StartsWith("Notice:ImplicitClasstostringconversionforintconversion")));
}

TEST_F(LibraryVersionsTest, ArrayFillKeysErrorOmitsOption) {
  EXPECT_THAT(EvalInBoth(Fn("array_fill_keys", {Vec({D("1.5")}), I(0)})),
              Pair(StartsWith("Fatalerror:(hhvm.hack.strict_array_fill_keys=error)keysmust"),
                   StartsWith("Fatalerror:keysmustbeintsorstrings")));
}

TEST_F(LibraryVersionsTest, ClosureDebugInfoIsEmpty) {
  EXPECT_THAT(EvalInBoth(M("CreateCl 0 \"Closure$main\"\n", "__debugInfo")),
              Pair("dict['parameter'=>dict['$x'=>'<required>']]", "dict[]"));
}

TEST_F(LibraryVersionsTest, GetParentClassRejectsNonClasses) {
  EXPECT_THAT(EvalInBoth(Fn("get_parent_class", {I(1)})),
              Pair("false", HasSubstr("RuntimeException:get_parent_class()wascalledwithinteger")));
}

TEST_F(LibraryVersionsTest, DynamicFunRequiresAttribute) {
  EXPECT_THAT(EvalInBoth(Fn("HH\\dynamic_fun", {S("odd")})),
              Pair(StartsWith("Warning:Functionoddnotmarkeddynamic"),
                   "'InvalidArgumentException:Functionoddnotmarkeddynamic'"));
}

TEST_F(LibraryVersionsTest, DynamicClassMethTakesClass) {
  EXPECT_THAT(EvalInBoth(Fn("HH\\dynamic_class_meth", {S("C"), S("m")}),
                         ".option \"Eval.RaiseStrToClsConversionWarning=1\";"),
              Pair("class_meth('C','m')", HasSubstr("forclassnameCfordynamic_class_meth()")));
}

TEST_F(LibraryVersionsTest, CollectionsCheckKeysAsTheirHackCodeDoes) {
  EXPECT_THAT(EvalInBoth(M(map_, "remove", {D("1.0")})),
              Pair(HasSubstr("OnlyintegerkeysandstringkeysmaybeusedwithMaps"),
                   HasSubstr("Map::removeKeyNative()mustbeupper-boundedbyarraykey,floatgiven")));
  EXPECT_THAT(EvalInBoth(M(set_, "map", {Pointer("floatval")})),
              Pair(HasSubstr("maybeusedwithSets"), HasSubstr("Invalidkeysetkey")));
}

TEST_F(LibraryVersionsTest, FunctionNamesAreCaseSensitive) {
  EXPECT_THAT(EvalInBoth(Fn("STRLEN", {S("ab")})), Pair("2", HasSubstr("undefinedfunctionSTRLEN")));
  EXPECT_THAT(EvalInBoth(Fn("ODD", {I(3)})), Pair("1", HasSubstr("undefinedfunctionODD")));
}

TEST_F(LibraryVersionsTest, ANameExistsOnlyInItsVersions) {
  EXPECT_THAT(EvalInBoth(Fn("function_exists", {S("boolval")})), Pair("true", "false"));
  EXPECT_THAT(EvalInBoth(Fn("function_exists", {S("HH\\legacy_is_truthy")})),
              Pair("false", "true"));
  EXPECT_THAT(EvalInBoth(Fn("method_exists", {S("Generator"), S("getReturn")})),
              Pair("true", "false"));
  EXPECT_THAT(EvalInBoth(Fn("class_exists", {S("RequestFanoutLimitExceededException")})),
              Pair("false", "true"));
  EXPECT_THAT(EvalInBoth(Fn("function_exists", {S("pg_connect")})),
              Pair("unsupported: function pg_connect", "false"));
}

TEST_F(LibraryVersionsTest, EveryRouteToAMissingNameIsUnsupported) {
  const Code name = S("DateTime");
  for (const Code& code :
       {Fn("class_exists", {name}), Fn("get_parent_class", {name}), Fn("get_class_methods", {name}),
        Fn("method_exists", {name, S("format")}), Fn("property_exists", {name, S("p")}),
        Fn("is_a", {name, S("C"), "True\n"}), Fn("defined", {S("DateTime::ATOM")}),
        Fn("get_class_constants", {name}), Fn("HH\\dynamic_class_meth", {name, S("m")})}) {
    EXPECT_THAT(EvalInBoth(code),
                Pair("unsupported: class DateTime", "unsupported: class DateTime"))
        << code;
  }
  EXPECT_EQ(Eval(Fn("HH\\dynamic_fun", {S("fopen")})), "unsupported: function fopen");
  EXPECT_EQ(Eval(Fn("HH\\type_structure_for_alias", {S("HH\\Lib\\Str\\SprintfFormatString")})),
            "unsupported: alias HH\\Lib\\Str\\SprintfFormatString");
  EXPECT_EQ(Eval(Fn("constant", {S("LC_ALL")})), "unsupported: constant LC_ALL");
  EXPECT_EQ(Eval(Fn("method_exists", {S("HH\\Awaitable"), S("getName")})),
            "unsupported: method HH\\Awaitable::getName");
}

TEST_F(LibraryVersionsTest, AProgramMaySupplyTheStandardLibrary) {
  const Code call = Fn("HH\\Lib\\C\\count", {});
  EXPECT_EQ(Eval(call), "unsupported: function HH\\Lib\\C\\count");
  EXPECT_EQ(Eval(call, ".function HH\\Lib\\C\\count() { Int 4\nRetC\n}\n"), "4");
}

}  // namespace
}  // namespace hhfuzz::library_testing
