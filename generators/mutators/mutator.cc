#include "generators/mutators/mutator.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "bytecode/ir/semantics.h"
#include "bytecode/verifier/verifier.h"
#include "generators/mutators/invariants.h"
#include "generators/mutators/mutations/mutations.h"

namespace hhfuzz {
namespace mutate {
namespace {

enum MutationFlag : uint8_t {
  kAddsCode = 1 << 0,             // Increases the instruction count.
  kChangesBehavior = 1 << 1,      // May change a value or the control flow.
  kOftenThrows = 1 << 2,          // Often makes existing code throw.
  kNeedsDonor = 1 << 3,           // Copies from the donor.
  kChangesDeclarations = 1 << 4,  // Needs no RegionAnalysis.
};

struct Mutation {
  absl::string_view name;
  bool (*apply)(MutationContext&);
  uint8_t weight;
  uint8_t flags;

  bool is(MutationFlag flag) const { return (flags & flag) != 0; }
};

constexpr Mutation kMutations[] = {
    {"change-literal", ChangeLiteral, 12, kChangesBehavior | kOftenThrows},
    {"change-operand", ChangeOperand, 12, kChangesBehavior | kOftenThrows},
    {"change-opcode", ChangeOpcode, 9, kChangesBehavior | kOftenThrows},
    {"observe-local", ObserveLocal, 4, kAddsCode},
    {"observe-value", ObserveValue, 4, kAddsCode},
    {"write-local", WriteLocal, 5, kAddsCode | kChangesBehavior},
    {"access-member", AccessMember, 4, kAddsCode | kChangesBehavior},
    {"insert-operation", InsertOperation, 5, kAddsCode | kChangesBehavior},
    {"change-arguments", ChangeArguments, 2, kAddsCode | kChangesBehavior | kOftenThrows},
    {"insert-exit", InsertExit, 2, kAddsCode | kChangesBehavior},
    {"transform-value", TransformValue, 4, kAddsCode | kChangesBehavior | kOftenThrows},
    {"shuffle-value", ShuffleValue, 4, kAddsCode | kChangesBehavior},
    {"delete", DeleteCode, 7, kChangesBehavior},
    {"duplicate", DuplicateCode, 4, kAddsCode | kChangesBehavior},
    {"move", MoveCode, 4, kChangesBehavior},
    {"wrap-in-branch", WrapInBranch, 4, kAddsCode | kChangesBehavior},
    {"wrap-in-loop", WrapInLoop, 3, kAddsCode | kChangesBehavior},
    {"wrap-in-handler", WrapInHandler, 2, kAddsCode | kChangesBehavior},
    {"wrap-in-value", WrapInValue, 3, kAddsCode | kChangesBehavior},
    {"replace-value", ReplaceValue, 5, kChangesBehavior | kOftenThrows},
    {"join-value", JoinValue, 5, kAddsCode | kChangesBehavior},
    {"hide-constant", HideConstant, 5, kAddsCode},
    {"reveal-constant", RevealConstant, 3, kChangesBehavior},
    {"splice-code", SpliceCode, 4, kAddsCode | kChangesBehavior | kNeedsDonor},
    {"splice-value", SpliceValue, 2, kAddsCode | kChangesBehavior | kOftenThrows | kNeedsDonor},
    {"splice-function", SpliceFunction, 1, kAddsCode | kChangesBehavior | kNeedsDonor},
    {"splice-class", SpliceClass, 1, kAddsCode | kChangesBehavior | kNeedsDonor},
    {"change-hint", ChangeHint, 4, kChangesDeclarations},
    {"change-attribute", ChangeAttribute, 2, kChangesDeclarations},
    {"change-property", ChangeProperty, 4, kChangesDeclarations},
    {"change-constant", ChangeConstant, 2, kChangesDeclarations},
    {"change-ancestors", ChangeAncestors, 2, kChangesDeclarations},
    {"add-subclass", AddSubclass, 3, kAddsCode | kChangesDeclarations},
    {"change-option", ChangeOption, 2, kChangesDeclarations},
};

// The location of an instruction, as indexes that stay valid when declarations are appended.
struct CodeLocation {
  size_t unit = 0;
  std::optional<size_t> cls;
  size_t func = 0;
  InstrIndex instr = kNoInstr;

  Func& GetFunction(Program& program) const {
    Unit& parent_unit = program.units[unit];
    return cls ? parent_unit.classes[*cls].methods[func] : parent_unit.functions[func];
  }
};

std::array<size_t, 4> CountDeclarations(const Unit& unit) {
  return {unit.functions.size(), unit.classes.size(), unit.constants.size(), unit.aliases.size()};
}

// Returns the location of the first function that satisfies `predicate`.
template <typename Predicate>
std::optional<CodeLocation> FindFunc(const Program& program, Predicate predicate) {
  std::optional<CodeLocation> found;
  ForEachFunc(program, [&](const Unit& unit, const Class* cls, const Func& func) {
    if (found || !predicate(func)) return;
    found = CodeLocation{.unit = static_cast<size_t>(&unit - program.units.data())};
    if (cls != nullptr) found->cls = cls - unit.classes.data();
    found->func = &func - (cls != nullptr ? cls->methods : unit.functions).data();
  });
  return found;
}

}  // namespace
}  // namespace mutate

class Mutator::Impl {
 public:
  bool Mutate(uint64_t seed, const Program* donor, Program& program, const MutatorOptions& options,
              bool only_splices) {
    constexpr int kMaxAttempts = 16;
    context_.random = gen::DecisionSource(seed);
    context_.program = &program;
    const HhvmVersion instruction_set = program.semantics->instruction_set;
    context_.instruction_set = options.only_4165 ? HhvmVersion::k4165 : instruction_set;
    // Loops, returns, reified classes and parameters all have other forms in another instruction
    // set.
    const bool can_splice =
        donor != nullptr && donor->semantics->instruction_set == instruction_set;
    context_.donor = can_splice ? donor : nullptr;
    options_ = &options;
    only_splices_ = only_splices;
    ChooseTargetSite();
    const uint32_t requested_count =
        options.only.empty() ? context_.random.PickOneOf({1U, 1U, 1U, 2U, 2U, 3U}) : 1;
    uint32_t applied_count = 0;
    for (int remaining_attempts = kMaxAttempts;
         applied_count < requested_count && remaining_attempts > 0; --remaining_attempts)
      applied_count += TryMutation() ? 1 : 0;
    return applied_count != 0;
  }

 private:
  using Mutation = mutate::Mutation;
  using CodeLocation = mutate::CodeLocation;

  void ChooseTargetSite() {
    target_site_.reset();
    if (options_->target_sites.empty()) return;
    const CodeSite site = context_.random.PickFrom(options_->target_sites);
    FuncIndex index = 0;
    target_site_ =
        mutate::FindFunc(*context_.program, [&](const Func&) { return index++ == site.func; });
    if (target_site_) target_site_->instr = site.instr;
  }

  const Mutation* ChooseMutation() {
    const auto get_weight = [this](const Mutation& mutation) -> uint32_t {
      const bool is_possible =
          (mutation.is(mutate::kNeedsDonor) ? context_.donor != nullptr : !only_splices_) &&
          (context_.size_budget != 0 || !mutation.is(mutate::kAddsCode));
      return is_possible && (options_->only.empty() || options_->only == mutation.name)
                 ? mutation.weight
                 : 0;
    };
    uint32_t total = 0;
    for (const Mutation& mutation : mutate::kMutations) total += get_weight(mutation);
    uint32_t draw = context_.random.DrawBelow(std::max(total, 1U));
    for (const Mutation& mutation : mutate::kMutations) {
      if (draw < get_weight(mutation)) return &mutation;
      draw -= get_weight(mutation);
    }
    return nullptr;
  }

  // Usually returns a location at or shortly before `target_site_`, if that is set. Otherwise
  // chooses uniformly among the program's `size` instructions.
  std::optional<CodeLocation> ChooseLocation(uint64_t size) {
    constexpr uint32_t kMaxDistanceBefore = 8;
    if (target_site_ && context_.random.DrawChance(85)) {
      CodeLocation location = *target_site_;
      const auto length =
          static_cast<uint32_t>(location.GetFunction(*context_.program).code.size());
      location.instr =
          location.instr < length
              ? location.instr -
                    std::min(location.instr, context_.random.DrawBelow(kMaxDistanceBefore))
              : context_.random.DrawBelow(length);
      return location;
    }
    uint64_t remaining = size * context_.random.DrawBelow(1 << 16) >> 16;
    std::optional<CodeLocation> location =
        mutate::FindFunc(*context_.program, [&remaining](const Func& func) {
          if (remaining < func.code.size()) return true;
          remaining -= func.code.size();
          return false;
        });
    if (location) location->instr = static_cast<InstrIndex>(remaining);
    return location;
  }

  bool TryMutation() {
    const uint64_t size = CountInstructions(*context_.program);
    context_.size_budget = options_->max_size - std::min<uint64_t>(size, options_->max_size);
    const Mutation* mutation = ChooseMutation();
    const std::optional<CodeLocation> location = ChooseLocation(size);
    if (mutation == nullptr || !location) return false;
    ResetContext(*location);
    Unit& unit = *context_.unit;
    const std::array counts = mutate::CountDeclarations(unit);
    if (ApplyMutation(*mutation)) {
      mutate::MoveDeclarations(std::move(context_.added_declarations), unit);
      const bool declared =
          context_.edited_class_index || mutate::CountDeclarations(unit) != counts;
      if (!(declared ? Verify(*context_.program)
                     : VerifyAfterEdit(*context_.program, *context_.func)))
        return true;
    }
    unit.functions.resize(counts[0]);
    unit.classes.resize(counts[1]);
    unit.constants.resize(counts[2]);
    unit.aliases.resize(counts[3]);
    if (context_.edited_class_index)
      std::swap(unit.classes[*context_.edited_class_index], context_.original_class);
    std::swap(location->GetFunction(*context_.program), original_func_);
    return false;
  }

  void ResetContext(const CodeLocation& location) {
    context_.unit = &context_.program->units[location.unit];
    context_.cls = location.cls ? &context_.unit->classes[*location.cls] : nullptr;
    context_.func = &location.GetFunction(*context_.program);
    context_.start = context_.site = location.instr;
    context_.snippet.Clear();
    context_.added_declarations = {};
    context_.modified_region.reset();
    context_.bounded_jump = kNoInstr;
    context_.edited_class_index.reset();
    original_func_ = *context_.func;
  }

  bool ApplyMutation(const Mutation& mutation) {
    if (mutation.is(mutate::kChangesDeclarations)) return mutation.apply(context_);
    context_.analysis.AnalyzeFunction(context_.pool(), *context_.func);
    if (mutation.is(mutate::kOftenThrows)) MaybeWrapInTry();
    if (!mutation.apply(context_)) return false;
    if (!mutation.is(mutate::kChangesBehavior) || !context_.modified_region) return true;
    if (mutate::MayRecurse(*context_.program, *context_.func, *context_.modified_region))
      return false;
    mutate::RestoreInvariants(context_.pool(), *context_.func, *context_.modified_region,
                              context_.bounded_jump);
    return true;
  }

  // If the function has no handlers, usually adds one for the statement at `context_.start`, so
  // that the following code still runs after an exception.
  void MaybeWrapInTry() {
    if (!context_.func->handlers.empty() || context_.size_budget == 0 ||
        context_.random.DrawChance(40))
      return;
    const InstrIndex start = context_.start;
    if (mutate::WrapInHandler(context_))
      context_.analysis.AnalyzeFunction(context_.pool(), *context_.func);
    context_.start = start;
    context_.modified_region.reset();
  }

  mutate::MutationContext context_;
  const MutatorOptions* options_ = nullptr;
  bool only_splices_ = false;
  std::optional<CodeLocation> target_site_;
  Func original_func_;
};

Mutator::Mutator() : impl_(std::make_unique<Impl>()) {}
Mutator::~Mutator() = default;

bool Mutator::Mutate(uint64_t seed, const Program* donor, Program& program,
                     const MutatorOptions& options) {
  return impl_->Mutate(seed, donor, program, options, /*only_splices=*/false);
}

bool Mutator::CrossOver(uint64_t seed, const Program& donor, Program& program,
                        const MutatorOptions& options) {
  return impl_->Mutate(seed, &donor, program, options, /*only_splices=*/true);
}

absl::Span<const absl::string_view> GetMutationNames() {
  static constexpr auto kNames = [] {
    std::array<absl::string_view, std::size(mutate::kMutations)> names;
    for (size_t i = 0; i < names.size(); ++i) names[i] = mutate::kMutations[i].name;
    return names;
  }();
  return kNames;
}

}  // namespace hhfuzz
