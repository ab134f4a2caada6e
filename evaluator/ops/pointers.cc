// Making pointers to functions and static methods.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/runtime/modules.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

Value WithGenerics(Machine& m, const LinkedFunc& func, Value pointer, Value generics) {
  if (!func.is_reified || generics.is_uninit()) return pointer;
  HH_DO(CheckCallGenerics(m, func, generics));
  return Object::NewReifiedPointer(m.heap(), std::move(pointer), std::move(generics));
}

// The compiler writes meth_caller(C::class, 'm') as a function named "\MethCaller$C$m".
bool CheckMethCallerTarget(Machine& m, const LinkedFunc& func) {
  const std::vector<absl::string_view> parts = absl::StrSplit(func.name->view(), '$');
  if (parts.size() != 3) return true;
  const auto refuse = [&](absl::string_view what) {
    return m.Throw("InvalidArgumentException", absl::StrCat("meth_caller(): ", what));
  };
  HH_TRY(found, FindClassOrMissing(m, parts[1]));
  const LinkedClass* cls = *found;
  if (cls == nullptr) return refuse(absl::StrCat("class ", parts[1], " not found"));
  if (cls->is(Attr::kTrait)) return refuse(absl::StrCat("class ", parts[1], " is a trait"));
  const LinkedFunc* method = cls->FindMethod(parts[2]);
  for (const ClassRef* interface : cls->interfaces) {
    if (method == nullptr) method = Linked(*interface).FindMethod(parts[2]);
  }
  if (method == nullptr) {
    HH_DO(CheckMethodNotMissing(m, *cls, parts[2]));
    return refuse(absl::StrCat("method ", parts[1], "::", parts[2], " not found"));
  }
  if (!method->needs_instance()) {
    return refuse(absl::StrCat("method ", method->FullName(), " is static"));
  }
  if (VisibleMethod(*cls, *method, m.frame->scope, true) != nullptr) return true;
  return refuse(absl::StrCat("method ", method->FullName(), " cannot be called from this context"));
}

const LinkedClass* ClassOfPointer(Machine& m, const Instr& instr) {
  if (instr.info().has(Imm::kSpecialClsRef)) return SpecialClass(m, instr.subop<SpecialClsRef>());
  if (!instr.info().has(Imm::kClassName)) {
    return RequireClass(m, m.Pop(),
                        absl::StrCat("Attempting ", NameOf(instr.op()), " with non-class"));
  }
  const String& name = m.string(instr.class_name());
  const LinkedClass* cls = m.definitions.FindClass(name);
  if (cls != nullptr) return CheckModuleBoundary(m, *cls) ? cls : nullptr;
  if (CheckNotMissing(m, "class", name.view()))
    (void)m.Fatal(absl::StrFormat("Failure to resolve class name '%s'", name.view()));
  return nullptr;
}

}  // namespace

Flow ExecResolveFunction(Machine& m, const Instr& instr) {
  Value generics = instr.op() == Op::kResolveRFunc ? m.Pop() : Value();
  if (!generics.is_uninit() && !generics.is_vec()) {
    return m.Fatal("Attempting ResolveRFunc with invalid reified generics");
  }
  const String& name = m.string(instr.name());
  const LinkedFunc* func = FindDirectCallee(m, name);
  if (func == nullptr) {
    HH_DO(CheckNotMissing(m, "function", name.view()));
    return m.Fatal(absl::StrCat("Failure to resolve undefined function ", name.view(), "()"));
  }
  HH_DO(CheckModuleBoundary(m, nullptr, *func));
  if (instr.op() == Op::kResolveMethCaller) {
    if (m.semantics().meth_callers_are_builtin &&
        !(func->is(Attr::kIsMethCaller) && func->is(Attr::kBuiltin))) {
      return m.EndInUndefinedBehavior(instr, "the function lacks is_meth_caller or builtin");
    }
    HH_DO(CheckMethCallerTarget(m, *func));
  }
  return m.Replace(0, WithGenerics(m, *func, Value::Func(*func), std::move(generics)));
}

Flow ExecResolveMethod(Machine& m, const Instr& instr) {
  const Op op = instr.op();
  const bool is_reified = op == Op::kResolveRClsMethod || op == Op::kResolveRClsMethodD ||
                          op == Op::kResolveRClsMethodS;
  Value generics = is_reified ? m.Pop() : Value();
  const LinkedClass* cls = ClassOfPointer(m, instr);
  if (cls == nullptr) return Flow::kFailed;
  const String& name = m.string(instr.name());
  const LinkedFunc* method = cls->FindMethod(name);
  if (method == nullptr) HH_DO(CheckMethodNotMissing(m, *cls, name.view()));
  if (method != nullptr) method = VisibleMethod(*cls, *method, m.frame->scope, false);
  if (method == nullptr) {
    return m.Fatal(
        absl::StrFormat("Failure to resolve method name '%s::%s'", cls->name->view(), name.view()));
  }
  if (method->needs_instance()) return MissingThis(m, *method);
  if (method->is(Attr::kAbstract)) {
    return m.Fatal(absl::StrCat("Cannot call abstract method ", method->FullName()));
  }
  HH_DO(CheckModuleBoundary(m, cls, *method));
  if (is_reified && !generics.is_vec()) {
    return m.Fatal("Invalid reified generics when resolving class method");
  }
  return m.Replace(0,
                   WithGenerics(m, *method, m.MethodPointer(*cls, *method), std::move(generics)));
}

}  // namespace hhfuzz::eval
