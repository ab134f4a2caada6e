// Instance tests, `is` and `as`, assertions, and the checks of type hints.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/ops/ops.h"
#include "evaluator/types/assertions.h"
#include "evaluator/types/generics.h"
#include "evaluator/types/hints.h"
#include "evaluator/types/type_structure.h"

namespace hhfuzz::eval {
namespace {

bool CheckIsStructure(Machine& m, const Value& type) {
  return type.is_dict() || m.Fatal("Type structure must be a darray");
}

// Whether `type` is resolved in the frame's class, so that `self` and `parent` in it are defined.
bool NeedsClassContext(TypeStructure type) {
  using enum TypeKind;
  const auto is_needed_in = [&](absl::string_view field) {
    return std::ranges::any_of(
        type.List(field), [](const Value& part) { return NeedsClassContext(TypeStructure(part)); });
  };
  if (type.kind() == kUnresolved)
    return absl::EqualsIgnoreCase(type.Text("classname"), "HH\\this") ||
           is_needed_in("generic_types");
  if (type.kind() == kUnion || type.kind() == kRecursiveUnion) return is_needed_in("union_types");
  static constexpr TypeKind kKindsWithoutParts[] = {
      kNull,    kVoid,     kInt,   kBool,    kFloat,   kString, kResource, kNum,    kArrayKey,
      kNothing, kNoReturn, kMixed, kDynamic, kTypeVar, kEnum,   kNonNull,  kObject, kXhp};
  return !std::ranges::contains(kKindsWithoutParts, type.kind());
}

// Resolves the type on top of the stack, with the `holes` cells under it. Uninit if a name in it
// is undefined, and `error` says which.
Value ResolveTop(Machine& m, uint32_t holes, bool is_tested, std::string& error) {
  for (uint32_t depth = 0; depth <= holes; ++depth) HH_DO(CheckIsStructure(m, m.Top(depth)));
  const bool has_context = !m.semantics().plain_structures_lack_class_context ||
                           NeedsClassContext(TypeStructure(m.Top()));
  const LinkedClass* scope = has_context ? m.frame->scope : nullptr;
  const LinkedClass* late_bound = has_context ? m.frame->late_bound() : nullptr;
  return ResolveType(m, m.Top(), {scope, late_bound, {m.sp - 1 - holes, holes}, is_tested}, error);
}

Value RequireResolvedTop(Machine& m, uint32_t holes, bool is_tested) {
  std::string error;
  HH_TRY(type, ResolveTop(m, holes, is_tested, error));
  if (type.is_uninit()) return m.Fatal(error);
  return type;
}

}  // namespace

Flow ExecInstanceOf(Machine& m, const Instr& instr) {
  const LinkedClass* cls = nullptr;
  const uint32_t operands = instr.info().fixed_inputs;
  const Value& value = m.Top(operands - 1);
  if (instr.op() == Op::kInstanceOfD) {
    cls = m.definitions.FindClass(m.string(instr.class_name()));
  } else if (instr.op() == Op::kIsLateBoundCls) {
    cls = m.frame->late_bound();
    if (cls == nullptr) return m.Fatal("Cannot use 'this' outside of a class");
    if (cls->is(Attr::kTrait)) {
      return m.Fatal(R"("is" and "as" operators cannot be used with a trait)");
    }
  } else if (m.Top().is_string()) {
    cls = m.definitions.FindClass(m.Top().as_string());
  } else {
    cls = LateBoundIn(m.Top());
    if (cls == nullptr) return m.Fatal("Class name must be a valid object or a string");
  }
  return PushResult(m, operands, cls != nullptr ? IsInstance(m, value, *cls) : false);
}

Flow ExecIsTypeStruct(Machine& m, const Instr& instr) {
  HH_DO(CheckIsStructure(m, m.Top()));
  if (m.semantics().type_structure_operands_are_valid && !TypeStructure(m.Top()).Has("kind"))
    return m.EndInUndefinedBehavior(instr, "the type structure has no kind");
  if (instr.subop<TypeStructResolveOp>() == TypeStructResolveOp::kResolve) {
    std::string error;
    HH_TRY(resolved, ResolveTop(m, 0, true, error));
    if (resolved.is_uninit()) return PushResult(m, 2, false);
    m.Top() = std::move(resolved);
  }
  const TypeStructure type(m.Top());
  HH_DO(CheckTestable(m, type));
  const bool is_shallow = instr.enforce_kind() == TypeStructEnforceKind::kShallow;
  return PushResult(m, 2, IsOfType(m, m.Top(1), type, is_shallow));
}

Flow ExecThrowAs(Machine& m, const Instr& instr) {
  HH_TRY(resolved, RequireResolvedTop(m, 0, true));
  const TypeStructure type(resolved);
  HH_DO(CheckTestable(m, type));
  Mismatch mismatch;
  HH_TRY(matches, IsOfType(m, m.Top(1), type, false, &mismatch));
  if (*matches) return m.EndInUndefinedBehavior(instr, "the value has the type");
  const std::string message =
      absl::StrCat("Expected ", mismatch.expected, mismatch.path.empty() ? "" : " at ",
                   mismatch.path, ", got ", mismatch.given);
  if (instr.subop<AsTypeStructExceptionKind>() == AsTypeStructExceptionKind::kError) {
    if (!m.semantics().typed_local_errors_are_recoverable) return m.Fatal(message);
    return ArgumentError(m, m.frame, "Typed local assignment: " + message);
  }
  return m.Throw("TypeAssertionException", message);
}

Flow ExecCombineTypes(Machine& m, const Instr& instr) {
  return m.Replace(instr.count(), RequireResolvedTop(m, instr.count() - 1, false));
}

Flow ExecAssert(Machine& m, const Instr& instr) {
  const Value& value =
      instr.op() == Op::kAssertRATL ? m.frame->locals[instr.local()] : m.Top(instr.stack_slot());
  const AssertedType type = instr.asserted_type();
  if (HoldsAssertion(m, value, type)) return Flow::kNext;
  return m.EndInUndefinedBehavior(
      instr,
      absl::StrCat("expected ", NameOfAssertedBits(type.bits), m.pool().text(type.class_name),
                   ", got ", value.is_counted() ? "a counted " : "", DescribeType(value)));
}

Flow ExecVerifyParam(Machine& m, const Instr& instr) {
  const LocalId param = instr.local();
  if (instr.op() == Op::kVerifyParamTypeTS) {
    const Value type = m.Pop();
    const Value& local = m.frame->locals[param];
    return CheckIsStructure(m, type) &&
           CheckReifiedHint(m, local.is_uninit() ? Value::Null() : local, type, param);
  }
  const std::vector<TypeCheck>& checks = m.frame->func->param_checks;
  if (param >= checks.size() || Has(checks[param].always_passing, m.Top())) return Flow::kNext;
  if (instr.op() == Op::kVerifyOutType) return CheckInOutResult(m, checks[param], m.Top(), param);
  return CheckArgument(m, GetCheckedCallee(*m.frame), checks[param], m.Top(), param);
}

Flow ExecVerifyResult(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kVerifyRetNonNullC) {
    return !m.Top().is_null() || RefuseResult(m, m.frame->func->return_check.hint, m.Top());
  }
  const Value type = m.Pop();
  if (!m.semantics().reified_return_check_is_separate) HH_DO(CheckResult(m, m.Top()));
  return CheckIsStructure(m, type) && CheckReifiedHint(m, m.Top(), type, kNoLocal);
}

// HHVM checks the cast at the rate Eval.CheckedUnsafeCastSampleRate, which is 0.
Flow ExecVerifyCast(Machine& m, const Instr& /*instr*/) {
  m.Drop(1);
  return Flow::kNext;
}

}  // namespace hhfuzz::eval
