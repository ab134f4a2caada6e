// Tests that a seed gives the same program with every compiler and standard library, so that a
// printed seed reproduces on any machine. The usual cause of a difference is an expression that
// draws from DecisionSource twice, since C++ does not specify the evaluation order.
//
// These tests say nothing about the quality of the programs. After an intended change to the
// generator, run them with HHFUZZ_UPDATE_GOLDEN=1, and then without it under a second compiler.

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "generators/program_generator.h"
#include "gtest/gtest.h"
#include "support/files.h"
#include "support/hash.h"

namespace hhfuzz {
namespace {

constexpr uint64_t kFirst2026Seed = 500;

// Disables library calls, so that adding a library function does not change the result.
std::string GenerateListing(uint64_t seed, uint32_t size) {
  gen::GeneratorState state;
  state.semantics = seed < kFirst2026Seed ? &kSemantics4165 : &kSemantics2026;
  state.random = gen::DecisionSource(seed);
  const gen::Features features = gen::ChooseFeatures(state.random, state.semantics->instruction_set)
                                     .set(gen::Feature::kLibrary, false);
  Program program = Program::New();
  gen::GenerateProgram(state, features, size, program);
  return PrintProgram(program);
}

// Returns the contents of testdata/`name`. If HHFUZZ_UPDATE_GOLDEN is set, writes `actual` first.
std::string LoadGoldenFile(const std::string& name, const std::string& actual) {
  const std::string path = HHFUZZ_SOURCE_DIR "/generators/testdata/" + name;
  if (std::getenv("HHFUZZ_UPDATE_GOLDEN") != nullptr) {
    EXPECT_EQ(WriteFileAtomically(path, actual), absl::OkStatus());
  }
  return ReadSourceFile(path).value().bytes;
}

// A failure prints a line diff of the listings.
TEST(PortabilityTest, ListingsAreTheSameWithEveryCompiler) {
  std::string actual;
  for (const uint64_t seed : {uint64_t{0}, uint64_t{1}, uint64_t{2}, kFirst2026Seed}) {
    absl::StrAppend(&actual, "# seed ", seed, "\n", GenerateListing(seed, 80));
  }
  EXPECT_EQ(actual, LoadGoldenFile("listings.golden", actual));
}

// Covers the rarer code generators. A failure prints the first program that differs.
TEST(PortabilityTest, HashesAreTheSameWithEveryCompiler) {
  constexpr uint64_t kSeedCount = 2 * kFirst2026Seed;
  constexpr uint32_t kSize = 200;
  std::string actual;
  for (uint64_t seed = 0; seed < kSeedCount; ++seed) {
    const uint64_t hash = HashBytes(GenerateListing(seed, kSize));
    absl::StrAppend(&actual, "seed ", seed, ": ", absl::Hex(hash, absl::kZeroPad16), "\n");
  }
  const std::vector<std::string> actual_lines = absl::StrSplit(actual, '\n');
  const std::vector<std::string> expected_lines =
      absl::StrSplit(LoadGoldenFile("hashes.golden", actual), '\n');
  ASSERT_EQ(actual_lines.size(), expected_lines.size());
  for (uint64_t seed = 0; seed < kSeedCount; ++seed) {
    ASSERT_EQ(actual_lines[seed], expected_lines[seed]) << "this build generates:\n"
                                                        << GenerateListing(seed, kSize);
  }
}

}  // namespace
}  // namespace hhfuzz
