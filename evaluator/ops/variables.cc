// Global constants, global variables and static properties.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/operators.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/class_state.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/properties.h"
#include "evaluator/types/hints.h"

namespace hhfuzz::eval {
namespace {

// HHVM's message depends on the instruction.
absl::string_view NotAClass(const Machine& m) {
  const Op op = m.frame->pc->op();
  if (op == Op::kBaseSC) return "Attempting to obtain static base on non-class";
  return op == Op::kSetS || op == Op::kSetOpS ? "Attempting static property access on non class"
                                              : "SpropState: expected class";
}

// The property that CheckProp or InitProp names, in the class that is being initialized.
struct Initialized {
  const LinkedProperty* property = nullptr;
  Value* value = nullptr;
};

Initialized FindInitialized(Machine& m, const String& name, bool is_static) {
  const LinkedClass* cls = m.frame->late_bound();
  const LinkedClass* scope = m.frame->scope;
  if (cls == nullptr || scope == nullptr) return {};
  if (is_static) {
    const LinkedProperty* property = scope->static_properties.Find(name);
    if (property == nullptr) return {};
    return {property, &StaticValue(m, *property)};
  }
  const LinkedProperty* property = scope->properties.Find(name);
  std::vector<Value>& values = m.GetState(*cls).initial_values;
  if (property == nullptr || scope->properties.GetSlotIndex(*property) >= values.size()) return {};
  const uint32_t slot = scope->properties.GetSlotIndex(*property);
  return {&cls->properties[slot], &values[slot]};
}

}  // namespace

const Value* ReadLocal(Machine& m, NamedLocal local) {
  const Value& value = m.frame->locals[local.id];
  if (!value.is_uninit()) return &value;
  (void)UndefinedVariable(m, local);
  return nullptr;
}

Flow ExecConstant(Machine& m, const Instr& instr) {
  const String& name = m.string(instr.name());
  HH_TRY(value, GlobalConstantValue(m, name));
  if (!value.is_uninit()) return m.Replace(0, std::move(value));
  HH_DO(CheckNotMissing(m, "constant", name.view()));
  return m.Fatal(absl::StrFormat("Undefined constant '%s'", name.view()));
}

Flow ExecReadGlobal(Machine& m, const Instr& instr) {
  HH_TRY(name, ToString(m, m.Top()));
  const Value* found = GetGlobals(m).as_array().Find(name);
  Value value = found != nullptr ? *found : Value::Null();
  return m.Replace(1, instr.op() == Op::kIssetG ? Value::Bool(!value.is_null()) : std::move(value));
}

Flow ExecWriteGlobal(Machine& m, const Instr& instr) {
  const uint32_t operands = instr.info().fixed_inputs;
  HH_TRY(name, ToString(m, m.Top(operands - 1)));
  m.NoteEffect("wrote a global variable");
  Value& globals = GetGlobals(m);
  if (instr.op() == Op::kUnsetG) {
    Array::Remove(m.heap(), globals, name);
    m.Drop(1);
    return Flow::kNext;
  }
  if (instr.op() == Op::kSetG || instr.op() == Op::kPopG) {
    Array::Set(m.heap(), globals, name, m.Top());
    if (instr.op() == Op::kSetG) return m.Replace(2, std::move(m.Top()));
    m.Drop(2);
    return Flow::kNext;
  }
  if (globals.as_array().Find(name) == nullptr) Array::Set(m.heap(), globals, name, Value::Null());
  // Converting an operand may run code that moves the variable, so only plain ones are changed in
  // place.
  Value* lvalue = Array::FindMutable(m.heap(), globals, name);
  const bool is_in_place = instr.op() == Op::kSetOpG && lvalue->is_string() &&
                           m.Top().is_string() && instr.subop<SetOpOp>() == SetOpOp::kConcatEqual;
  if (is_in_place) return m.Replace(2, SetOp(m, SetOpOp::kConcatEqual, *lvalue, m.Top()));
  Value value = *lvalue;
  HH_TRY(result, ApplyUpdate(m, instr, value, m.Top()));
  Array::Set(m.heap(), globals, name, std::move(value));
  return m.Replace(operands, std::move(result));
}

Result<StaticAccess> AccessStatic(Machine& m, const Value& name, const Value& cls, StaticUse use) {
  const LinkedClass* owner = RequireClass(m, cls, NotAClass(m));
  if (owner == nullptr) return Failure{};
  HH_TRY(text, ToString(m, name));
  const bool needs_value = use != StaticUse::kOverwrite;
  HH_TRY(found, FindStaticProperty(m, *owner, m.frame->scope, text.as_string(), needs_value));
  const LinkedProperty* property = found->property;
  if (property == nullptr) {
    return m.Fatal(absl::StrCat("Invalid static property access: ", owner->name->view(),
                                "::", text.as_string().view()));
  }
  if (needs_value && found->value->is_uninit()) *found->value = Value::Null();
  if (use != StaticUse::kRead && property->is(Attr::kIsConst)) {
    return m.Throw("InvalidOperationException",
                   absl::StrFormat("Cannot modify static const property %s of class %s.",
                                   property->name->view(), owner->name->view()));
  }
  return StaticAccess{owner, property, found->value};
}

Flow ExecReadStatic(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kIssetS) {
    const LinkedClass* cls = RequireClass(m, m.Top(), NotAClass(m));
    if (cls == nullptr) return Flow::kFailed;
    HH_TRY(name, ToString(m, m.Top(1)));
    HH_TRY(found,
           FindStaticProperty(m, *cls, m.frame->scope, name.as_string(), /*needs_value=*/false));
    return PushResult(m, 2, found->value != nullptr && !found->value->is_null_or_uninit());
  }
  HH_TRY(access, AccessStatic(m, m.Top(1), m.Top(), StaticUse::kRead));
  const LinkedProperty& property = *access->property;
  if (instr.readonly_op() == ReadonlyOp::kMutable) {
    HH_DO(CheckReadonly(m, *access->cls, *property.name, property.is(Attr::kReadonly),
                        *access->value, ReadonlyOp::kMutable, false));
  }
  return m.Replace(2, *access->value);
}

Flow ExecWriteStatic(Machine& m, const Instr& instr) {
  const uint32_t operands = instr.info().fixed_inputs;
  const bool overwrites = instr.op() == Op::kSetS;
  HH_TRY(access, AccessStatic(m, m.Top(operands - 1), m.Top(operands - 2),
                              overwrites ? StaticUse::kOverwrite : StaticUse::kUpdate));
  const LinkedProperty& property = *access->property;
  Value& operand = m.Top();
  Value result;
  if (overwrites) {
    if (instr.readonly_op() == ReadonlyOp::kReadonly) {
      HH_DO(CheckReadonly(m, *access->cls, *property.name, property.is(Attr::kReadonly), operand,
                          ReadonlyOp::kReadonly, true));
    }
    HH_DO(CheckPropertyValue(m, *access->cls, property, operand));
    *access->value = operand;
    result = std::move(operand);
  } else {
    result = UpdateDeclared(m, *access->cls, property, *access->value,
                            [&](Value& target) { return ApplyUpdate(m, instr, target, operand); });
    if (result.failed()) return Flow::kFailed;
  }
  m.NoteEffect("wrote a static property");
  m.NoteProperty(property, *access->value, nullptr);
  return m.Replace(operands, std::move(result));
}

Value ApplyUpdate(Machine& m, const Instr& instr, Value& target, const Value& operand) {
  return instr.info().has(Imm::kSetOpOp) ? SetOp(m, instr.subop<SetOpOp>(), target, operand)
                                         : IncDec(m, instr.subop<IncDecOp>(), target);
}

Flow ExecCheckProp(Machine& m, const Instr& instr) {
  const Initialized found = FindInitialized(m, m.string(instr.name()), false);
  if (found.value == nullptr)
    return m.EndInUndefinedBehavior(instr, "no such property is being initialized");
  return PushResult(m, 0, !found.value->is_uninit());
}

Flow ExecInitProp(Machine& m, const Instr& instr) {
  const bool is_static = instr.subop<InitPropOp>() == InitPropOp::kStatic;
  const Initialized found = FindInitialized(m, m.string(instr.name()), is_static);
  if (found.value == nullptr)
    return m.EndInUndefinedBehavior(instr, "no such property is being initialized");
  HH_DO(CheckPropertyValue(m, *m.frame->late_bound(), *found.property, m.Top()));
  *found.value = m.Pop();
  m.NoteProperty(*found.property, *found.value, is_static ? nullptr : m.frame->late_bound());
  return Flow::kNext;
}

}  // namespace hhfuzz::eval
