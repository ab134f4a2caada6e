#include "bytecode/verifier/verifier.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/code_testing.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kValid = "valid";

struct Case {
  absl::string_view rule;
  std::string listing;
};

Program Read(absl::string_view listing, Dialect dialect = Dialect::k2024) {
  const std::string text = absl::StrReplaceAll(
      Lines(listing), {{"END", "Null\nRetC"},
                       {"CALL", "NullUninit\nNullUninit"},
                       {"LOOP", "<> 0 NK V:$a _1"},
                       {"INVOKE", ".method [public static] __invoke isClosureBody"},
                       {"''", R"("")"},
                       {"`", R"(""")"},
                       {"'", R"(")"}});
  Program program = Program::New();
  EXPECT_EQ(ReadListing("f", text, dialect, program), absl::OkStatus()) << listing;
  return program;
}

absl::string_view RuleOf(const Program& program) {
  const std::optional<VerifyError> error = Verify(program);
  return error ? error->rule : kValid;
}

void Check(const std::vector<Case>& cases, Dialect dialect = Dialect::k2024) {
  for (const Case& c : cases) {
    const Program program = Read(c.listing, dialect);
    EXPECT_EQ(RuleOf(program), c.rule) << c.listing;
    const std::optional<VerifyError> error = Verify(program);
    if (!error || error->func == nullptr) continue;
    EXPECT_EQ(VerifyAfterEdit(program, *error->func).value_or(VerifyError{kValid}).rule, c.rule)
        << "after an edit: " << c.listing;
  }
}

std::string Fn(absl::string_view code, absl::string_view flags = "",
               absl::string_view params = "$a") {
  return absl::StrCat(".adata V = `v:0:{}`; .adata U = `v:1:{D:1:{s:4:'kind';i:101;}}`; ",
                      ".function f(", params, ") ", flags, " { .numiters 1; ", code, " / }");
}

std::string Method(absl::string_view header, absl::string_view code) {
  return absl::StrCat(".class C { .property [public] p; .property [public static] s; .method ",
                      header, " { ", code, " / } }");
}

TEST(Verifier, Stack) {
  std::string pushes;
  for (int i = 0; i < 32768; ++i) pushes += "Null / ";
  Check({
      {kValid, Fn("END")},
      {"stack-underflow", Fn("Int 1 / Add / RetC")},
      {"stack-underflow", Fn("Int 1 / NewVec 2 / RetC")},
      {"stack-underflow", Fn("PopU / END")},
      {"stack-leftover", Fn("Int 1 / END")},
      {kValid, Fn("Int 1 / Int 2 / Throw")},
      {kValid, Fn("NullUninit / StaticAnalysisError")},
      {"stack-flavor", Fn("NullUninit / RetC")},
      {"stack-flavor", Fn("Null / PopU / END")},
      {"stack-flavor", Fn("CUGetL $a / RetC")},
      {kValid, Fn("NullUninit / CUGetL $a / CGetCUNop / PopU2 / RetC")},
      {"stack-slot", Fn("Null / AssertRATStk 1 Int / RetC")},
      {"stack-mismatch", Fn("True / JmpZ a / Null / a: Null / Throw")},
      {"stack-mismatch", Fn("a: Null / Jmp a")},
      {"stack-mismatch", Fn("True / JmpZ a / Null / Jmp b / a: NullUninit / b: Null / Throw")},
      {kValid, Fn("True / JmpZ a / NullUninit / Jmp b / a: NullUninit / b: PopU / END")},
      {kValid, Fn("END / PopC / RetC")},
      {"limit", Fn(pushes + "Throw")},
  });
}

TEST(Verifier, ControlFlow) {
  Check({
      {"falls-off-end", Fn("")},
      {"falls-off-end", Fn("END / Nop")},
      {"jump-target", Fn("Jmp a / a:")},
      {"jump-target", Fn("END / a:", "", "$a = a")},
      {"handler-range", Fn(".try_catch a { END / } a:")},
      {kValid, Fn("Int 1 / .try_catch a { CGetL $a / } Add / a: RetC")},
      {"stack-underflow", Fn(".try_catch a { CGetL $a / } RetC / a: Add / RetC")},
      {"stack-mismatch", Fn(".try_catch a { CGetL $a / } PopC / a: END")},
      {kValid, Fn("main: END / a: Null / PopL $a / Enter main", "", "$a = a")},
      {"stack-underflow", Fn("main: END / a: PopL $a / Enter main", "", "$a = a")},
      {"enter", Fn("Nop / main: END / a: Enter main", "", "$a = a")},
      {"enter", Fn("main: Nop / Jmp a / a: Enter main", "", "$a = a")},
      {"switch", Fn("Null / Switch Bounded 0 <a a> / a: END")},
      {"switch", Fn("Null / Switch Bounded 9223372036854775807 <a a a> / a: END")},
      {"switch", Fn("Null / SSwitch <'x':a> / a: END")},
      {"switch", Fn("Null / Switch Unbounded 0 <>")},
      {"assertion-ends-block", Fn("AssertRATL $a Int / a: Jmp a")},
      {"assertion-ends-block", Fn(".try_catch a { AssertRATL $a Int / } Null / a: RetC")},
  });
}

TEST(Verifier, IteratorsAndSilence) {
  const std::string start = "LIterInit LOOP end / ";
  const std::string end = " / end: END / free: LIterFree 0 / Throw";
  Check({
      {kValid, Fn(start + ".try_catch free { a: LIterNext LOOP a / }" + end)},
      {"iterator-unguarded", Fn(start + "a: LIterNext LOOP a" + end)},
      {"iterator-mismatch", Fn(start + "Nop" + end)},
      {"iterator-mismatch",
       Fn(start + ".try_catch free { a: LIterNext LOOP a / CheckThis / }" + end)},
      {"iterator-leak", Fn(start + "END" + end)},
      {"iterator-state", Fn("LIterFree 0 / END")},
      {"iterator-state", Fn("a: LIterNext LOOP a / END")},
      {"iterator-state", Fn(start + ".try_catch free { LIterInit LOOP end / }" + end)},
      {"iterator-number", Fn("LIterFree 1 / END")},
      {"iterator-base", Fn("LIterInit <> 0 NK V:$a $a end" + end)},
      {kValid, Fn("Silence _1 Start / Silence _1 End / END")},
      {"silence", Fn("Silence $a Start / Silence $a End / END")},
      {"silence", Fn("Silence _1 End / END")},
      {"silence", Fn("Silence _1 Start / END")},
      {"silence", Fn("Silence _1 Start / UnsetL _1 / Silence _1 End / END")},
      {"silence", Fn("True / JmpZ a / Silence _1 Start / a: StaticAnalysisError")},
  });
}

TEST(Verifier, MemberSequences) {
  Check({
      {kValid, Fn("BaseL $a Warn Any / AssertRATL $a Vec / Dim None EI:0 Any / "
                  "QueryM 0 Isset QT:'p' Any / RetC")},
      {kValid, Fn("BaseL $a Warn Any / StaticAnalysisError")},
      {kValid, Fn("BaseL $a Warn Any / BreakTraceHint / String '' / Fatal Runtime")},
      {"member-sequence", Fn("QueryM 0 CGet EI:0 Any / RetC")},
      {"member-sequence", Fn("BaseL $a Warn Any / END")},
      {"member-sequence", Fn("BaseL $a Warn Any / a: QueryM 0 CGet EI:0 Any / PopC / Jmp a")},
      {"member-sequence",
       Fn("BaseL $a Warn Any / .try_catch a { QueryM 0 CGet EI:0 Any / } a: RetC")},
      {"member-mode", Fn("Null / BaseL $a Warn Any / SetM 0 W / RetC")},
      {"member-mode", Fn("BaseL $a None Any / QueryM 0 CGet EI:0 Any / RetC")},
      {"member-key", Fn("BaseL $a Warn Any / QueryM 0 CGet W / RetC")},
      {"member-key", Fn("Null / BaseL $a Define Any / SetM 0 QT:'p' Any / RetC")},
      {"member-key", Fn("BaseL $a InOut Any / QueryM 0 InOut PT:'p' Any / RetC")},
      {"stack-slot", Fn("BaseC 0 Warn / QueryM 0 CGet EI:0 Any / RetC")},
      {"stack-slot", Fn("BaseL $a Warn Any / Dim Warn EC:0 Any / QueryM 0 CGet EI:0 Any / RetC")},
      {"stack-flavor", Fn("NullUninit / Null / BaseC 0 Warn / QueryM 1 CGet EC:1 Any / Throw")},
      {kValid,
       Fn("Null / BaseL $a Define Any / Dim Define PT:'p' CheckMutROCOW / SetM 0 W / RetC")},
      {"readonly", Fn("Null / BaseL $a Define Any / Dim Define PT:'p' Any / SetM 0 W / RetC")},
      {"readonly", Fn("Null / BaseL $a Define CheckROCOW / SetM 0 PT:'p' Any / RetC")},
      {"readonly", Fn("BaseL $a Warn Any / QueryM 0 CGet PT:'p' Readonly / RetC")},
      {"readonly", Fn("Null / Null / CGetS Readonly / RetC")},
      {"operand", Fn("Null / Dup / Dup / BaseL $a Define Any / SetRangeM 0 3 Forward / END")},
      {"this", Fn("BaseH / QueryM 0 CGet PT:'p' Any / RetC")},
      {"this", Fn("True / JmpZ a / CheckThis / a: Jmp b / b: BareThis NeverNull / RetC")},
      {kValid, Fn("CheckThis / BareThis NeverNull / RetC")},
      {kValid, Method("[public] m", "BareThis NeverNull / RetC")},
  });
}

TEST(Verifier, CallsAndOperands) {
  Check({
      {kValid, Fn("NullUninit / CALL / Null / FCallFuncD <> 1 2 '1' '' - '' 'g' / PopC / RetC")},
      {"stack-underflow", Fn("CALL / Null / FCallFuncD <> 1 2 '1' '' - '' 'g' / PopC / RetC")},
      {"stack-flavor", Fn("CALL / FCallCtor <> 0 1 '' '' - '' '' / RetC")},
      {"stack-flavor", Fn("CALL / FCallFuncD <Unpack> 0 1 '' '' - '' 'g' / RetC")},
      {"call", Fn("CALL / Null / FCallFuncD <> 1 1 '1' '' - '' 'g' / RetC")},
      {"call", Fn("CALL / Null / FCallFuncD <> 1 1 '00' '' - '' 'g' / RetC")},
      {"call", Fn("CALL / Null / FCallFuncD <> 1 1 '' '2' - '' 'g' / RetC")},
      {"call", Fn("CALL / FCallFuncD <> 0 0 '' '' - '' 'g' / END")},
      {"call", Fn("CALL / FCallFuncD <LockWhileUnwinding> 0 1 '' '' - '' 'g' / RetC")},
      {"call", Fn("CALL / Vec @U / FCallFuncD <Generics> 0 1 '' '' - '' 'g' / RetC")},
      {kValid, Fn("Null / Null / RetM 2", "", "inout $a")},
      {"return-count", Fn("END", "", "inout $a")},
      {"return-count", Fn("Null / Null / RetM 2")},
      {"array-kind", Fn("Dict @V / RetC")},
      {"operand", Fn("NewVec 0 / RetC")},
      {"operand", Fn("Null / ConcatN 1 / RetC")},
      {"operand", Fn("Null / Null / NewStructDict <'k' 'k'> / RetC")},
      {"operand", Fn("NewCol Pair / RetC")},
      {"local", Fn("Null / VerifyParamType _1 / RetC")},
  });
}

TEST(Verifier, OpcodesThatNeedAContext) {
  Check({
      {"context", Fn("Null / Yield / RetC")},
      {"context", Fn("Null / Await / RetC")},
      {"context", Fn("Null / RetCSuspended", "isAsync isGenerator")},
      {"context", Fn("GetMemoKeyL $a / RetC")},
      {"context", Fn(".ismemoizewrapper; Null / MemoSetEager L:0+0 / RetC")},
      {"context", Fn("ContValid / RetC")},
      {"context", Fn("Nop / NativeImpl")},
      {"context", Method("[public static] m", "CheckProp 'p' / RetC")},
      {kValid, Method("[public static] 86pinit", "Null / InitProp 'p' NonStatic / END")},
      {"property", Method("[public static] 86pinit", "CheckProp 'q' / RetC")},
      {"property", Method("[public static] 86sinit", "Null / InitProp 'p' Static / END")},
      {kValid,
       Fn(".ismemoizewrapper; MemoGetEager miss hit L:0+1 / hit: RetC / miss: END", "isAsync")},
      {"stack-underflow", Fn(".ismemoizewrapper; MemoGet miss L:0+0 / RetC / miss: RetC")},
      {kValid, Fn("CreateCont / Yield / RetC", "isGenerator")},
      {"generator", Fn("Null / Yield / RetC", "isGenerator")},
      {"generator", Fn("CreateCont / PopC / CreateCont / RetC", "isGenerator")},
      {"generator", Fn("a: CreateCont / PopC / Jmp a", "isGenerator")},
      {"stack-leftover", Fn("Null / Null / Await / Throw", "isAsync")},
  });
}

TEST(Verifier, Closures) {
  const std::string leaf = ".class L extends Closure { INVOKE { END / } }";
  const std::string maker = ".class M extends Closure { INVOKE { CreateCl 0 'L' / RetC / } }";
  const std::string in_class = Method("[public] m", "CreateCl 0 'L' / RetC");
  Check({
      {kValid, Fn("CreateCl 0 'M' / PopC / CreateCl 0 'L' / RetC") + leaf + maker},
      {"closure-scope", Fn("CreateCl 0 'L' / RetC") + leaf + in_class},
      {"closure-scope", Fn("CreateCl 0 'M' / RetC") + leaf + in_class + maker},
      {"closure", Fn("Null / CreateCl 1 'L' / RetC") + leaf},
      {"closure", Fn("CreateCl 0 'C' / RetC") + Method("[public] m", "END")},
      {"closure", Fn("CreateCl 0 'L' / RetC") + ".unit;" + leaf},
      {"closure",
       Fn("CreateCl 0 'L' / RetC") +
           ".class L extends Closure { .method [public] __invoke isClosureBody { END / } }"},
      {"closure", ".class L extends Closure {}"},
      {"closure", Fn("END", "isClosureBody")},
      {"implicit-locals", ".class L extends Closure { .property [private] x; INVOKE { END / } }"},
      {"class-parent", leaf + ".class D extends L {}"},
  });
}

TEST(Verifier, Declarations) {
  const std::string entry = ".function ['__EntryPoint'(`v:0:{}`)] ";
  Check({
      {"duplicate-name", ".function f { END / } .unit; .function F { END / }"},
      {"duplicate-name", ".class C {} .unit; .alias c = <'D'> `D:1:{i:0;i:0;}`;"},
      {"duplicate-name", ".class C { .property [public] p; .property [private] p; }"},
      {"duplicate-name", ".class C { .method [public] m { END / } .method [public] M { END / } }"},
      {kValid, ".const K; .const k; .class K { .const K = `N;`; .property [public] K; }"},
      {"empty-name", ".class '' {}"},
      {"entry-point", entry + "f { END / }" + entry + "g { END / }"},
      {kValid, entry + "f { END / } .unit;" + entry + "g { END / }"},
      {"class-parent", ".class C extends c {}"},
      {"class-attributes", ".class [final interface] C {}"},
      {"class-attributes", ".class [is_const] C {}"},
      {"class-attributes", ".class [is_const no_dynamic_props trait] C {}"},
      {"class-attributes", ".class [sealed] C {}"},
      {"property-attributes", ".class [is_const no_dynamic_props] C { .property [public] p; }"},
      {"property-attributes", ".class C { .property [public is_const late_init] p; }"},
      {"visibility", Method("[public private] m", "END")},
      {"method-attributes", Method("[public static] __construct", "END")},
      {"method-attributes", Method("[public] 86cinit", "END")},
      {"method-attributes", Method("[public abstract final] m", "END")},
      {"type-structure", ".class C { .const T isType = `i:1;`; }"},
      {"attribute", ".class ['__Reified'(`v:4:{i:1;i:1;i:0;i:0;}`)] C {}"},
      {"parameters", Fn("END", "", "...$a, $b")},
      {"parameters", Fn("END", "isAsync", "inout $a")},
      {"memoize", Fn(".ismemoizewrapperlsb; END")},
      {"coeffects", Fn(".coeffects_fun_param 1; END")},
      {"implicit-locals", Fn(".coeffects_fun_param 0; END")},
  });
}

TEST(Verifier, LoopsOf2026) {
  const std::string start = "IterInit <> 0 $a end / ";
  const std::string end = " / end: Null / RetC None / free: IterFree 0 / Throw";
  const auto loop = [&](absl::string_view body) {
    return Fn(absl::StrCat(start, ".try_catch free { a: ", body, " / IterNext <> 0 $a a / }", end));
  };
  Check(
      {
          {kValid, loop("IterGetValue <> 0 $a / IterSetValue <> 0 $a")},
          {kValid, loop("IterFree 0 / Null / RetC None")},
          {"iterator-mismatch", loop("IterGetValue <> 0 $a / IterFree 0 / RetC All")},
          {"iterator-leak", loop("Null / RetC All")},
          {"iterator-number", loop("IterGetValue <> 1 $a / PopC")},
          {"iterator-unguarded", Fn(start + "IterGetValue <> 0 $a / Fatal Runtime" + end)},
          {"iterator-state", Fn("IterGetKey <WithKeys> 0 $a / RetC None")},
          {"iterator-state", Fn("Null / IterSetValue <> 0 $a / Null / RetC None")},
          {"iterator-state", Fn("IterFree 0 / Null / RetC None")},
      },
      Dialect::kHhfuzz);
}

TEST(Verifier, ReturnKindsAndAwaitLowPri) {
  Check(
      {
          {kValid, Fn("Null / .try_catch a { RetC None / } a: Add / RetC None")},
          {"stack-underflow", Fn("Null / .try_catch a { RetC All / } a: Add / RetC None")},
          {"return-kind", Fn("CreateCont / RetC All", "isGenerator")},
          {"return-kind", Fn(".ismemoizewrapper; Null / RetC NonNull")},
          {kValid, Fn("AwaitLowPri / RetC All", "isAsync")},
          {"context", Fn("AwaitLowPri / RetC None")},
          {"context", Fn("CreateCont / PopC / AwaitLowPri / RetC None", "isAsync isGenerator")},
          {"stack-leftover", Fn("Null / AwaitLowPri / Throw", "isAsync")},
      },
      Dialect::kHhfuzz);
}

TEST(Verifier, NamedParametersAndArguments) {
  const auto call = [](absl::string_view names) {
    return absl::StrCat(".adata N = `", names, "`; ",
                        Fn("CALL / Null / Null / FCallFuncD <> 2 1 '' '' @N - '' 'g' / RetC None"));
  };
  const auto declare = [](absl::string_view params) { return Fn("Null / Throw", "", params); };
  Check(
      {
          {kValid, call("v:2:{s:1:'B';s:1:'a';}")},
          {"argument-names", call("v:2:{s:1:'b';s:1:'a';}")},
          {"argument-names", call("v:2:{s:1:'a';s:1:'a';}")},
          {"argument-names", call("v:1:{i:1;}")},
          {"argument-names", call("k:1:{s:1:'a';}")},
          {"argument-names", call("v:3:{s:1:'a';s:1:'b';s:1:'c';}")},
          {kValid, declare("named $b, named $c, $a")},
          {"parameters", declare("named $c, named $b")},
          {"parameters", declare("$a, named $b")},
          {"parameters", declare("named $a, inout $b")},
      },
      Dialect::kHhfuzz);
}

TEST(Verifier, RulesThatDependOnTheSemantics) {
  const std::string closure = ".class L extends Closure { INVOKE { END / } }";
  const std::vector<Case> cases = {
      {"member-key", Fn("BaseL $a Unset Any / UnsetM 0 PT:'p' Any / END")},
      {"closure-scope",
       Fn("CreateCl 0 'L' / RetC") + ".function g { CreateCl 0 'L' / RetC / }" + closure},
  };
  for (const Case& c : cases) {
    Program program = Read(c.listing);
    EXPECT_EQ(RuleOf(program), kValid) << c.listing;
    program.SetSemantics(kSemantics2026);
    EXPECT_EQ(RuleOf(program), c.rule) << c.listing;
  }
  Program program = Read(".function f { END / } .function F { END / }");
  EXPECT_EQ(RuleOf(program), "duplicate-name");
  program.SetSemantics(kSemantics2026);
  EXPECT_EQ(RuleOf(program), kValid);
  program.units[0].functions[1].name = program.units[0].functions[0].name;
  EXPECT_EQ(RuleOf(program), "duplicate-name");
}

TEST(Verifier, ReifiedCountsTheTypeParameters) {
  Program program = Read(".class ['__Reified'(`v:4:{i:2;i:0;i:0;i:0;}`)] C {}");
  std::vector<StringId>& names = program.units[0].classes[0].type_parameters;
  EXPECT_EQ(RuleOf(program), kValid);
  names.push_back(program.pool->Intern("T"));
  EXPECT_EQ(RuleOf(program), "attribute");
  names.push_back(program.pool->Intern("U"));
  EXPECT_EQ(RuleOf(program), kValid);
}

// Generators, mutators and optimizers can make programs that no listing spells.
// A binary program can hold any array there.
TEST(Verifier, KeysOfAStructAreAsAListingSpellsThem) {
  const auto rule_with_keys = [](absl::string_view literal) {
    Program program =
        Read(absl::StrCat(".adata K = `", literal, "`; ", Fn("Null / Vec @K / RetC")));
    program.units[0].functions[0].code[1].set_op(Op::kNewStructDict);
    return RuleOf(program);
  };
  EXPECT_EQ(rule_with_keys("v:1:{s:1:'a';}"), kValid);
  EXPECT_EQ(rule_with_keys("x:1:{s:1:'a';}"), "operand");
  EXPECT_EQ(rule_with_keys("v:1:{l:1:'a';}"), "operand");
  EXPECT_EQ(rule_with_keys("k:1:{s:1:'a';}"), "array-kind");
}

TEST(Verifier, MalformedStructures) {
  using Damage = void (*)(Func&);
  const std::vector<std::pair<absl::string_view, Damage>> cases = {
      {"local", [](Func& f) { f.code[0].set_local(9); }},
      {"local", [](Func& f) { f.code[0] = Instr(Op::kAwaitAll).set_local_range({0, 2}); }},
      {"local-names", [](Func& f) { f.local_names.clear(); }},
      {"operand", [](Func& f) { f.code[0] = Instr(Op::kBareThis).set_subop(9); }},
      {"operand", [](Func& f) { f.code[0] = Instr(Op::kFCallFunc); }},
      {"operand", [](Func& f) { f.code[1] = Instr(Op::kAssertRATL); }},
      {"handler-range", [](Func& f) { f.handlers = {{1, 1, 3}}; }},
      {"handler-nesting", [](Func& f) { f.handlers = {{0, 2, 3}, {1, 3, 3}}; }},
      {"handler-nesting", [](Func& f) { f.handlers = {{1, 2, 3}, {0, 1, 3}}; }},
      {kValid, [](Func& f) { f.handlers = {{0, 3, 3}, {0, 1, 3}, {1, 3, 3}}; }},
  };
  for (const auto& [rule, damage] : cases) {
    Program program = Read(Fn("CGetL $a / Nop / Nop / RetC"));
    damage(program.units[0].functions[0]);
    EXPECT_EQ(RuleOf(program), rule);
  }
  EXPECT_EQ(RuleOf(Program::New()), "no-unit");
}

}  // namespace
}  // namespace hhfuzz
