#include "generators/generator.h"

#include <set>
#include <string>

#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/verifier/verifier.h"
#include "generators/builder/decision_source.h"
#include "generators/code/values.h"
#include "generators/program_generator.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

testing::AssertionResult CheckValidity(const Program& program) {
  const std::optional<VerifyError> error = Verify(program);
  if (!error) return testing::AssertionSuccess();
  return testing::AssertionFailure() << error->rule << ": " << error->message << "\n"
                                     << PrintProgram(program);
}

TEST(GeneratorTest, EveryProgramVerifies) {
  Generator generator;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 20'000; ++seed) {
    const GeneratorOptions options = {.size = seed % 50 == 0 ? 2000U : 200U,
                                      .swarm = seed % 4 != 0};
    generator.FromSeed(seed, options, program);
    ASSERT_TRUE(CheckValidity(program)) << "seed " << seed;
  }
}

TEST(GeneratorTest, AnyBytesGiveAValidProgram) {
  Generator generator;
  Program program = Program::New();
  for (int byte = 0; byte < 256; ++byte) {
    for (const size_t length : {0, 1, 60, 5000}) {
      generator.FromBytes(std::string(length, static_cast<char>(byte)), {}, program);
      ASSERT_TRUE(CheckValidity(program)) << length << " times byte " << byte;
      ASSERT_LT(CountInstructions(program), 5000) << length << " times byte " << byte;
    }
  }
  gen::DecisionSource random(1);
  for (int iteration = 0; iteration < 3000; ++iteration) {
    // A repeated short pattern makes the generator repeat the same decisions.
    std::string pattern(random.DrawBetween(2, iteration % 2 == 0 ? 8 : 2000), '\0');
    for (char& byte : pattern) byte = static_cast<char>(random.DrawBelow(256));
    std::string bytes;
    while (bytes.size() < 4000) bytes += pattern;
    generator.FromBytes(bytes, {}, program);
    ASSERT_TRUE(CheckValidity(program)) << "round " << iteration;
  }
}

// An awaitable or a callable needs a new function, whose body may need another one.
TEST(GeneratorTest, FunctionNestingIsBounded) {
  using enum gen::Feature;
  gen::GeneratorState state;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 20'000; ++seed) {
    state.random = gen::DecisionSource(seed);
    gen::GenerateProgram(state, {kAlways, kAsync, kClosures, kDefaults, kVecs, kOpaqueValues}, 100,
                         program);
    ASSERT_LT(CountInstructions(program), 3000) << "seed " << seed;
  }
}

// An injected error replaces a key with any value, such as another keyset.
TEST(GeneratorTest, ValueNestingIsBounded) {
  using enum gen::Feature;
  gen::GeneratorState state;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 200; ++seed) {
    state.random = gen::DecisionSource(seed);
    state.Start(program, {kAlways, kKeysets}, 100);
    state.errors_per_mille = 1000;
    state.bias = {.value_kind = gen::kKeyset, .value_kind_percent = 100};
    gen::Builder builder(state, state.pending_declarations.AddFunction(state.InternName("f"), 0),
                         {}, nullptr);
    gen::PushNewValue(builder, gen::kKeyset);
    builder.Emit(Op::kRetC);
    ASSERT_LT(state.instruction_count, 3000) << "seed " << seed;
  }
}

TEST(GeneratorTest, AProgramDoesNotDependOnEarlierOnes) {
  Generator reused_generator;
  Program reused = Program::New();
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Program fresh = Program::New();
    Generator().FromSeed(seed, {}, fresh);
    reused_generator.FromSeed(seed, {}, reused);
    ASSERT_EQ(PrintProgram(reused), PrintProgram(fresh)) << "seed " << seed;
  }
}

TEST(GeneratorTest, SizesSpreadAroundTheDefault) {
  constexpr uint64_t kCount = 2000;
  Generator generator;
  Program program = Program::New();
  uint64_t total = 0;
  uint64_t small_count = 0;
  uint64_t large_count = 0;
  for (uint64_t seed = 0; seed < kCount; ++seed) {
    generator.FromSeed(seed, {}, program);
    const uint64_t size = CountInstructions(program);
    total += size;
    small_count += size < 120 ? 1 : 0;
    large_count += size > 280 ? 1 : 0;
  }
  EXPECT_GE(total / kCount, 180);
  EXPECT_LE(total / kCount, 230);
  EXPECT_GT(small_count, kCount / 10);
  EXPECT_GT(large_count, kCount / 10);
}

TEST(GeneratorTest, SizeScales) {
  Generator generator;
  Program program = Program::New();
  for (const uint32_t size : {0U, 10'000U, 1'000'000U}) {
    generator.FromSeed(size, {.size = size}, program);
    EXPECT_EQ(Verify(program), std::nullopt);
    EXPECT_NEAR(static_cast<double>(CountInstructions(program)), size, size * 0.15 + 200);
  }
}

TEST(GeneratorTest, TheSeedSelectsEitherSemanticsAndAnExplicitChoiceGivesTheSameProgram) {
  constexpr uint64_t kCount = 400;
  Generator generator;
  Program drawn = Program::New();
  Program requested = Program::New();
  uint64_t count_2026 = 0;
  for (uint64_t seed = 0; seed < kCount; ++seed) {
    generator.FromSeed(seed, {}, drawn);
    count_2026 += drawn.semantics == &kSemantics2026 ? 1 : 0;
    generator.FromSeed(seed, {.semantics = drawn.semantics}, requested);
    ASSERT_EQ(EncodeProgram(drawn), EncodeProgram(requested)) << "seed " << seed;
  }
  EXPECT_NEAR(static_cast<double>(count_2026), kCount * 0.5, kCount * 0.1);
}

TEST(GeneratorTest, ProgramsHaveOnlyTheOpcodesOfTheirSemantics) {
  Generator generator;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const Semantics& semantics = GetSemantics(static_cast<HhvmVersion>(seed % 3));
    generator.FromSeed(seed, {.swarm = seed % 4 != 0, .semantics = &semantics}, program);
    ASSERT_EQ(program.semantics, &semantics);
    ASSERT_TRUE(CheckValidity(program)) << "seed " << seed;
    ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
      for (const Instr& instr : func.code) {
        ASSERT_TRUE(instr.info().versions.contains(semantics.instruction_set))
            << NameOf(instr.op()) << ", with seed " << seed;
      }
    });
  }
}

TEST(GeneratorTest, TodaysProgramsPrintAs2026) {
  Generator generator;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    generator.FromSeed(seed, {.swarm = seed % 4 != 0, .semantics = &kSemantics2026}, program);
    ASSERT_EQ(PrintUnitsAs(program, Dialect::k2026).status(), absl::OkStatus()) << "seed " << seed;
  }
}

TEST(GeneratorTest, Only4165ProgramsPrintAs4165) {
  Generator generator;
  Program program = Program::New();
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    generator.FromSeed(seed, {.swarm = seed % 4 != 0, .only_4165 = true}, program);
    ASSERT_EQ(PrintProgramAs(program, Dialect::k4165).status(), absl::OkStatus())
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace hhfuzz
