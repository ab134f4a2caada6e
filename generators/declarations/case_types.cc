#include "generators/declarations/case_types.h"

#include <utility>

#include "generators/declarations/constants.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// Collects the hints and the structures of a union's members.
class UnionWriter {
 public:
  explicit UnionWriter(GeneratorState& state)
      : state_(state),
        alias_{.name = state.names.MakeUniqueName(SymbolKind::kAlias),
               .lines = {state.line, state.line},
               .is_case_type = true},
        structures_(Array::New(state.scratch_heap, Kind::kVec)) {}

  // `type` has one kind.
  void AddMemberFor(Type type) {
    DecisionSource& random = state_.random;
    if (type.is(kObject)) return AddNamedMember(ChooseEnclosingTypeName(state_, type));
    if (type.is(kArrayKey) && state_.ShouldUse(Feature::kEnums, 15))
      return AddNamedMember(ChooseEnumCase(state_, type).declaring_class->name);
    if (random.DrawChance(8)) {
      UnionWriter nested(state_);
      nested.AddBuiltinMember(type);
      nested.AddBuiltinMember(state_.ChooseValueKind(kScalar));
      return AddNamedMember(nested.Finish());
    }
    AddBuiltinMember(type);
  }

  StringId Finish() {
    alias_.structure =
        state_.pool().MakeStatic(MakeUnionStructure(state_, alias_.name, std::move(structures_)));
    // Without repo mode, a member's class must be loaded before the alias, so use the last unit.
    return state_.program->units.back().aliases.emplace_back(std::move(alias_)).name;
  }

 private:
  void AddBuiltinMember(Type type) {
    const BuiltinType& builtin = ChooseBuiltin(state_.random, type.kinds);
    const TypeHint hint = {.name = state_.InternName(builtin.name)};
    TypeStructure structure = {.dict = MakeStructureForHint(state_, hint, &builtin)};
    // A case type may be recursive through a type argument, which no hint checks.
    if (builtin.accepts == kVec && state_.random.DrawChance(40))
      AddTypeArgument(state_, structure, MakeNamedStructure(state_, alias_.name).dict);
    AddMember(hint, std::move(structure.dict));
  }

  void AddNamedMember(StringId name) {
    AddMember({.name = name}, MakeNamedStructure(state_, name).dict);
  }

  void AddMember(const TypeHint& hint, Value structure) {
    (IsEnforced(alias_.hint) ? alias_.alternatives.emplace_back() : alias_.hint) = hint;
    Array::Append(state_.scratch_heap, structures_, std::move(structure));
  }

  GeneratorState& state_;
  TypeAlias alias_;
  Value structures_;
};

}  // namespace

StringId DeclareCaseType(GeneratorState& state, Type type) {
  ValueKindMask kinds = type.kinds;
  for (uint32_t count = state.random.PickOneOf({0U, 1U, 1U, 2U}); count > 0; --count)
    kinds |= state.ChooseValueKind(kPlainData);
  UnionWriter writer(state);
  while (kinds != 0) {
    const ValueKindMask value_kind = 1U << state.random.PickSetBit(kinds);
    kinds &= ~value_kind;
    writer.AddMemberFor({value_kind, value_kind == kObject ? type.detail : 0});
  }
  return writer.Finish();
}

}  // namespace hhfuzz::gen
