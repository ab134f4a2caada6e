#include "generators/declarations/initializers.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "bytecode/ir/semantics.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"

namespace hhfuzz::gen {
namespace {

using MemberKind = Member::Kind;

// A builder that calls no functions and instantiates no generated classes, so it adds no
// declarations.
class InitializerBuilder : public Builder {
 public:
  InitializerBuilder(GeneratorState& state, PendingFunc& func)
      : Builder(state, func, {}, nullptr),
        features_(state.features, Features(state.features).set(Feature::kOpaqueValues, false)) {
    error_policy = ErrorPolicy::kNoErrors;
  }

  // Pushes the initial value of `state.members[index]`, which may use a constant declared earlier.
  void PushValue(uint32_t index) {
    const Member& member = state.members[index];
    const Type type = GetInitialValueType(state, member.type);
    // Print `index`, so that the output shows whether and when the initializer runs.
    if (state.ShouldUse(Feature::kNonCanonicalBytecode, 20)) {
      EmitInt(index);
      Emit(Op::kPrint, Op::kPopC);
    }
    if (member.initializer_fails) return EmitFailingInitializer(member);
    const Member& earlier = state.members[index - 1 - random.DrawBelow(std::min(index, 3U))];
    if (!state.IsSubtype(earlier.type, type) || !PushConstant(earlier)) PushNewValue(*this, type);
    if ((type.is(kString) || type.is(kInt)) && random.DrawChance(50)) {
      PushNewValue(*this, type);
      Emit(type.is(kString) ? Op::kConcat : Op::kAdd);
    }
  }

  // Prints whether the static property `member` is set, which initializes its class. That class
  // must precede `initialized_class`: an initializer that uses its own class overflows the stack.
  void EmitStaticIssetDump(const Member& member, ClassIndex initialized_class) {
    if (member.kind != MemberKind::kStaticProperty || member.owner >= initialized_class) return;
    EmitString(member.name);
    PushClassPointer(*this, member.owner);
    Emit(Op::kIssetS, Op::kCastInt, Op::kPrint, Op::kPopC);
  }

 private:
  bool PushConstant(const Member& constant) {
    if (constant.kind == MemberKind::kGlobalConstant) {
      Emit(Op::kCnsE).set_name(constant.name);
    } else if (constant.kind == MemberKind::kEnumCase) {
      Emit(Op::kClsCnsD).set_name(constant.name).set_class_name(constant.declaring_class->name);
    } else if (constant.kind == MemberKind::kClassConstant && !constant.is_abstract) {
      Emit(Op::kClsCnsD).set_name(constant.name).set_class_name(state.GetClassName(constant.owner));
    } else {
      return false;
    }
    return true;
  }

  // Emits a modulo by zero, or defines the constant `member` in terms of itself.
  void EmitFailingInitializer(const Member& member) {
    if (random.DrawChance(50) && PushConstant(member)) return;
    PushNewValue(*this, kScalar);
    EmitInt(0);
    Emit(Op::kMod);
  }

  ScopedOverride<Features> features_;
};

absl::string_view GetInitializerName(const Member& member) {
  if (member.kind == MemberKind::kProperty) return "86pinit";
  if (member.kind == MemberKind::kStaticProperty) return member.is_lsb ? "86linit" : "86sinit";
  return "86cinit";
}

void DefinePropertyInitializer(GeneratorState& state, PendingFunc& func,
                               const std::vector<uint32_t>& group) {
  InitializerBuilder b(state, func);
  for (const uint32_t index : group) {
    const Member& member = state.members[index];
    const bool is_static = member.kind == MemberKind::kStaticProperty;
    const Label done = b.CreateLabel();
    if (!is_static && member.visibility != Attr::kPrivate) {
      b.Emit(Op::kCheckProp).set_name(member.name);
      b.EmitJump(Op::kJmpNZ, done);
    }
    if (state.ShouldUse(Feature::kNonCanonicalBytecode, 60))
      b.EmitStaticIssetDump(state.members[b.random.DrawBelow(state.members.size())], member.owner);
    // This jump may leave the property unset.
    if (!state.semantics->initial_values_have_preconditions &&
        state.ShouldUse(Feature::kNonCanonicalBytecode, 5)) {
      b.Emit(Op::kFalse);
      b.EmitJump(b.random.DrawChance(50) ? Op::kJmpZ : Op::kJmpNZ, done);
    }
    b.PushValue(index);
    b.Emit(Op::kInitProp)
        .set_name(member.name)
        .set_subop(is_static ? InitPropOp::kStatic : InitPropOp::kNonStatic);
    b.BindLabel(done);
  }
  b.Emit(Op::kNull, Op::kRetC);
}

void DefineConstantInitializer(GeneratorState& state, PendingFunc& func,
                               const std::vector<uint32_t>& group) {
  InitializerBuilder b(state, func);
  func.params.emplace_back();
  b.EmitLocal(Op::kCGetL, b.AddHiddenLocal("constName"));
  std::vector<SwitchCase> cases;
  cases.reserve(group.size() + 1);
  for (const uint32_t index : group) cases.push_back({state.members[index].name, b.CreateLabel()});
  cases.push_back({StringId::kNone, cases.back().target});
  b.EmitSwitch(Op::kSSwitch, cases);
  for (size_t i = 0; i < group.size(); ++i) {
    b.BindLabel(cases[i].target);
    b.PushValue(group[i]);
    b.Emit(Op::kRetC);
  }
}

}  // namespace

Type GetInitialValueType(const GeneratorState& state, Type type) {
  return state.GetShape(type.only(kHasShape)).is_literal ? type.only(kPlainData | kCollection)
                                                         : type.only(kScalar);
}

void DefineGlobalInitializer(GeneratorState& state, PendingFunc& func, uint32_t index) {
  InitializerBuilder b(state, func);
  b.PushValue(index);
  b.Emit(Op::kRetC);
}

PendingFunc& AddInitializer(GeneratorState& state, PendingClass& cls, absl::string_view name) {
  PendingFunc& func = state.pending_declarations.AddMethod(state.InternName(name), cls);
  func.attrs = {Attr::kPrivate, Attr::kStatic, Attr::kNoInjection};
  // The runtime provides no coeffects to a property initializer.
  // A batch for HHBBC may enforce coeffects in a program that does not use them.
  const bool may_be_checked =
      state.HasFeature(Feature::kCoeffects) || state.HasFeature(Feature::k2026Forms);
  if (may_be_checked && state.random.DrawChance(98))
    func.static_coeffects = {state.InternName("pure")};
  return func;
}

void DefineInitializers(GeneratorState& state) {
  std::vector<uint32_t> pending;
  for (uint32_t index = 1; index < state.members.size(); ++index) {
    if (state.members[index].is_computed) pending.push_back(index);
  }
  const auto get_group_key = [&](uint32_t index) {
    const Member& member = state.members[index];
    const ClassInfo& owner = state.classes[member.owner];
    return std::tuple(member.owner, member.declaring_class == owner.decl,
                      member.declaring_class == owner.trait, member.kind, member.is_lsb);
  };
  std::ranges::sort(pending, [&](uint32_t a, uint32_t b) {
    return std::pair(get_group_key(a), a) < std::pair(get_group_key(b), b);
  });
  std::vector<uint32_t> group;
  for (size_t i = 0; i < pending.size(); ++i) {
    group.push_back(pending[i]);
    if (i + 1 < pending.size() && get_group_key(pending[i + 1]) == get_group_key(pending[i]))
      continue;
    const Member& member = state.members[pending[i]];
    PendingFunc& func = AddInitializer(state, *member.declaring_class, GetInitializerName(member));
    if (member.kind == MemberKind::kClassConstant) {
      DefineConstantInitializer(state, func, group);
    } else {
      DefinePropertyInitializer(state, func, group);
    }
    group.clear();
  }
}

}  // namespace hhfuzz::gen
