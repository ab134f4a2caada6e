// Accesses to elements, properties, static properties and globals.

#include "generators/code/data/members.h"

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/lvalue_path.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

using AccessKind = LvaluePath::AccessKind;

Type PushQuietRead(Builder& b, Type expected_type) {
  LvaluePath path(b, AccessKind::kQuietRead);
  if (!expected_type.may_be(kNull) || !path.ChooseLvalue(expected_type)) return {};
  path.PushOperands();
  path.EmitQuery(QueryMOp::kCGetQuiet);
  return path.type().with(path.may_be_missing() ? kNull : 0);
}

Condition PushMemberIsset(Builder& b) {
  LvaluePath path(b, AccessKind::kQuietRead);
  if (!path.ChooseLvalue(kAny)) return {};
  path.PushOperands();
  path.EmitQuery(QueryMOp::kIsset);
  return {.value = kBool};
}

// Consumes the `result` of a write to `path`, and sometimes prints the root of `path`.
void ConsumeWriteResult(Builder& b, LvaluePath& path, Type result) {
  ConsumeValue(b, b.random.DrawChance(20) ? result : Type());
  if (b.random.DrawChance(30)) path.EmitRootDump();
}

bool EmitMemberAssignment(Builder& b) {
  LvaluePath path(b, AccessKind::kWrite);
  if (!path.ChooseLvalue(kAny)) return false;
  path.PushOperands();
  // Little other code depends on the type of `b.target_property`, and violating its hint may only
  // warn.
  const bool changes_type = path.may_change_type()
                                ? b.random.DrawChance(50)
                                : b.target_property != nullptr && b.ShouldInjectError(3);
  const bool is_wrong_type = changes_type || b.ShouldStoreWrongType();
  const bool may_be_fatal = path.is_property() &&
                            b.state.program->options.check_prop_type_hints > 2 &&
                            b.error_policy != ErrorPolicy::kAllowFatal;
  const Type value = PushExpression(b, is_wrong_type && !may_be_fatal ? kAny : path.type());
  path.EmitSet(value);
  ConsumeWriteResult(b, path, value);
  return true;
}

// Decides whether to update an lvalue regardless of its type. Usually true inside a template.
bool ShouldUpdateAnyType(Builder& b) {
  return b.ShouldInjectError() ||
         ((b.target_property != nullptr || b.prefers_recent_variables()) &&
          b.error_policy != ErrorPolicy::kNoErrors && b.random.DrawChance(75));
}

bool EmitMemberCompoundAssignment(Builder& b) {
  LvaluePath path(b, AccessKind::kUpdate);
  if (!path.ChooseLvalue(ShouldUpdateAnyType(b) ? kAny : b.random.DrawChance(70) ? kNum : kString))
    return false;
  path.PushOperands();
  const CompoundAssignment update = PushCompoundOperand(b, path.type());
  path.EmitSetOp(update.op, update.result);
  ConsumeWriteResult(b, path, update.result);
  return true;
}

bool EmitMemberIncDec(Builder& b) {
  LvaluePath path(b, AccessKind::kUpdate);
  if (!path.ChooseLvalue(ShouldUpdateAnyType(b) ? kAny : kNum)) return false;
  path.PushOperands();
  b.may_throw |= !path.type().is(kNum);
  path.EmitIncDec(b.random.PickEnumUpTo(IncDecOp::kPostDec));
  ConsumeWriteResult(b, path, path.type());
  return true;
}

bool EmitMemberUnset(Builder& b) {
  LvaluePath path(b, AccessKind::kRemove);
  if (!path.ChooseLvalue(kAny)) return false;
  path.PushOperands();
  path.EmitUnset();
  if (b.random.DrawChance(30)) path.EmitRootDump();
  return true;
}

constexpr ExpressionGenerator kMemberExpressions[] = {
    {PushLvalueRead, kAny, Feature::kMembers, 20},
    {PushQuietRead, kAny, Feature::kMembers, 6},
};
constexpr ConditionGenerator kMemberConditions[] = {{PushMemberIsset, Feature::kMembers, 12}};
constexpr StatementGenerator kMemberStatements[] = {
    {EmitMemberAssignment, Feature::kMembers, 40},
    {EmitMemberCompoundAssignment, Feature::kMembers, 16},
    {EmitMemberIncDec, Feature::kMembers, 10},
    {EmitMemberUnset, Feature::kMembers, 6},
    {EmitLvalueRead, Feature::kMembers, 10},
};

}  // namespace

Type PushLvalueRead(Builder& b, Type expected_type) {
  LvaluePath path(b, AccessKind::kRead);
  if (!path.ChooseLvalue(expected_type)) return {};
  path.PushOperands();
  path.EmitQuery(path.is_variable_element() && b.state.ShouldUse(Feature::kInout, 10)
                     ? QueryMOp::kInOut
                     : QueryMOp::kCGet);
  return path.type();
}

bool EmitLvalueRead(Builder& b) {
  const Type type = PushLvalueRead(b, kAny);
  if (type) ConsumeValue(b, type);
  return static_cast<bool>(type);
}

bool EmitLvalueMutation(Builder& b) {
  const auto change =
      b.random.PickOneOf({EmitMemberAssignment, EmitMemberAssignment, EmitMemberAssignment,
                          EmitMemberAssignment, EmitMemberCompoundAssignment,
                          EmitMemberCompoundAssignment, EmitMemberIncDec, EmitMemberUnset});
  return change(b) || EmitMemberAssignment(b);
}

constinit const CodeGeneratorTable kMemberGenerators = {kMemberExpressions, kMemberConditions,
                                                        kMemberStatements};

}  // namespace hhfuzz::gen
