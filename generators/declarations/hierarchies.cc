#include "generators/declarations/hierarchies.h"

#include <utility>

#include "generators/declarations/functions.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// Returns the name of marker interface `index`, which may extend marker `index - 1`.
StringId GetOrDeclareMarker(GeneratorState& state, uint32_t index) {
  PendingClass*& marker = state.markers[index];
  if (marker == nullptr) {
    marker = &DeclareInterfaceOrTrait(state, Attr::kInterface, 0);
    if (index > 0 && state.markers[index - 1] != nullptr && state.random.DrawChance(30)) {
      marker->interfaces.push_back(state.markers[index - 1]->name);
    }
  }
  return marker->name;
}

void ImplementMarkers(GeneratorState& state, ClassInfo& info) {
  info.markers = state.classes[info.parent].markers;
  for (uint32_t i = 0; i < state.markers.size(); ++i) {
    if (!state.ShouldUse(Feature::kInterfaces, 20)) continue;
    PendingClass* const declaration =
        state.random.PickOneOf({info.decl, info.decl, info.interface, info.trait});
    const StringId name = GetOrDeclareMarker(state, i);
    (declaration != nullptr ? declaration : info.decl)->interfaces.push_back(name);
    info.markers |= 1U << i;
  }
}

// Makes `user` use `trait`, directly or through an otherwise empty trait.
void UseTrait(GeneratorState& state, PendingClass& user, const PendingClass& trait) {
  PendingClass* direct = &user;
  if (state.random.DrawChance(20)) {
    direct = &DeclareInterfaceOrTrait(state, Attr::kTrait, user.unit);
    user.traits.push_back(direct->name);
  }
  direct->traits.push_back(trait.name);
}

void LinkToParent(GeneratorState& state, ClassInfo& info) {
  ClassInfo& parent = state.classes[info.parent];
  if (parent.is_interface) {
    info.decl->interfaces.push_back(parent.decl->name);
    UseTrait(state, *info.decl, *parent.trait);
    return;
  }
  info.decl->parent = parent.decl->name;
  if (info.interface != nullptr && parent.interface != nullptr && state.random.DrawChance(30)) {
    info.interface->interfaces.push_back(parent.interface->name);
  }
  if (info.trait == nullptr && parent.trait != nullptr && state.random.DrawChance(30)) {
    UseTrait(state, *info.decl, *parent.trait);
    parent.shares_trait = true;
  }
}

void DeclareClass(GeneratorState& state, ClassInfo info, uint32_t unit) {
  if (state.ShouldUse(Feature::kInterfaces, 40)) {
    info.interface = &DeclareInterfaceOrTrait(state, Attr::kInterface, unit);
  }
  if (state.ShouldUse(Feature::kTraits, 30))
    info.trait = &DeclareInterfaceOrTrait(state, Attr::kTrait, unit);
  PendingClass& decl = state.pending_declarations.AddClass(
      state.names.MakeUniqueName(SymbolKind::kClass), unit, ++state.line);
  info.decl = &decl;
  decl.attrs.set(Attr::kDynConstructible, state.random.DrawChance(30));
  decl.attrs.set(Attr::kNoDynamicProps, state.random.DrawChance(8));
  if (state.program->options.enforce_modules > 0 && state.random.DrawChance(25)) {
    decl.attrs.set(Attr::kInternal);
    (info.parent != 0 ? state.classes[info.root] : info).may_fail_to_initialize = true;
  }
  if (info.parent != 0) LinkToParent(state, info);
  if (info.interface != nullptr) {
    PendingClass& implementer =
        info.trait != nullptr && state.random.DrawChance(25) ? *info.trait : decl;
    implementer.interfaces.push_back(info.interface->name);
  }
  if (info.trait != nullptr) UseTrait(state, decl, *info.trait);
  ImplementMarkers(state, info);
  state.classes.Add(info);
}

void DeclareInterfaceRoot(GeneratorState& state, ClassInfo info, uint32_t unit) {
  info.is_interface = info.is_abstract = true;
  info.decl = &DeclareInterfaceOrTrait(state, Attr::kInterface, unit);
  info.trait = &DeclareInterfaceOrTrait(state, Attr::kTrait, unit);
  if (state.random.DrawChance(40)) {
    info.trait->requirements.push_back({Requirement::Kind::kImplements, info.decl->name});
  }
  ImplementMarkers(state, info);
  state.classes.Add(info);
}

// May make `cls` final, sealed or abstract. An abstract class must have subclasses, and only mock
// classes may extend a final class.
void ChooseModifier(GeneratorState& state, ClassIndex cls) {
  ClassInfo& info = state.classes[cls];
  const uint32_t selector = state.random.DrawBelow(100);
  if (selector >= 33) return;
  Value children = Array::New(state.scratch_heap, Kind::kVec);
  for (ClassIndex sub = cls + 1; sub < info.end; ++sub) {
    if (state.classes[sub].parent != cls) continue;
    PendingClass& child = *state.classes[sub].decl;
    Array::Append(state.scratch_heap, children, Value::LazyClass(state.pool().string(child.name)));
    if (selector < 3) child.user_attributes.push_back(MakeAttribute(state, "__MockClass"));
  }
  if (children.as_array().empty() || (selector < 3 && !info.is_interface)) {
    info.decl->attrs.set(Attr::kFinal);
  } else if (selector < 8) {
    info.decl->attrs.set(Attr::kSealed);
    info.decl->user_attributes.push_back(
        {state.InternName("__Sealed"), state.pool().MakeStatic(children)});
  } else if (!info.is_interface) {
    info.is_abstract = true;
    info.decl->attrs.set(Attr::kAbstract);
  }
}

void MaybeAddRequirement(GeneratorState& state, ClassIndex cls) {
  const ClassInfo& info = state.classes[cls];
  const PendingClass* parent = state.classes[info.parent].decl;
  PendingClass* const declaration = info.trait != nullptr ? info.trait : info.interface;
  if (declaration != nullptr && state.HasParent(cls) && !parent->attrs.has(Attr::kFinal) &&
      state.random.DrawChance(35)) {
    declaration->requirements.push_back({Requirement::Kind::kExtends, parent->name});
  } else if (info.trait != nullptr && info.decl->attrs.has(Attr::kFinal) && cls + 1 == info.end &&
             state.random.DrawChance(35)) {
    info.trait->requirements.push_back({Requirement::Kind::kClass, info.decl->name});
  } else if (info.trait != nullptr && !info.is_interface &&
             state.ShouldUse(Feature::k2026Forms, 35)) {
    const bool names_parent = state.HasParent(cls) && state.random.DrawChance(40);
    info.trait->requirements.push_back(
        {Requirement::Kind::kThisAs, (names_parent ? parent : info.decl)->name});
  }
}

// Defines 86reifiedinit. The root stores its generics in the object; a subclass has none of its
// own, and passes fixed generics to its parent.
void DefineGenericsInitializer(Builder& caller, ClassIndex cls) {
  GeneratorState& state = caller.state;
  const ClassInfo& info = state.classes[cls];
  PendingFunc& func =
      state.pending_declarations.AddMethod(state.InternName("86reifiedinit"), *info.decl);
  func.attrs = {Attr::kPublic, Attr::kNoInjection};
  func.static_coeffects.push_back(state.InternName("pure"));
  func.params.emplace_back();
  Builder b(state, func, {}, &caller);
  const LocalId generics = b.AddHiddenLocal("generics");
  if (cls == info.root) {
    const StringId property = state.InternName("86reified_prop");
    DeclareReifiedGeneric(state, info.has_soft_generics, info.decl->user_attributes,
                          info.decl->type_parameters);
    info.decl->properties.push_back({.name = property,
                                     .attrs = {Attr::kPrivate, Attr::kSysInitialVal},
                                     .initial = Value::Null()});
    b.EmitLocal(Op::kCGetL, generics);
    b.Emit(Op::kCheckClsReifiedGenericMismatch, Op::kCheckThis);
    b.EmitLocal(Op::kCGetL, generics);
    b.Emit(Op::kBaseH);
    b.EmitPopping(Op::kSetM, 0).set_key(MemberKey::OfName(KeyKind::kPT, property));
  } else {
    b.EmitFrame();
    PushResolvedStructure(b, MakeNamedStructure(state, info.decl->name));
    b.EmitPopping(Op::kNewVec, 1);
    b.EmitCall(Op::kFCallClsMethodSD, {.argument_count = 1})
        .set_subop(SpecialClsRef::kParentCls)
        .set_name(func.name);
  }
  b.Emit(Op::kRetC);
}

void MakeReified(Builder& b, ClassIndex root) {
  ClassInfo& info = b.state.classes[root];
  info.is_reified = true;
  info.has_soft_generics = b.random.DrawChance(30);
  for (ClassIndex cls = root; cls < info.end; ++cls) {
    if (cls == root || b.state.classes[cls].parent == root) DefineGenericsInitializer(b, cls);
  }
}

uint32_t ChooseHierarchySize(GeneratorState& state) {
  if (!state.HasFeature(Feature::kInheritance)) return 1;
  if (state.ShouldUse(Feature::kLargeValues, 15)) return state.random.DrawBetween(12, 24);
  return state.random.PickOneOf({1U, 2U, 2U, 2U, 3U, 3U, 4U, 5U});
}

void MakeThrowableRoot(GeneratorState& state, ClassIndex root) {
  constexpr absl::string_view kBases[] = {"Exception", "Exception", "RuntimeException", "Error"};
  ClassInfo& info = state.classes[root];
  info.is_throwable = true;
  info.decl->parent = state.InternName(state.random.PickFrom(kBases));
  state.last_throwable = root;
  state.members.Add({.name = state.InternName("message"),
                     .type = kString,
                     .owner = root,
                     .visibility = Attr::kProtected,
                     .has_reserved_name = true});
}

void MakeConst(GeneratorState& state, ClassIndex root) {
  state.classes[root].is_const = true;
  for (ClassIndex cls = root; cls < state.classes[root].end; ++cls) {
    state.classes[cls].decl->attrs.set(Attr::kIsConst).set(Attr::kNoDynamicProps);
  }
}

// Adds a method to `cls` that has the name of an existing method, but an unrelated signature.
void AddCollidingMethod(GeneratorState& state, PendingClass& cls) {
  const uint32_t index =
      ChooseRecent(state.random, state.func_infos, [](const FunctionInfo& func_info) {
        return func_info.owner != 0 && !func_info.has_reserved_name;
      });
  if (index == 0) return;
  PendingFunc& func = state.pending_declarations.AddMethod(state.func_infos[index].name, cls);
  func.attrs = {state.random.PickOneOf({Attr::kPublic, Attr::kPublic, Attr::kPrivate})};
  func.attrs.set(Attr::kStatic, state.random.DrawChance(30));
  Builder(state, func, {}, nullptr).Emit(Op::kTrue, Op::kRetC);
}

}  // namespace

PendingClass& DeclareInterfaceOrTrait(GeneratorState& state, Attr kind, uint32_t unit) {
  const SymbolKind symbol_kind = kind == Attr::kTrait ? SymbolKind::kTrait : SymbolKind::kInterface;
  PendingClass& declaration = state.pending_declarations.AddClass(
      state.names.MakeUniqueName(symbol_kind), unit, ++state.line);
  declaration.attrs = {kind};
  return declaration;
}

ClassIndex DeclareHierarchy(Builder& b) {
  GeneratorState& state = b.state;
  const ClassIndex root = state.classes.size();
  const ClassIndex end = root + ChooseHierarchySize(state);
  const uint32_t unit = state.ChooseUnit();
  const bool is_interface = end > root + 2 && state.ShouldUse(Feature::kTraits, 30);
  (is_interface ? DeclareInterfaceRoot : DeclareClass)(state, {.root = root, .end = end}, unit);
  for (ClassIndex cls = root + 1; cls < end; ++cls) {
    const ClassIndex parent =
        is_interface && cls < root + 3 ? root : b.random.DrawBetween(root, cls - 1);
    DeclareClass(state, {.parent = parent, .root = root, .end = end}, unit);
  }
  for (ClassIndex cls = root; cls < end; ++cls) {
    ChooseModifier(state, cls);
    MaybeAddRequirement(state, cls);
  }
  if (!is_interface) {
    if (b.CanDefineFunction() && state.HasFeature(Feature::kPost4165Forms) &&
        state.ShouldUse(Feature::kReified, 50)) {
      MakeReified(b, root);
    } else if (state.ShouldUse(Feature::kExceptions, 10)) {
      MakeThrowableRoot(state, root);
    } else if (state.ShouldUse(Feature::kConstants, 4)) {
      MakeConst(state, root);
    }
  }
  return b.random.DrawBetween(root, end - 1);
}

StringId ChooseAnyClassName(GeneratorState& state) {
  if (state.classes.size() == 1 || state.random.DrawChance(15)) return state.InternName("Missing");
  const ClassInfo& info = state.classes[state.ChooseRecentClass()];
  const PendingClass* declaration =
      state.random.PickOneOf({info.decl, info.decl, info.interface, info.trait});
  return (declaration != nullptr ? declaration : info.decl)->name;
}

void DeclareUnusedClasses(GeneratorState& state, StringId path) {
  DecisionSource& random = state.random;
  const auto unit = static_cast<uint32_t>(state.program->units.size());
  state.program->units.emplace_back().path = path;
  if (random.DrawChance(15)) {
    state.program->units.back().fatal = {random.PickEnumUpTo(FatalOp::kRuntimeOmitFrame), 1, path};
    return;
  }
  PendingClass* previous = nullptr;
  for (uint32_t count = random.DrawBetween(1, 2); count > 0; --count) {
    PendingClass& cls = state.pending_declarations.AddClass(
        state.names.MakeUniqueName(SymbolKind::kClass), unit, ++state.line);
    if (random.DrawChance(75)) cls.parent = ChooseAnyClassName(state);
    if (random.DrawChance(35)) cls.interfaces.push_back(ChooseAnyClassName(state));
    if (random.DrawChance(25)) cls.traits.push_back(ChooseAnyClassName(state));
    if (random.DrawChance(60)) AddCollidingMethod(state, cls);
    if (previous != nullptr && random.DrawChance(40)) {
      cls.parent = previous->name;
      if (random.DrawChance(30)) previous->parent = cls.name;
    }
    previous = &cls;
  }
}

}  // namespace hhfuzz::gen
