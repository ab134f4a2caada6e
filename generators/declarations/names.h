#pragma once

#include "generators/builder/generator_state.h"

namespace hhfuzz::gen {

// Returns a name for `item`, a new method, property or constant: a unique name, the name of a
// member of an unrelated class, or the name of a private member of an ancestor.
template <typename T>
StringId ChooseName(GeneratorState& state, const StableList<T>& list, const T& item,
                    SymbolKind symbol_kind) {
  constexpr uint32_t kMaxSearched = 48;
  if (list.size() > kMaxSearched || !state.ShouldUse(Feature::kNameCollisions, 60)) {
    return state.names.MakeUniqueName(symbol_kind);
  }
  const auto can_coexist = [&](const T& other) {
    if (state.IsSubclass(other.owner, item.owner)) return false;
    return other.may_be_shadowed || !state.IsSubclass(item.owner, other.owner);
  };
  const uint32_t chosen = ChooseRecent(state.random, list, [&](const T& other) {
    return other.kind == item.kind && !other.has_reserved_name && can_coexist(other);
  });
  bool is_free = chosen != 0;
  for (uint32_t i = 1; i < list.size() && is_free; ++i) {
    is_free = list[i].name != list[chosen].name || can_coexist(list[i]);
  }
  return is_free ? list[chosen].name : state.names.MakeUniqueName(symbol_kind);
}

// Returns the name of a recent declaration of any kind in `list`, or an undeclared name.
template <typename T>
StringId ChooseRecentName(GeneratorState& state, const StableList<T>& list) {
  const uint32_t index =
      ChooseRecent(state.random, list, [](const T& item) { return item.name != StringId::kNone; });
  return index != 0 ? list[index].name : state.InternName("absent");
}

}  // namespace hhfuzz::gen
