#include "bytecode/dialects/extended_hints.h"

namespace hhfuzz::text {
namespace {

// Calls visit(flags, derived value) for each hint on which the flag has an effect.
template <typename MaybeConstUnit, typename Visit>
void ForEachAffectedHint(absl::Span<MaybeConstUnit> units, Visit visit) {
  const auto visit_hint = [&](auto& hint) {
    if (hint.name > StringId::kEmpty &&
        hint.flags.has_any({HintFlag::kSoft, HintFlag::kNullable})) {
      visit(hint.flags, hint.flags.has_any({HintFlag::kSoft, HintFlag::kDisplayNullable}));
    }
  };
  const auto visit_func = [&](auto& func) {
    visit_hint(func.return_hint);
    for (auto& param : func.params) visit_hint(param.hint);
  };
  for (auto& unit : units) {
    for (auto& func : unit.functions) visit_func(func);
    for (auto& cls : unit.classes) {
      for (auto& method : cls.methods) visit_func(method);
      for (auto& property : cls.properties) visit_hint(property.hint);
    }
  }
}

}  // namespace

void DeriveExtendedHintFlags(absl::Span<Unit> units) {
  ForEachAffectedHint(units, [](HintFlags& flags, bool is_extended) {
    flags.set(HintFlag::kExtendedHint, is_extended);
  });
}

bool AreExtendedHintFlagsDerivable(absl::Span<const Unit> units) {
  bool is_derivable = true;
  ForEachAffectedHint(units, [&](HintFlags flags, bool is_extended) {
    is_derivable &= flags.has(HintFlag::kExtendedHint) == is_extended ||
                    flags.has_any({HintFlag::kTypeVar, HintFlag::kTypeConstant});
  });
  return is_derivable;
}

}  // namespace hhfuzz::text
