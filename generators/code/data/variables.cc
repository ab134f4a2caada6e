// Reading, writing, copying and unsetting variables, and printing values.

#include "generators/code/code_generator.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"

namespace hhfuzz::gen {
namespace {

Type PushFreshValue(Builder& b, Type expected_type) { return PushNewValue(b, expected_type); }

Type ReadMaybeUnset(Builder& b, Type expected_type) {
  const LocalId variable = b.FindVariable(expected_type.with(kUnset));
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable);
  if (type.is(kUnset) && b.random.DrawChance(80)) return {};
  if (expected_type.may_be(kNull) && b.random.DrawChance(50)) {
    b.EmitLocal(Op::kCGetQuietL, variable);
    return type.may_be(kUnset) ? type.without(kUnset).with(kNull) : type;
  }
  if (b.error_policy == ErrorPolicy::kNoErrors) return {};
  b.EmitLocal(Op::kCGetL, variable);
  b.may_throw |= type.may_be(kUnset);
  return type.is(kUnset) ? expected_type : type.without(kUnset);
}

Type PushMovedVariable(Builder& b, Type expected_type) {
  const LocalId variable =
      b.FindVariable(expected_type, b.locked_variables | b.type_pinned_variables);
  if (variable == kNoLocal || !b.IsCertainlySet(variable)) return {};
  const Type type = b.GetVariableType(variable);
  b.EmitLocal(Op::kPushL, variable);
  b.RecordAssignment(variable, kUnset);
  return type;
}

Type ReadAsCell(Builder& b, Type expected_type) {
  const LocalId variable = b.FindVariable(expected_type);
  if (variable == kNoLocal || !b.IsCertainlySet(variable)) return {};
  b.EmitLocal(Op::kCUGetL, variable);
  b.Emit(Op::kCGetCUNop);
  return b.GetVariableType(variable);
}

Type PushAssignment(Builder& b, Type expected_type) {
  const LocalId variable = b.ChooseTarget(b.type_pinned_variables);
  if (variable == kNoLocal) return {};
  const Type type = PushExpression(b, expected_type);
  b.EmitLocal(Op::kSetL, variable);
  b.RecordAssignment(variable, type);
  return type;
}

// Returns a writable variable of `kinds` for `++` or a compound assignment, or of any type after an
// injected error.
LocalId ChooseUpdateTarget(Builder& b, ValueKindMask kinds) {
  if (b.ShouldInjectError()) return b.FindWritable(kAny | kUnset);
  const bool may_be_other = b.error_policy != ErrorPolicy::kNoErrors && b.random.DrawChance(60);
  const LocalId variable = b.FindWritable(may_be_other ? kinds | kNull | kBool : kinds);
  if (variable != kNoLocal && !b.GetVariableType(variable).is(kinds)) {
    if (!b.GetVariableType(variable).may_be(kinds) && b.random.DrawChance(80)) return kNoLocal;
    b.may_throw = true;
  }
  return variable;
}

Type PushIncDec(Builder& b, Type expected_type) {
  const LocalId variable = ChooseUpdateTarget(b, expected_type.kinds & kNum);
  if (variable == kNoLocal) return {};
  const IncDecOp op = b.random.PickEnumUpTo(IncDecOp::kPostDec);
  b.EmitLocal(Op::kIncDecL, variable).set_subop(op);
  const Type type = b.GetVariableType(variable).without(kUnset);
  return type ? type : expected_type;
}

Type UpdateVariable(Builder& b, LocalId variable) {
  const CompoundAssignment update = PushCompoundOperand(b, b.GetVariableType(variable));
  b.EmitLocal(Op::kSetOpL, variable).set_subop(update.op);
  if (!update.result.may_be(kUnset)) b.RefineType(variable, update.result);
  return update.result;
}

Type PushConcatAssignment(Builder& b, Type /*expected_type*/) {
  const LocalId variable = b.FindWritable(kString);
  return variable != kNoLocal ? UpdateVariable(b, variable) : Type();
}

// Inside a loop, usually keeps the type of `variable`, which earlier code of the loop assumes.
Type ChooseAssignedType(Builder& b, LocalId variable) {
  const Type old = b.GetVariableType(variable).without(kUnset);
  const bool is_pinned = (b.type_pinned_variables & GetVariableBit(variable)) != 0;
  if (old && b.random.DrawChance(is_pinned ? 75 : 30)) return old;
  return b.random.DrawChance(70) ? kAny : ChooseType(b);
}

bool EmitAssignment(Builder& b) {
  const LocalId variable = b.ChooseTarget();
  if (variable == kNoLocal) return false;
  b.EmitStore(variable, PushExpression(b, ChooseAssignedType(b, variable)));
  return true;
}

bool EmitVariableCopy(Builder& b) {
  const LocalId source = b.FindVariable(kAny);
  if (source == kNoLocal) return false;
  uint32_t excluded = GetVariableBit(source) | b.type_pinned_variables;
  do {
    const LocalId target = b.ChooseTarget(excluded);
    if (target == kNoLocal) break;
    b.EmitStore(target, ReadVariable(b, source));
    excluded |= GetVariableBit(target);
  } while (b.random.DrawChance(30));
  return excluded != (GetVariableBit(source) | b.type_pinned_variables);
}

bool EmitSwap(Builder& b) {
  const LocalId first = b.FindWritable(kAny);
  const LocalId second = b.FindVariable(kAny, b.locked_variables | GetVariableBit(first));
  if (second == kNoLocal) return false;
  const Type first_type = ReadVariable(b, first);
  b.EmitStore(first, ReadVariable(b, second));
  b.EmitStore(second, first_type);
  return true;
}

// Emits `$x = $x op y` or `$x = vec[$x]`, so that the new value depends on the previous value.
bool EmitAccumulation(Builder& b) {
  const bool is_string = b.state.ShouldUse(Feature::kStrings, 35);
  const Type operand_type = !is_string                ? kAny
                            : b.random.DrawChance(60) ? ChooseStringable(b)
                                                      : ChooseConcatenatedKinds(b);
  const LocalId variable = b.FindOperand(operand_type, b.locked_variables);
  if (variable == kNoLocal) return false;
  const Type type = b.GetVariableType(variable);
  if (is_string) {
    PushStringable(b);
    b.EmitLocal(Op::kCGetL2, variable);
    b.Emit(Op::kConcat);
    b.may_throw |= !type.is(kArrayKey);
    b.EmitStore(variable, kString);
  } else if (type.is(kNum) && b.random.DrawChance(85)) {
    const Type right = PushOperand(b, type.kinds);
    b.EmitLocal(Op::kCGetL2, variable);
    b.Emit(b.random.PickOneOf({Op::kAdd, Op::kSub, Op::kMul}));
    b.EmitStore(variable, type.kinds | (right.kinds & kNum));
  } else {
    ReadVariable(b, variable);
    b.EmitPopping(Op::kNewVec, 1);
    b.EmitStore(variable,
                MakeSingletonType(b.state, kVec, type.is(kUnset) ? kAny : type.without(kUnset)));
  }
  return true;
}

bool EmitCompoundAssignment(Builder& b) {
  const LocalId variable = ChooseUpdateTarget(b, kNum | kString);
  if (variable == kNoLocal) return false;
  UpdateVariable(b, variable);
  b.Emit(Op::kPopC);
  return true;
}

bool EmitIncDec(Builder& b) {
  if (!PushIncDec(b, kNum)) return false;
  b.Emit(Op::kPopC);
  return true;
}

bool EmitUnset(Builder& b) {
  const LocalId variable = b.FindVariable(kAny | kUnset, b.locked_variables);
  if (variable == kNoLocal) return false;
  b.EmitLocal(Op::kUnsetL, variable);
  b.RecordAssignment(variable, kUnset);
  return true;
}

// Assigns a variable on one of two paths, so that it is possibly unset or has a union type.
bool AssignOnOnePath(Builder& b) {
  const LocalId variable = b.ChooseTarget();
  if (variable == kNoLocal) return false;
  const Label skip = b.CreateLabel();
  PushOpaqueBool(b, b.random.DrawChance(40));
  b.EmitJump(Op::kJmpNZ, skip);
  b.EmitStore(variable, PushLeaf(b, ChooseAssignedType(b, variable)));
  b.BindLabel(skip);
  return true;
}

bool DumpExpression(Builder& b) {
  EmitVarDump(b, [&] { PushExpression(b, kAny); });
  return true;
}

bool EmitRandomVariableDump(Builder& b) {
  if (b.FindVariable(kAny) == kNoLocal) return false;
  EmitVariableDump(b, b.random.DrawBetween(1, 3));
  return true;
}

bool EmitEcho(Builder& b) {
  PushOperand(b, kArrayKey);
  b.Emit(Op::kPrint, Op::kPopC);
  return true;
}

// Emits an expression whose result is unused. An optimizer may remove it, but must preserve its
// errors and side effects.
bool EmitUnusedExpression(Builder& b) {
  const ScopedOverride error_rate(b.state.errors_per_mille, b.state.errors_per_mille * 4);
  if (b.random.DrawChance(25) && ReadMaybeUnset(b, kAny)) {
    b.Emit(Op::kPopC);
  } else {
    PushExpression(b, kAny);
    b.Emit(Op::kPopC);
  }
  return true;
}

// Emits one small statement at a high error rate, so that it probably contains exactly one injected
// error.
bool EmitInvalidStatement(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const ScopedOverride error_rate(b.state.errors_per_mille, 300);
  const ScopedOverride depth_limit(b.remaining_block_depth, 0);
  const ScopedOverride no_new_functions(b.state.instruction_limit, 0);
  EmitStatement(b);
  return true;
}

Condition PushTruthinessTest(Builder& b) {
  const bool is_quiet = b.ShouldReadUnset();
  const LocalId variable = b.FindVariable(is_quiet ? kAny | kUnset : kAny);
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable);
  b.EmitLocal(is_quiet ? Op::kCGetQuietL : Op::kCGetL, variable);
  return {.value = kAny, .variable = variable, .if_true = type.without(kNull | kUnset)};
}

Condition PushIsset(Builder& b) {
  const LocalId variable = b.FindVariable(kAny | kUnset);
  if (variable == kNoLocal) return {};
  const Type type = b.GetVariableType(variable);
  if (b.random.DrawChance(25)) {
    b.EmitLocal(Op::kIsUnsetL, variable);
    return {kBool, variable, type.only(kUnset), type.without(kUnset)};
  }
  b.EmitLocal(Op::kIssetL, variable);
  return {kBool, variable, type.without(kNull | kUnset), type.only(kNull | kUnset)};
}

constexpr ExpressionGenerator kVariableExpressions[] = {
    {PushFreshValue, kAny, Feature::kAlways, 8},

    {ReadMaybeUnset, kAny, Feature::kUnsetLocals, 5},
    {PushMovedVariable, kAny, Feature::kUnsetLocals, 2},
    {ReadAsCell, kAny, Feature::kNonCanonicalBytecode, 1},
    {PushAssignment, kAny, Feature::kAlways, 3},
    {PushIncDec, kNum, Feature::kArithmetic, 5},
    {PushConcatAssignment, kString, Feature::kStrings, 3},
};
constexpr ConditionGenerator kVariableConditions[] = {
    {PushTruthinessTest, Feature::kAlways, 18},
    {PushIsset, Feature::kUnsetLocals, 8},
};
constexpr StatementGenerator kVariableStatements[] = {
    {EmitAssignment, Feature::kAlways, 50},
    {EmitVariableCopy, Feature::kAlways, 8},
    {EmitSwap, Feature::kNonCanonicalBytecode, 2},
    {EmitAccumulation, Feature::kAlways, 8},
    {EmitCompoundAssignment, Feature::kArithmetic, 10},
    {EmitIncDec, Feature::kArithmetic, 10},
    {EmitUnset, Feature::kUnsetLocals, 3},
    {AssignOnOnePath, Feature::kJoins, 10},
    {DumpExpression, Feature::kAlways, 26},
    {EmitRandomVariableDump, Feature::kAlways, 10},
    {EmitEcho, Feature::kAlways, 5},
    {EmitUnusedExpression, Feature::kAlways, 10},
    {EmitInvalidStatement, Feature::kInjectedErrors, 12, kNeedsBlockDepth},
};

}  // namespace

constinit const CodeGeneratorTable kVariableGenerators = {kVariableExpressions, kVariableConditions,
                                                          kVariableStatements};

}  // namespace hhfuzz::gen
