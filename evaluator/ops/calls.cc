// The call instructions: finding the callee, and what the caller checks.

#include "evaluator/runtime/calls.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/values/conversions.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

const CallArgs& GetCallArgs(const Machine& m, const Instr& instr) {
  return m.frame->func->decl->call_of(instr);
}

// The cell for the callee's context, once the cells that name the callee have been popped.
Value& ContextCell(const Machine& m, const CallArgs& call) {
  return m.Top(call.argument_cells() + 1);
}

bool CheckInOut(Machine& m, const CallArgs& call, const LinkedFunc& func) {
  const absl::string_view marks = m.pool().text(call.inout);
  for (uint32_t i = 0; i < marks.size(); ++i) {
    if ((marks[i] == '1') != func.takes_inout(i))
      return InOutMismatch(m, func, ContextCell(m, call), i);
  }
  return true;
}

absl::Span<const Value> GetArgumentNames(const Machine& m, const CallArgs& call) {
  if (call.argument_names == kNoArray) return {};
  return m.pool().array(call.argument_names).elements();
}

// An argument whose name matches no parameter is rejected later, or dropped.
bool AcceptsReadonly(const Machine& m, const CallArgs& call, const LinkedFunc& func,
                     uint32_t argument_index) {
  const absl::Span<const Value> names = GetArgumentNames(m, call);
  if (argument_index < names.size()) {
    const Param* param =
        func.FindNamedParam(m.pool().Find(names[argument_index].as_string().view()));
    return param == nullptr || param->is_readonly;
  }
  const size_t index = func.named_params + (argument_index - names.size());
  return index < func.fixed_params && func.decl->params[index].is_readonly;
}

bool CheckReadonlyCall(Machine& m, const CallArgs& call, const LinkedFunc& func) {
  const auto violation = [&](absl::string_view what) {
    return m.Throw("ReadonlyViolationException",
                   absl::StrCat(CalleeName(func, ContextCell(m, call)), "() ", what));
  };
  const absl::string_view marks = m.pool().text(call.readonly);
  for (uint32_t i = 0; i < marks.size(); ++i) {
    if (marks[i] != '1' || AcceptsReadonly(m, call, func, i)) continue;
    return violation(absl::StrFormat(
        "does not allow for parameter %d to be passed readonly, but the argument was annotated "
        "with 'readonly'",
        i + 1));
  }
  if (call.flags.has(CallFlag::kEnforceMutableReturn) && func.is(Attr::kReadonlyReturn)) {
    return violation("returns readonly, but the caller expects a mutable value");
  }
  if (call.flags.has(CallFlag::kEnforceReadonlyThis) && !func.is(Attr::kReadonlyThis)) {
    return violation("modifies the instance, but the caller has a readonly instance");
  }
  return true;
}

// Replaces the container on top of the stack by its elements.
bool Unpack(Machine& m, const LinkedFunc& func, const Value& context, uint32_t position) {
  const Value container = m.Pop();
  const Value* elements = ContainerElements(container);
  if (elements == nullptr) {
    return m.Throw("InvalidArgumentException", "Only containers may be unpacked");
  }
  const Array& array = elements->as_array();
  if (!m.HasCapacityFor(array.size())) return m.Overflow();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at), ++position) {
    if (func.takes_inout(position)) return InOutMismatch(m, func, context, position);
    m.Push(array.value_at(at));
  }
  return m.Charge(array.size());
}

enum class Dynamic : bool { kNo, kYes };

// The callee's context is already in its cell.
Flow Call(Machine& m, const CallArgs& call, const LinkedFunc& func, Dynamic dynamic,
          CallSite site = {}) {
  if (call.result_count != 1 || func.inout_params != 0) HH_DO(CheckInOut(m, call, func));
  if (call.readonly != StringId::kEmpty || func.is(Attr::kReadonlyReturn) ||
      call.flags.has(CallFlag::kEnforceReadonlyThis)) {
    HH_DO(CheckReadonlyCall(m, call, func));
  }
  if (dynamic == Dynamic::kYes) HH_DO(CheckDynamicCall(m, func));
  Value* const bottom = &ContextCell(m, call);
  if (call.flags.has(CallFlag::kGenerics)) {
    Value generics = m.Pop();
    if (site.generics.is_uninit()) site.generics = std::move(generics);
  }
  site.argument_names = GetArgumentNames(m, call);
  if (call.flags.has(CallFlag::kUnpack))
    HH_DO(Unpack(m, func, *bottom,
                 call.argument_count - static_cast<uint32_t>(site.argument_names.size())));
  site.result_count = call.result_count;
  return EnterFunction(m, func, bottom, site);
}

// The method of `cls` that the call reaches from its visibility context. Null on failure.
const LinkedFunc* RequireCalledMethod(Machine& m, const CallArgs& call, const LinkedClass& cls,
                                      const String& name, bool on_instance) {
  const LinkedClass* scope = m.frame->scope;
  if (call.context != StringId::kEmpty) {
    const String& context = m.string(call.context);
    const bool ignores_visibility = context.view() == "__SystemLib\\DynamicContextOverrideUnsafe";
    if (ignores_visibility && m.run.repo_mode) {
      (void)m.Fatal("Cannot use dynamic_meth_caller_force() in repo-mode");
      return nullptr;
    }
    scope = ignores_visibility ? &cls : m.definitions.FindClass(context);
  }
  return RequireMethod(m, cls, name, scope, on_instance);
}

bool CheckHasGenerics(Machine& m, const CallArgs& call, const LinkedFunc& method) {
  return !method.is_reified || call.flags.has(CallFlag::kGenerics) || AreAllSoft(method.generics) ||
         MissingGenerics(m, method);
}

// A null-safe call on null gives null, and leaves its inout arguments as they were.
Flow SkipCall(Machine& m, const CallArgs& call) {
  Value* out = &ContextCell(m, call);
  Value* const bottom = out;
  const absl::string_view marks = m.pool().text(call.inout);
  for (Value* result = bottom - (call.result_count - 1); result != bottom; ++result) {
    *result = Value::Null();
  }
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] == '1') *--out = std::move(bottom[Frame::kHeaderCells + i]);
  }
  m.PopTo(bottom);
  return m.Replace(0, Value::Null());
}

}  // namespace

Flow ExecCallValue(Machine& m, const Instr& instr) {
  const CallArgs& call = GetCallArgs(m, instr);
  HH_TRY(callee, RequireCallee(m, m.Pop()));
  if (call.flags.has(CallFlag::kGenerics) && !callee->generics.is_uninit() &&
      m.semantics().reified_pointer_calls_pass_no_generics) {
    return m.EndInUndefinedBehavior(instr, "both the call and the pointer have generics");
  }
  ContextCell(m, call) = std::move((*callee).context);
  return Call(m, call, *callee->func, Dynamic{callee->is_dynamic},
              {.generics = std::move((*callee).generics)});
}

Flow ExecCallFunction(Machine& m, const Instr& instr) {
  const String& name = m.string(instr.name());
  const LinkedFunc* func = FindDirectCallee(m, name);
  if (func == nullptr) return UndefinedFunction(m, name.view());
  if (func->is(Attr::kInternal)) HH_DO(CheckModuleBoundary(m, nullptr, *func));
  return Call(m, GetCallArgs(m, instr), *func, Dynamic::kNo);
}

Flow ExecCallConstructor(Machine& m, const Instr& instr) {
  const CallArgs& call = GetCallArgs(m, instr);
  if (!ContextCell(m, call).is_object())
    return m.EndInUndefinedBehavior(instr, "there is no object");
  const LinkedClass& cls = GetLinkedClass(ContextCell(m, call).as_object());
  const LinkedFunc* constructor = cls.constructor;
  if (constructor == nullptr) {
    if (call.argument_cells() == 0 && call.result_count == 1) {
      return m.Replace(Frame::kHeaderCells, Value::Null());
    }
    constructor = m.definitions.core().default_constructor;
  } else if (!constructor->is(Attr::kPublic)) {
    HH_DO(CheckModuleBoundary(m, &cls, *constructor));
    if (VisibleMethod(cls, *constructor, m.frame->scope, false) == nullptr) {
      return InaccessibleMethod(m, cls, *constructor, m.frame->scope);
    }
  }
  const bool locks = call.flags.has(CallFlag::kLockWhileUnwinding);
  const Value object = locks ? ContextCell(m, call) : Value();
  const Flow flow = Call(m, call, *constructor, Dynamic::kNo,
                         {.is_construction = true, .locks_on_unwind = locks});
  if (locks && flow.kind() == Flow::kFailed) Lock(object.as_object());
  return flow;
}

Flow ExecCallInstanceMethod(Machine& m, const Instr& instr) {
  const CallArgs& call = GetCallArgs(m, instr);
  const Dynamic dynamic{instr.op() == Op::kFCallObjMethod};
  const Value name = dynamic == Dynamic::kYes ? m.Pop() : Value::Of(m.string(instr.name()));
  if (!name.is_string()) return m.Fatal("Method name must be a string");
  const Value& receiver = ContextCell(m, call);
  if (!receiver.is_object()) {
    if (receiver.is_null() && instr.subop<ObjMethodOp>() == ObjMethodOp::kNullSafe) {
      return SkipCall(m, call);
    }
    return m.Throw("BadMethodCallException",
                   absl::StrFormat("Call to a member function %s() on a non-object (%s)",
                                   name.as_string().view(), DataTypeName(receiver.kind())));
  }
  const LinkedFunc* method =
      RequireCalledMethod(m, call, GetLinkedClass(receiver.as_object()), name.as_string(), true);
  if (method == nullptr) return Flow::kFailed;
  if (!method->needs_instance()) {
    return m.Throw("BadMethodCallException", absl::StrCat("Static method ", method->FullName(),
                                                          "() cannot be called on instance"));
  }
  HH_DO(CheckHasGenerics(m, call, *method));
  return Call(m, call, *method, dynamic);
}

Flow ExecCallClassMethod(Machine& m, const Instr& instr) {
  const CallArgs& call = GetCallArgs(m, instr);
  const OpInfo& info = instr.info();
  bool is_dynamic = !info.has(Imm::kMethodName);
  bool forwards = false;
  const LinkedClass* cls = nullptr;
  if (info.has(Imm::kSpecialClsRef)) {
    forwards = instr.subop<SpecialClsRef>() != SpecialClsRef::kLateBoundCls;
    cls = SpecialClass(m, instr.subop<SpecialClsRef>());
  } else if (info.has(Imm::kClassName)) {
    cls = NamedClass(m, instr.class_name());
    if (cls != nullptr && cls->is(Attr::kInternal)) HH_DO(CheckModuleBoundary(m, *cls));
  } else {
    const Value operand = m.Pop();
    cls = is_dynamic ? RequireClass(m, operand, "Attempting to use non-class in FCallClsMethod")
                     : ClassOperand(m, operand, "static method call");
    is_dynamic = (is_dynamic ||
                  (operand.is_string() && !m.semantics().known_method_calls_are_never_dynamic)) &&
                 (instr.subop<IsLogAsDynamicCallOp>() == IsLogAsDynamicCallOp::kLogAsDynamicCall ||
                  m.options().log_known_methods_as_dynamic_calls);
  }
  if (cls == nullptr) return Flow::kFailed;
  const Value name = info.has(Imm::kMethodName) ? Value::Of(m.string(instr.name())) : m.Pop();
  if (!name.is_string()) return m.Fatal(kNotAFunctionName);
  const LinkedFunc* method = RequireCalledMethod(m, call, *cls, name.as_string(), false);
  if (method == nullptr) return Flow::kFailed;

  const Frame& frame = *m.frame;
  if (method->needs_instance()) {
    const bool has_instance =
        frame.self() != nullptr && GetLinkedClass(*frame.self()).IsSubtypeOf(*cls);
    if (!has_instance || cls->is_closure) return MissingThis(m, *method);
    ContextCell(m, call) = frame.context();
  } else {
    ContextCell(m, call) = Value::Class(forwards ? *frame.late_bound() : *cls);
  }
  HH_DO(CheckHasGenerics(m, call, *method));
  return Call(m, call, *method, Dynamic{is_dynamic});
}

}  // namespace hhfuzz::eval
