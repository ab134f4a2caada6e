#include "generators/declarations/constants.h"

#include <utility>

#include "generators/code/values.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/initializers.h"
#include "generators/declarations/members.h"
#include "generators/declarations/names.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

using MemberKind = Member::Kind;

// Returns the empty type if no literal has `expected_type`.
Type ChooseConstantType(GeneratorState& state, Type expected_type) {
  if (!expected_type.may_be(kPlainData)) return {};
  const Type type = expected_type.only(state.ChooseValueKind(expected_type.only(kPlainData)));
  if (type.detail == 0) return ChooseLiteralType(state, type.kinds);
  return state.IsLiteralType(type) ? type : Type();
}

bool IsInterface(const PendingClass& declaring_class) {
  return declaring_class.attrs.has(Attr::kInterface);
}

PendingClass& ChooseDeclaringClass(GeneratorState& state, ClassIndex owner) {
  const ClassInfo& info = state.classes[owner];
  PendingClass* const candidate = state.random.PickOneOf({info.decl, info.interface, info.trait});
  return candidate != nullptr ? *candidate : *info.decl;
}

// Makes `cls` implement a new interface that declares `constant` as abstract, with its value as the
// default if `keeps_default` is true.
void AddAbstractDuplicate(GeneratorState& state, PendingClass& cls, ClassConstant constant,
                          bool keeps_default) {
  PendingClass& interface = DeclareInterfaceOrTrait(state, Attr::kInterface, cls.unit);
  constant.is_abstract = true;
  if (!keeps_default) constant.value.reset();
  constant.coeffects.clear();
  interface.constants.push_back(std::move(constant));
  cls.interfaces.insert(state.random.DrawChance(50) ? cls.interfaces.begin() : cls.interfaces.end(),
                        interface.name);
}

// Declares `constant` in `declaring_class`, and overrides it in some subclasses of `owner` with the
// result of `make_override`. If `constant` has no value, every direct subclass gets an override.
template <typename MakeOverride>
void DeclareWithOverrides(GeneratorState& state, ClassIndex owner, PendingClass& declaring_class,
                          ClassConstant constant, MakeOverride make_override) {
  const bool lacks_value = constant.is_abstract;
  const bool is_value = constant.kind == ClassConstant::Kind::kValue;
  const bool may_be_abstract =
      IsInterface(declaring_class) || declaring_class.attrs.has(Attr::kAbstract);
  if (may_be_abstract && state.random.DrawChance(25)) constant.is_abstract = true;
  for (ClassIndex sub = owner; sub < state.classes[owner].end; ++sub) {
    if (!state.IsSubclass(sub, owner)) continue;
    const ClassInfo& info = state.classes[sub];
    const bool is_required = lacks_value && info.parent == owner;
    // A class cannot override a value that one of its own interfaces declares.
    const bool is_fixed = is_value && IsInterface(declaring_class) &&
                          (info.interface != nullptr || !state.HasParent(sub));
    if (is_required || (sub != owner && !is_fixed && state.random.DrawChance(40))) {
      // An inherited constant takes precedence over a trait's, so a required override must be in
      // the class.
      const bool in_trait = !is_required && info.trait != nullptr && state.random.DrawChance(40);
      (in_trait ? info.trait : info.decl)->constants.push_back(make_override());
    }
    if (state.ShouldUse(Feature::kInterfaces, 20)) {
      const bool keeps_default =
          sub == owner && &declaring_class == info.interface && state.random.DrawChance(50);
      AddAbstractDuplicate(state, *info.decl, make_override(), keeps_default);
    }
  }
  declaring_class.constants.push_back(std::move(constant));
}

TypeHint ChooseEnumBaseType(GeneratorState& state, ValueKindMask value_kind) {
  const absl::string_view exact_name = value_kind == kInt ? "HH\\int" : "HH\\string";
  TypeHint base = MakeNamedHint(state, state.random.DrawChance(80) ? exact_name : "HH\\arraykey");
  // Aliases are declared in the last unit, which must not be loaded after the enum.
  if (!state.HasFeature(Feature::kUnits) && state.ShouldUse(Feature::kAliases, 25)) {
    base.name = DeclareAlias(state, base, MakeBuiltinStructure(state, value_kind));
  }
  return base;
}

PendingClass& DeclareEnum(GeneratorState& state, const TypeHint& base) {
  const StringId name = state.names.MakeUniqueName(SymbolKind::kEnum);
  PendingClass& decl = state.pending_declarations.AddClass(name, 0, state.line);
  decl.attrs = {Attr::kEnum};
  decl.parent = state.InternName("HH\\BuiltinEnum");
  decl.enum_type = base;
  decl.enum_type.user_name = StringId::kNone;
  return decl;
}

}  // namespace

const Member* DeclareClassConstant(Builder& b, ClassIndex cls, Type expected_type) {
  GeneratorState& state = b.state;
  const Type type = ChooseConstantType(state, expected_type);
  if (!type) return nullptr;
  Member member = {.kind = MemberKind::kClassConstant, .type = type, .owner = ChooseOwner(b, cls)};
  member.name = ChooseName(state, state.members, member, SymbolKind::kClassConstant);
  const ClassInfo& owner = state.classes[member.owner];
  const auto make_override = [&]() -> ClassConstant {
    return {.name = member.name, .value = MakeLiteral(state, type)};
  };
  ClassConstant constant = {.name = member.name};
  member.is_abstract = constant.is_abstract = owner.is_abstract && b.random.DrawChance(35);
  member.declaring_class =
      member.is_abstract ? owner.decl : &ChooseDeclaringClass(state, member.owner);
  if (!member.is_abstract) {
    member.is_computed = b.random.DrawChance(25);
    member.initializer_fails = member.is_computed && b.ShouldInjectFatalError();
    constant.value = member.is_computed ? Value() : MakeLiteral(state, type);
  }
  DeclareWithOverrides(state, member.owner, *member.declaring_class, std::move(constant),
                       make_override);
  return &RegisterMember(state, member);
}

const Member* ChooseGlobalConstant(GeneratorState& state, Type expected_type) {
  const Member* old = FindMember(state, MemberKind::kGlobalConstant, expected_type,
                                 [](const Member&) { return true; });
  if (old != nullptr && state.random.DrawChance(70)) return old;
  const Type type = ChooseConstantType(state, expected_type);
  if (!type) return nullptr;
  const Member& member =
      RegisterMember(state, {.kind = MemberKind::kGlobalConstant,
                             .name = state.names.MakeUniqueName(SymbolKind::kGlobalConstant),
                             .type = type});
  const StringId initializer = state.names.MakeUniqueName(SymbolKind::kConstantInitializer);
  const uint32_t unit = state.ChooseUnit();
  Constant constant = {.name = member.name};
  if (state.random.DrawChance(30)) {
    DefineGlobalInitializer(state, state.pending_declarations.AddFunction(initializer, unit),
                            state.members.size() - 1);
  } else {
    constant.value = MakeLiteral(state, type);
  }
  state.program->units[unit].constants.push_back(std::move(constant));
  return &member;
}

const Member& ChooseEnumCase(GeneratorState& state, Type expected_type) {
  const ValueKindMask value_kind = state.ChooseValueKind(expected_type.only(kArrayKey));
  const Member* old =
      FindMember(state, MemberKind::kEnumCase, value_kind, [](const Member&) { return true; });
  const uint32_t selector = old != nullptr ? state.random.DrawBelow(100) : 99;
  if (selector < 45) return *old;
  if (selector < 60) {
    Member included = *old;
    included.declaring_class = &DeclareEnum(state, old->declaring_class->enum_type);
    included.declaring_class->included_enums.push_back(old->declaring_class->name);
    return RegisterMember(state, included);
  }

  PendingClass& declaring_class = old != nullptr
                                      ? *old->declaring_class
                                      : DeclareEnum(state, ChooseEnumBaseType(state, value_kind));
  const Type type(value_kind, 0, state.ChooseLiteralIndexNear(expected_type));
  const StringId name = state.names.MakeUniqueName(SymbolKind::kClassConstant);
  declaring_class.constants.push_back({.name = name, .value = GetScalarLiteral(state, type)});
  return RegisterMember(state, {.kind = MemberKind::kEnumCase,
                                .name = name,
                                .type = type,
                                .declaring_class = &declaring_class});
}

const Member& DeclareExactConstant(GeneratorState& state, ClassIndex cls, Type scalar) {
  const Member member = {.kind = MemberKind::kClassConstant,
                         .name = state.names.MakeUniqueName(SymbolKind::kClassConstant),
                         .type = scalar,
                         .owner = cls,
                         .declaring_class = state.classes[cls].decl};
  member.declaring_class->constants.push_back(
      {.name = member.name, .value = GetScalarLiteral(state, scalar)});
  return RegisterMember(state, member);
}

void DeclareTypeConstant(GeneratorState& state, ClassIndex cls, StringId name,
                         const Value& structure, bool may_lack_value) {
  const ClassConstant defined = {.name = name,
                                 .kind = ClassConstant::Kind::kType,
                                 .value = state.pool().MakeStatic(structure)};
  const auto make_override = [&] {
    ClassConstant other = defined;
    if (state.random.DrawChance(60))
      other.value = MakeBuiltinStructure(state, state.ChooseValueKind(kPlainData));
    return other;
  };
  const ClassInfo& info = state.classes[cls];
  if (may_lack_value && info.is_abstract && state.random.DrawChance(50)) {
    DeclareWithOverrides(state, cls, *info.decl,
                         {.name = name, .kind = defined.kind, .is_abstract = true}, make_override);
  } else {
    DeclareWithOverrides(state, cls, ChooseDeclaringClass(state, cls), defined, make_override);
  }
}

StringId DeclareContextConstant(GeneratorState& state, ClassIndex cls) {
  const StringId name = state.names.MakeUniqueName(SymbolKind::kClassConstant);
  const auto make_override = [&]() -> ClassConstant {
    return {
        .name = name, .kind = ClassConstant::Kind::kContext, .coeffects = {ChooseCoeffect(state)}};
  };
  const ClassInfo& info = state.classes[cls];
  ClassConstant constant = make_override();
  constant.is_abstract = info.is_abstract && state.random.DrawChance(50);
  if (constant.is_abstract) constant.coeffects.clear();
  DeclareWithOverrides(state, cls, *info.decl, std::move(constant), make_override);
  return name;
}

StringId ChooseCoeffect(GeneratorState& state) {
  constexpr absl::string_view kCoeffects[] = {
      "pure",      "pure",  "defaults",    "write_props", "write_this_props", "globals",
      "leak_safe", "zoned", "zoned_local", "rx",          "read_globals",     "zoned_shallow"};
  return state.InternName(state.random.PickFrom(kCoeffects));
}

}  // namespace hhfuzz::gen
