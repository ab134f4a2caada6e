// Operations on objects and classes: class constants, class names and cloning.

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/magic_methods.h"
#include "generators/declarations/members.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

Type PushClassConstant(Builder& b, Type expected_type) {
  GeneratorState& state = b.state;
  if (!state.HasFeature(Feature::kClasses)) return {};
  ClassIndex cls = ChooseClass(b);
  const Member* constant = ChooseMember(b, Member::Kind::kClassConstant, cls, expected_type);
  if (constant == nullptr) return {};
  const StringId name = b.ShouldInjectFatalError() ? state.InternName("MISSING") : constant->name;
  const bool lacks_value = constant->is_abstract && !b.ShouldInjectFatalError();
  const bool is_late_bound = lacks_value && b.scope.has_this && state.IsSubclass(b.scope.cls, cls);
  if (lacks_value) cls = ChooseConcreteSubclass(state, cls);
  if (is_late_bound) {
    b.Emit(Op::kLateBoundCls);
    b.Emit(Op::kClsCns).set_name(name);
  } else if (b.random.DrawChance(b.scope.cls != 0 ? 30 : 65)) {
    // The constant may also be accessed through its declaring interface, or through its trait,
    // which is a fatal error.
    const bool names_declaring_class =
        !constant->is_abstract &&
        (constant->declaring_class->attrs.has(Attr::kTrait) ? b.ShouldInjectFatalError()
                                                            : b.random.DrawChance(20));
    b.Emit(Op::kClsCnsD)
        .set_name(name)
        .set_class_name(names_declaring_class ? constant->declaring_class->name
                                              : state.GetClassName(cls));
  } else if (state.ShouldUse(Feature::kDynamicNames, 25)) {
    const Temporary local(b);
    PushName(b, name);
    local.EmitStore();
    PushClassPointer(b, cls);
    b.EmitLocal(Op::kClsCnsL, local.local());
  } else {
    PushClassPointer(b, cls);
    b.Emit(Op::kClsCns).set_name(name);
  }
  return constant->type;
}

Type PushThis(Builder& b, Type expected_type) {
  const Type this_type(kObject, b.scope.cls);
  if (!b.scope.has_this || !b.state.IsSubtype(this_type, expected_type)) return {};
  if (b.random.DrawChance(50)) {
    b.Emit(Op::kThis);
    return this_type;
  }
  const BareThisOp op = b.random.PickEnumUpTo(BareThisOp::kNeverNull);
  if (op == BareThisOp::kNeverNull) b.Emit(Op::kCheckThis);
  b.Emit(Op::kBareThis).set_subop(op);
  return this_type;
}

Type PushNullThis(Builder& b, Type /*expected_type*/) {
  if (b.scope.has_this || b.scope.cls == 0) return {};
  b.Emit(Op::kBareThis)
      .set_subop(b.ShouldInjectError() ? BareThisOp::kNotice : BareThisOp::kNoNotice);
  return kNull;
}

Type PushClone(Builder& b, Type expected_type) {
  const Type type = PushExpression(b, b.ShouldInjectFatalError() ? kAny : expected_type);
  if (!type.is(kObject) || type.detail == 0 || MayClone(b, type.detail)) b.Emit(Op::kClone);
  return type;
}

Type PushClassName(Builder& b, Type /*expected_type*/) {
  if (b.scope.cls == 0 && b.random.DrawChance(60)) return {};
  PushClassPointer(b, ChooseClass(b));
  b.Emit(Op::kClassName);
  return kString;
}

Type PushObjectCount(Builder& b, Type /*expected_type*/) {
  if (!b.state.HasFeature(Feature::kClasses)) return {};
  const ClassIndex cls = ChooseClass(b);
  const FunctionInfo* method = GetOrDefineMagicMethod(b, cls, MagicMethod::kCount);
  if (method == nullptr) return {};
  b.EmitFrame();
  PushExpression(b, {kObject, b.random.DrawChance(70) ? method->owner : cls});
  b.EmitLibraryCall("count", 1);
  return kInt;
}

Type PushLabelName(Builder& b, Type /*expected_type*/) {
  if (!b.state.HasFeature(Feature::kEnums)) return {};
  const auto push = [&](absl::string_view name) {
    b.Emit(Op::kEnumClassLabel).set_name(b.state.InternName(name));
  };
  MaybeMakeOpaque(b, 40, [&] { push("A"); }, [&] { push("B"); });
  b.Emit(Op::kEnumClassLabelName);
  return kString;
}

Type PushFuncCredName(Builder& b, Type /*expected_type*/) {
  b.Emit(Op::kFuncCred, Op::kNullUninit);
  b.EmitMethodCallByName("getFunctionName", 0);
  return kString;
}

Condition PushDeclarationExists(Builder& b) {
  PushName(b, b.random.DrawChance(80) ? ChooseClassNameFor(b.state, ChooseType(b, kObject))
                                      : b.state.InternName("Missing"));
  MaybeMakeOpaque(b, 20, [&] { b.Emit(Op::kTrue); }, [&] { b.Emit(Op::kFalse); });
  const OODeclExistsOp op = b.random.PickEnumUpTo(OODeclExistsOp::kTrait);
  b.Emit(Op::kOODeclExists).set_subop(op);
  return {.value = kBool};
}

// IssetS is the only access that may name a missing or inaccessible static property without an
// error.
Condition PushStaticIsset(Builder& b) {
  if (!b.state.HasFeature(Feature::kClasses)) return {};
  const ClassIndex cls = ChooseClass(b);
  const ClassIndex sub = ChooseConcreteSubclass(b.state, cls);
  const Member* member = ChooseMember(b, Member::Kind::kStaticProperty, sub, kAny);
  PushName(b, member != nullptr && b.random.DrawChance(70) ? member->name
                                                           : b.state.InternName("absent"));
  PushClassPointer(b, b.state.classes[cls].root);
  b.Emit(Op::kIssetS);
  return {.value = kBool};
}

Condition PushHasReifiedGenerics(Builder& b) {
  PushClassPointer(b, ChooseClass(b));
  b.Emit(b.random.DrawChance(50) ? Op::kClassHasReifiedGenerics : Op::kHasReifiedParent);
  return {.value = kBool};
}

// Pushes a pointer to `cls`, from a type structure that names it.
void PushClassFromStructure(Builder& b, ClassIndex cls) {
  GeneratorState& state = b.state;
  TypeStructure structure = MakeNamedStructure(state, state.classes[cls].decl->name);
  if (state.ShouldUse(Feature::k2026Forms, 40))
    AddTypeArgument(state, structure, MakeBuiltinStructure(state, state.ChooseValueKind(kScalar)));
  PushResolvedStructure(b, structure);
  if (state.HasOpcode(Op::kClassGetTS)) {
    b.Emit(Op::kClassGetTS, Op::kPopC);
  } else if (b.random.DrawChance(50)) {
    b.Emit(Op::kClassGetTSWithoutGenerics);
  } else {
    b.Emit(Op::kClassGetTSWithGenerics);
    ConsumeValue(b, b.random.DrawChance(50) ? kVec : Type());
  }
}

Type PushReifiedClass(Builder& b, Type expected_type) {
  const ClassIndex cls = ChooseConcreteSubclass(b.state, EnsureDetail(b, expected_type).detail);
  PushClassFromStructure(b, cls);
  return {kClass, cls};
}

// Emits classname_to_class(), which throws for an unknown name and for a value of another type.
Type PushConvertedClass(Builder& b, Type expected_type) {
  const Type type = EnsureDetail(b, expected_type);
  if (b.ShouldInjectError(6)) {
    PushExpression(b, kScalar | kObject);
  } else {
    PushExpression(b, type);
  }
  b.Emit(Op::kClassGetC).set_subop(ClassGetCMode::kExplicitConversion);
  return type;
}

// Emits `new T()` as hackc does for a reified type parameter.
Type PushObjectFromStructure(Builder& b, Type expected_type) {
  const ClassIndex cls = ChooseConcreteSubclass(b.state, EnsureDetail(b, expected_type).detail);
  if (b.state.classes[b.state.classes[cls].root].is_reified && !b.ShouldInjectFatalError())
    return {};
  PushClassFromStructure(b, cls);
  b.Emit(Op::kNewObj);
  EmitConstructorCall(b, cls);
  return {kObject, cls};
}

constexpr ExpressionGenerator kObjectExpressions[] = {
    {PushClassConstant, kAny, Feature::kConstants, 6},
    {PushThis, kAny, Feature::kAlways, 4},
    {PushThis, kObject, Feature::kAlways, 20},
    {PushNullThis, kNull, Feature::kNonCanonicalBytecode, 5},
    {PushClone, kObject | kCollection, Feature::kAlways, 4},
    {PushClone, kObject, Feature::kMagicMethods, 10},
    {PushClassName, kString, Feature::kClasses, 12},
    {PushObjectCount, kInt, Feature::kMagicMethods, 3},
    {PushLabelName, kString, Feature::kPost4165Forms, 1},
    {PushFuncCredName, kString, Feature::kNonCanonicalBytecode, 1},
    {PushObjectFromStructure, kObject, Feature::kReified, 10},
    {PushReifiedClass, kClass, Feature::kReified, 15, HhvmVersion::k2026},
    {PushConvertedClass, kClass, Feature::kPointers, 10, HhvmVersion::k2026},
};
constexpr ConditionGenerator kObjectConditions[] = {
    {PushDeclarationExists, Feature::kDynamicNames, 1},
    {PushStaticIsset, Feature::kStatics, 3},
    {PushHasReifiedGenerics, Feature::kReified, 2},
};

}  // namespace

constinit const CodeGeneratorTable kObjectGenerators = {kObjectExpressions, kObjectConditions, {}};

}  // namespace hhfuzz::gen
