#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/code_testing.h"
#include "bytecode/formats.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr absl::string_view kReified =
    R"(.class ["__Reified"("""v:4:{i:1;i:0;i:0;i:0;}""")] R { )"
    ".method [protected] 86reifiedinit($t) { Null / RetC / } } .class Child extends r {} "
    ".class Plain {}";

// The code of the first function of a 4.165 listing, or the error.
std::string Lowered(absl::string_view listing, absl::string_view other_unit = "#") {
  const absl::StatusOr<Program> program =
      LoadProgram({{"f", Lines(listing)}, {"other", Lines(other_unit)}});
  if (!program.ok()) return std::string(program.status().message());
  return absl::StrReplaceAll(
      CompactCode(*program->pool, program->units[0].functions[0]),
      {{R"(FCallObjMethodD <> 1 1 "" "" - "" "" NullThrows)", "Call"}, {R"("""v:0:{}""")", "[]"}});
}

std::string Body(absl::string_view code) {
  return absl::StrCat(".function f($a) { ", code, " / }");
}

TEST(Lowering, RenamedOpcodesAndAddedOperands) {
  EXPECT_EQ(Lowered(Body("IncDecL $a PreIncO / Dup / MulO / SetOpL $a PlusEqualO / ClassGetC / "
                         "RaiseClassStringConversionWarning / VerifyImplicitContextState / Dup / "
                         "IsTypeStructC Resolve / Dup / ThrowAsTypeStructException")),
            "IncDecL $a PreInc / Dup / Mul / SetOpL $a PlusEqual / ClassGetC Normal / "
            "RaiseClassStringConversionNotice / Nop / Dup / IsTypeStructC Resolve Deep / Dup / "
            "ThrowAsTypeStructException Typehint");
}

TEST(Lowering, AClosureIsNamedByItsIndex) {
  EXPECT_EQ(Lowered(Body("CreateCl 0 1 / RetC") +
                    ".class A {} .class B extends Closure { "
                    ".method [public static] __invoke isClosureBody { Null / RetC / } }"),
            R"(CreateCl 0 "B" / RetC)");
}

TEST(Lowering, TheBaseOfALoopIsUnsetOnEveryExit) {
  EXPECT_EQ(Lowered(Body(".numiters 1; .try_catch outer { Null / IterInit 0 NK V:$a empty / } "
                         ".try_catch inner { next: IterNext 0 NK V:$a next / } "
                         "True / RetC / empty: False / RetC / inner: IterFree 0 / Throw / "
                         "outer: RetC")),
            "Null / IterBase / PopL _1 / LIterInit <BaseConst> 0 NK V:$a _1 L8 / "
            "LIterNext <BaseConst> 0 NK V:$a _1 L4 / UnsetL _1 / True / RetC / "
            "UnsetL _1 / False / RetC / LIterFree 0 / UnsetL _1 / Throw / UnsetL _1 / RetC / "
            "[0,4)->14 / [4,5)->11");
}

TEST(Lowering, ALoopOverALocalGetsItsOwnBase) {
  EXPECT_EQ(Lowered(Body(".numiters 1; LIterInit 0 NK V:_1 $a end / LIterFree 0 $a / "
                         "end: Null / RetC")),
            "CGetQuietL $a / IterBase / PopL _2 / LIterInit <BaseConst> 0 NK V:_1 _2 L5 / "
            "LIterFree 0 / UnsetL _2 / Null / RetC");
}

TEST(Lowering, ParameterChecksMoveToTheCallAndTheInitializers) {
  const absl::StatusOr<Program> program =
      LoadProgram("f", Lines(R"(.function (3,9) f(<N "int"> $a = A, <N "int"> $b = B, $c = B) { )"
                             "main: VerifyParamType $a / Null / RetC / .srcloc 4:1,4:1; "
                             "A: Int 1 / PopL $a / B: Int 2 / PopL $b / Enter main / }"));
  ASSERT_EQ(program.status(), absl::OkStatus());
  const Func& func = program->units[0].functions[0];
  EXPECT_EQ(CompactCode(*program->pool, func),
            "Null / RetC / Int 1 / VerifyParamType $a / PopL $a / Int 2 / PopL $b / Enter L0");
  EXPECT_EQ(func.code[3].line(), 9);
  EXPECT_FALSE(func.params[0].hint.flags.has(HintFlag::kUnenforced));
  EXPECT_TRUE(func.params[1].hint.flags.has(HintFlag::kUnenforced));
  EXPECT_FALSE(func.params[2].hint.flags.has(HintFlag::kUnenforced));
}

TEST(Lowering, ACheckAfterAnEffectStaysInPlace) {
  EXPECT_EQ(Lowered(Body("Int 1 / SetL $a / VerifyParamType $a / RetC")),
            "Int 1 / SetL $a / CGetQuietL $a / VerifyParamType $a / PopL $a / RetC");
}

TEST(Lowering, AllocationIsUnchangedWhereNothingCanBeReified) {
  EXPECT_EQ(Lowered(Body("CGetL $a / NewObj / Null / NewObjR / RetC")),
            "CGetL $a / NewObj / Null / PopC / NewObj / RetC");
  EXPECT_EQ(Lowered(Body(R"(Null / NewObjRD "Plain" / RetC)"), kReified),
            R"(Null / PopC / NewObjD "Plain" / RetC)");
}

TEST(Lowering, AReifiedAncestorInAnotherFileIsInitialized) {
  EXPECT_EQ(Lowered(Body(R"(NewObjD "child" / RetC)"), kReified),
            R"(NewObjD "child" / ResolveClass "child" / ClassHasReifiedGenerics / JmpZ L6 / )"
            R"(ResolveClass "child" / CheckClsRGSoft / ResolveClass "child" / HasReifiedParent / )"
            R"(JmpZ L14 / Dup / NullUninit / Vec [] / Call "86reifiedinit" / PopC / RetC)");
}

TEST(Lowering, GenericsAreCheckedAndThenStored) {
  EXPECT_EQ(Lowered(Body("CGetL $a / Dup / NewObjR / RetC"), kReified),
            "CGetL $a / Dup / PopL _1 / SetL _2 / NewObj / "
            "CGetQuietL _2 / ClassHasReifiedGenerics / JmpZ L23 / IssetL _1 / JmpZ L21 / "
            R"(Dup / NullUninit / CGetQuietL _1 / Call "86reifiedcheck" / PopC / )"
            R"(Dup / NullUninit / CGetQuietL _1 / Call "86reifiedinit" / PopC / Jmp L31 / )"
            "CGetQuietL _2 / CheckClsRGSoft / CGetQuietL _2 / HasReifiedParent / JmpZ L31 / "
            R"(Dup / NullUninit / Vec [] / Call "86reifiedinit" / PopC / RetC)");
  const std::string printed = PrintProgram(*LoadProgram("f", Lines(kReified)));
  EXPECT_THAT(printed, HasSubstr("[public] (1,2) 86reifiedinit($t)"));
  EXPECT_THAT(printed, HasSubstr("[public builtin no_injection] (1,2) 86reifiedcheck($generics)"));
}

TEST(Lowering, NewSelfTakesTheGenericsOfThisAndNewStaticRefusesThem) {
  EXPECT_THAT(Lowered(Body("NewObjS SelfCls / RetC"), kReified),
              StartsWith("UnsetL _1 / SelfCls / ClassHasReifiedGenerics / JmpZ L7 / SelfCls / "
                         "GetClsRGProp / PopL _1 / NewObjS SelfCls / SelfCls"));
  EXPECT_THAT(Lowered(Body("NewObjS LateBoundCls / RetC"), kReified),
              HasSubstr("ConcatN 3 / Fatal Runtime / NewObjS LateBoundCls / LateBoundCls"));
}

}  // namespace
}  // namespace hhfuzz
