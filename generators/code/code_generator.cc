#include "generators/code/code_generator.h"

#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

// Samples code generators by weight: each has `weight` slots. Callers draw again if the feature is
// disabled or the generator does not apply, which is cheaper than building a sampler for each
// program.
template <typename CodeGenerator>
class GeneratorSampler {
 public:
  void AddGenerator(const CodeGenerator& generator) {
    slots_.insert(slots_.end(), generator.weight,
                  {generator.feature, static_cast<uint8_t>(generators_.size())});
    generators_.push_back(generator);
  }
  // Prefers generators whose feature is enabled, or, in 30% of draws, is in `state.bias`.
  const CodeGenerator& DrawGenerator(GeneratorState& state) const {
    const Features preferred_features =
        state.random.DrawChance(30) ? state.bias.features : state.features;
    const auto is_preferred = [preferred_features](Slot slot) {
      return preferred_features.has(slot.feature);
    };
    return generators_[state.random.PickMatching(slots_, is_preferred).generator];
  }
  const CodeGenerator& GetGeneratorAtSlot(uint32_t number) const {
    return generators_[slots_[number % slots_.size()].generator];
  }

 private:
  struct Slot {
    Feature feature;
    uint8_t generator;
  };
  std::vector<Slot> slots_;
  std::vector<CodeGenerator> generators_;
};

struct Samplers {
  std::array<GeneratorSampler<ExpressionGenerator>, kValueKindCount> expressions;
  GeneratorSampler<ConditionGenerator> conditions;
  GeneratorSampler<StatementGenerator> statements;
};
constexpr int kMaxDraws = 4;
constexpr uint32_t kLeafPercent = 45;

Samplers BuildSamplers(HhvmVersion instruction_set) {
  Samplers samplers;
  for (const CodeGeneratorTable* table :
       {&kBranchGenerators, &kCallGenerators, &kContainerGenerators, &kExceptionGenerators,
        &kOpaqueValueGenerators, &kLibraryGenerators, &kLoopGenerators, &kIteratorGenerators,
        &kMemberGenerators, &kIllTypedGenerators, &kObjectGenerators, &kOperatorGenerators,
        &kPropertyTemplates, &kReflectionGenerators, &kResumableGenerators, &kStackCodeGenerators,
        &kDefUseTemplates, &kTypeTestGenerators, &kVariableGenerators}) {
    for (const ExpressionGenerator& generator : table->expressions) {
      if (generator.since > instruction_set) continue;
      for (int value_kind = 0; value_kind < kValueKindCount; ++value_kind) {
        if ((generator.result_kinds >> value_kind & 1) != 0)
          samplers.expressions[value_kind].AddGenerator(generator);
      }
    }
    for (const ConditionGenerator& generator : table->conditions)
      samplers.conditions.AddGenerator(generator);
    for (const StatementGenerator& generator : table->statements) {
      if (generator.since <= instruction_set) samplers.statements.AddGenerator(generator);
    }
  }
  return samplers;
}

const Samplers& GetSamplers(const Builder& b) {
  static const Samplers samplers[] = {BuildSamplers(HhvmVersion::k2024),
                                      BuildSamplers(HhvmVersion::k2026)};
  return samplers[b.state.HasFeature(Feature::k2026Forms) ? 1 : 0];
}

bool TryGenerator(Builder& b, const StatementGenerator& generator) {
  if (!b.state.HasFeature(generator.feature)) return false;
  if ((generator.requirements & kNeedsEmptyStack) != 0 && b.stack_depth() != 0) return false;
  if ((generator.requirements & kNeedsBlockDepth) != 0 &&
      (b.remaining_block_depth == 0 || b.state.is_over_budget() || b.probability() < 30)) {
    return false;
  }
  return generator.emit(b);
}

void EmitStatementWithoutHandler(Builder& b) {
  const GeneratorSampler<StatementGenerator>& sampler = GetSamplers(b).statements;
  if (b.random.DrawChance(8) &&
      TryGenerator(b, sampler.GetGeneratorAtSlot(b.state.bias.statement))) {
    return;
  }
  for (int draw = 0; draw < 2 * kMaxDraws; ++draw) {
    if (TryGenerator(b, sampler.DrawGenerator(b.state))) return;
  }
  EmitVarDump(b, [&] { PushExpression(b, kAny); });
}

}  // namespace

Type PushExpression(Builder& b, Type expected_type) {
  expected_type = expected_type.without(kUnset);
  if (!expected_type) expected_type = kAny;
  if (b.remaining_expression_depth == 0) return PushLeaf(b, expected_type);
  const ScopedOverride depth_limit(b.remaining_expression_depth, b.remaining_expression_depth - 1);
  // Fast path for the most frequent case, which needs no sampler.
  if (b.random.DrawChance(kLeafPercent)) return PushLeaf(b, expected_type);
  const ValueKindMask value_kind = b.state.ChooseValueKind(expected_type);
  const GeneratorSampler<ExpressionGenerator>& sampler =
      GetSamplers(b).expressions[std::countr_zero(value_kind)];
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    const ExpressionGenerator& generator = sampler.DrawGenerator(b.state);
    if (!b.state.HasFeature(generator.feature)) continue;
    if (const Type produced = generator.emit(
            b, generator.result_kinds == kAny ? expected_type : expected_type.only(value_kind)))
      return produced;
  }
  return PushLeaf(b, expected_type);
}

Type PushOperand(Builder& b, Type expected_type) {
  return PushExpression(b, b.ShouldInjectError() ? kAny : expected_type);
}

Type PushLeaf(Builder& b, Type expected_type) {
  const LocalId variable = b.random.DrawChance(b.recent_variable_percent / 2 + 38)
                               ? b.FindVariable(expected_type)
                               : kNoLocal;
  return variable != kNoLocal ? ReadVariable(b, variable) : PushNewValue(b, expected_type);
}

Condition PushCondition(Builder& b) {
  const ScopedOverride depth_limit(
      b.remaining_expression_depth,
      b.remaining_expression_depth > 0 ? b.remaining_expression_depth - 1 : 0);
  const ScopedOverride condition_depth_limit(
      b.remaining_condition_depth,
      b.remaining_condition_depth > 0 ? b.remaining_condition_depth - 1 : 0);
  for (int draw = 0; draw < 2 * kMaxDraws && b.remaining_condition_depth > 0; ++draw) {
    const ConditionGenerator& generator = GetSamplers(b).conditions.DrawGenerator(b.state);
    if (!b.state.HasFeature(generator.feature)) continue;
    if (const Condition condition = generator.emit(b)) return condition;
  }
  return {.value = PushLeaf(b, kAny)};
}

void EmitStatement(Builder& b, bool (*first)(Builder&)) {
  ++b.state.line;
  const bool is_nested_in_expression = b.stack_depth() != 0;
  const ScopedOverride depth_limit(
      b.remaining_expression_depth,
      is_nested_in_expression || b.state.is_over_budget() || !b.is_likely()
          ? 1
          : b.random.PickOneOf({1U, 1U, 1U, 2U, 2U, 3U}));
  const bool earlier_may_throw = std::exchange(b.may_throw, false);
  const Builder::Checkpoint start = b.GetCheckpoint();
  if (first == nullptr || !first(b)) EmitStatementWithoutHandler(b);
  if (b.may_throw && !is_nested_in_expression && b.random.DrawChance(b.catch_percent)) {
    EmitCatchAll(b, start);
    b.may_throw = false;
  }
  b.may_throw |= earlier_may_throw;
}

void EmitBlock(Builder& b) {
  const ScopedOverride depth_limit(b.remaining_block_depth,
                                   b.remaining_block_depth > 0 ? b.remaining_block_depth - 1 : 0);
  const uint32_t count = b.state.is_over_budget() || !b.is_likely()
                             ? 1
                             : b.random.PickOneOf({1U, 1U, 1U, 1U, 2U, 2U, 3U});
  for (uint32_t i = 0; i < count; ++i) EmitStatement(b);
}

}  // namespace hhfuzz::gen
