#include "generators/generator.h"

#include <algorithm>

#include "bytecode/ir/semantics.h"
#include "generators/program_generator.h"

namespace hhfuzz {
namespace {

const Semantics& SelectSemantics(const GeneratorOptions& options, bool prefers_2026) {
  if (options.only_4165) return kSemantics4165;
  if (options.semantics != nullptr) return *options.semantics;
  return prefers_2026 ? kSemantics2026 : kSemantics4165;
}

}  // namespace

class Generator::Impl {
 public:
  void Generate(const gen::DecisionSource& decisions, const GeneratorOptions& options,
                bool prefers_2026, Program& program) {
    state_.random = decisions;
    state_.semantics = &SelectSemantics(options, prefers_2026);
    gen::Features features =
        options.swarm ? gen::ChooseFeatures(state_.random, state_.semantics->instruction_set)
                      : gen::kAllFeatures;
    if (options.single_unit)
      features.set(gen::Feature::kUnits, false).set(gen::Feature::kModules, false);
    if (options.only_4165) {
      using enum gen::Feature;
      features.set(kPost4165Forms, false).set(kUnits, false).set(kNarrowHandlers, false);
    }
    gen::GenerateProgram(state_, features, ChooseSize(options.size), program);
  }

 private:
  uint32_t ChooseSize(uint32_t average) {
    // The average number of instructions by which a program exceeds its budget, to complete its
    // open constructs.
    constexpr uint32_t kOvershoot = 57;
    constexpr uint32_t kMaxSpread = 1000;
    const uint32_t midpoint = std::max(average, kOvershoot + 1) - kOvershoot;
    const uint32_t max_deviation = std::min(midpoint * 4 / 5, kMaxSpread);
    return midpoint - max_deviation + state_.random.DrawBelow(2 * max_deviation + 1);
  }

  gen::GeneratorState state_;
};

Generator::Generator() : impl_(std::make_unique<Impl>()) {}
Generator::~Generator() = default;

// The selection of the semantics consumes no decision. So a program does not change if its
// semantics are requested explicitly.
void Generator::FromSeed(uint64_t seed, const GeneratorOptions& options, Program& program) {
  impl_->Generate(gen::DecisionSource(seed), options, (MixBits(~seed) & 1) != 0, program);
}

void Generator::FromBytes(absl::string_view bytes, const GeneratorOptions& options,
                          Program& program) {
  // The first decision has so few outcomes that it does not depend on the lowest bit of its byte.
  const bool prefers_2026 = !bytes.empty() && (bytes.front() & 1) != 0;
  impl_->Generate(gen::DecisionSource(0, bytes), options, prefers_2026, program);
}

}  // namespace hhfuzz
