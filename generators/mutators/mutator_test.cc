#include "generators/mutators/mutator.h"

#include <algorithm>
#include <string>

#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "generators/generator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using testing::HasSubstr;

Program GenerateWithOptionalSwarm(uint64_t seed) {
  Program program = Program::New();
  // Seeds that differ by an even number give programs that can be each other's donors.
  const Semantics* semantics = seed % 2 == 0 ? &kSemantics4165 : &kSemantics2026;
  Generator().FromSeed(seed, {.swarm = seed % 4 < 2, .semantics = semantics}, program);
  return program;
}

Program ParseProgram(absl::string_view code) {
  return LoadProgram("test", "# hhas-dialect: 2024\n" + std::string(code)).value();
}

TEST(MutatorTest, EachMutationChangesProgramsIntoValidOnes) {
  constexpr int kProgramCount = 150;
  Mutator mutator;
  for (const absl::string_view name : GetMutationNames()) {
    int changed_count = 0;
    for (uint64_t seed = 0; seed < kProgramCount; ++seed) {
      const Program donor = GenerateWithOptionalSwarm(seed + kProgramCount);
      Program program = GenerateWithOptionalSwarm(seed);
      const std::string before = EncodeProgram(program);
      const bool is_applied = mutator.Mutate(seed, &donor, program, {.only = name});
      const std::string after = EncodeProgram(program);
      ASSERT_TRUE(is_applied || after == before)
          << name << " returned false but changed the program, with seed " << seed;
      ASSERT_TRUE(LoadProgram("mutant", after).ok()) << name << ", with seed " << seed;
      changed_count += after != before ? 1 : 0;
    }
    EXPECT_GT(changed_count, kProgramCount / 20) << name;
  }
}

TEST(MutatorTest, RepeatedMutantsStayValidPrintableAndBounded) {
  constexpr uint32_t kMaxSize = 400;
  Mutator mutator;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Program program = GenerateWithOptionalSwarm(seed);
    const uint64_t limit = 2 * std::max<uint64_t>(CountInstructions(program), kMaxSize);
    for (uint64_t iteration = 0; iteration < 200; ++iteration) {
      // The mutant must not point into the pool of a destroyed donor.
      const Program donor = GenerateWithOptionalSwarm(1000 + iteration);
      mutator.Mutate(seed * 1000 + iteration, &donor, program, {.max_size = kMaxSize});
    }
    const absl::StatusOr<Program> reread = LoadProgram("mutant", PrintProgram(program));
    ASSERT_TRUE(reread.ok()) << reread.status() << ", with seed " << seed;
    EXPECT_EQ(PrintProgram(*reread), PrintProgram(program));
    EXPECT_LT(CountInstructions(program), limit);
  }
}

TEST(MutatorTest, MutantsStayInTheirInstructionSetWithAnyDonor) {
  Mutator mutator;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Program program = GenerateWithOptionalSwarm(seed);
    for (uint64_t iteration = 0; iteration < 20; ++iteration) {
      const Program donor = GenerateWithOptionalSwarm(1000 + iteration);
      mutator.Mutate(seed * 1000 + iteration, &donor, program);
    }
    const HhvmVersion instruction_set = program.semantics->instruction_set;
    ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
      for (const Instr& instr : func.code) {
        EXPECT_TRUE(instr.info().versions.contains(instruction_set))
            << NameOf(instr.op()) << ", with seed " << seed;
      }
    });
    const Dialect dialect = instruction_set == HhvmVersion::k2026 ? Dialect::k2026 : Dialect::k2024;
    EXPECT_EQ(PrintUnitsAs(program, dialect).status(), absl::OkStatus()) << "seed " << seed;
  }
}

TEST(MutatorTest, AMutantDependsOnlyOnTheArguments) {
  Mutator reused_mutator;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const Program donor = GenerateWithOptionalSwarm(seed + 2);
    Program program = GenerateWithOptionalSwarm(seed);
    // Decoding gives the same programs with different pools.
    const Program decoded_donor = LoadProgram("donor", EncodeProgram(donor)).value();
    Program decoded = LoadProgram("program", EncodeProgram(program)).value();
    reused_mutator.Mutate(seed, &donor, program);
    Mutator().Mutate(seed, &decoded_donor, decoded);
    ASSERT_EQ(PrintProgram(program), PrintProgram(decoded)) << "seed " << seed;
  }
}

TEST(MutatorTest, MostMutationsApplyAtTheTargetSites) {
  std::string code = ".function far() {\n";
  for (int i = 0; i < 200; ++i) code += "Int 5\nPopC\n";
  const Program original =
      ParseProgram(code + "Null\nRetC\n}\n.function near() {\nInt 5\nRetC\n}\n");
  const CodeSite target_sites[] = {{.func = 1, .instr = 0}};
  Mutator mutator;
  int hit_count = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Program program = original;
    mutator.Mutate(seed, nullptr, program,
                   {.target_sites = target_sites, .only = "change-literal"});
    hit_count += program.units[0].functions[1].code != original.units[0].functions[1].code ? 1 : 0;
  }
  EXPECT_GT(hit_count, 70);
}

TEST(MutatorTest, ASpliceImportsReferencedDeclarationsUnderNewNames) {
  const Program donor = ParseProgram(R"(
    .function f() {
      NullUninit
      NullUninit
      FCallFuncD <> 0 1 "" "" - "" "g"
      RetC
    }
    .function g() {
      String "from the donor"
      RetC
    })");
  Mutator mutator;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Program program = ParseProgram(".function g() {\nNull\nRetC\n}\n");
    ASSERT_TRUE(mutator.Mutate(seed, &donor, program, {.only = "splice-function"}));
    EXPECT_THAT(PrintProgram(program), HasSubstr("from the donor"));
    EXPECT_THAT(PrintProgram(program), HasSubstr("\"g_1\""));
  }
}

TEST(MutatorTest, AChangedLoopGetsOneGuard) {
  Program program = ParseProgram(R"(
    .function f($n) {
    again:
      IncDecL $n PreDec
      Int 0
      Same
      JmpZ again
      CGetL $n
      RetC
    })");
  Mutator mutator;
  for (uint64_t seed = 0; seed < 5; ++seed) {
    ASSERT_TRUE(mutator.Mutate(seed, nullptr, program, {.only = "change-literal"}));
    const std::vector<Instr>& code = program.units[0].functions[0].code;
    EXPECT_EQ(
        std::ranges::count_if(code, [](const Instr& instr) { return instr.op() == Op::kFatal; }),
        1);
  }
}

TEST(MutatorTest, AProgramWithoutCodeIsNotMutated) {
  Program program = ParseProgram(".class C {\n}\n");
  EXPECT_FALSE(Mutator().Mutate(1, nullptr, program));
}

}  // namespace
}  // namespace hhfuzz
