// Tests what each mutation produces. Every name of GetMutationNames() needs a row in kCodeEdits or
// in kDeclarationEdits.

#include <algorithm>
#include <iterator>
#include <map>
#include <ostream>
#include <regex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/evaluator.h"
#include "generators/generator.h"
#include "generators/mutators/mutator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using Lines = std::vector<std::string>;

// The edit that `mutation` must make. `pattern` is a regular expression for the text
// "REMOVED=>INSERTED", in which `;` ends a line. CompilePattern() defines the {abbreviations}.
struct ExpectedEdit {
  const char* mutation;
  const char* pattern;
  bool preserves_output = false;

  friend void PrintTo(const ExpectedEdit& edit, std::ostream* out) { *out << edit.mutation; }
};

// Edits of one contiguous range of main() in testdata/code.hhas.
constexpr ExpectedEdit kCodeEdits[] = {
    {"change-literal", "{literal}=>{literal}"},
    {"change-operand", R"((\w+) .*;=>\1 .*;)"},
    // RestoreInvariants() expands a new PushL to CGetQuietL and UnsetL, here and in shuffle-value.
    {"change-opcode", R"((\w+)\b.*;=>((?!\1\b).*;|CGetQuietL .*;UnsetL .*;))"},
    {"observe-local", "=>{frame}CGetQuietL .*;{dump}"},
    {"observe-value", R"(=>SetL (_\d+);{frame}PushL \1;{dump})"},
    {"write-local", "=>(UnsetL .*;|{value}PopL .*;)"},
    {"access-member",
     "=>{code}?BaseL .*;(Dim .*;)?(QueryM|SetM|SetOpM|IncDecM|UnsetM) .*;{consume}?{catch}?"},
    {"insert-operation", "=>{code}{consume}{catch}?"},
    {"change-arguments",
     R"(FCallFuncD <> 1 (.*;)=>({literal}FCallFuncD <> 2|PopC;FCallFuncD <> 0) \1)"},
    {"insert-exit", R"(=>{code}JmpZ;({code}RetC;|NewObjD "Exception";{code}Throw;))"},
    {"transform-value", "=>{code}?(?!{literal}|PopC).*;(PopC;)?"},
    {"shuffle-value",
     R"(=>((Dup;JmpN?Z;)?SetL .*;|Dup;PopL .*;|PopL (.*);CGet(Quiet)?L \3;(UnsetL \3;)?))"},
    {"delete", "{code}=>"},
    {"duplicate", R"(({code})({code}?)=>(\1\2\1|\2\1\2|\1\1\2\2))"},
    {"move", R"(({code})({code})=>\2\1)"},
    {"wrap-in-branch", R"(({code})=>{code}JmpN?Z;\1Jmp;{copy}?)"},
    {"wrap-in-loop", R"(({code})=>Int [123];PopL (_\d+);\1IncDecL \2 PreDec;Int 0;Gt;JmpNZ;)"},
    {"wrap-in-handler", R"(({code})=>\1{catch})", /*preserves_output=*/true},
    {"wrap-in-value", R"(({code})=>{frame}?{value}\1{consume})"},
    {"replace-value", "{code}=>{value}"},
    {"join-value", R"(({code})=>{code}JmpN?Z;\1Jmp;{value})"},
    {"hide-constant",
     R"(({literal})=>({frame}FCallFuncD .*"constant_\d+";|CnsE "CONSTANT_\d+";|)"
     R"(\1NewVec 1;BaseC .*;QueryM .*;|{literal}\1{code}Select;|{frame}\1.*launder_value";))",
     /*preserves_output=*/true},
    {"reveal-constant", R"({code}?({literal}){code}=>\1)"},
    {"splice-code", R"(=>String "donor";Print;PopC;{catch}?)"},
    {"splice-value",
     R"({code}=>String "donor";(Print;|Print;PopC;String "donor";(CastInt;)?|CastInt;))"},
    {"splice-function", R"(=>{frame}{1,2}FCallFuncD .*"donor_function_\d+";{consume}{catch}?)"},
    {"splice-class",
     R"(=>{frame}?NewObjD "DonorClass_\d+";{code}FCallObjMethodD .*"donor_method";{consume}{catch}?)"},
};

// Edits of the listing of testdata/declarations.hhas.
constexpr ExpectedEdit kDeclarationEdits[] = {
    {"change-hint", R"((\.function|\.method) [^<]*;=>\1 .*<".*>.*;)"},
    {"change-attribute", R"((\.function|\.method|\.class) (\[.*\] )?(.*;)=>\1 \[.*\] \3)"},
    {"change-property", R"(\.property .*;=>\.property .* field = .*;)"},
    {"change-constant", R"((\.const \w+) = .*;=>\1 = .*;)"},
    {"change-ancestors", R"((\.class \w+).*;=>\1 .*(extends Base|implements \(Marker\)).*;)"},
    {"add-subclass", R"((NewObjD "Target";)?=>(\.adata .*;)*(NewObjD "Subclass_\d+";)?)"
                     R"(\.class Subclass_\d+ .*extends (Base|Target).*;{code})"},
    {"change-option", R"(=>\.option "Eval\.\w+=\w+".*;)"},
};

// Returns a pattern that matches any contiguous range of `lines`.
std::string MakeRangePattern(const Lines& lines) {
  Lines ranges;
  for (auto begin = lines.begin(); begin != lines.end(); ++begin) {
    for (auto last = begin; last != lines.end(); ++last) {
      ranges.push_back(absl::StrJoin(begin, last + 1, ""));
    }
  }
  return "(?:" + absl::StrReplaceAll(absl::StrJoin(ranges, "|"), {{"$", "\\$"}}) + ")";
}

// {copy} matches a range of `original`, and {value} the code that PushValue() emits.
std::regex CompilePattern(absl::string_view pattern, const Lines& original = {}) {
  std::string expanded = absl::StrReplaceAll(
      pattern, {{"{value}",
                 R"((?:{literal}|CGet(?:Quiet)?L .*;|{frame}{literal}.*launder_value";|{copy}))"}});
  expanded = absl::StrReplaceAll(expanded, {{"{copy}", MakeRangePattern(original)}});
  expanded = absl::StrReplaceAll(
      expanded, {{"{code}", "(?:(?:.*;)+)"},
                 {"{literal}", R"((?:(?:Null|True|False|Int|Double|String|Vec|Dict|Keyset)\b.*;))"},
                 {"{frame}", "(?:NullUninit;NullUninit;)"},
                 {"{dump}", R"((?:FCallFuncD .*"var_dump";PopC;))"},
                 {"{consume}", R"((?:FCallFuncD .*"var_dump";PopC;|PopL .*;|PopC;))"},
                 {"{catch}", R"((?:Jmp;NullUninit;FCallObjMethodD .*"getMessage";Print;PopC;))"}});
  return std::regex(absl::StrReplaceAll(expanded, {{";", "\n"}}));
}

Program LoadTestData(const std::string& name) {
  const SourceFile file =
      ReadSourceFile(HHFUZZ_SOURCE_DIR "/generators/mutators/testdata/" + name).value();
  return LoadProgram(file.name, file.bytes).value();
}

// Returns one line for each instruction. Omits jump targets, which any insertion shifts.
Lines ListInstructions(const Pool& pool, const Func& func) {
  Lines lines;
  for (const Instr& instr : func.code) {
    std::string line = PrintInstr(pool, func, instr);
    bool has_target = false;
    ForEachTarget(func, instr, [&](InstrIndex) { has_target = true; });
    lines.push_back((has_target ? line.substr(0, line.find(' ')) : line) + "\n");
  }
  return lines;
}

Lines ListMain(const Program& program) {
  return ListInstructions(*program.pool, program.units[0].functions[0]);
}

// Whether replacing one range of `before` gives `after`, by an edit that matches `pattern`.
bool MatchesRangeEdit(const Lines& before, const Lines& after, const std::regex& pattern) {
  const auto max_prefix = std::ranges::mismatch(before, after).in1 - before.begin();
  const auto max_suffix =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
      before.rbegin();
  const auto min_size = std::min(std::ssize(before), std::ssize(after));
  for (auto prefix = max_prefix; prefix >= 0; --prefix) {
    for (auto suffix = std::min(max_suffix, min_size - prefix); suffix >= 0; --suffix) {
      const std::string edit = absl::StrJoin(before.begin() + prefix, before.end() - suffix, "") +
                               "=>" +
                               absl::StrJoin(after.begin() + prefix, after.end() - suffix, "");
      if (std::regex_match(edit, pattern)) return true;
    }
  }
  return false;
}

// Returns the lines of `listing`, without indentation, that remain after removing those of `other`.
std::string SubtractLines(const std::string& listing, const std::string& other) {
  std::multiset<absl::string_view> unmatched = absl::StrSplit(other, '\n');
  std::string difference;
  for (const absl::string_view line : absl::StrSplit(listing, '\n', absl::SkipEmpty())) {
    if (unmatched.extract(line).empty())
      absl::StrAppend(&difference, absl::StripAsciiWhitespace(line), "\n");
  }
  return difference;
}

// Returns the mutants of `original`, by seed, that `mutation` produces and that differ from it.
std::map<uint64_t, Program> CollectMutants(const Program& original, absl::string_view mutation) {
  constexpr uint64_t kSeedCount = 40;
  const Program donor = LoadTestData("donor.hhas");
  Mutator mutator;
  std::map<uint64_t, Program> mutants;
  for (uint64_t seed = 0; seed < kSeedCount; ++seed) {
    Program mutant = original;
    mutator.Mutate(seed, &donor, mutant, {.only = mutation});
    if (PrintProgram(mutant) != PrintProgram(original)) mutants.emplace(seed, std::move(mutant));
  }
  EXPECT_GE(mutants.size(), kSeedCount / 2) << "too few seeds change the program";
  return mutants;
}

Program Generate(uint64_t seed) {
  Program program = Program::New();
  // Seeds that differ by an even number give programs that can be each other's donors.
  Generator().FromSeed(seed, {.semantics = seed % 2 == 0 ? &kSemantics4165 : &kSemantics2026},
                       program);
  return program;
}

// Returns the first instruction of `mutant` that differs from `original`, among the functions that
// both have. Returns nullopt if their code is equal.
std::optional<CodeSite> FindFirstChange(const Program& original, const Program& mutant) {
  const auto get_key = [](const Class* cls, const Func& func) {
    return std::pair(cls != nullptr ? cls->name : StringId::kNone, func.name);
  };
  std::map<std::pair<StringId, StringId>, const Func*> originals;
  ForEachFunc(original, [&](const Unit&, const Class* cls, const Func& func) {
    originals[get_key(cls, func)] = &func;
  });
  std::optional<CodeSite> site;
  FuncIndex next_index = 0;
  ForEachFunc(mutant, [&](const Unit&, const Class* cls, const Func& func) {
    const FuncIndex index = next_index++;
    const auto found = originals.find(get_key(cls, func));
    if (site || found == originals.end()) return;
    const Lines before = ListInstructions(*original.pool, *found->second);
    const Lines after = ListInstructions(*mutant.pool, func);
    if (before == after) return;
    const auto instr = std::ranges::mismatch(before, after).in2 - after.begin();
    site = CodeSite{.func = index, .instr = static_cast<InstrIndex>(instr)};
  });
  return site;
}

// Stops the run when it reaches `site`.
class Breakpoint : public Observer {
 public:
  explicit Breakpoint(CodeSite site) : site_(site) {}
  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    return frame.func != site_.func || index != site_.instr;
  }
  bool Threw(const FrameView& /*frame*/, InstrIndex /*index*/) override { return true; }

 private:
  CodeSite site_;
};

Outcome Evaluate(Evaluator& evaluator, const Program& program, Observer* observer = nullptr) {
  Outcome outcome;
  evaluator.Run(program, {.budgets = {.steps = 100'000}, .observer = observer}, outcome);
  return outcome;
}

std::string GetTestName(const testing::TestParamInfo<ExpectedEdit>& info) {
  return absl::StrReplaceAll(info.param.mutation, {{"-", "_"}});
}

TEST(MutationsTest, EveryMutationHasAnExpectedEdit) {
  std::vector<absl::string_view> tested;
  for (const ExpectedEdit& edit : kCodeEdits) tested.emplace_back(edit.mutation);
  for (const ExpectedEdit& edit : kDeclarationEdits) tested.emplace_back(edit.mutation);
  EXPECT_THAT(tested, testing::UnorderedElementsAreArray(GetMutationNames()));
}

using CodeMutationTest = testing::TestWithParam<ExpectedEdit>;

TEST_P(CodeMutationTest, MakesTheExpectedEdit) {
  const Program original = LoadTestData("code.hhas");
  const std::regex pattern = CompilePattern(GetParam().pattern, ListMain(original));
  Evaluator evaluator;
  const std::string original_output = Evaluate(evaluator, original).output;
  ASSERT_EQ(original_output, "firstint(18)\n");
  for (const auto& [seed, mutant] : CollectMutants(original, GetParam().mutation)) {
    SCOPED_TRACE(absl::StrCat("seed ", seed, ":\n", absl::StrJoin(ListMain(mutant), "")));
    ASSERT_TRUE(MatchesRangeEdit(ListMain(original), ListMain(mutant), pattern))
        << "expected the edit " << GetParam().pattern;
    if (GetParam().preserves_output) {
      ASSERT_EQ(Evaluate(evaluator, mutant).output, original_output);
    }
  }
}

// The oracle can detect a miscompilation only in code that executes.
TEST_P(CodeMutationTest, ChangedCodeOftenExecutes) {
  constexpr uint64_t kSeedCount = 150;
  constexpr int kMinExecutedPercent = 45;
  Mutator mutator;
  Evaluator evaluator;
  int changed_count = 0;
  int executed_count = 0;
  for (uint64_t seed = 0; seed < kSeedCount; ++seed) {
    const Program original = Generate(seed);
    const Program donor = Generate(seed + kSeedCount);
    Program mutant = original;
    mutator.Mutate(seed, &donor, mutant, {.only = GetParam().mutation});
    const std::optional<CodeSite> site = FindFirstChange(original, mutant);
    if (!site) continue;
    ++changed_count;
    Breakpoint breakpoint(*site);
    const TerminationReason termination = Evaluate(evaluator, mutant, &breakpoint).termination;
    executed_count += termination == TerminationReason::kStoppedByObserver ? 1 : 0;
  }
  ASSERT_GE(changed_count, kSeedCount / 3);
  const int executed_percent = 100 * executed_count / changed_count;
  RecordProperty("executed_percent", executed_percent);
  EXPECT_GE(executed_percent, kMinExecutedPercent);
}

INSTANTIATE_TEST_SUITE_P(All, CodeMutationTest, testing::ValuesIn(kCodeEdits), GetTestName);

using DeclarationMutationTest = testing::TestWithParam<ExpectedEdit>;

TEST_P(DeclarationMutationTest, MakesTheExpectedEdit) {
  const std::regex pattern = CompilePattern(GetParam().pattern);
  const Program original = LoadTestData("declarations.hhas");
  const std::string before = PrintProgram(original);
  for (const auto& [seed, mutant] : CollectMutants(original, GetParam().mutation)) {
    const std::string after = PrintProgram(mutant);
    const std::string edit = SubtractLines(before, after) + "=>" + SubtractLines(after, before);
    ASSERT_TRUE(std::regex_match(edit, pattern))
        << "seed " << seed << ": expected the edit " << GetParam().pattern << ", but got:\n"
        << edit;
  }
}

INSTANTIATE_TEST_SUITE_P(All, DeclarationMutationTest, testing::ValuesIn(kDeclarationEdits),
                         GetTestName);

}  // namespace
}  // namespace hhfuzz
