#include "generators/mutators/mutation_context.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"

namespace hhfuzz::mutate {
namespace {

uint32_t DrawSkip(gen::DecisionSource& random) {
  return random.PickOneOf({0U, 0U, 0U, 1U, 1U, 2U, 4U});
}

template <typename T>
void MoveAll(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

}  // namespace

void MoveDeclarations(Unit from, Unit& to) {
  MoveAll(from.functions, to.functions);
  MoveAll(from.classes, to.classes);
  MoveAll(from.constants, to.constants);
  MoveAll(from.aliases, to.aliases);
}

bool MutationContext::FindInsertionPoint() {
  return FindSite([this](InstrIndex index) { return analysis.is_insertion_point(index); });
}

bool MutationContext::FindStatementBoundary() {
  if (random.DrawChance(30)) return FindInsertionPoint();
  return FindSite([this](InstrIndex position) {
    return analysis.is_insertion_point(position) && analysis.depth(position) == 0;
  });
}

bool MutationContext::FindReplaceableValue() {
  return FindSite([this](InstrIndex index) { return analysis.has_replaceable_value(index); });
}

std::optional<Region> MutationContext::FindRegion(StackEffect stack_effect) {
  const uint32_t skip = DrawSkip(random);
  std::optional<Region> region;
  FindSite([&](InstrIndex index) {
    region = analysis.FindRegionAt(index, stack_effect, skip);
    return region.has_value();
  });
  return region;
}

std::optional<Region> MutationContext::ChooseOtherRegion(StackEffect stack_effect) {
  constexpr int kMaxAttempts = 8;
  const uint32_t skip = DrawSkip(random);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const std::optional<Region> region =
        analysis.FindRegionAt(random.DrawBelow(size()), stack_effect, skip);
    if (region && (!region->needs_empty_stack || analysis.depth(site) == 0)) return region;
  }
  return std::nullopt;
}

LocalId MutationContext::ChooseLocal() {
  if (random.DrawChance(75)) {
    uint32_t skip = random.DrawBelow(4);
    for (InstrIndex index = site + 1; index-- > 0;) {
      const Instr& instr = func->code[index];
      if (instr.info().has_local() && !analysis.is_reserved(instr.local()) && skip-- == 0) {
        return instr.local();
      }
    }
  }
  if (func->local_count == 0) return AllocateLocal();
  const LocalId local = random.DrawBelow(func->local_count);
  return analysis.is_reserved(local) ? AllocateLocal() : local;
}

StringId MutationContext::MakeUniqueName(absl::string_view prefix) const {
  size_t count = 0;
  for (const Unit& other_unit : program->units) {
    count += other_unit.functions.size() + other_unit.classes.size() + other_unit.constants.size() +
             other_unit.aliases.size();
  }
  return pool().Intern(absl::StrCat(prefix, "_", count));
}

Class* MutationContext::EditClass() {
  if (unit->classes.empty()) return nullptr;
  const auto count = static_cast<uint32_t>(unit->classes.size());
  Class* chosen = cls != nullptr ? cls : &unit->classes[random.DrawBelow(count)];
  edited_class_index = chosen - unit->classes.data();
  original_class = *chosen;
  return chosen;
}

void MutationContext::ReplaceRegion(Region region) {
  const Region inserted = {region.begin, region.begin + snippet.size()};
  snippet.MoveInto(*func, region);
  const Region earlier = modified_region.value_or(inserted);
  modified_region = {std::min(earlier.begin, inserted.begin), std::max(earlier.end, inserted.end)};
}

}  // namespace hhfuzz::mutate
