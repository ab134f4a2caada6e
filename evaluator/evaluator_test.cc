// Runs the cases in testdata/*.cases. Each is
//
//   === name
//   a 2024 listing
//   --- termination reason
//   expected output
//
// A case for a difference between versions has a listing in the dialect "hhfuzz", and one
// expectation for each version, which starts as "--- 2026 returned" does.
//
// A listing may use the macros of ExpandMacros(). Runs of white space in the output count as one
// space. To run one case, pass --gtest_filter='*/FILE_NAME', with '_' for each '-'.

#include "evaluator/evaluator.h"

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/natives/bindings.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

struct Case {
  std::string name;  // The file's stem and the case's name, as an identifier.
  std::string listing;
  std::string expected_termination;
  std::string expected_output;
};

void PrintTo(const Case& test_case, std::ostream* out) { *out << test_case.name; }

std::string CollapseWhitespace(absl::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
}

// `version` is that of the semantics, or empty for a plain 2024 listing.
std::string ExpandMacros(absl::string_view listing, absl::string_view version = "") {
  // These expand to other macros.
  std::string text = absl::StrReplaceAll(
      listing,
      {{"EMPTY_MAIN", "main { | END"},
       // Pops a value, and prints it as var_export does.
       {"SHOW", R"(PopL _30 | CALL | PushL _30 | FCallFuncD ARGS1 "var_export" | PopC)"
                R"( | String " " | Print | PopC)"},
       // The code between TRY and CATCH must throw. Prints the exception's class and message.
       {"TRY", ".try {"},
       {"CATCH", R"(String "no exception" | Fatal Runtime | } .catch { | SetL _30)"
                 R"( | ClassGetC Normal | ClassName | String ": " | PushL _30)"
                 R"( | INVOKE "getMessage" | String " " | ConcatN 4 | Print | PopC | })"}});
  text = absl::StrReplaceAll(
      text, {{"main {", R"(.function ["__EntryPoint"("""v:0:{}""")] (1,1) main() {)"},
             {"END", "Null | RetC | }"},  // Ends a function.
             // Calls a method without arguments on the object at the top of the stack.
             {"INVOKE", R"(NullUninit | FCallObjMethodD ARGS0 "" NullThrows)"}});
  text = absl::StrReplaceAll(
      text,
      {{" | ", "\n"},
       {"CALL", "NullUninit\nNullUninit"},  // Starts a call.
       {"ARGS0", R"(<> 0 1 "" "" - "")"},
       {"ARGS1", R"(<> 1 1 "" "" - "")"},
       {"ARGS2", R"(<> 2 1 "" "" - "")"},
       {"<int>", R"(<"HH\\int" "HH\\int">)"},
       {"<string>", R"(<"HH\\string" "HH\\string">)"},
       // Serialized type structures.
       {"TS_UNION",
        R"(D:3:{s:4:\"kind\";i:31;s:11:\"union_types\";v:2:{D:1:{s:4:\"kind\";i:1;}D:2:{s:4:\"kind\";i:101;s:9:\"classname\";s:1:\"A\";}}s:9:\"case_type\";s:1:\"U\";})"},
       {"TS_INT", R"(D:1:{s:4:\"kind\";i:1;})"},
       {"TS_STRING", R"(D:1:{s:4:\"kind\";i:4;})"}});
  return absl::StrCat("# hhas-dialect: ", version.empty() ? "2024" : "hhfuzz\n# hhas-semantics: ",
                      version, "\n.filepath \"/d/t.php\";\n", text);
}

std::vector<Case> ReadCases() {
  std::set<std::filesystem::path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(HHFUZZ_SOURCE_DIR "/evaluator/testdata")) {
    paths.insert(entry.path());
  }
  std::vector<Case> cases;
  for (const std::filesystem::path& path : paths) {
    const std::string text = "\n" + ReadSourceFile(path).value().bytes;
    const std::vector<std::string> chunks = absl::StrSplit(text, "\n=== ");
    for (size_t i = 1; i < chunks.size(); ++i) {
      using StringPair = std::pair<std::string, std::string>;
      const std::vector<std::string> parts = absl::StrSplit(chunks[i], "\n--- ");
      const StringPair head = absl::StrSplit(parts[0], absl::MaxSplits('\n', 1));
      for (size_t part = 1; part < parts.size(); ++part) {
        const StringPair tail = absl::StrSplit(parts[part], absl::MaxSplits('\n', 1));
        const std::vector<std::string> words = absl::StrSplit(tail.first, ' ');
        const std::string version = words.size() > 1 ? words.front() : "";
        std::string name = absl::StrCat(path.stem().string(), "_", head.first,
                                        version.empty() ? "" : "_", version);
        std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
        cases.push_back({name, ExpandMacros(head.second, version), words.back(),
                         CollapseWhitespace(tail.second)});
      }
    }
  }
  return cases;
}

std::string GetTerminationName(TerminationReason termination) {
  constexpr const char* kNames[] = {
      "returned",           "exited", "uncaught", "fatal", "no-entry", "unsupported",
      "undefined-behavior", "steps",  "memory",   "depth", "output",   "stopped"};
  return kNames[static_cast<int>(termination)];
}

class OpcodeRecorder : public Observer {
 public:
  void SetProgram(const Program& program) {
    funcs_.clear();
    ForEachFunc(program, [&](const Unit&, const Class*, const Func& f) { funcs_.push_back(&f); });
  }
  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    seen_.insert(funcs_[frame.func]->code[index].op());
    return true;
  }
  bool Threw(const FrameView& /*frame*/, InstrIndex /*index*/) override { return true; }

  std::vector<std::string> GetUnseenOpcodes() const {
    std::vector<std::string> names;
    for (int op = 0; op < kOpCount; ++op) {
      if (!seen_.contains(static_cast<Op>(op))) names.emplace_back(kOpTable[op].name);
    }
    return names;
  }

 private:
  std::vector<const Func*> funcs_;
  std::set<Op> seen_;
};

constexpr Budgets kSmallBudgets = {
    .steps = 30'000'000, .memory_bytes = 256 << 20, .output_bytes = 1 << 16, .call_depth = 2000};

// `recorder` may be null.
void CheckCase(const Case& test_case, Evaluator& evaluator, OpcodeRecorder* recorder) {
  const absl::StatusOr<Program> program = LoadProgram(test_case.name, test_case.listing);
  ASSERT_TRUE(program.ok()) << program.status();
  if (recorder != nullptr) recorder->SetProgram(*program);
  Outcome outcome;
  evaluator.Run(*program, {.budgets = kSmallBudgets, .observer = recorder}, outcome);
  EXPECT_EQ(GetTerminationName(outcome.termination), test_case.expected_termination)
      << outcome.detail;
  if (test_case.expected_termination != "output") {
    EXPECT_EQ(CollapseWhitespace(outcome.output), test_case.expected_output);
  }
}

class EvaluatorCaseTest : public testing::TestWithParam<Case> {};

TEST_P(EvaluatorCaseTest, MatchesExpectedOutcome) {
  Evaluator evaluator;
  CheckCase(GetParam(), evaluator, nullptr);
}

INSTANTIATE_TEST_SUITE_P(Cases, EvaluatorCaseTest, testing::ValuesIn(ReadCases()),
                         [](const auto& param_info) { return param_info.param.name; });

// An observer disables some fast paths, and a reused evaluator must keep no state between runs.
TEST(EvaluatorTest, CasesPassInOneObservedEvaluatorAndRunEveryOpcode) {
  Evaluator evaluator;
  OpcodeRecorder recorder;
  for (const Case& test_case : ReadCases()) {
    SCOPED_TRACE(test_case.name);
    const bool is_long_running =
        test_case.expected_termination == "steps" || test_case.expected_termination == "depth";
    CheckCase(test_case, evaluator, is_long_running ? nullptr : &recorder);
  }
  // These are the bodies of Generator's methods. The case "generators" runs them, but an observer
  // is not shown the library's code.
  EXPECT_THAT(recorder.GetUnseenOpcodes(),
              testing::UnorderedElementsAre("ContEnter", "ContRaise", "ContValid", "ContKey",
                                            "ContCurrent", "ContGetReturn", "ContCheck"));
}

TEST(EvaluatorTest, EvalIsUnsupportedOutsideRepoMode) {
  const Program program =
      LoadProgram("eval", ExpandMacros(R"(main { | String "" | Eval | RetC | })")).value();
  Outcome outcome;
  Evaluator().Run(program, {.repo_mode = false}, outcome);
  EXPECT_EQ(outcome.termination, TerminationReason::kUnsupported);
  EXPECT_EQ(outcome.detail, "eval");
}

TEST(EvaluatorTest, OnlyRepoModeDefinesAUnitBeforeItIsIncluded) {
  const Program program = LoadProgram("two", ExpandMacros(R"(
      main { | String "C" | False | OODeclExists Class | SHOW | String "c.php" | Req | PopC
        String "C" | False | OODeclExists Class | SHOW | Null | RetC | }
      .unit; | .filepath "/d/c.php"; | .class C {})"))
                              .value();
  Evaluator evaluator;
  Outcome outcome;
  evaluator.Run(program, {.repo_mode = false}, outcome);
  EXPECT_EQ(outcome.output, "false true ");
  evaluator.Run(program, {.repo_mode = true}, outcome);
  EXPECT_EQ(outcome.output, "true true ");
}

// Returns the detail of the outcome of including a unit with `declaration` twice with `opcode`.
std::string IncludeTwice(absl::string_view version, bool repo_mode, absl::string_view opcode,
                         absl::string_view declaration) {
  const std::string include = absl::StrCat(R"(String "c.php" | )", opcode, " | PopC | ");
  const std::string listing = absl::StrCat(
      "main { | ", include, include, R"(END | .unit; | .filepath "/d/c.php"; | )", declaration);
  const Program program = LoadProgram("twice", ExpandMacros(listing, version)).value();
  Outcome outcome;
  Evaluator().Run(program, {.repo_mode = repo_mode}, outcome);
  return outcome.detail;
}

TEST(EvaluatorTest, RepeatedIncludesRedefineConstants) {
  constexpr absl::string_view kConstant = R"(.const K = """i:1;""";)";
  EXPECT_EQ(IncludeTwice("2024", /*repo_mode=*/false, "Req", kConstant), "");
  EXPECT_EQ(IncludeTwice("2026", /*repo_mode=*/false, "Req", kConstant),
            "Constant K already defined");
  EXPECT_EQ(IncludeTwice("2026", /*repo_mode=*/false, "Incl", ".module m (1,1) {}"),
            "Module already defined: m");
  EXPECT_EQ(IncludeTwice("2026", /*repo_mode=*/false, "Req", ".class C {}"), "");
  EXPECT_EQ(IncludeTwice("2026", /*repo_mode=*/false, "ReqOnce", kConstant), "");
  EXPECT_EQ(IncludeTwice("2026", /*repo_mode=*/true, "Req", kConstant), "");
}

// Runs `main_code` with three more units. B extends A, which extends the main unit's Base.
Outcome RunWithAutoloading(absl::string_view main_code, bool autoloads = true) {
  const Program program =
      LoadProgram("units", ExpandMacros(absl::StrCat("main { | ", main_code,
                                                     R"( | Null | RetC | } | .class Base {}
      .unit; | .filepath "/d/a.php"; | .class A extends Base {} | .class C extends B {}
      .const K = """i:7;"""; | .function f() { | Int 5 | RetC | }
      .unit; | .filepath "/d/b.php"; | .class B extends A {}
      .unit; | .filepath "/d/broken.php"; | .class Broken extends Absent {})")))
          .value();
  Outcome outcome;
  Evaluator().Run(program, {.repo_mode = false, .autoloads = autoloads}, outcome);
  return outcome;
}

TEST(EvaluatorTest, AutoloadingDefinesTheUnitThatDeclaresAName) {
  constexpr absl::string_view kCall =
      R"(NullUninit | NullUninit | FCallFuncD <> 0 1 "" "" - "" "f" | SHOW)";
  EXPECT_EQ(RunWithAutoloading(kCall).output, "5 ");
  EXPECT_EQ(RunWithAutoloading(kCall, /*autoloads=*/false).detail,
            "Call to undefined function f()");
  EXPECT_EQ(RunWithAutoloading(R"(CnsE "K" | SHOW)").output, "7 ");
  EXPECT_EQ(RunWithAutoloading(R"(NewObjD "C" | InstanceOfD "Base" | SHOW)").output, "true ");
  EXPECT_THAT(RunWithAutoloading(R"(NewObjD "Broken" | PopC)").detail,
              testing::HasSubstr("Absent"));
}

TEST(EvaluatorTest, AutoloadingLeavesAUnitToTheIncludeThatNamesIt) {
  EXPECT_EQ(RunWithAutoloading(R"(String "A" | True | OODeclExists Class | SHOW
      String "a.php" | Req | PopC | String "C" | True | OODeclExists Class | SHOW)")
                .output,
            "false true ");
}

TEST(EvaluatorTest, DiagnosticsKeepTheirLinesAndTheExitStatusIsHhvms) {
  const Program program = LoadProgram("warn", ExpandMacros(R"(
      main { | .srcloc 7:1,7:1; | BareThis Notice | PopC
        .srcloc 9:1,9:1; | String "stop" | Fatal Runtime | })"))
                              .value();
  Outcome outcome;
  Evaluator().Run(program, {}, outcome);
  ASSERT_EQ(outcome.diagnostics.size(), 2);
  EXPECT_EQ(outcome.diagnostics[0].severity, Severity::kNotice);
  EXPECT_EQ(outcome.diagnostics[0].line, 7);
  EXPECT_EQ(outcome.output.substr(outcome.diagnostics[1].begin),
            "\nFatal error: stop in /d/t.php on line 9\n");
  EXPECT_EQ(outcome.exit_status, 255);
}

TEST(EvaluatorTest, EveryNativeOfTheLibraryHasAnImplementation) {
  for (const Semantics* semantics : {&kSemantics4165, &kSemantics2024, &kSemantics2026}) {
    for (const NativeFunc& native : Library::Get(*semantics).natives()) {
      std::string name(Library::pool().text(native.func->name));
      if (native.cls != nullptr)
        name = absl::StrCat(Library::pool().text(native.cls->name), "::", name);
      EXPECT_NE(native.decl->run != nullptr, eval::FindRuntimeNative(name) != nullptr) << name;
    }
  }
}

}  // namespace
}  // namespace hhfuzz
