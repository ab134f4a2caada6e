// Tests that generated programs execute every opcode, and contain every kind of declaration.

#include <array>
#include <bitset>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/evaluator.h"
#include "generators/generator.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

class LanguageCoverageTest : public testing::TestWithParam<HhvmVersion> {
 protected:
  static const Semantics& GetTestedSemantics() { return GetSemantics(GetParam()); }
  static bool Is2026() { return GetParam() == HhvmVersion::k2026; }

  template <typename Visit>
  static void ForEachProgram(Visit visit) {
    constexpr uint64_t kProgramCount = 20'000;
    Generator generator;
    Program program = Program::New();
    for (uint64_t seed = 0; seed < kProgramCount; ++seed) {
      generator.FromSeed(seed, {.swarm = seed % 2 == 0, .semantics = &GetTestedSemantics()},
                         program);
      visit(program);
    }
  }
};

// Records the opcodes, sub-operations and member key kinds that the evaluator executes.
struct ExecutionCoverage : Observer {
  void SetProgram(const Program& program) {
    funcs.clear();
    ForEachFunc(program,
                [&](const Unit&, const Class*, const Func& func) { funcs.push_back(&func); });
  }
  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    const Instr& instr = funcs[frame.func]->code[index];
    opcodes.set(static_cast<size_t>(instr.op()));
    for (const Imm imm : instr.info().immediates()) {
      if (IsSubop(imm)) subops[static_cast<size_t>(imm)].set(instr.subop_number(imm));
      if (imm != Imm::kKey) continue;
      key_kinds.set(static_cast<size_t>(instr.key().kind));
      subops[static_cast<size_t>(Imm::kReadonlyOp)].set(static_cast<size_t>(instr.readonly_op()));
    }
    return true;
  }
  bool Threw(const FrameView& /*frame*/, InstrIndex /*index*/) override { return true; }

  std::vector<const Func*> funcs;  // Indexed by FuncIndex.
  std::bitset<kOpCount> opcodes;
  std::array<std::bitset<32>, 64> subops;
  std::bitset<32> key_kinds;
};

// Whether programs of 2026, or else earlier ones, have the value `name` of the sub-operation `imm`.
bool IsSubopExpected(bool is_2026, Imm imm, absl::string_view name) {
  if (imm == Imm::kVerifyRetKind) return is_2026 || name == "None";
  if (imm == Imm::kIsLogAsDynamicCallOp) return !is_2026 || name == "DontLogAsDynamicCall";
  // Only NewPair creates a Pair, and it has no sub-operation. UnsafeBackdoor is invalid in a repo.
  return name != "Pair" && name != "UnsafeBackdoor";
}

TEST_P(LanguageCoverageTest, ProgramsExecuteEveryOpcodeAndSubOperation) {
  // Executing StaticAnalysisError is undefined behavior. The others are valid only in the library.
  constexpr OpSet kNeverExecuted = {Op::kStaticAnalysisError, Op::kNativeImpl,    Op::kContEnter,
                                    Op::kContRaise,           Op::kContValid,     Op::kContKey,
                                    Op::kContCurrent,         Op::kContGetReturn, Op::kContCheck};
  ExecutionCoverage coverage;
  Evaluator evaluator;
  Outcome outcome;
  const RunOptions options = {
      .budgets = {.steps = 100'000, .memory_bytes = 16 << 20, .output_bytes = 1 << 20},
      .observer = &coverage};
  ForEachProgram([&](const Program& program) {
    coverage.SetProgram(program);
    evaluator.Run(program, options, outcome);
  });
  for (int number = 0; number < kOpCount; ++number) {
    const auto op = static_cast<Op>(number);
    const bool is_expected = InfoOf(op).versions.contains(GetTestedSemantics().instruction_set) &&
                             !kNeverExecuted.contains(op);
    EXPECT_EQ(coverage.opcodes[number], is_expected) << NameOf(op);
    if (!is_expected) continue;
    for (const Imm imm : InfoOf(op).immediates()) {
      if (!IsSubop(imm)) continue;
      for (size_t i = 0; i < SubopNames(imm).size(); ++i) {
        EXPECT_EQ(coverage.subops[static_cast<size_t>(imm)][i],
                  IsSubopExpected(Is2026(), imm, SubopNames(imm)[i]))
            << NameOf(op) << " " << SubopNames(imm)[i];
      }
    }
  }
  EXPECT_EQ(coverage.key_kinds.count(), static_cast<size_t>(KeyKind::kW) + 1);
}

TEST_P(LanguageCoverageTest, ProgramsContainEveryKindOfDeclaration) {
  uint64_t attr_bits = 0;
  bool has_static_analysis_error = false;
  std::set<CoeffectRule::Kind> rule_kinds;
  std::set<Requirement::Kind> requirement_kinds;
  std::set<std::pair<ClassConstant::Kind, bool>> constant_kinds;
  ForEachProgram([&](const Program& program) {
    ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
      attr_bits |= func.attrs.bits();
      for (const CoeffectRule& rule : func.coeffect_rules) rule_kinds.insert(rule.kind);
      has_static_analysis_error =
          has_static_analysis_error ||
          std::ranges::contains(func.code, Op::kStaticAnalysisError, &Instr::op);
    });
    for (const Unit& unit : program.units) {
      for (const Class& cls : unit.classes) {
        attr_bits |= cls.attrs.bits();
        for (const Property& property : cls.properties) attr_bits |= property.attrs.bits();
        for (const Requirement& requirement : cls.requirements)
          requirement_kinds.insert(requirement.kind);
        for (const ClassConstant& constant : cls.constants) {
          constant_kinds.emplace(constant.kind, constant.is_abstract);
        }
      }
    }
  });
  EXPECT_TRUE(has_static_analysis_error);
  for (const Attr attr : {Attr::kInternal,
                          Attr::kEnum,
                          Attr::kDeepInit,
                          Attr::kInterface,
                          Attr::kAbstract,
                          Attr::kFinal,
                          Attr::kSealed,
                          Attr::kTrait,
                          Attr::kIsConst,
                          Attr::kReadonly,
                          Attr::kReadonlyReturn,
                          Attr::kReadonlyThis,
                          Attr::kNoDynamicProps,
                          Attr::kDynConstructible,
                          Attr::kInterceptable,
                          Attr::kDynCallable,
                          Attr::kLsb,
                          Attr::kSysInitialVal,
                          Attr::kLateInit,
                          Attr::kIsMethCaller,
                          Attr::kEnumClass}) {
    EXPECT_TRUE(Attrs::FromBits(attr_bits).has(attr)) << static_cast<int>(attr);
  }
  EXPECT_EQ(rule_kinds.size(), 6);  // All but kGeneratorThis, which only the library uses.
  EXPECT_EQ(requirement_kinds.size(), Is2026() ? 4 : 3);
  EXPECT_EQ(constant_kinds.size(), 6);
}

void AddFormsOfFunction(const Pool& pool, const Func& func, std::set<std::string>& forms) {
  if (func.attrs.has(Attr::kVariadicNamedParam)) forms.emplace("variadic named parameter");
  if (func.attrs.has(Attr::kInternalSoft)) forms.emplace("soft internal function");
  if (!func.type_parameters.empty()) forms.emplace("type parameter");
  for (const Param& param : func.params) {
    const absl::string_view hint = pool.text(param.hint.name);
    if (hint == "HH\\class" || hint == "HH\\class_or_classname") forms.emplace(hint);
    if (!param.is_named) continue;
    forms.emplace(param.default_entry != kNoInstr ? "optional named parameter" : "named parameter");
    if (func.flags.has(FuncFlag::kClosureBody)) forms.emplace("named parameter of a closure");
    if (func.flags.has(FuncFlag::kMemoizeWrapper)) forms.emplace("memoized named parameter");
  }
  for (const Instr& instr : func.code) {
    if (instr.info().has(Imm::kCall) && func.call_of(instr).argument_names != kNoArray)
      forms.emplace(absl::StrCat("names in ", NameOf(instr.op())));
  }
}

TEST_P(LanguageCoverageTest, OnlyTodaysProgramsContainTodaysDeclarations) {
  std::set<std::string> forms;
  ForEachProgram([&](const Program& program) {
    ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
      AddFormsOfFunction(*program.pool, func, forms);
    });
    for (const Unit& unit : program.units) {
      for (const TypeAlias& alias : unit.aliases) {
        if (alias.is_case_type)
          forms.emplace(alias.alternatives.empty() ? "case type of one member" : "union");
      }
    }
  });
  const std::set<std::string> todays_forms = {"variadic named parameter",
                                              "soft internal function",
                                              "type parameter",
                                              "HH\\class",
                                              "HH\\class_or_classname",
                                              "optional named parameter",
                                              "named parameter",
                                              "named parameter of a closure",
                                              "memoized named parameter",
                                              "case type of one member",
                                              "union",
                                              "names in FCallFunc",
                                              "names in FCallFuncD",
                                              "names in FCallCtor",
                                              "names in FCallObjMethod",
                                              "names in FCallObjMethodD",
                                              "names in FCallClsMethodM",
                                              "names in FCallClsMethodD",
                                              "names in FCallClsMethodSD"};
  EXPECT_EQ(forms, Is2026() ? todays_forms : std::set<std::string>());
}

INSTANTIATE_TEST_SUITE_P(Semantics, LanguageCoverageTest,
                         testing::Values(HhvmVersion::k4165, HhvmVersion::k2026),
                         [](const testing::TestParamInfo<HhvmVersion>& info) {
                           return info.param == HhvmVersion::k2026 ? "2026" : "4165";
                         });

}  // namespace
}  // namespace hhfuzz
