#include "generators/declarations/hints.h"

#include <bit>

#include "generators/declarations/case_types.h"
#include "generators/declarations/constants.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// Ordered from the most specific type to the most general.
constexpr BuiltinType kBuiltinTypes[] = {
    {"HH\\null", kNull, 28},
    {"HH\\void", kNull, 0},
    {"HH\\bool", kBool, 2},
    {"HH\\int", kInt, 1},
    {"HH\\float", kDouble, 3},
    {"HH\\string", kString, 4},
    {"HH\\vec", kVec, 20},
    {"HH\\dict", kDict, 19},
    {"HH\\keyset", kKeyset, 21},
    {"HH\\num", kNum, 6},
    {"HH\\arraykey", kArrayKey, 7},
    {"HH\\varray", kVec, 25},
    {"HH\\darray", kDict, 24},
    {"HH\\vec_or_dict", kVec | kDict, 22},
    {"HH\\varray_or_darray", kVec | kDict, 26},
    {"HH\\AnyArray", kArray, 27},
    {"HH\\Awaitable", kAwaitable, kUnresolvedKind},
    {"Throwable", kThrowable, kUnresolvedKind},
    {"Stringish", kString, kUnresolvedKind},
    {"HH\\KeyedContainer", kContainer, kUnresolvedKind},
    {"HH\\Container", kContainer, kUnresolvedKind},
    {"HH\\KeyedTraversable", kContainer, kUnresolvedKind},
    {"HH\\Traversable", kContainer, kUnresolvedKind},
    {"XHPChild", kNum | kString | kArray, kUnresolvedKind},
    {"HH\\nonnull", kAny & ~kNull, 23},
};

constexpr absl::string_view kCollectionNames[] = {
    "HH\\Vector", "HH\\Map", "HH\\Set", "HH\\Pair", "HH\\ImmVector", "HH\\ImmMap", "HH\\ImmSet"};

// Bit i of entry k is set if kBuiltinTypes[i] accepts value kind k.
constexpr std::array<uint32_t, kValueKindCount> kAcceptingTypes = [] {
  std::array<uint32_t, kValueKindCount> accepting{};
  for (int value_kind = 0; value_kind < kValueKindCount; ++value_kind) {
    for (size_t i = 0; i < std::size(kBuiltinTypes); ++i) {
      accepting[value_kind] |= (kBuiltinTypes[i].accepts >> value_kind & 1) << i;
    }
  }
  return accepting;
}();

StringId ChooseBuiltinClass(GeneratorState& state) {
  constexpr absl::string_view kOthers[] = {"StringishObject",   "Countable",
                                           "IteratorAggregate", "HH\\Iterator",
                                           "Closure",           "Exception",
                                           "stdClass",          "HH\\Collection",
                                           "ConstVector",       "HH\\WaitableWaitHandle"};
  if (state.random.DrawChance(25)) return state.InternName(state.random.PickFrom(kOthers));
  const BuiltinType type = state.random.PickMatching(
      kBuiltinTypes,
      [](const BuiltinType& candidate) { return candidate.kind == kUnresolvedKind; });
  return state.InternName(type.kind == kUnresolvedKind ? type.name : "HH\\Traversable");
}

// Returns the name of `cls`, of an ancestor, or of an interface that one of them implements.
StringId ChooseSupertype(GeneratorState& state, ClassIndex cls) {
  while (state.classes[cls].parent != 0 && state.random.DrawChance(30))
    cls = state.classes[cls].parent;
  const ClassInfo& info = state.classes[cls];
  if (info.markers != 0 && state.random.DrawChance(30)) {
    return state.markers[state.random.PickSetBit(info.markers)]->name;
  }
  if (state.GetRootClass(cls).is_throwable && state.random.DrawChance(25))
    return state.InternName("Throwable");
  const bool is_interface = info.interface != nullptr && state.random.DrawChance(40);
  return state.MaybeChangeCase(is_interface ? info.interface->name : info.decl->name);
}

TypeHint MakeHint(StringId name) {
  return {.user_name = name, .name = name, .flags = {HintFlag::kExtendedHint}};
}

TypeHint MakeClassNameHint(GeneratorState& state, bool is_nullable) {
  // Under the default options, each accepts a class, a lazy class and a string.
  absl::string_view name = "HH\\classname";
  if (state.ShouldUse(Feature::k2026Forms, 70))
    name = state.random.DrawChance(60) ? "HH\\class" : "HH\\class_or_classname";
  TypeHint hint = MakeNamedHint(state, name);
  hint.flags.set(HintFlag::kNullable, is_nullable);
  return hint;
}

// Returns a hint that accepts every value.
TypeHint ChooseUnenforcedHint(GeneratorState& state) {
  switch (state.random.DrawBelow(4)) {
    case 0:
      return MakeNamedHint(state, "HH\\mixed");
    case 1:
      return {state.InternName("HH\\dynamic"), StringId::kEmpty, {HintFlag::kExtendedHint}};
    case 2:
      return MakeTypeVariableHint(state);
    default:
      return {state.InternName("this::T"),
              StringId::kEmpty,
              {HintFlag::kExtendedHint, HintFlag::kTypeConstant}};
  }
}

// Returns an enum, class or interface name for `type`, or kNone if it needs a builtin type.
StringId ChooseHintName(GeneratorState& state, Type type) {
  if ((type.is(kInt) || type.is(kString)) && state.ShouldUse(Feature::kEnums, 15)) {
    return ChooseEnumCase(state, type).declaring_class->name;
  }
  if (CanHaveCaseType(type) && state.ShouldUse(Feature::kCaseTypes, 25))
    return DeclareCaseType(state, type);
  return ChooseEnclosingTypeName(state, type);
}

}  // namespace

absl::string_view GetCollectionName(CollectionType type) {
  return kCollectionNames[static_cast<size_t>(type)];
}

TypeHint MakeNamedHint(GeneratorState& state, absl::string_view name) {
  return MakeHint(state.InternName(name));
}

const BuiltinType& ChooseBuiltin(DecisionSource& random, ValueKindMask kinds) {
  uint32_t matching = ~uint32_t{0};
  for (; kinds != 0; kinds &= kinds - 1) matching &= kAcceptingTypes[std::countr_zero(kinds)];
  return kBuiltinTypes[random.DrawChance(60) ? std::countr_zero(matching)
                                             : random.PickSetBit(matching)];
}

StringId ChooseEnclosingTypeName(GeneratorState& state, Type type) {
  if (type.detail == 0) return StringId::kNone;
  if (type.is(kObject)) return ChooseSupertype(state, type.detail);
  if (!type.is(kCollection)) return StringId::kNone;
  return state.InternName(GetCollectionName(state.GetShape(type).collection));
}

TypeHint ChooseHint(GeneratorState& state, Type type) {
  DecisionSource& random = state.random;
  if (!state.ShouldUse(Feature::kHints, 70)) return {};
  if (random.DrawChance(6)) return ChooseUnenforcedHint(state);
  const bool is_soft = random.DrawChance(6);
  if (is_soft && state.ShouldUse(Feature::kInjectedErrors, 50))
    type = state.ChooseValueKind(kPlainData);
  const Type non_null_type = RemoveNull(type);
  const StringId name =
      random.DrawChance(85) ? ChooseHintName(state, non_null_type) : StringId::kNone;
  if ((non_null_type.is(kClass) && random.DrawChance(30)) ||
      (non_null_type.is(kClass | kString) &&
       state.ShouldUse(Feature::k2026Forms, non_null_type.is(kClass) ? 40 : 5)))
    return MakeClassNameHint(state, non_null_type != type);
  // A `string` hint accepts a class value, and converts it to its name.
  const BuiltinType& builtin = ChooseBuiltin(
      random, non_null_type.is(kClass) && random.DrawChance(70) ? kString : non_null_type.kinds);
  TypeHint hint = MakeHint(name != StringId::kNone ? name : state.InternName(builtin.name));
  // A nullable hint for an undeclared class accepts only null.
  const bool is_undeclared = type.is(kNull) && random.DrawChance(15);
  if (is_undeclared) hint = MakeNamedHint(state, "Missing");
  const bool is_nullable =
      non_null_type != type || is_undeclared || (!type.is(kNull) && random.DrawChance(12));
  bool lacks_null = is_nullable;
  for (int depth = 0; depth < 2 && !is_undeclared && state.ShouldUse(Feature::kAliases, 25);
       ++depth) {
    // Either the alias or its use can be nullable.
    const bool allows_null = lacks_null && random.DrawChance(60);
    lacks_null = lacks_null && !allows_null;
    hint.flags.set(HintFlag::kNullable, allows_null);
    const BuiltinType* plain = depth == 0 && name == StringId::kNone ? &builtin : nullptr;
    hint = MakeHint(DeclareAlias(state, hint, MakeStructureForHint(state, hint, plain)));
  }
  hint.flags.set(HintFlag::kNullable, lacks_null).set(HintFlag::kDisplayNullable, lacks_null);
  hint.flags.set(HintFlag::kSoft, is_soft);
  return hint;
}

TypeHint MakeTypeVariableHint(GeneratorState& state) {
  return {state.InternName("Tv"),
          state.InternName("Tv"),
          {HintFlag::kExtendedHint, HintFlag::kTypeVar}};
}

UpperBound ConvertToUpperBound(TypeHint& hint, StringId name) {
  TypeHint bound = hint;
  bound.flags.set(HintFlag::kUpperBound).set(HintFlag::kExtendedHint, false);
  hint = {name, name, {HintFlag::kExtendedHint, HintFlag::kTypeVar}};
  return {name, {bound}};
}

ValueKindMask GetAcceptedKinds(const Pool& pool, const TypeHint& hint) {
  const absl::string_view name = pool.text(hint.name);
  if (name.empty() || name == "HH\\mixed") return kAny;
  for (const BuiltinType& type : kBuiltinTypes) {
    if (type.name == name) return type.accepts | (hint.flags.has(HintFlag::kNullable) ? kNull : 0);
  }
  return 0;
}

StringId ChooseClassNameFor(GeneratorState& state, Type type) {
  const PendingClass* marker = state.random.PickFrom(state.markers);
  if (marker != nullptr && type.may_be(kObject) && state.random.DrawChance(40)) return marker->name;
  if (state.random.DrawChance(6)) return ChooseAnyClassName(state);
  Type non_null_type = RemoveNull(type);
  if (non_null_type.is(kObject) && non_null_type.detail != 0 && state.random.DrawChance(50)) {
    const ClassInfo& info = state.classes[non_null_type.detail];
    non_null_type.detail = state.random.DrawBetween(info.root, info.end - 1);
  } else if (state.classes.size() > 1 && state.random.DrawChance(20)) {
    non_null_type = {kObject, state.classes.size() - 1};
  }
  const StringId name =
      state.random.DrawChance(85) ? ChooseEnclosingTypeName(state, non_null_type) : StringId::kNone;
  return name != StringId::kNone ? name : ChooseBuiltinClass(state);
}

StringId DeclareAlias(GeneratorState& state, const TypeHint& hint, const Value& structure) {
  const StringId name = state.names.MakeUniqueName(SymbolKind::kAlias);
  TypeHint enforced = hint.name != StringId::kNone ? hint : MakeNamedHint(state, "HH\\mixed");
  enforced.user_name = StringId::kNone;
  enforced.flags.set(HintFlag::kExtendedHint, false);
  const Value named =
      state.HasFeature(Feature::k2026Forms) ? AddAliasName(state, structure, name) : structure;
  // Without repo mode, the aliased class must be loaded before the alias, so use the last unit.
  state.program->units.back().aliases.push_back({.name = name,
                                                 .lines = {state.line, state.line},
                                                 .hint = enforced,
                                                 .structure = state.pool().MakeStatic(named)});
  return name;
}

}  // namespace hhfuzz::gen
