#include <string>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "bytecode/program_files.h"
#include "fuzz/engines/all_targets.h"
#include "fuzz/engines/input_mutator.h"
#include "fuzz/engines/target_options.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

Program Generate(uint64_t seed) {
  Program program = Program::New();
  Generator().FromSeed(seed, {}, program);
  return program;
}

TEST(TargetsTest, ABinaryProgramIsThatProgram) {
  const Program program =
      LoadProgramFile(HHFUZZ_SOURCE_DIR "/corpus/regressions/unused-read-of-maybe-unset-local.hhas",
                      {})
          .value();
  const std::string input = EncodeProgram(program);
  EXPECT_FALSE(MakeDifferentialTarget({})->Check(input).has_value());

  const TargetOptions faulty =
      TargetOptions::Parse({"-runs=1", "--fault=unused-read-of-unset-local", "corpus"}).value();
  EXPECT_EQ(MakeDifferentialTarget(faulty.check)->Check(input).value().program,
            PrintProgram(program));
}

TEST(TargetsTest, EachTakesAnyBytes) {
  const Program program = Generate(1);
  for (const absl::string_view name : TargetNames()) {
    const std::unique_ptr<FuzzTarget> target = MakeTarget(name, {});
    for (const std::string& whole : {EncodeProgram(program), PrintProgram(program)}) {
      for (size_t size = 0; size < whole.size() + 97; size += 97) {
        const std::optional<Finding> finding = target->Check(whole.substr(0, size));
        EXPECT_FALSE(finding.has_value()) << name << ": " << PrintFinding(*finding);
      }
    }
  }
  EXPECT_EQ(MakeTarget("other", {}), nullptr);
}

// Small numbers are what turns an absent string into a present one, and one kind into another.
TEST(TargetsTest, WhatADamagedProgramDecodesToHasAListing) {
  const std::unique_ptr<FuzzTarget> target = MakeDecoderTarget({});
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const std::string whole = EncodeProgram(Generate(seed));
    for (size_t at = 0; at < whole.size(); ++at) {
      std::string input = whole;
      input[at] = static_cast<char>((at + seed) % 3);
      const std::optional<Finding> finding = target->Check(input);
      ASSERT_FALSE(finding.has_value()) << "byte " << at << ": " << PrintFinding(*finding);
    }
  }
}

TEST(TargetsTest, RefusesAFlagThatItWouldIgnore) {
  EXPECT_FALSE(TargetOptions::Parse({"--fault", "unused-read-of-unset-local"}).ok());
  EXPECT_FALSE(TargetOptions::Parse({"--fault=no-such-fault"}).ok());
  EXPECT_FALSE(TargetOptions::Parse({"--known=no-such-file"}).ok());
}

TEST(InputMutatorTest, AnyBytesBecomeAProgramThatFitsOrNothing) {
  InputMutator mutator;
  const std::string whole = EncodeProgram(Generate(2));
  int made = 0;
  for (uint64_t seed = 0; seed < 600; ++seed) {
    const std::string input = seed % 2 == 0 ? whole : whole.substr(0, seed);
    const size_t max_bytes = seed % 10 == 0 ? seed : 1 << 16;
    const std::string mutant = mutator.Mutate(seed, input, whole.substr(seed % 3), max_bytes);
    ASSERT_LE(mutant.size(), max_bytes);
    if (mutant.empty()) continue;
    ASSERT_TRUE(IsBinaryProgram(mutant) && LoadProgram("mutant", mutant).ok()) << seed;
    ++made;
  }
  EXPECT_GT(made, 500);
}

TEST(InputMutatorTest, ATrimOnlyShrinks) {
  InputMutator mutator;
  const std::string whole = EncodeProgram(Generate(3));
  std::string input = whole;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const std::string trimmed = mutator.Trim(seed, input);
    ASSERT_LT(trimmed.size(), input.size());
    if (!trimmed.empty()) input = trimmed;
  }
  EXPECT_TRUE(LoadProgram("trimmed", input).ok());
  EXPECT_LT(input.size(), whole.size() * 3 / 4);
}

TEST(DictionaryTest, HasEveryOpcodeAndSubOperation) {
  const std::string words = ReadSourceFile(HHFUZZ_SOURCE_DIR "/corpus/hhas.dict").value().bytes;
  for (const OpInfo& info : kOpTable) {
    EXPECT_THAT(words, testing::HasSubstr(absl::StrCat("\"", info.name, "\"")));
    for (const Imm imm : info.immediates()) {
      for (const absl::string_view name : SubopNames(imm)) {
        EXPECT_THAT(words, testing::HasSubstr(absl::StrCat("\"", name, "\"")));
      }
    }
  }
}

}  // namespace
}  // namespace hhfuzz
