// Serialization, JSON, output buffers, random numbers, and the array and string functions that the
// Hack Standard Library needs.

#include <string>

#include "evaluator/library_calls_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz::library_testing {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class LibraryFunctionsTest : public LibraryCallsTest {
 protected:
  LibraryFunctionsTest() { SetVersion("2026"); }

  // The string that `code` gives, unchanged.
  std::string Print(const Code& code, const std::string& declarations = "") {
    return Run(code, "CGetL $shown\nPrint\n", declarations).output;
  }
  static Code Str(absl::string_view name, const Codes& args) {
    return Fn(absl::StrCat("HH\\Lib\\_Private\\_Str\\", name, "_l"), args);
  }
  static Code Locale(absl::string_view name) {
    return Fn("HH\\Lib\\_Private\\_Locale\\newlocale_all", {S(name)});
  }
  static Code Discard(const Code& code) { return code + "PopC\n"; }
};

TEST_F(LibraryFunctionsTest, SerializeWritesBackReferences) {
  const Code twice = vector_ + "Dup\n" + D("0.1") + "NewVec 3\n";
  EXPECT_EQ(Print(Fn("serialize", {twice})),
            R"(v:3:{V:9:"HH\Vector":3:{i:3;i:1;i:2;}r:2;d:0.10000000000000001;})");
}

TEST_F(LibraryFunctionsTest, UnserializeInvertsSerialize) {
  const std::string declaration = R"(.class P { .property [private] p = """N;"""; })";
  using std::string_literals::operator""s;
  for (const std::string& text :
       {R"(D:2:{s:1:"a";k:1:{i:1;}i:5;v:2:{b:1;N;}})"s, R"(K:6:"HH\Map":1:{i:1;r:1;})"s,
        "O:1:\"P\":2:{s:4:\"\0P\0p\";r:1;s:1:\"q\";d:-INF;}"s}) {
    EXPECT_EQ(Print(Fn("serialize", {Fn("unserialize", {S(text)})}), declaration), text);
  }
}

TEST_F(LibraryFunctionsTest, UnserializeReportsMalformedInput) {
  EXPECT_THAT(Eval(Fn("unserialize", {S("v:1:{i:1}")})),
              HasSubstr("[v:1:{i:1}].Expected';'butgot'}'."));
  EXPECT_THAT(Eval(Fn("unserialize", {S("v:1:{r:5;}")})), HasSubstr("Id5outofrange"));
  EXPECT_THAT(Eval(Fn("unserialize", {S("s:5:\"a")})), HasSubstr("Unexpectedendofbuffer"));
  EXPECT_THAT(Eval(Fn("unserialize", {S("O:1:\"X\":0:{}")})), StartsWith("unsupported"));
}

TEST_F(LibraryFunctionsTest, JsonEncodeEscapesAndReportsErrors) {
  EXPECT_EQ(Print(Fn("json_encode", {Vec({S("/\n\xc3\xa9\xf0\x9f\x98\x80"), map_, D("1e25")})})),
            R"(["\/\n\u00e9\ud83d\ude00",{"b":2,"7":3,"5":1},1.0e+25])");
  EXPECT_EQ(Print(Fn("json_encode", {Dict({S("a"), Vec({I(1)})}), I(128)})),
            "{\n    \"a\": [\n        1\n    ]\n}");
  EXPECT_EQ(Eval(Fn("json_encode", {S("\xff")})), "false");
  EXPECT_EQ(Eval(Fn("json_encode", {Vec({vec_}), I(0), I(1)})), "false");
}

TEST_F(LibraryFunctionsTest, JsonDecodeChoosesContainers) {
  const Code json = S(R"({"1": [2.5, "\ud83d\ude00"]})");
  EXPECT_EQ(Eval(Fn("json_decode", {json, "True\n"})),
            "dict[1=>dict[0=>2.5,1=>'\xf0\x9f\x98\x80']]");
  EXPECT_EQ(Eval(Fn("json_decode", {json, "True\n", I(512), I(1 << 25)})),
            "dict['1'=>vec[2.5,'\xf0\x9f\x98\x80']]");
  EXPECT_EQ(Eval(Fn("json_decode", {json, "True\n", I(2)})), "NULL");
  EXPECT_EQ(Eval(Fn("json_decode", {S("[1,]")})), "NULL");
}

TEST_F(LibraryFunctionsTest, OutputBuffersHoldOutputButNotDiagnostics) {
  const Code start = Discard(Fn("ob_start", {})) + Discard(S("a") + "Print\n");
  EXPECT_EQ(Eval(start + start + Fn("ob_get_clean", {})), "a'a'");
  EXPECT_THAT(Eval(start + Fn("trigger_error", {S("w")})),
              testing::MatchesRegex("Notice:w.*atrue"));
}

TEST_F(LibraryFunctionsTest, AFatalErrorInAnOutputHandlerIsUnsupported) {
  EXPECT_EQ(Eval(Fn("ob_start", {Pointer("handler")}),
                 ".function handler($text, $flags) { CGetL $text\nFatal Runtime\n}\n"),
            "unsupported: an output handler that fails");
}

TEST_F(LibraryFunctionsTest, RandomNumbersNeedASeed) {
  EXPECT_EQ(Eval(Discard(Fn("mt_srand", {I(42)})) + Fn("mt_rand", {})), "1354439493");
  EXPECT_EQ(Eval(Discard(Fn("srand", {I(3)})) + Vec({Fn("rand", {}), Fn("rand", {I(1), I(100)})})),
            "vec[1205554746,23]");
  EXPECT_EQ(Eval(Fn("mt_rand", {})), "unsupported: a random number without mt_srand");
}

TEST_F(LibraryFunctionsTest, ArrayFunctionsConvertKeysAsHhvmDoes) {
  EXPECT_EQ(Eval(Fn("array_chunk", {vec_, I(2)})), "vec[dict[0=>3,1=>1],dict[0=>2]]");
  EXPECT_EQ(Eval(Fn("array_diff", {dict_, Vec({S("3")})})), "dict['b'=>2,'5'=>1]");
  EXPECT_EQ(Eval(Fn("array_intersect_key", {map_, Dict({I(5), I(0)})})), "dict[5=>1]");
  EXPECT_EQ(Eval(Fn("array_udiff", {vec_, Vec({I(2), I(3)}), Pointer("minus")})), "dict[1=>1]");
  EXPECT_EQ(Eval(Fn("array_sum", {Vec({I(1), S("2.5x"), vec_})})), "3.5");
  EXPECT_EQ(Eval(InOut("array_splice", {dict_, I(1), I(1), S("r")})), "dict['b'=>2,0=>'r','5'=>1]");
  EXPECT_EQ(Eval(Fn("array_unique", {Vec({I(2), I(1), I(2)}), I(0)})), "dict[0=>2,1=>1]");
}

TEST_F(LibraryFunctionsTest, ChangingACollectionDuringItsSortIsUnsupported) {
  const std::string comparator =
      absl::StrCat(".function clear_map($a, $b) {\n", M(S("map") + "CGetG\n", "clear"),
                   "PopC\nInt 0\nRetC\n}\n");
  SetVersion("4.165");
  EXPECT_EQ(Eval(S("map") + map_ + "SetG\nPopC\n" +
                     InOut("uasort", {S("map") + "CGetG\n", Pointer("clear_map")}),
                 comparator),
            "unsupported: changing a collection while it is sorted");
}

TEST_F(LibraryFunctionsTest, GrowthIsChargedToTheBudgets) {
  for (const Code& code :
       {Fn("array_pad", {vec_, I(1 << 29), I(0)}), Str("pad_left", {S(""), I(1 << 29)}),
        Fn("number_format", {D("1.0"), I(1 << 29)}), Fn("bcpow", {S("9"), S("999999999")})}) {
    EXPECT_FALSE(IsConclusive(Run(code, "Null\n").termination)) << code;
  }
}

TEST_F(LibraryFunctionsTest, StrCountsTheCharactersOfItsLocale) {
  const Code text =
      S("de\xcc\x81"
        "f");  // The accent is a character of its own.
  const Code utf8 = Locale("en_US.UTF-8");
  EXPECT_EQ(Eval(Vec({Str("strlen", {text}), Str("strlen", {text, utf8})})), "vec[5,4]");
  EXPECT_EQ(Eval(Str("stripos", {text,
                                 S("\xc3\x89"
                                   "F"),
                                 I(0), utf8})),
            "1");
  EXPECT_EQ(Eval(Str("slice", {text, I(6), I(1)})),
            "'InvalidArgumentException:Offset6wasout-of-boundsforlength5'");
  EXPECT_EQ(Eval(Str("replace_every_nonrecursive",
                     {S("abc"), Dict({S("a"), S("b"), S("ab"), S("c"), S("c"), S("a")})})),
            "'ca'");
  EXPECT_EQ(Eval(Str("uppercase", {S("\xce\xb1"), utf8})),
            "unsupported: Unicode properties of U+03b1");
  EXPECT_EQ(Eval(Locale("tr_TR.UTF-8")), "unsupported: locale tr_TR.UTF-8");
}

TEST_F(LibraryFunctionsTest, BigIntegersAreExact) {
  const Code power = Fn("bcpow", {S("2"), S("100")});
  EXPECT_EQ(Eval(power), "'1267650600228229401496703205376'");
  EXPECT_EQ(
      Eval(Vec({Fn("bcdiv", {power, S("1000000007")}), Fn("bcmod", {power, S("1000000007")})})),
      "vec['1267650591354675262013','976371285']");
}

TEST_F(LibraryFunctionsTest, CollectionLimitsAndCastsFailAsInHhvm) {
  EXPECT_THAT(Eval(M(set_, "reserve", {I(INT64_MAX)})), HasSubstr("morethan1610612736elements"));
  EXPECT_EQ(Eval(Fn("array_key_exists", {I(0), New("ArrayIterator", {vec_})})),
            "'InvalidOperationException:ArrayIteratortoarraycast'");
}

}  // namespace
}  // namespace hhfuzz::library_testing
