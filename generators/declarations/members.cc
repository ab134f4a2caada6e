#include "generators/declarations/members.h"

#include <algorithm>
#include <vector>

#include "bytecode/ir/semantics.h"
#include "generators/code/values.h"
#include "generators/declarations/constants.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/initializers.h"
#include "generators/declarations/names.h"

namespace hhfuzz::gen {
namespace {

using MemberKind = Member::Kind;

// Excludes kCallable: a complete function could call itself through a stored callable.
constexpr ValueKindMask kStorable = kPlainData | kObject | kCollection;

Type ChoosePropertyType(Builder& b, Type expected_type, ClassIndex owner) {
  if (!expected_type.may_be(kStorable) ||
      (expected_type.may_be(kCallable) && expected_type.detail != 0))
    return {};
  if (expected_type.detail != 0) return expected_type.only(kStorable);
  const uint32_t selector = expected_type.kinds == kAny ? b.random.DrawBelow(100) : 99;
  if (selector < 12) return kPlainData | kObject;
  if (selector < 28 && owner != 0) return {kObject | kNull, owner};
  Type type = ChooseType(b, expected_type.kinds & kStorable);
  if (selector < 50) type = type.with(b.state.ChooseValueKind(kScalar));
  return GetInitialValueType(b.state, type) ? type : type.with(expected_type.kinds & kNull);
}

Attrs ChoosePropertyAttrs(GeneratorState& state, Member& member) {
  Attrs attrs = {member.visibility};
  const bool is_static = member.kind == MemberKind::kStaticProperty;
  member.is_lsb = is_static && state.random.DrawChance(15);
  attrs.set(Attr::kStatic, is_static).set(Attr::kLsb, member.is_lsb);
  attrs.set(Attr::kIsConst,
            state.GetRootClass(member.owner).is_const || state.ShouldUse(Feature::kConstants, 15));
  attrs.set(Attr::kInternal,
            state.program->options.enforce_modules > 0 && state.random.DrawChance(25));
  attrs.set(Attr::kReadonly, state.ShouldUse(Feature::kReadonly, 40));
  attrs.set(Attr::kLateInit,
            !attrs.has(Attr::kIsConst) && state.ShouldUse(Feature::kUnsetLocals, 6));
  member.access_may_throw =
      attrs.has_any({Attr::kIsConst, Attr::kReadonly, Attr::kLateInit, Attr::kInternal});
  return attrs;
}

bool ShouldViolatePropertyHint(Builder& b, Member& member) {
  if (!b.ShouldViolatePropertyHint()) return false;
  member.access_may_throw = b.state.GetRootClass(member.owner).may_fail_to_initialize = true;
  return true;
}

// Adjusts `property` to the preconditions of its literal initial value. `violates_hint` says that
// the literal may have any scalar type.
void KeepLiteralPreconditions(const GeneratorState& state, bool violates_hint, Property& property) {
  if (!state.semantics->initial_values_have_preconditions || !IsEnforced(property.hint)) return;
  // A hint may convert a lazy class to a string, which HHVM can do only for a static property.
  if (property.initial.is_lazy_class() && !property.attrs.has(Attr::kStatic))
    property.initial = Value::Of(property.initial.as_string());
  if ((violates_hint || property.initial.is_lazy_class()) &&
      state.program->options.check_prop_type_hints >= 3) {
    property.attrs.set(Attr::kSysInitialVal, false);
  }
}

// Whether a computed value of `type` may hold an object or a pointer. The elements of an array
// without a shape have any type.
bool MayNeedDeepInit(const GeneratorState& state, Type type) {
  return type.may_be(kCollection) || (state.semantics->initial_values_have_preconditions &&
                                      type.may_be(kVec | kDict) && type.detail == 0);
}

void ChooseInitialValue(Builder& b, Member& member, Property& property) {
  const Type initial = GetInitialValueType(b.state, member.type);
  if (property.attrs.has(Attr::kLateInit)) {
    property.attrs.set(Attr::kSysInitialVal);
  } else if (initial.may_be(kCollection) || b.random.DrawChance(15)) {
    member.is_computed = true;
    member.initializer_fails = ShouldViolatePropertyHint(b, member);
    property.attrs.set(Attr::kDeepInit,
                       member.kind == MemberKind::kProperty && MayNeedDeepInit(b.state, initial));
  } else {
    const bool violates_hint = ShouldViolatePropertyHint(b, member);
    property.initial = MakeLiteral(b.state, violates_hint ? kScalar : initial);
    // kSysInitialVal marks a property that has no initializer in the source.
    property.attrs.set(Attr::kSysInitialVal, b.random.DrawChance(15));
    KeepLiteralPreconditions(b.state, violates_hint, property);
  }
}

// May redeclare `property` in a subclass, with another initial value. Returns whether it did.
bool MaybeRedeclare(Builder& b, Member& member, Property property) {
  GeneratorState& state = b.state;
  const ClassInfo& owner = state.classes[member.owner];
  const ClassIndex cls = state.random.DrawBetween(member.owner, owner.end - 1);
  if (cls == member.owner || !state.IsSubclass(cls, member.owner) || member.is_lsb ||
      (member.kind == MemberKind::kStaticProperty && member.visibility == Attr::kPrivate) ||
      (member.declaring_class != owner.decl && (owner.shares_trait || owner.is_interface)) ||
      property.attrs.has(Attr::kLateInit) || !state.random.DrawChance(35)) {
    return false;
  }
  // A computed value may be a collection, which no literal is. Null may then violate the hint.
  const bool may_add_null = member.is_computed && state.program->options.check_prop_type_hints < 3;
  const Type initial_type = GetInitialValueType(state, member.type).with(may_add_null ? kNull : 0);
  if (!initial_type.may_be(kPlainData)) return false;
  property.initial = MakeLiteral(state, initial_type);
  if (b.random.DrawChance(30)) property.attrs.set(member.visibility, false).set(Attr::kPublic);
  if (ShouldViolatePropertyHint(b, member)) property.hint = ChooseHint(state, member.type);
  KeepLiteralPreconditions(state, false, property);
  state.classes[cls].decl->properties.push_back(std::move(property));
  return true;
}

PendingClass* ChooseDeclaringClass(GeneratorState& state, const Member& member,
                                   const Property& property) {
  const ClassInfo& owner = state.classes[member.owner];
  // Two uses of a trait conflict unless HHVM can prove that the initial values are equal.
  const Value& initial_value = property.initial;
  const bool is_shareable = !member.is_lsb && (initial_value.is_null() || initial_value.is_int() ||
                                               initial_value.is_string());
  const bool in_trait = owner.trait != nullptr && (!owner.shares_trait || is_shareable) &&
                        state.random.DrawChance(50);
  return in_trait || owner.is_interface ? owner.trait : owner.decl;
}

}  // namespace

ClassIndex ChooseOwner(Builder& b, ClassIndex cls) {
  const GeneratorState& state = b.state;
  if (state.IsSubclass(cls, b.scope.cls) && b.random.DrawChance(70)) return b.scope.cls;
  while (state.classes[cls].parent != 0 && b.random.DrawChance(50)) cls = state.classes[cls].parent;
  return cls;
}

Attr ChooseVisibility(Builder& b, ClassIndex owner) {
  const Attr preferred = b.random.PickOneOf(
      {Attr::kPublic, Attr::kProtected, Attr::kPrivate, Attr::kPrivate, Attr::kPrivate});
  // Each class that uses a trait is a separate scope, and cannot access the private members of the
  // others.
  const ClassInfo& info = b.state.classes[owner];
  if ((info.shares_trait || info.is_interface) && b.random.DrawChance(75)) return Attr::kPublic;
  return b.state.CanAccess(b.scope.cls, owner, preferred) ||
                 (b.error_policy == ErrorPolicy::kAllowFatal && b.random.DrawChance(50))
             ? preferred
             : Attr::kPublic;
}

const Member* ChooseMember(Builder& b, MemberKind kind, ClassIndex cls, Type expected_type) {
  GeneratorState& state = b.state;
  const bool ignores_visibility = b.ShouldInjectFatalError();
  const Member* member = FindMember(state, kind, expected_type, [&](const Member& candidate) {
    return state.IsSubclass(cls, candidate.owner) &&
           (ignores_visibility ||
            state.CanAccess(b.scope.cls, candidate.owner, candidate.visibility));
  });
  if (member != nullptr && b.random.DrawChance(80)) return member;
  if (kind == MemberKind::kClassConstant) return DeclareClassConstant(b, cls, expected_type);
  const ClassIndex owner = ChooseOwner(b, cls);
  return DeclareProperty(b, kind, owner, ChooseVisibility(b, owner), expected_type);
}

const Member* DeclareProperty(Builder& b, MemberKind kind, ClassIndex owner, Attr visibility,
                              Type expected_type) {
  GeneratorState& state = b.state;
  const Type type = ChoosePropertyType(b, expected_type, owner);
  if (!GetInitialValueType(state, type)) return nullptr;
  Member member = {.kind = kind, .type = type, .owner = owner, .visibility = visibility};
  member.name = ChooseName(state, state.members, member, SymbolKind::kProperty);
  if (kind == MemberKind::kProperty && visibility == Attr::kPublic &&
      state.ShouldUse(Feature::kDynamicNames, 6)) {
    // A dynamic property has no declaration, and exists only after its first write.
    member.access_may_throw = true;
    return &RegisterMember(state, member);
  }
  Property property = {.name = member.name, .attrs = ChoosePropertyAttrs(state, member)};
  property.hint = ChooseHint(state, type);
  ChooseInitialValue(b, member, property);
  member.declaring_class = ChooseDeclaringClass(state, member, property);
  if (!state.MayHaveInternalMembers(member.declaring_class))
    property.attrs.set(Attr::kInternal, false);
  if (property.hint.name > StringId::kEmpty && !property.hint.flags.has(HintFlag::kTypeVar) &&
      member.declaring_class == state.classes[owner].decl &&
      state.ShouldUse(Feature::kOptions, 20)) {
    member.declaring_class->upper_bounds.push_back(
        ConvertToUpperBound(property.hint, state.names.MakeUniqueName(SymbolKind::kAlias)));
  }
  member.declaring_class->properties.push_back(property);
  const bool is_redeclared = MaybeRedeclare(b, member, std::move(property));
  member.may_be_shadowed = visibility == Attr::kPrivate && !is_redeclared && !member.is_lsb &&
                           member.declaring_class == state.classes[owner].decl;
  return &RegisterMember(state, member);
}

const Member* ChooseGlobal(Builder& b, Type expected_type, bool may_declare) {
  GeneratorState& state = b.state;
  const Member* old =
      FindMember(state, MemberKind::kGlobal, expected_type, [](const Member&) { return true; });
  if (!may_declare || (old != nullptr && b.random.DrawChance(70))) return old;
  const Type type = ChoosePropertyType(b, expected_type, 0);
  if (!type) return nullptr;
  return &RegisterMember(state, {.kind = MemberKind::kGlobal,
                                 .name = state.names.MakeUniqueName(SymbolKind::kGlobal),
                                 .type = type});
}

}  // namespace hhfuzz::gen
