#include "fuzz/engines/input_mutator.h"

#include "bytecode/formats.h"
#include "generators/builder/decision_source.h"

namespace hhfuzz {
namespace {

// Larger programs would slow an engine down for the sake of their higher counts.
constexpr uint32_t kMaxInstructions = 500;

std::string EncodeWithin(const Program& program, size_t max_bytes) {
  std::string bytes = EncodeProgram(program);
  if (bytes.size() > max_bytes) bytes.clear();
  return bytes;
}

}  // namespace

std::string InputMutator::Mutate(uint64_t seed, absl::string_view input, absl::string_view other,
                                 size_t max_bytes) {
  // The mutator's own stream starts from `seed`.
  gen::DecisionSource decisions(~seed);
  if (decisions.DrawChance(50)) {
    generator_.FromSeed(seed, GeneratorOptions(), fresh_);
    return EncodeWithin(fresh_, max_bytes);
  }
  Program& program = reader_.Read(input);
  const MutatorOptions options = {.max_size = kMaxInstructions};
  // Reading a donor costs as much as a mutation, so it is read only to be used.
  const bool has_crossed = !other.empty() && decisions.DrawChance(25) &&
                           mutator_.CrossOver(seed, donor_reader_.Read(other), program, options);
  if (!has_crossed && !mutator_.Mutate(seed, nullptr, program, options)) return {};
  return EncodeWithin(program, max_bytes);
}

std::string InputMutator::Trim(uint64_t seed, absl::string_view input) {
  if (input.empty()) return {};
  Program& program = reader_.Read(input);
  if (!mutator_.Mutate(seed, nullptr, program, {.only = "delete"})) return {};
  return EncodeWithin(program, input.size() - 1);
}

}  // namespace hhfuzz
