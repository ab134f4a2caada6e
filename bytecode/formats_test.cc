#include "bytecode/formats.h"

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/ir/builder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// Every kind of declaration, exactly as the printer lays it out.
constexpr absl::string_view kEverything = R"hhas(# hhas-dialect: 2024
.option "Eval.CheckPropTypeHints=3";
.filepath "/a \"b\"\351.php";
.module_use "m";
.file_attributes ["F"("""v:1:{s:1:\"x\";}""")] ;
.adata A_0 = """v:9:{N;b:1;i:-9223372036854775808;d:-0;d:0.1;d:-INF;d:NAN;l:1:\"C\";e:1:\"L\";}""";
.adata A_1 = """X:2:{i:1;x:0:{}s:3:\"\000\"\n\";k:2:{i:1;s:1:\"1\";}}""";
.module m (1,2) {}
.const [persistent] K = """d:5e-324;""";
.const "odd name" = uninit;
.alias ["A"("""v:0:{}""")] T = <"HH\\int" nullable> (3,3) """D:1:{s:4:\"kind\";i:1;}""";

.function {(T as <"I" "I" upper_bound>, <"J" "J">), (U as <N "C">)} [dyn_callable] (4,9) <"" N> f(["P"("""v:0:{}""")] inout <"int" "HH\\int" soft unenforced> $a, readonly $b = L3("""\"q\""""), ..."$c d") {
  .doc """/** Doc. */""";
  .coeffects_static pure rx;
  .coeffects_fun_param 1;
  .coeffects_cc_param 1 C;
  .numiters 1;
  .declvars $0Coeffects "$\351";
  .numlocals 8;
L0:
  Vec @A_0
  .srcloc -1:1,-1:1;
  PopL _5
  LIterInit <BaseConst> 0 K:$a V:"$\351" _5 L2
L1:
  .try_catch L4 {
    .try_catch L4 {
      CGetL _5;"gone"
      .srcloc 7:1,7:1;
      AssertRATStk 0 ?Obj<=C
      BaseL $b;_ Warn Any
      QueryM 1 CGet EL:_5;"key" Any
      PopC
    }
    LIterNext <BaseConst> 0 K:$a V:"$\351" _5 L1
  }
L2:
  Dict @A_1
  Double 1e+300
  RetM 2
L3:
  Null
  PopL $b
  Enter L0
L4:
  LIterFree 0
  Throw
}

.class {(T as <"I" "I">)} [abstract] C (10,20) extends B implements (I J) {
  .doc """""";
  .use T1 T2;
  .require implements <I>;
  .const A isAbstract;
  .const B isType isAbstract = """D:1:{s:4:\"kind\";i:1;}""";
  .ctx X isAbstract "isAbstract" rx;
  .property [private static] """Doc""" <"?int" "HH\\int" nullable> p = """N;""";
  .method {T, U} {(T as <"I" "I">)} [public] (11,12) g() isAsync isGenerator isPairGenerator {
    .coeffects_cc_this T C;
    .coeffects_cc_reified isClass 0 C;
    .declvars $0Coeffects;
    CreateCont
    RetC
  }
  .method {} {(V as <"I" "I">)} [public static] (13,14) h() {
    .ismemoizewrapperlsb;
    CreateCl 0 "Closure$h#2"
    RetC
  }
}

.class Closure$h#2 (13,13) extends Closure {
  .method [public static] (13,13) __invoke() isClosureBody {
    String "a"
    SSwitch <"a":L0 -:L0>
  L0:
    Null
    RetC
  }
}

.class [enum] E (21,22) enum_includes (F) {
  .enum_ty <"HH\\int" extended_hint>;
}

.unit;
.filepath "second.php";
.fatal 3:1,3:1 Parse "Bad";
)hhas";

constexpr absl::string_view kSmall = R"(# hhas-dialect: 2024
.filepath "f";

.function (1,2) f() {
  Int 1
  RetC
}
)";

// The program printed again, or the error.
std::string Reprint(absl::string_view bytes) {
  const absl::StatusOr<Program> program = LoadProgram("f", bytes);
  return program.ok() ? PrintProgram(*program) : std::string(program.status().message());
}

std::string Encode(absl::string_view text) { return EncodeProgram(*LoadProgram("f", text)); }

std::string Repeat(absl::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) absl::StrAppend(&result, text);
  return result;
}

TEST(Formats, TextAndBinaryKeepEveryDeclaration) {
  ASSERT_EQ(Reprint(kEverything), kEverything);
  EXPECT_EQ(Reprint(Encode(kEverything)), kEverything);
}

// Emits `op` with a nonzero value in each of its immediates.
void EmitSample(Op op, Pool& pool, FuncBuilder& builder) {
  const OpInfo& info = InfoOf(op);
  const StringId name = pool.Intern(std::string("n\0\"\\\xff", 5));
  Heap heap;
  Value strings = Array::New(heap, Kind::kVec);
  Array::Append(heap, strings, Value::Of(pool.string(name)));
  const CallArgs call{{CallFlag::kUnpack}, 2, 2, pool.Intern("01"), pool.Intern("10"), 1, name};
  Instr& instr = info.has(Imm::kCall)     ? builder.EmitCall(op, call)
                 : info.has(Imm::kLoop)   ? builder.EmitLoop(op, {1, 2, 3, true})
                 : info.has(Imm::kLabels) ? builder.EmitSwitch(op, {{StringId::kNone, 1}})
                 : info.has(Imm::kCases) ? builder.EmitSwitch(op, {{name, 1}, {StringId::kNone, 0}})
                                         : builder.Emit(op);
  for (const Imm imm : info.immediates()) {
    using enum Imm;
    if (IsSubop(imm)) instr.set_subop_number(imm, static_cast<uint8_t>(SubopNames(imm).size() - 1));
    if (imm == kCount || imm == kStackSlot || imm == kLocal || imm == kIterator) instr.set_count(3);
    if (imm == kElementSize || imm == kSecondStackSlot) instr.set_element_size(4);
    if (imm == kInt) instr.set_integer(std::numeric_limits<int64_t>::min());
    if (imm == kDouble) instr.set_real(-0.1);
    if (imm >= kString && imm <= kPropName) instr.set_name(name);
    if (imm == kClassName || imm == kClassHint) instr.set_class_name(pool.Intern("C"));
    if (imm == kArray || imm == kStrings) instr.set_array(pool.InternArray(strings));
    if (imm == kNamedLocal) instr.set_named_local({2, name});
    if (imm == kLocalRange) instr.set_local_range({1, 2});
    if (imm == kIterArgs) instr.set_iter_args({2, true, true});
    if (imm == kLabel) instr.set_label(1);
    if (imm == kSecondLabel) instr.set_second_label(1);
    if (imm == kAssertedType)
      instr.set_asserted_type({AssertedType::kClass | AssertedType::kExactly, name});
    if (imm == kKey) instr.set_key(MemberKey::OfInt(-5)).set_readonly_op(ReadonlyOp::kMutable);
  }
}

TEST(Formats, TextAndBinaryKeepEveryOpcode) {
  Program program = Program::New();
  Func& func = program.units.emplace_back().functions.emplace_back();
  FuncBuilder builder;
  builder.Start(func);
  for (int number = 0; number < kOpCount; ++number) {
    if (number < 2) builder.Place(builder.NewLabel());
    builder.set_line(number * 7 % 50);
    EmitSample(static_cast<Op>(number), *program.pool, builder);
  }
  builder.Finish();
  for (const std::string& bytes : {PrintProgram(program), EncodeProgram(program)}) {
    Program copy{.pool = program.pool};
    ASSERT_EQ(ReadListing("f", bytes, std::nullopt, copy), absl::OkStatus());
    EXPECT_TRUE(copy.units[0].functions[0].code == func.code);
    EXPECT_THAT(PrintProgram(copy),
                HasSubstr(R"(FCallFunc <Unpack> 2 2 "01" "10" L1 "n\000\"\\\377")"));
  }
}

TEST(Formats, EveryAssertedTypeHasItsOwnBitsAndReadsBack) {
  for (const AssertedTypeName& type : AssertedTypeNames()) {
    const std::string text = absl::StrReplaceAll(
        kSmall, {{"  RetC", absl::StrCat("  AssertRATStk 0 ", type.name,
                                         type.name.back() == '=' ? "C" : "", "\n  RetC")}});
    EXPECT_EQ(Reprint(text), text);
  }
}

TEST(Formats, EncodingIgnoresWhatElseThePoolHolds) {
  Program program = Program::New();
  program.pool->Intern("unused");
  program.pool->Intern("second.php");
  ASSERT_EQ(ReadListing("f", kEverything, std::nullopt, program), absl::OkStatus());
  EXPECT_EQ(EncodeProgram(program), Encode(kEverything));
}

// A stored program must keep its meaning until the version changes.
TEST(Formats, BinaryVersionOneIsStable) {
  constexpr char kBytes[] =
      "\x89HHF\1\0\1\0\1\1f\0\0\1\0\2\0\2\4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\2\x10\2\2\x50\0\0\0\0\0";
  const std::string bytes(kBytes, sizeof(kBytes) - 1);
  EXPECT_EQ(Encode(kSmall), bytes);
  EXPECT_EQ(Reprint(bytes), kSmall);
}

TEST(Formats, InvalidBinariesReportTheCause) {
  const std::string bytes = Encode(kEverything);
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_EQ(Reprint(bytes.substr(0, size)),
              absl::StrCat("f:1:", size + 1, ": the binary program is truncated"));
  }
  EXPECT_THAT(Reprint(bytes + "x"), HasSubstr("bytes follow the end"));
  EXPECT_THAT(Reprint("\x89HHF\x09"), StartsWith("f:1:5: the binary program has version 9"));
  EXPECT_THAT(Reprint(absl::StrReplaceAll(Encode(kSmall), {{"\x10\2\2", "\2\2"}})),
              StartsWith("f:1:35: in f, PopC pops more"));
}

TEST(Formats, CorruptInputIsRejectedWithALocationOrSurvivesARoundTrip) {
  std::mt19937 random(1);
  for (const std::string& original : {std::string(kEverything), Encode(kEverything)}) {
    for (int round = 0; round < 2000; ++round) {
      std::string bytes = original;
      const size_t at = random() % bytes.size();
      if (round % 2 == 0) {
        bytes[at] = static_cast<char>(bytes[at] + random() % 9 - 4);
      } else {
        bytes.erase(at, 1 + random() % 6);
      }
      const std::string result = Reprint(bytes);
      if (result[0] == '#') {
        ASSERT_EQ(Reprint(result), result);
      } else {
        ASSERT_THAT(result, ContainsRegex("^f:[0-9]+:[0-9]+: [^\n]+$"));
      }
    }
  }
}

TEST(Formats, LayoutDoesNotMatter) {
  for (const std::string& text : {
           absl::StrCat("\xef\xbb\xbf", kEverything),
           absl::StrCat("\n# A title\n", kEverything),
           absl::StrReplaceAll(kEverything, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(kEverything, {{"\n", " \t\n\n"}, {"  ", "\t"}}),
           absl::StrReplaceAll(kEverything, {{"PopC\n", "PopC # Why \"\n"}}),
           std::string(kEverything.substr(0, kEverything.size() - 1)),
       }) {
    EXPECT_EQ(Reprint(text), kEverything);
  }
}

TEST(Formats, PositionsDefaultToThoseOfTheText) {
  EXPECT_EQ(Reprint(".function f {\n Int 1\n RetC\n}"), kSmall);
  EXPECT_THAT(Reprint(".function f {\n .srcloc 5:1,8:2;\n Int 1\n .srcloc -1:-1,-1:-1;\n RetC\n}"),
              HasSubstr("  .srcloc 8:1,8:1;\n  Int 1\n  RetC\n"));
}

TEST(Formats, OldArrayLettersAreRead) {
  EXPECT_THAT(Reprint(R"(.function ["A"("""a:1:{i:0;Y:1:{l:1:"C";y:0:{}}}""")] f { Null
                         RetC })"),
              HasSubstr(R"(["A"("""v:1:{D:1:{s:1:\"C\";v:0:{}}}""")])"));
}

TEST(Formats, ErrorsGiveTheLocationAndTheCause) {
  const auto body = [](absl::string_view code) {
    return absl::StrCat(".function f($a) {\n", code, "\n}\n");
  };
  const auto literal = [](absl::string_view text) {
    return absl::StrCat(R"(.const K = """)", text, R"(""";)");
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" \n", "1:1: the file is empty"},
      {"<?hh\n", "1:1: this is Hack or PHP source"},
      {std::string("\xff\xfe.\0f\0", 6), "1:1: the file is UTF-16"},
      {std::string(".\0f\0", 4), "1:1: the file is UTF-16"},
      {std::string("\177ELF\0\0", 6), "1:1: the file is neither"},
      {"# Title\r.const K;\r", "1:1: the file's lines end with CR alone"},
      {"# hhas-dialect: 2030\n", "1:17: unknown dialect '2030'"},
      {"\n.main {", "2:1: .main belongs to a dialect older"},
      {"hello", "1:1: expected a directive, such as .function, found 'hello'"},
      {".unit;", "1:1: unknown directive '.unit'"},
      {"# hhas-dialect: 2024\n.option \"Eval.Nope=1\";", "2:9: unknown runtime option"},
      {".function [wild] f {", "1:12: expected an attribute or ']', found 'wild'"},
      {".function f($a, $a) {", "1:17: the local '$a' is declared twice"},
      {".function f {\n Null",
       "2:6: expected an instruction, a label, a directive or '}', found the end"},
      {".class C;1 {}", "1:8: a class's name may not hold a semicolon"},
      {body(" Frob"), "2:2: unknown opcode 'Frob'"},
      {body("IterBase"), "2:1: IterBase is not a 4.165 opcode"},
      {"# hhas-dialect: 2024\n" + body("AddO"), "3:1: AddO is a 4.165 opcode"},
      {body("Int\nRetC"), "2:4: expected an integer, found the end of the line"},
      {body("Int 1.5"), "2:5: expected an integer, found '1.5'"},
      {body("Int 9223372036854775808"), "2:5: expected an integer from"},
      {body("NewVec -1"), "2:8: expected an integer from 0"},
      {body("Double 1,5"), "2:8: expected a floating-point number"},
      {body("PopC 1"), "2:6: expected no further operand for PopC"},
      {body("Fatal Badly"), "2:7: expected a sub-operation (Runtime, Parse, RuntimeOmitFrame)"},
      {body(R"(String "a\q")"), R"(2:10: bad escape '\q')"},
      {body(R"(String "a)"), "2:8: the string has no end"},
      {body("CGetL $b"), "2:7: the local '$b' is not a parameter"},
      {body("CGetL _0"), "2:7: the local _0 has a name"},
      {body("CGetL _65535"), "2:7: a function has at most 65535 locals"},
      {body(R"(CGetL $a;"b")"), "2:10: no local has the name 'b'"},
      {body("Vec @A"), "2:6: no earlier .adata defines 'A'"},
      {body("Jmp out"), "2:5: the label 'out' is not defined"},
      {body("a:\na:"), "3:1: the label 'a' is defined twice"},
      {body("AssertRATL $a Vector"), "2:15: unknown asserted type"},
      {body("CreateCl 0 0\nRetC"), "2:1: CreateCl names class 0"},
      {body(".try {\nNop\n} .catch {\nThrow\n}"), "4:1: the .try block falls through"},
      {body(Repeat(".try {\n", 5000)), "4098:1: handlers nest deeper than the limit"},
      {literal("i:1;x"), "1:12: bad serialized value, at its byte 4: text follows"},
      {literal(R"(s:9:"a";)"), "1:12: bad serialized value, at its byte 5: the string is shorter"},
      {literal("k:1:{N;}"), "1:12: bad serialized value, at its byte 7: a key must be"},
      {literal(R"(O:1:"C":0:{})"), "1:12: bad serialized value, at its byte 2: only scalars"},
      {literal("v:999999999:{"), "1:12: bad serialized value, at its byte 13: a literal has at"},
      {literal(Repeat("v:1:{", 9999)),
       "1:12: bad serialized value, at its byte 10242: arrays nest"},
      // The verifier's errors have locations too, which survive the edits of lowering.
      {body("VerifyParamType $a\n  PopC\nRetC"), "3:3: in f, PopC pops more"},
      {".class C {\n  .property [] p;\n}", "2:16: in C::p, a property needs exactly one"},
      {".const K;\n.const K;", "2:8: in K, the constant K is declared twice"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Reprint(text), StartsWith("f:" + error));
}

TEST(Formats, AGivenDialectOverridesTheMarker) {
  const SourceFile file{"f", absl::StrReplaceAll(kSmall, {{"Int 1", "Int 1\nDup\nAddO"}})};
  EXPECT_FALSE(LoadProgram({file}).ok());
  EXPECT_TRUE(LoadProgram({file}, Dialect::k4165).ok());
}

TEST(Formats, AnErrorNamesTheFileThatHasIt) {
  const absl::Status status =
      LoadProgram({{"one", Encode(kSmall)}, {"two", std::string(kSmall)}}).status();
  EXPECT_THAT(std::string(status.message()),
              StartsWith("two:4:1: in f, the function f is declared"));
}

TEST(Formats, UnreadableFilesNameTheCause) {
  EXPECT_EQ(ReadSourceFile(".").status().message(),
            ".:1:1: cannot read the file: it is a directory");
  EXPECT_EQ(ReadSourceFile("no/such").status().message(),
            "no/such:1:1: cannot read the file: No such file or directory");
}

}  // namespace
}  // namespace hhfuzz
