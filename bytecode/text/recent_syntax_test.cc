// The syntaxes of HHVM's tools in 2024 and 2026, and the dialect "hhfuzz".

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// One program in three syntaxes. The last two are exactly what the printers write.
constexpr absl::string_view kHackcText = R"hhas(# p.php starts here
.filepath "p.php";
.module_use "default";
.adata A_0 = """v:1:{s:1:\"a\";}""";
.case_type U = <"HH\\int">,<"C" nullable> (1,1) """D:1:{s:4:\"kind\";i:31;}""";
.class_alias D = C;
.function <[T false]> {(T as <"I" "I" upper_bound>, <"J" "J" upper_bound>)} [variadic_param] (2,3) <"T" "T" type_var> f(named $a, ...<"x" N> $b) {
  .numiters 1;
  IterInit <BaseConst WithKeys> 0 $b done
  IterFree 0
done:
  NullUninit
  NullUninit
  Int 1
  FCallFuncD <> 1 1 "" "" @A_0 - "N\C" "f"
  ClassGetTS
  RetC All
}
.class <V> {} [trait no_mock] C (4,9) {
  .require this as <B>;
  .const [abstract] K;
  .property [public] <N N> p =
    """N;""";
}
)hhas";

constexpr absl::string_view kAssemblerText = R"hhas(.filepath "p.php";
.module_use "default";
.adata A_0 = """v:1:{s:1:\"a\";}""";
.case_type U = <"HH\\int">,<"C" nullable> (1,1) """D:1:{s:4:\"kind\";i:31;}""";

.function [variadic_param] (2,3) ["T"] "T" <"T" type_var>, <"I" upper_bound>, <"J" upper_bound> f(named N $a, ..."x" $b) {
  .numiters 1;
  IterInit <BaseConst WithKeys> 0 $b L0
  IterFree 0
L0:
  NullUninit
  NullUninit
  Int 1
  FCallFuncD <> 1 1 "" "" @@A_0 - "N\C" "f"
  ClassGetTS
  RetC All
}

.class [trait no_mock] C (4,9) ["V"] {
  .require this as <B>;
  .const [abstract] K;
  .property [public] N p = """N;""";
}
)hhas";

constexpr absl::string_view kHhfuzzText = R"hhas(# hhas-dialect: hhfuzz
# hhas-semantics: 2026
.filepath "p.php";
.module_use "default";
.adata A_0 = """v:1:{s:1:\"a\";}""";
.case_type U = <"HH\\int">,<"C" nullable> (1,1) """D:1:{s:4:\"kind\";i:31;}""";

.function {(T as <"I" "I" upper_bound>, <"J" "J" upper_bound>)} (2,3) ["T"] <"T" "T" type_var> f(named $a, ...<"x" N> $b) {
  .numiters 1;
  IterInit <BaseConst WithKeys> 0 $b L0
  IterFree 0
L0:
  NullUninit
  NullUninit
  Int 1
  FCallFuncD <> 1 1 "" "" @A_0 - "N\\C" "f"
  ClassGetTSWithoutGenerics
  RetC All
}

.class [trait no_mock] C (4,9) ["V"] {
  .require this as <B>;
  .const K isAbstract;
  .property [public] p = """N;""";
}
)hhas";

// The program printed in `dialect`, or the error.
std::string Convert(absl::string_view text, Dialect dialect = Dialect::kHhfuzz) {
  const absl::StatusOr<Program> program = LoadProgram("f", text);
  if (!program.ok()) return std::string(program.status().message());
  const absl::StatusOr<std::string> listing = PrintProgramAs(*program, dialect);
  return listing.ok() ? *listing : std::string(listing.status().message());
}

// The name of the program's semantics, or the error.
std::string DetectSemantics(const std::vector<std::string>& texts,
                            std::optional<Dialect> dialect = std::nullopt) {
  std::vector<SourceFile> files;
  for (const std::string& text : texts) files.push_back({absl::StrCat(files.size()), text});
  const absl::StatusOr<Program> program = LoadProgram(files, dialect);
  return std::string(program.ok() ? GetVersionName(program->semantics->version)
                                  : program.status().message());
}

std::string MakeFunction(absl::string_view code) {
  return absl::StrCat(".function (1,2) N f(N $a) {\n", code, "\nNull\nRetC None\n}\n");
}

TEST(RecentSyntax, AllThreeSyntaxesHoldTheSameProgram) {
  for (const absl::string_view text : {kHackcText, kAssemblerText, kHhfuzzText}) {
    EXPECT_EQ(Convert(text), kHhfuzzText);
    EXPECT_EQ(Convert(text, Dialect::k2026), kAssemblerText);
    EXPECT_EQ(Convert(absl::StrReplaceAll(text, {{"\n", " \r\n"}})), kHhfuzzText);
  }
}

TEST(RecentSyntax, FieldsThatOnlyAnOptimizerSetsSurviveHhfuzzText) {
  const std::string text = absl::StrReplaceAll(
      kHhfuzzText, {{R"(i:31;}""";)", R"(i:31;}""" => """D:1:{s:4:\"kind\";i:1;}""";)"},
                    {R"(<"x" N>)", R"(<"x" "C" resolved>)"},
                    {"  ClassGetTS", "  AssertRATStk 0 ?VecN(Obj<=C,Dict([Int]))\n  ClassGetTS"},
                    {"  RetC All", "  VerifyRetTypeC\n  RetC"}});
  const absl::StatusOr<Program> program = LoadProgram("f", text);
  ASSERT_EQ(program.status(), absl::OkStatus());
  EXPECT_EQ(PrintProgram(*program), text);
  EXPECT_EQ(Convert(EncodeProgram(*program)), text);
}

TEST(RecentSyntax, CorruptTextIsRejectedWithALocationOrSurvivesARoundTrip) {
  std::mt19937 random(1);
  for (const absl::string_view original : {kHackcText, kAssemblerText, kHhfuzzText}) {
    for (int round = 0; round < 1000; ++round) {
      std::string text(original);
      const size_t offset = random() % text.size();
      if (round % 2 == 0) {
        text[offset] = original[random() % original.size()];
      } else {
        text.erase(offset, 1 + random() % 6);
      }
      const std::string result = Convert(text);
      if (result[0] == '#') {
        ASSERT_EQ(Convert(result), result);
      } else {
        ASSERT_THAT(result, ContainsRegex("^f:[0-9]+:[0-9]+: [^\n]+$"));
      }
    }
  }
}

TEST(RecentSyntax, TheSyntaxSelectsTheSemantics) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {".function f() {\nNull\nRetC\n}", "4.165"},
      {".function N() {\nNull\nRetC\n}", "4.165"},
      {".function N isAsync {\nNull\nRetC\n}", "4.165"},
      {".class C { .property [public] N; }", "4.165"},
      {".function f() {\nString \"\nRetC None\n\"\nRetC # None\n}", "4.165"},
      {".function f($a = D(\"\"\"\"\nRetC None\n\"\"\")) {\nD: Null\nRetC\n}", "4.165"},
      {".function N f() {\nNull\nRetC\n}", "2024"},
      {".function [] (1,2) \"\" <N> f() {\nNull\nRetC\n}", "2024"},
      {".function N f() {\nNull\nRetC None\n}", "2026"},
      {".function {} (1,2) f() { L: Null\nRetC None }", "2026"},
      {".function f() {\nNullUninit\nNullUninit\nFCallFuncD <> 0 1 \"\" \"\" $ - \"\" "
       "\"g\"\nThrow\n}",
       "2026"},
      {".module_use \"default\";\n.fatal 1:1,1:1 Parse \"Bad\";", "2026"},
      {"# hhas-dialect: 2024\n.function f() {\nNull\nRetC\n}", "4.165"},
      {"# hhas-semantics: 4.165\n.function N f() {\nNull\nRetC None\n}", "4.165"},
      {"# hhas-semantics: 2026\n.function f() {\nNull\nRetC\n}", "2026"},
  };
  for (const auto& [text, version] : cases) EXPECT_EQ(DetectSemantics({text}), version) << text;
  EXPECT_EQ(DetectSemantics({".function f() {\nNull\nRetC\n}"}, Dialect::k2024), "4.165");
  EXPECT_EQ(DetectSemantics({".function N f() {\nNull\nRetC\n}"}, Dialect::k2024), "2024");
}

TEST(RecentSyntax, UnitsMustAgreeOnTheSemantics) {
  const std::string today = MakeFunction("");
  EXPECT_EQ(DetectSemantics({today, ".class C {}"}), "2026");
  EXPECT_EQ(DetectSemantics({".class C {}", today}), "2026");
  const std::string old = ".function g() {\nNull\nRetC\n}";
  EXPECT_THAT(DetectSemantics({today, old}),
              StartsWith("1:1:1: this file has the semantics of HHVM 4.165, but the units before"));
  EXPECT_EQ(DetectSemantics({today, "# hhas-semantics: 2026\n" + old}), "2026");
}

TEST(RecentSyntax, OptionsApplyOnTopOfTheDefaultsOfTheSemantics) {
  const absl::StatusOr<Program> program =
      LoadProgram("f", "# hhas-option: Eval.CheckPropTypeHints=1\n" + MakeFunction(""));
  ASSERT_EQ(program.status(), absl::OkStatus());
  EXPECT_EQ(program->options.check_prop_type_hints, 1);
  EXPECT_EQ(program->options.forbid_dynamic_calls_to_func, 3);
  EXPECT_THAT(Convert(".function f() {\nNull\nRetC\n}", Dialect::k2026),
              StartsWith("# hhas-semantics: 4.165\n# hhas-option: Eval.CheckPropTypeHints=1\n"));
}

TEST(RecentSyntax, The2024TextRefusesWhatItsReleaseLacks) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {".function f() {\nNull\nRetC All\n}", "RetC All, in f"},
      {".function f() {\nGetWholeImplicitContext\nRetC\n}", "GetWholeImplicitContext, in f"},
      {".function f() {\nNull\nClassGetC UnsafeBackdoor\nRetC\n}",
       "ClassGetC UnsafeBackdoor, in f"},
      {".function f(named $a) {\nNull\nRetC\n}", "a named parameter, in f"},
      {".function f(optional $a) {\nNull\nRetC\n}",
       "an optional parameter with no default value, in f"},
      {".class [no_mock] C {}", "the attribute no_mock, in C"},
      {".class C (1,2) [\"T\"] {}", "the names of type parameters, in C"},
      {".option \"Eval.AllowMockClass=false\";", "the option Eval.AllowMockClass=false"},
  };
  for (const auto& [declaration, feature] : cases) {
    const std::string text = "# hhas-dialect: hhfuzz\n" + declaration;
    ASSERT_EQ(Convert(text, Dialect::k2024), "2024 has no form for " + feature);
    EXPECT_THAT(PrintProgram(*LoadProgram("f", text)), StartsWith("# hhas-dialect: hhfuzz\n"));
  }
}

TEST(RecentSyntax, EachTypeKeepsItsOwnUpperBounds) {
  constexpr absl::string_view kProperty = R"(.property [public] "T" <"I" upper_bound> p = uninit;)";
  constexpr absl::string_view kSignature =
      R"("T" <"T" type_var> m("U" <"J" upper_bound> $a, "?U" <"J" nullable upper_bound> $b, )"
      R"("U" <"K" upper_bound> $c))";
  const std::string text = absl::StrCat(".class C {\n", kProperty, "\n.method [public] ",
                                        kSignature, " {\nNull\nRetC None\n}\n}");
  EXPECT_THAT(Convert(text), HasSubstr(R"(.class {(T as <"I" "I" upper_bound>)} C)"));
  EXPECT_THAT(Convert(text),
              HasSubstr(R"(.method {T} {(U as <"J" "J" upper_bound>), (U$2 as <"K")"));
  EXPECT_THAT(Convert(text, Dialect::k2026), HasSubstr(kProperty));
  EXPECT_THAT(Convert(text, Dialect::k2026), HasSubstr(kSignature));
}

TEST(RecentSyntax, UnnamedLocalsMayPrecedeNamedOnes) {
  const std::string text = Convert(MakeFunction(R"(.declvars $b $c $gone;
      UnsetL _1
      UnsetL $b
      CGetL _3;"gone"
      PopL $c)"));
  EXPECT_THAT(text, HasSubstr(".declvars $0Unnamed1 $b $0Unnamed3 $c $gone;\n"));
  EXPECT_THAT(text, HasSubstr("CGetL $0Unnamed3;\"gone\"\n"));
  EXPECT_THAT(Convert(MakeFunction(".declvars $b;\n.coeffects_fun_param 0;")),
              HasSubstr(".declvars $0Coeffects $b;\n"));
  EXPECT_THAT(Convert(MakeFunction(".declvars $b;\n.allow_aliased_locals;\nUnsetL _1")),
              HasSubstr(".declvars $b;\n  UnsetL $b\n"));
}

TEST(RecentSyntax, CopiesOfAClosureGetTheirNamesInOrderOfCreation) {
  const auto declare_closure = [](int line) {
    return absl::StrCat(
        ".class Closure$T::m (", line, ",9) extends Closure {\n",
        ".method [public static] N __invoke() isClosureBody {\nNull\nRetC None\n}}\n");
  };
  const std::string text = Convert(MakeFunction(R"(CreateCl 0 "Closure$T::m;B"
      AssertRATStk 0 Obj=Closure$T::m;B
      PopC
      CreateCl 0 "Closure$T::m"
      PopC)") + declare_closure(1) +
                                   declare_closure(2));
  EXPECT_THAT(text, HasSubstr("AssertRATStk 0 Obj=\"Closure$T::m;B\"\n"));
  EXPECT_THAT(text, HasSubstr(".class \"Closure$T::m;B\" (1,9)"));
  EXPECT_THAT(text, HasSubstr(".class Closure$T::m (2,9)"));
  EXPECT_EQ(Convert(text), text);
}

TEST(RecentSyntax, TheCoeffectsPropertyOfAClosureIsNoCapture) {
  const std::string text = Convert(MakeFunction("CreateCl 0 \"Closure$f\"\nPopC") + R"(
      .class Closure$f extends Closure {
        .property [private sys_initial_val] "" <N> 86coeffects = uninit;
        .method [public static] N __invoke() isClosureBody {
          .declvars $0Coeffects;
          .coeffects_closure_parent_scope;
          Null
          RetC None
        }
      })");
  EXPECT_THAT(text, HasSubstr(" extends Closure {\n  .method "));
}

TEST(RecentSyntax, SpellingsThatOnlyOnePrinterHasAreRead) {
  EXPECT_THAT(Convert(MakeFunction("Null\nBaseL $a Define Any\nSetM 0 PT:\"p\" ReadOnly\nPopC")),
              HasSubstr("PT:\"p\" Readonly\n"));
  EXPECT_THAT(Convert(MakeFunction(".ismemoizewrapper;\nNull\nMemoSet L:4294967295+0\nPopC")),
              HasSubstr("MemoSet L:0+0\n"));
  EXPECT_THAT(Convert(".function N f() isReadonlyReturn {\nNull\nRetC None\n}"),
              HasSubstr(".function [readonly_return] "));
}

TEST(RecentSyntax, ATruncatedTypeKeepsItsCompleteElements) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"VecN(Int,Str,Ob", "VecN(Int,Str,...)"},
      {"Vec(Int,Dict([VecN(Int,Bool)]),", "Vec(Int,Dict([VecN(Int,Bool)]),...)"},
      {"Vec(Int,Dict([VecN(Int,Bo", "Vec(Int,Dict([VecN(Int,...)]),...)"},
      {"?VecN([Obj=Long", "?Vec"},
  };
  for (const auto& [truncated, closed] : cases) {
    EXPECT_THAT(Convert(MakeFunction(absl::StrCat("AssertRATL $a ", truncated, " <truncated>"))),
                HasSubstr(absl::StrCat("AssertRATL $a ", closed, "\n")));
  }
}

TEST(RecentSyntax, AssertionsThatHhvmWouldMisreadAreWidenedOrOmitted) {
  const std::string text = Convert(
      MakeFunction("AssertRATL $a UninitInt\nAssertRATL $a VecN(Int)\nAssertRATL $a ArrKeyCompat"),
      Dialect::k2026);
  EXPECT_THAT(text, HasSubstr("{\n  AssertRATL $a Vec\n  Null\n"));
}

TEST(RecentSyntax, AttributesThatAbortHhvmAreOmitted) {
  const std::string text = Convert(R"(.class [unique persistent] C {
      .method [public builtin] 86reifiedcheck() { Null
      RetC } })",
                                   Dialect::k2026);
  EXPECT_THAT(text, HasSubstr(".class C (1,2) {\n  .method [public] "));
  EXPECT_THAT(Convert(text), HasSubstr(".method [public builtin] "));
}

TEST(RecentSyntax, ErrorsGiveTheLocationAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# hhas-semantics: 2030\n", "1:19: unknown semantics '2030'"},
      {".function N f($a) {", "1:15: expected a type, which starts with N or a quoted name"},
      {MakeFunction("SetG"), "2:1: SetG is a 4.165 opcode, and this file is read as 2026 text"},
      {MakeFunction("Null\nRetC None\nRetC"), "4:5: expected a sub-operation (None, All, NonNull)"},
      {MakeFunction("Null\nRetC None\nFCallFunc <> 0 1 \"\" \"\" - \"\""), "4:24: expected $, or"},
      {MakeFunction("UnsetL _0"), "2:8: the local _0 has a name"},
      {MakeFunction("CGetL $a;\"b\""), "2:10: no local has the name 'b'"},
      {MakeFunction("AssertRATL $a Int(Int)"), "2:15: unknown asserted type 'Int(Int)'"},
      {MakeFunction("AssertRATL $a Vec()"), "2:15: unknown asserted type 'Vec()'"},
      {MakeFunction("AssertRATL $a Vec([Int)"), "2:15: unknown asserted type 'Vec([Int)'"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Convert(text), StartsWith("f:" + error));
}

}  // namespace
}  // namespace hhfuzz
