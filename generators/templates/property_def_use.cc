// A def-use template for one property: code that writes it, and code that reads it. A write that
// the optimizer's property inference misses is observable only if a read follows.

#include "generators/code/call_emitter.h"
#include "generators/code/code_generator.h"
#include "generators/code/data/members.h"
#include "generators/code/instruction_sequences.h"
#include "generators/declarations/classes.h"
#include "generators/declarations/functions.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/members.h"

namespace hhfuzz::gen {
namespace {

const Member* DeclareTargetProperty(Builder& b, ClassIndex owner) {
  const auto kind = b.state.ShouldUse(Feature::kStatics, 45) ? Member::Kind::kStaticProperty
                                                             : Member::Kind::kProperty;
  // Declare up to two more private properties. A write with a dynamic name must widen their types
  // too.
  for (uint32_t count = b.random.DrawBelow(3); count > 0; --count) {
    DeclareProperty(b, kind, owner, Attr::kPrivate, kScalar);
  }
  const ClassInfo& info = b.state.classes[owner];
  const Attr visibility =
      b.random.DrawChance(info.shares_trait                 ? 25
                          : kind == Member::Kind::kProperty ? 75
                                                            : 50)
          ? Attr::kPrivate
          : b.random.PickOneOf({Attr::kProtected, Attr::kPublic, Attr::kPublic});
  return DeclareProperty(b, kind, owner, visibility, b.random.DrawChance(35) ? kVec | kDict : kAny);
}

// Defines a method that writes or reads `target_property`. Its optional parameter is a value for
// the property, or another instance of the owner.
const FunctionInfo& DefineAccessor(Builder& b, const Member& target_property,
                                   FunctionInfo::Purpose purpose) {
  const bool is_getter = purpose == FunctionInfo::Purpose::kReadProperty;
  const bool is_static = target_property.kind == Member::Kind::kStaticProperty;
  FunctionInfo signature = {.result = is_getter ? target_property.type : kNull,
                            .purpose = purpose,
                            .target_property = &target_property};
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < (is_static ? 0 : 30) || (selector >= 70 && !is_getter)) {
    signature.params[0].type =
        selector < 30 ? Type(kObject, target_property.owner) : target_property.type;
    signature.params[0].hint = ChooseHint(b.state, signature.params[0].type);
    signature.param_count = signature.required_count = 1;
  }
  const auto kind = b.random.DrawChance(is_static ? 75 : 10) ? FunctionInfo::Kind::kStaticMethod
                                                             : FunctionInfo::Kind::kMethod;
  return b.state.func_infos[DefineMethod(b, signature, kind, target_property.owner, Attr::kPublic)];
}

// Stores instances of `cls` in variables, so that the following calls share their receivers.
void StoreObjects(Builder& b, ClassIndex cls) {
  for (uint32_t count = b.random.PickOneOf({1U, 1U, 2U}); count > 0; --count) {
    const LocalId variable = b.ChooseTarget(b.type_pinned_variables);
    if (variable != kNoLocal) b.EmitStore(variable, PushNewObject(b, cls));
  }
}

bool EmitPropertyDefUseTemplate(Builder& b) {
  if (!b.CanDefineFunction() || b.trip_count > 1 || b.target_property != nullptr) return false;
  const ClassIndex owner = ChooseOwner(b, ChooseClass(b));
  const Member* target_property = DeclareTargetProperty(b, owner);
  if (target_property == nullptr) return false;
  if (target_property->kind == Member::Kind::kProperty) StoreObjects(b, owner);
  if (b.state.CanAccess(b.scope.cls, owner, target_property->visibility) &&
      b.random.DrawChance(60)) {
    // The property is accessible, so emit the accesses inline instead of in methods.
    const ScopedOverride target_override(b.target_property, target_property);
    EmitStatement(b, EmitLvalueMutation);
    EmitStatement(b, EmitLvalueRead);
    return true;
  }
  const FunctionInfo& setter =
      DefineAccessor(b, *target_property, FunctionInfo::Purpose::kWriteProperty);
  const FunctionInfo& getter =
      DefineAccessor(b, *target_property, FunctionInfo::Purpose::kReadProperty);
  const ScopedOverride recency_override(b.recent_variable_percent, 90);
  const ScopedOverride depth_limit(b.remaining_expression_depth, 0);
  for (const FunctionInfo* func_info : {&setter, &getter}) {
    for (uint32_t count = b.random.PickOneOf({1U, 1U, 2U}); count > 0; --count) {
      const Type result = EmitCallTo(b, *func_info, owner, kNoInstr, false);
      ConsumeValue(b, func_info == &getter ? result : Type());
    }
  }
  return true;
}

constexpr StatementGenerator kPropertyStatements[] = {
    {EmitPropertyDefUseTemplate, Feature::kClasses, 16, kNeedsBlockDepth}};

}  // namespace

constinit const CodeGeneratorTable kPropertyTemplates = {{}, {}, kPropertyStatements};

}  // namespace hhfuzz::gen
