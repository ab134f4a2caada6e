// Conditionals, switches and early exits.

#include <algorithm>
#include <vector>

#include "generators/code/code_generator.h"
#include "generators/code/control/returns.h"
#include "generators/code/instruction_sequences.h"
#include "generators/code/values.h"
#include "generators/declarations/functions.h"

namespace hhfuzz::gen {
namespace {

// Emits one arm of a branch. It often reads `condition.variable`, whose type the optimizer has
// refined.
void EmitBranchArm(Builder& b, const Condition& condition) {
  const uint32_t selector = b.random.DrawBelow(100);
  if (condition.variable != kNoLocal) b.MarkRecentlyUsed(condition.variable);
  if (selector < 40 && condition.variable != kNoLocal) {
    const bool may_be_unset = b.GetVariableType(condition.variable).may_be(kUnset);
    const bool is_quiet =
        may_be_unset && (b.error_policy == ErrorPolicy::kNoErrors || b.random.DrawChance(50));
    b.may_throw |= may_be_unset && !is_quiet;
    EmitVarDump(b,
                [&] { b.EmitLocal(is_quiet ? Op::kCGetQuietL : Op::kCGetL, condition.variable); });
  } else if (selector < 55) {
    EmitVariableDump(b, 2);
  } else {
    EmitBlock(b);
  }
}

bool EmitIf(Builder& b) {
  const Label other = b.CreateLabel();
  const Condition condition = PushCondition(b);
  // The more probable outcome usually falls through, because the else arm may be omitted.
  EmitBranch(b, condition, !b.random.DrawChance(condition.probability * 3 / 4 + 20), other);
  EmitBranchArm(b, condition);
  if (b.random.DrawChance(60)) {
    b.BindLabel(other);
    return true;
  }
  const Label end = b.CreateLabel();
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(other);
  EmitBranchArm(b, condition);
  b.BindLabel(end);
  return true;
}

// Emits the bodies of `cases`. Some cases share a body, and some fall through to the next.
void EmitCases(Builder& b, const std::vector<SwitchCase>& cases, const Condition& scrutinee) {
  const Label end = b.CreateLabel();
  const ScopedOverride depth_limit(b.remaining_block_depth, 0);
  for (const SwitchCase& c : cases) {
    if (c.target == cases.back().target && &c != &cases.back()) continue;
    b.BindLabel(c.target);
    const uint32_t selector = b.random.DrawBelow(100);
    if (selector < 20) continue;
    if (selector < 25 && &c == &cases.back() && b.error_policy != ErrorPolicy::kNoErrors) {
      b.Emit(Op::kThrowNonExhaustiveSwitch);
      b.may_throw = true;
    } else if (selector < 65) {
      b.EmitInt(&c - cases.data());
      ConsumeValue(b, kInt);
    } else {
      EmitBranchArm(b, scrutinee);
    }
    if (&c != &cases.back() && b.random.DrawChance(65)) b.EmitJump(Op::kJmp, end);
  }
  b.BindLabel(end);
}

// Emits two paths that each produce a literal, on the stack or in a variable, so that a following
// branch can be threaded.
Condition PushLiteralOnEachPath(Builder& b, Type expected_type) {
  const Label other = b.CreateLabel();
  const Label end = b.CreateLabel();
  const LocalId variable =
      b.random.DrawChance(40) ? b.ChooseTarget(b.type_pinned_variables) : kNoLocal;
  Type type;
  const auto emit_literal = [&] {
    type = PushNewValue(b, expected_type);
    if (variable != kNoLocal) b.EmitStore(variable, type);
  };
  PushOpaqueBool(b, b.random.DrawChance(50));
  b.EmitJump(Op::kJmpZ, other);
  emit_literal();
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(other);
  emit_literal();
  b.BindLabel(end);
  if (variable != kNoLocal) ReadVariable(b, variable);
  return {.value = type.with(expected_type.kinds), .variable = variable};
}

// Returns a variable to switch on: an existing one of `kinds`, or one newly assigned an opaque
// value.
LocalId ChooseScrutinee(Builder& b, ValueKindMask kinds) {
  const LocalId old = b.random.DrawChance(50) ? b.FindVariable(kinds) : kNoLocal;
  const LocalId variable = old != kNoLocal ? old : b.ChooseTarget(b.type_pinned_variables);
  if (old != kNoLocal || variable == kNoLocal) return variable;
  const ScopedOverride opaque_percent(b.opaque_percent, 100);
  b.EmitStore(variable, PushNewValue(b, kinds & kArrayKey));
  return variable;
}

// Redirects some of `cases` to the target of the last one, which is the default.
void RedirectCasesToDefault(Builder& b, std::vector<SwitchCase>& cases) {
  for (SwitchCase& c : cases) {
    if (b.random.DrawChance(15)) c.target = cases.back().target;
  }
}

// Emits a switch as hackc compiles it: consecutive comparisons of one variable with literals.
bool EmitComparisonChain(Builder& b) {
  const LocalId variable = ChooseScrutinee(b, b.random.DrawChance(70) ? kArrayKey | kNull : kAny);
  if (variable == kNoLocal) return false;
  const Type scrutinee = b.GetVariableType(variable);
  Type key(
      b.state.ChooseValueKind(scrutinee.may_be(kArrayKey) ? scrutinee.only(kArrayKey) : kArrayKey),
      0, scrutinee.literal_index);
  const Op default_op = b.random.PickOneOf({Op::kSame, Op::kSame, Op::kNSame, Op::kEq});
  std::vector<SwitchCase> cases(b.random.DrawBetween(3, 5));
  for (SwitchCase& c : cases) {
    c.target = b.CreateLabel();
    if (&c == &cases.back()) break;
    if (b.random.DrawChance(8)) key.kinds = b.state.ChooseValueKind(kScalar);
    key.literal_index = b.random.DrawChance(60) ? key.literal_index % kLiteralCount + 1
                                                : b.state.ChooseLiteralIndexNear(scrutinee);
    const bool variable_first = b.random.DrawChance(75);
    if (variable_first) b.EmitLocal(Op::kCGetL, variable);
    PushScalarLiteral(b, key);
    if (!variable_first) b.EmitLocal(Op::kCGetL2, variable);
    const Op op = b.random.DrawChance(90) ? default_op : Op::kNeq;
    b.Emit(op);
    b.EmitJump(op == Op::kSame || op == Op::kEq ? Op::kJmpNZ : Op::kJmpZ, c.target, 25);
  }
  b.EmitJump(Op::kJmp, cases.back().target);
  EmitCases(b, cases, {.value = scrutinee, .variable = variable});
  return true;
}

Condition PushScrutinee(Builder& b, ValueKindMask kinds) {
  if (b.state.ShouldUse(Feature::kJoins, 25)) return PushLiteralOnEachPath(b, kinds & kScalar);
  const LocalId variable = b.random.DrawChance(65) ? ChooseScrutinee(b, kinds) : kNoLocal;
  if (variable == kNoLocal) return {.value = PushOperand(b, kinds)};
  return {.value = ReadVariable(b, variable), .variable = variable};
}

bool EmitIntSwitch(Builder& b) {
  const Condition scrutinee = PushScrutinee(b, b.random.DrawChance(85) ? kInt : kAny);
  const bool is_bounded = b.random.DrawChance(80);
  std::vector<SwitchCase> cases(is_bounded ? b.random.DrawBetween(3, 5) : 2);
  for (SwitchCase& c : cases) c = {StringId::kNone, b.CreateLabel()};
  RedirectCasesToDefault(b, cases);
  int64_t base = 0;
  if (is_bounded) {
    // `base` is near the literal of `scrutinee`. kMargin keeps the last case value from
    // overflowing.
    constexpr int64_t kMargin = 8;
    base = std::clamp(GetIntLiteral(b.state.ChooseLiteralIndexNear(scrutinee.value)), INT64_MIN + 1,
                      INT64_MAX - kMargin);
    base -= b.random.DrawBelow(2);
  } else {
    b.Emit(Op::kCastBool, Op::kCastInt);
  }
  b.EmitSwitch(Op::kSwitch, cases)
      .set_subop(is_bounded ? SwitchKind::kBounded : SwitchKind::kUnbounded)
      .set_integer(base);
  EmitCases(b, cases, scrutinee);
  return true;
}

bool EmitStringSwitch(Builder& b) {
  const Condition scrutinee =
      PushScrutinee(b, b.random.DrawChance(85) ? kString : kScalar | kClass);
  std::vector<SwitchCase> cases(b.random.DrawBetween(2, 4));
  for (SwitchCase& c : cases) {
    const bool names_class =
        b.state.classes.size() > 1 && b.random.DrawChance(b.state.bias.class_as_string_percent);
    c.name = names_class
                 ? b.state.GetClassName(b.state.ChooseRecentClass())
                 : b.state.names.GetStringLiteral(b.state.ChooseLiteralIndexNear(scrutinee.value));
    c.target = b.CreateLabel();
  }
  cases.back().name = StringId::kNone;
  RedirectCasesToDefault(b, cases);
  b.EmitSwitch(Op::kSSwitch, cases);
  EmitCases(b, cases, scrutinee);
  return true;
}

// Emits `exit` under a condition that is usually false, so that the following code also runs.
template <typename Exit>
void EmitRareExit(Builder& b, Exit exit) {
  if (b.random.DrawChance(b.loop != nullptr ? 80 : 35)) return EmitConditionally(b, exit);
  const Label skip = b.CreateLabel();
  PushOpaqueBool(b, false);
  b.EmitJump(Op::kJmpZ, skip, 99);
  exit();
  b.BindLabel(skip);
}

bool EmitEarlyReturn(Builder& b) {
  if (b.func_info == nullptr || b.caller == nullptr) return false;
  EmitRareExit(b, [&] { EmitReturn(b); });
  return true;
}

bool EmitBreakOrContinue(Builder& b) {
  const Loop* loop = b.loop;
  if (loop == nullptr) return false;
  if (loop->outer != nullptr && b.random.DrawChance(30)) loop = loop->outer;
  if (loop->stack_depth != b.stack_depth()) return false;
  const bool breaks = b.random.DrawChance(50);
  EmitRareExit(b, [&] {
    const uint32_t kept = breaks ? loop->iterators_outside : loop->iterators_inside;
    b.EmitIteratorFrees(kept, b.live_iterators);
    b.EmitJump(Op::kJmp, breaks ? loop->exit : loop->next);
  });
  return true;
}

// Emits code that never executes. It may contain fatal errors and infinite loops, which the
// optimizer must still analyze.
bool EmitDeadBranch(Builder& b) {
  if (b.error_policy == ErrorPolicy::kNoErrors) return false;
  const Label skip = b.CreateLabel();
  const uint32_t selector = b.random.DrawBelow(100);
  if (selector < 10 && b.stack_depth() == 0 && b.live_iterators == 0) {
    b.EmitJump(Op::kJmp, skip);
    b.EmitInt(0);
    b.Emit(Op::kPrint, Op::kPopC);
    b.BindLabel(skip);
    return true;
  }
  if (selector < 80) {
    PushOpaqueBool(b, false);
  } else {
    b.Emit(Op::kFalse);
  }
  b.EmitJump(Op::kJmpZ, skip, 99);
  const ScopedOverride policy_override(b.error_policy, ErrorPolicy::kAllowFatal);
  const ScopedOverride cannot_throw(b.may_throw, false);
  const ScopedOverride no_new_functions(b.state.instruction_limit, 0);
  const uint32_t terminator = b.random.DrawBelow(100);
  const Label head = b.CreateLabel();
  if (terminator < 25) b.BindLoopHeader(head);
  if (terminator >= 10) EmitStatement(b);
  if (terminator < 25) {
    b.EmitJump(Op::kJmp, head);
  } else if (terminator < 40) {
    b.Emit(Op::kStaticAnalysisError);
  } else if (terminator < 85) {
    PushNewValue(b, kString);
    b.Emit(Op::kFatal).set_subop(b.random.PickEnumUpTo(FatalOp::kRuntimeOmitFrame));
  }
  b.BindLabel(skip);
  return true;
}

// Emits blocks that contain only a jump, in an order that differs from execution order.
bool EmitJumpChain(Builder& b) {
  const Label first = b.CreateLabel();
  const Label second = b.CreateLabel();
  const Label end = b.CreateLabel();
  b.AddEdge(second, 100);
  b.EmitJump(Op::kJmp, first);
  b.BindLabel(second);
  if (b.random.DrawChance(50)) EmitBlock(b);
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(first);
  b.EmitJump(Op::kJmp, second);
  b.BindLabel(end);
  return true;
}

Type PushConditionAsBool(Builder& b, Type /*expected_type*/) {
  if (!PushCondition(b).value.is(kBool)) b.Emit(Op::kCastBool);
  return kBool;
}

// Emits `&&` or `||`. Each path pushes a constant, which the following branch tests again.
Condition PushShortCircuit(Builder& b) {
  if (b.remaining_expression_depth == 0 && b.random.DrawChance(70)) return {};
  const Label decided = b.CreateLabel();
  const Label end = b.CreateLabel();
  const bool is_or = b.random.DrawChance(50);
  const Condition first = PushCondition(b);
  EmitBranch(b, first, is_or, decided);
  if (b.random.DrawChance(50)) {
    const Condition second = PushCondition(b);
    EmitBranch(b, second, is_or, decided);
    b.Emit(is_or ? Op::kFalse : Op::kTrue);
  } else {
    PushConditionAsBool(b, kBool);
  }
  b.EmitJump(Op::kJmp, end);
  b.BindLabel(decided);
  b.Emit(is_or ? Op::kTrue : Op::kFalse);
  b.BindLabel(end);
  return {.value = kBool, .variable = first.variable};
}

Condition PushPathConstantCondition(Builder& b) {
  constexpr absl::string_view kPredicates[] = {"is_null", "is_bool", "is_int", "boolval"};
  const bool is_argument = b.state.ShouldUse(Feature::kLibrary, 35);
  if (is_argument) b.EmitFrame();
  const Condition condition =
      PushLiteralOnEachPath(b, b.random.DrawChance(70) ? kBool | kNull : kScalar);
  if (is_argument) {
    // Today's library lacks the last one.
    b.EmitLibraryCall(
        kPredicates[b.random.DrawBelow(b.state.HasFeature(Feature::k2026Forms) ? 3 : 4)], 1);
  } else if (b.random.DrawChance(25)) {
    b.Emit(Op::kIsTypeC).set_subop(IsTypeOp::kNull);
  }
  return {.value = kScalar, .variable = condition.variable};
}

// Passes the condition through a variable or a Dup before the branch.
Condition PushStoredCondition(Builder& b) {
  const Condition condition = PushCondition(b);
  const LocalId variable =
      b.ChooseTarget(b.type_pinned_variables | GetVariableBit(condition.variable));
  if (variable == kNoLocal || b.random.DrawChance(30)) {
    b.Emit(Op::kDup);
    ConsumeValue(b, condition.variable == kNoLocal ? condition.value : Type());
    return condition;
  }
  b.EmitStore(variable, condition.value);
  b.EmitLocal(Op::kCGetL, variable);
  return condition;
}

// Overwrites the tested variable before the branch, which invalidates the type refinement.
Condition PushStaleCondition(Builder& b) {
  const Condition condition = PushCondition(b);
  const LocalId variable = condition.variable;
  if (variable == kNoLocal || !b.IsWritable(variable)) return condition;
  b.EmitStore(
      variable,
      PushNewValue(b, b.random.DrawChance(50) ? kScalar : b.GetVariableType(variable).with(kNull)));
  return {.value = condition.value, .variable = variable};
}

// Pushes an extra cell below the condition, and removes it just before the branch.
Condition PushConditionAboveCell(Builder& b) {
  if (b.random.DrawChance(50)) {
    b.Emit(Op::kNullUninit);
    const Condition condition =
        b.random.DrawChance(30) ? PushPathConstantCondition(b) : PushCondition(b);
    b.Emit(Op::kPopU2);
    return condition;
  }
  const Temporary result(b);
  const Type lower_type = b.random.DrawChance(30) ? Type() : PushExpression(b, kAny);
  if (!lower_type) b.Emit(Op::kNullUninit);
  const Condition condition =
      b.random.DrawChance(30) ? PushPathConstantCondition(b) : PushCondition(b);
  result.EmitStore();
  b.Emit(lower_type ? Op::kPopC : Op::kPopU);
  result.EmitLoad();
  return condition;
}

constexpr ExpressionGenerator kBranchExpressions[] = {
    {PushConditionAsBool, kBool, Feature::kAlways, 90}};
constexpr ConditionGenerator kBranchConditions[] = {
    {PushShortCircuit, Feature::kBranches, 10},
    {PushPathConstantCondition, Feature::kJoins, 7},
    {PushConditionAboveCell, Feature::kNonCanonicalBytecode, 5},
    {PushStoredCondition, Feature::kNonCanonicalBytecode, 3},
    {PushStaleCondition, Feature::kNonCanonicalBytecode, 3},
};
constexpr StatementGenerator kBranchStatements[] = {
    {EmitIf, Feature::kBranches, 30, kNeedsBlockDepth},
    {EmitIntSwitch, Feature::kSwitches, 4, kNeedsBlockDepth},
    {EmitStringSwitch, Feature::kSwitches, 3, kNeedsBlockDepth},
    {EmitComparisonChain, Feature::kSwitches, 6, kNeedsBlockDepth},
    {EmitEarlyReturn, Feature::kBranches, 8, kNeedsEmptyStack},
    {EmitBreakOrContinue, Feature::kBranches, 14},
    {EmitDeadBranch, Feature::kInjectedErrors, 3, kNeedsBlockDepth},
    {EmitJumpChain, Feature::kNonCanonicalBytecode, 2, kNeedsBlockDepth},
};

}  // namespace

constinit const CodeGeneratorTable kBranchGenerators = {kBranchExpressions, kBranchConditions,
                                                        kBranchStatements};

}  // namespace hhfuzz::gen
