// Return statements, and their checks of the return hint and of inout parameters.

#include "generators/code/control/returns.h"

#include "generators/code/code_generator.h"
#include "generators/code/data/ill_typed.h"
#include "generators/code/data/members.h"
#include "generators/code/values.h"
#include "generators/declarations/hints.h"
#include "generators/declarations/type_structures.h"

namespace hhfuzz::gen {
namespace {

// Checks the top of the stack against the return hint. If that is the job of the return itself,
// emits nothing and returns `kind`.
VerifyRetKind CheckResult(Builder& b, VerifyRetKind kind) {
  if (HasCheckedReturns(b.state.instruction_set)) return kind;
  b.Emit(kind == VerifyRetKind::kAll ? Op::kVerifyRetTypeC : Op::kVerifyRetNonNullC);
  return VerifyRetKind::kNone;
}

VerifyRetKind CheckResultAgainstStructure(Builder& b) {
  GeneratorState& state = b.state;
  if (HasOwnGeneric(b) &&
      (b.ShouldViolateHint() || (state.hint_errors_throw && b.random.DrawChance(30)))) {
    b.func.return_hint = MakeTypeVariableHint(state);
    b.may_throw = true;
    PushOwnGeneric(b);
  } else {
    PushResolvedStructure(b, ChooseStructure(state, b.scope, kAny));
  }
  // Without checked returns, this instruction makes the ordinary check too.
  b.Emit(Op::kVerifyRetTypeTS);
  return HasCheckedReturns(state.instruction_set) ? VerifyRetKind::kAll : VerifyRetKind::kNone;
}

// Sometimes pushes a value for a NonNull return, whose precondition is that it is null or passes
// the hint. An arbitrary expression will not do: a string may be a class pointer, which needs a
// conversion, and an injected error may have stored any value in a variable. A soft hint may be
// unrelated to the result's type.
bool TryPushValidResult(Builder& b, const FunctionInfo& func_info) {
  const TypeHint& hint = func_info.result_hint;
  if (!b.state.ShouldUse(Feature::kNonCanonicalBytecode, 10) ||
      hint.flags.has_any({HintFlag::kNullable, HintFlag::kSoft}) ||
      hint.name == b.state.InternName("HH\\this") || func_info.result.may_be(kNull | kClass)) {
    return false;
  }
  if (b.ShouldViolateHint()) {
    b.Emit(Op::kNull);
  } else {
    const ScopedOverride no_errors(b.error_policy, ErrorPolicy::kNoErrors);
    PushNewValue(b, func_info.result);
  }
  return true;
}

// Returns the check that is left to the return instruction.
VerifyRetKind PushHintedResult(Builder& b, const FunctionInfo& func_info) {
  GeneratorState& state = b.state;
  const TypeHint& hint = func_info.result_hint;
  if (HasCheckedReturns(state.instruction_set) && TryPushValidResult(b, func_info))
    return VerifyRetKind::kNonNull;
  const bool violates_hint = b.ShouldViolateHint();
  if (hint.name == state.InternName("HH\\this") && b.scope.has_this && !violates_hint &&
      !((state.hint_errors_throw || b.error_policy == ErrorPolicy::kAllowFatal) &&
        b.random.DrawChance(60))) {
    b.Emit(Op::kThis);
  } else {
    PushExpression(b, violates_hint ? kAny : func_info.result);
    b.may_throw |= hint.name == state.InternName("HH\\this");
  }
  if (state.ShouldUse(Feature::kReified, 30)) return CheckResultAgainstStructure(b);
  const bool checks_only_null = !HasCheckedReturns(state.instruction_set) &&
                                state.ShouldUse(Feature::kNonCanonicalBytecode, 10) &&
                                !hint.flags.has(HintFlag::kNullable) &&
                                !func_info.result.may_be(kNull) && !violates_hint;
  return CheckResult(b, checks_only_null ? VerifyRetKind::kNonNull : VerifyRetKind::kAll);
}

// For a value that may violate the hint. Where returns have a kind, it is a precondition of an
// unchecked one that the value passes. HHBBC relies on that even in code that cannot run.
VerifyRetKind GetWeakestReturnKind(const Builder& b, const FunctionInfo& func_info) {
  return IsEnforced(func_info.result_hint) && HasCheckedReturns(b.state.instruction_set)
             ? VerifyRetKind::kAll
             : VerifyRetKind::kNone;
}

// Returns the check that is left to the return instruction.
VerifyRetKind PushResult(Builder& b, const FunctionInfo& func_info) {
  GeneratorState& state = b.state;
  const bool is_generator = func_info.flags.has(FuncFlag::kGenerator);
  // Without ContGetReturn, a generator must return null.
  if (func_info.is_abstract || (is_generator && !state.HasOpcode(Op::kContGetReturn))) {
    b.Emit(Op::kNull);
    return is_generator ? VerifyRetKind::kNone : GetWeakestReturnKind(b, func_info);
  }
  if (is_generator) {
    PushExpression(b, func_info.flags.has(FuncFlag::kAsync) ? kNull : kScalar);
    return VerifyRetKind::kNone;
  }
  const bool has_hint = IsEnforced(func_info.result_hint);
  if (func_info.purpose == FunctionInfo::Purpose::kReadProperty && b.target_property != nullptr &&
      PushLvalueRead(b, kAny))
    return GetWeakestReturnKind(b, func_info);
  if (!has_hint && func_info.purpose == FunctionInfo::Purpose::kCompute &&
      b.random.DrawChance(50) && PushUntypedOperation(b))
    return VerifyRetKind::kNone;
  // A return without a check does not enforce the hint.
  if (has_hint && (GetWeakestReturnKind(b, func_info) != VerifyRetKind::kNone ||
                   !state.ShouldUse(Feature::kNonCanonicalBytecode, 3))) {
    return PushHintedResult(b, func_info);
  }
  PushExpression(b, has_hint && b.ShouldStoreWrongType() ? kAny : func_info.result);
  // A check without a hint has no effect.
  return !has_hint && state.ShouldUse(Feature::k2026Forms, 10) ? VerifyRetKind::kAll
                                                               : VerifyRetKind::kNone;
}

}  // namespace

void EmitReturn(Builder& b) {
  const FunctionInfo& func_info = *b.func_info;
  ++b.state.line;
  const VerifyRetKind kind = PushResult(b, func_info);
  uint32_t count = 1;
  for (LocalId i = func_info.param_count; i-- > 0;) {
    if (!func_info.is_inout(i)) continue;
    const FunctionInfo::Parameter& param = func_info.params[i];
    const Type declared_type = param.type_on_return;
    if (b.state.IsSubtype(b.GetVariableType(i), declared_type) || b.ShouldViolateHint()) {
      b.EmitLocal(Op::kCGetL, i);
    } else {
      PushNewValue(b, declared_type);
    }
    if (IsEnforced(param.hint)) b.EmitLocal(Op::kVerifyOutType, i);
    ++count;
  }
  b.EmitReturnOf(count, kind);
}

}  // namespace hhfuzz::gen
