#include "generators/declarations/classes.h"

#include <algorithm>
#include <utility>

#include "generators/code/call_emitter.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hierarchies.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// Gives generics to the object on top of the stack, with ReifiedInit. An empty vec only checks that
// the class needs none.
void EmitReifiedInit(Builder& b, bool has_generics) {
  if (has_generics) {
    PushGenerics(b);
  } else {
    PushArrayLiteral(b, Array::New(b.state.scratch_heap, Kind::kVec));
  }
  const Temporary generics(b);
  generics.EmitStore();
  if (b.state.ShouldUse(Feature::kNonCanonicalBytecode, 30)) {
    b.Emit(Op::kDup, Op::kDup);
  } else {
    // As hackc does. An optimizer has other rules for a copy of a local than for one of a cell.
    const Temporary object(b);
    b.EmitLocal(Op::kSetL, object.local());
    object.EmitLoad();
    object.EmitMove();
  }
  b.Emit(Op::kClassGetC);
  b.EmitLocal(Op::kReifiedInit, generics.local());
}

void InitializeGenerics(Builder& b, const ClassInfo& root) {
  const bool omits_generics =
      root.has_soft_generics ? b.ShouldInjectError() : b.ShouldInjectFatalError();
  if (b.state.ShouldUse(Feature::k2026Forms, 85)) {
    // GetClsRGProp requires the generics, so they are given after the error too.
    if (omits_generics) EmitReifiedInit(b, false);
    return EmitReifiedInit(b, true);
  }
  if (omits_generics) {
    b.Emit(Op::kResolveClass).set_class_name(root.decl->name);
    b.Emit(Op::kCheckClsRGSoft);
  }
  b.Emit(Op::kDup, Op::kNullUninit);
  PushGenerics(b);
  b.EmitMethodCallByName("86reifiedinit", 1);
  b.Emit(Op::kPopC);
}

// Decides at the first instantiation whether `root` has a constructor, because every later
// instantiation may call it.
void MaybeDefineConstructor(Builder& b, ClassInfo& root) {
  if (std::exchange(root.has_objects, true)) return;
  if (b.CanDefineFunction() && b.random.DrawChance(40)) {
    const bool is_last =
        b.error_policy == ErrorPolicy::kAllowFatal && b.is_likely() && !root.is_throwable;
    // Any code may instantiate the class, so the constructor must not raise a fatal error.
    const ScopedOverride policy_override(b.error_policy,
                                         std::min(b.error_policy, ErrorPolicy::kAllowRecoverable));
    FunctionInfo func_info = ChooseSignature(b, kNull, kAny & ~(kObject | kClass | kCallable));
    func_info.inout = 0;
    func_info.is_reified = false;
    func_info.name = b.state.InternName("__construct");
    const Attr visibility = is_last && b.random.DrawChance(30) ? Attr::kProtected : Attr::kPublic;
    root.constructor =
        DefineMethod(b, func_info, FunctionInfo::Kind::kMethod, root.root, visibility);
  }
  root.is_constructible = true;
}

Op GetClassRefOpcode(SpecialClsRef special) {
  if (special == SpecialClsRef::kSelfCls) return Op::kSelfCls;
  return special == SpecialClsRef::kParentCls ? Op::kParentCls : Op::kLateBoundCls;
}

}  // namespace

ClassIndex ChooseClass(Builder& b) {
  GeneratorState& state = b.state;
  if (b.scope.cls != 0 && b.random.DrawChance(65)) {
    const ClassInfo& own = state.classes[b.scope.cls];
    return b.random.DrawChance(65) ? b.scope.cls : b.random.DrawBetween(own.root, own.end - 1);
  }
  const uint32_t count = state.classes.size();
  if (count == 1 || (b.CanDefineFunction() && b.random.DrawChance(count < 5 ? 25 : 6))) {
    return DeclareHierarchy(b);
  }
  return state.ChooseRecentClass();
}

ClassIndex ChooseConcreteSubclass(GeneratorState& state, ClassIndex cls) {
  uint32_t concrete = 0;
  for (ClassIndex sub = cls; sub < state.classes[cls].end; ++sub) {
    if (!state.classes[sub].is_abstract && state.IsSubclass(sub, cls))
      concrete |= 1U << (sub - cls);
  }
  return cls + state.random.PickSetBit(concrete);
}

std::optional<SpecialClsRef> ChooseSpecialClass(Builder& b, ClassIndex cls) {
  const GeneratorState& state = b.state;
  if (!state.IsSubclass(b.scope.cls, cls)) return std::nullopt;
  if (b.scope.cls != cls && state.HasParent(b.scope.cls) && b.random.DrawChance(40)) {
    return SpecialClsRef::kParentCls;
  }
  return b.random.DrawChance(50) ? SpecialClsRef::kSelfCls : SpecialClsRef::kLateBoundCls;
}

Type PushNewObject(Builder& b, ClassIndex cls) {
  GeneratorState& state = b.state;
  const bool is_related = state.IsSubclass(b.scope.cls, cls);
  if (is_related && b.scope.has_this && b.random.DrawChance(55)) {
    b.Emit(Op::kThis);
    return {kObject, b.scope.cls};
  }
  ClassIndex instance_class = b.ShouldInjectFatalError() ? cls : ChooseConcreteSubclass(state, cls);
  const StringId name = b.ShouldInjectFatalError() && b.random.DrawChance(30)
                            ? ChooseAnyClassName(state)
                            : state.classes[instance_class].decl->name;
  if (is_related && !state.classes[b.scope.cls].is_abstract && b.random.DrawChance(50)) {
    instance_class = b.scope.cls;
    const SpecialClsRef special = *ChooseSpecialClass(b, instance_class);
    b.Emit(Op::kNewObjS).set_subop(special);
  } else if (state.ShouldUse(Feature::kDynamicNames, 12)) {
    PushName(b, state.MaybeChangeCase(name));
    b.Emit(Op::kClassGetC, Op::kNewObj);
    b.may_throw |= state.HasFeature(Feature::kOptions);
  } else {
    b.Emit(Op::kNewObjD).set_class_name(name);
  }
  EmitConstructorCall(b, instance_class);
  return {kObject, b.random.DrawChance(70) ? instance_class : cls};
}

void EmitConstructorCall(Builder& b, ClassIndex cls) {
  ClassInfo& info = b.state.GetRootClass(cls);
  b.may_throw |= info.may_fail_to_initialize;
  MaybeDefineConstructor(b, info);
  const FunctionInfo& constructor = b.state.func_infos[info.constructor];
  if (info.is_reified) {
    InitializeGenerics(b, info);
  } else if (b.state.ShouldUse(Feature::k2026Forms, 8)) {
    // hackc emits it for every object, and leaves it to the optimizer to remove.
    EmitReifiedInit(b, b.state.ShouldUse(Feature::kReified, 50));
  }
  // Properties have initial values, so omitting the constructor call is safe.
  if (!info.is_constructible || !b.IsWithinStepBudget(constructor.cost) ||
      (info.constructor == 0 && b.random.DrawChance(65))) {
    return;
  }
  const ScopedOverride prevent_nested_construction(info.is_constructible, false);
  b.Emit(Op::kDup, Op::kNullUninit);
  CallEmitter call(b, constructor);
  call.PushArguments();
  call.args().flags.set(CallFlag::kLockWhileUnwinding);
  call.Emit(Op::kFCallCtor);
  call.Finish();
  b.Emit(Op::kPopC, Op::kLockObj);
}

Type PushClassValue(Builder& b, ClassIndex cls) {
  if (b.random.DrawChance(50)) {
    PushClassPointer(b, cls);
    if (b.state.HasOpcode(Op::kLazyClassFromClass) && b.random.DrawChance(20))
      b.Emit(Op::kLazyClassFromClass);
  } else {
    const ClassIndex sub = ChooseConcreteSubclass(b.state, cls);
    const StringId name = b.state.classes[sub].decl->name;
    // The class name compares equal to the class, and most opcodes accept either.
    if (b.random.DrawChance(25)) {
      b.EmitString(name);
    } else {
      b.Emit(Op::kLazyClass).set_class_name(name);
    }
  }
  return {kClass, cls};
}

void PushClassPointer(Builder& b, ClassIndex cls) {
  if (const auto special = ChooseSpecialClass(b, cls); special && b.random.DrawChance(75)) {
    b.Emit(GetClassRefOpcode(*special));
    return;
  }
  const LocalId variable = b.random.DrawChance(40) ? b.FindVariable({kObject, cls}) : kNoLocal;
  if (variable == kNoLocal) {
    PushExactClassPointer(b, b.random.DrawChance(40) ? ChooseConcreteSubclass(b.state, cls) : cls);
    if (b.state.ShouldUse(Feature::kNonCanonicalBytecode, 5)) b.Emit(Op::kClassGetC);
    return;
  }
  ReadVariable(b, variable);
  b.Emit(Op::kClassGetC);
}

void PushExactClassPointer(Builder& b, ClassIndex cls) {
  const StringId name =
      b.ShouldInjectFatalError() ? ChooseAnyClassName(b.state) : b.state.GetClassName(cls);
  if (cls == b.scope.cls && (b.state.classes[cls].is_interface || b.random.DrawChance(60))) {
    b.Emit(Op::kSelfCls);
    return;
  }
  if (b.random.DrawChance(25)) {
    b.Emit(Op::kResolveClass).set_class_name(name);
    return;
  }
  if (b.state.ShouldUse(Feature::kDynamicNames, 30)) {
    PushName(b, b.state.MaybeChangeCase(name));
  } else if (b.random.DrawChance(50)) {
    b.EmitString(name);
  } else {
    b.Emit(Op::kLazyClass).set_class_name(name);
  }
  const ClassGetCMode mode = b.state.ShouldUse(Feature::kPost4165Forms, 15)
                                 ? ClassGetCMode::kExplicitConversion
                                 : ClassGetCMode::kNormal;
  b.Emit(Op::kClassGetC).set_subop(mode);
}

}  // namespace hhfuzz::gen
