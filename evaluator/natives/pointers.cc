// Functions that create a function or method pointer from a computed name, or inspect one.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/library/containers.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"
#include "evaluator/types/generics.h"

namespace hhfuzz::eval {
namespace {

constexpr absl::string_view kMethCallerClass = "__SystemLib\\MethCallerHelper";
constexpr absl::string_view kDynamicMethCallerClass = "__SystemLib\\DynMethCallerHelper";

// kForced skips the checks of visibility and of __DynamicallyCallable.
enum class Checks : uint8_t { kAll, kForced };

bool CheckAllowedInMode(Machine& m, Checks checks) {
  if (checks == Checks::kAll || !m.run.repo_mode) return true;
  return m.Fatal(absl::StrCat("You can't use ",
                              absl::StripPrefix(m.frame->func->name->view(), "HH\\"),
                              "() in RepoAuthoritative mode"));
}

// A sample rate in the attribute withdraws the permission.
bool IsDynamicallyCallable(const Machine& m, const LinkedFunc& func) {
  const UserAttribute* attribute =
      FindUserAttribute(m.definitions.pool(), func.decl->user_attributes, "__DynamicallyCallable");
  return func.is(Attr::kDynCallable) &&
         (attribute == nullptr || attribute->arguments.as_array().empty());
}

// `subject` is as in "Function f", and `creator` names the running function.
bool CheckNotReified(Machine& m, const LinkedFunc& func, absl::string_view subject,
                     absl::string_view creator) {
  if (!func.is_reified) return true;
  if (!AreAllSoft(func.generics)) return InvalidArgument(m, absl::StrCat(subject, " is reified"));
  return m.Raise(Severity::kWarning,
                 absl::StrCat(subject, " is reified and cannot be used with ", creator));
}

template <Checks kChecks>
Value CreateFunctionPointer(Machine& m, const NativeCall& call) {
  HH_DO(CheckAllowedInMode(m, kChecks));
  const absl::string_view name = call.args[0].as_string().view();
  const LinkedFunc* func = m.definitions.FindFunction(StripLeadingBackslash(name));
  if (func == nullptr) {
    HH_DO(CheckNotMissing(m, "function", StripLeadingBackslash(name)));
    return InvalidArgument(m, absl::StrCat("Unable to find function ", name));
  }
  if (func->is(Attr::kInternal) && m.options().enforce_modules > 0) {
    return m.Unsupported("HH\\dynamic_fun of an internal function");
  }
  const std::string subject = absl::StrCat("Function ", name);
  HH_DO(CheckNotReified(m, *func, subject, "dynamic_fun"));
  if (kChecks == Checks::kAll && !IsDynamicallyCallable(m, *func)) {
    const std::string message = absl::StrCat(subject, " not marked dynamic");
    if (m.semantics().dynamic_fun_requires_attribute) return InvalidArgument(m, message);
    HH_DO(m.Raise(Severity::kWarning, message));
  }
  return Value::Func(*func);
}

Result<const LinkedClass*> LoadClassArgument(Machine& m, const Value& argument) {
  if (argument.is_class()) return &Linked(argument.as_class());
  const absl::string_view name = argument.as_string().view();
  HH_TRY(cls, FindClassByComputedName(m, name));
  if (*cls == nullptr) return InvalidArgument(m, absl::StrCat("Unable to find class ", name));
  if (m.semantics().dynamic_class_meth_takes_class && argument.is_string())
    HH_DO(RaiseStringToClassNotice(m, name, "dynamic_class_meth()"));
  return cls;
}

bool CheckMethodVisible(Machine& m, const LinkedClass& cls, const LinkedFunc& method,
                        absl::string_view full_name) {
  const LinkedClass* scope = ProgramFrame(m).scope;
  const LinkedClass& owner = *method.owner();
  if (method.is(Attr::kPrivate) && scope != &owner) {
    return InvalidArgument(m, &owner == &cls
                                  ? absl::StrCat("Method ", full_name, " is marked Private")
                                  : absl::StrCat("Unable to find method ", full_name));
  }
  const bool is_related =
      scope != nullptr && (scope->IsSubtypeOf(owner) || owner.IsSubtypeOf(*scope));
  return !method.is(Attr::kProtected) || is_related ||
         InvalidArgument(m, absl::StrCat("Method ", full_name, " is marked Protected"));
}

template <Checks kChecks>
Value CreateMethodPointer(Machine& m, const NativeCall& call) {
  HH_DO(CheckAllowedInMode(m, kChecks));
  HH_TRY(found, LoadClassArgument(m, call.args[0]));
  const LinkedClass& cls = **found;
  const absl::string_view name = call.args[1].as_string().view();
  const std::string full_name = absl::StrCat(cls.name->view(), "::", name);
  const LinkedFunc* method = cls.FindMethod(name);
  if (method == nullptr) {
    HH_DO(CheckMethodNotMissing(m, cls, name));
    return InvalidArgument(m, absl::StrCat("Unable to find method ", full_name));
  }
  const std::string subject = absl::StrCat("Method ", full_name);
  if (method->needs_instance()) return InvalidArgument(m, absl::StrCat(subject, " is not static"));
  if (method->is(Attr::kAbstract)) return InvalidArgument(m, absl::StrCat(subject, " is abstract"));
  if (kChecks == Checks::kAll) HH_DO(CheckMethodVisible(m, cls, *method, full_name));
  HH_DO(CheckNotReified(m, *method, subject, "dynamic_class_meth"));
  if (kChecks == Checks::kAll && !IsDynamicallyCallable(m, *method)) {
    HH_DO(m.Raise(Severity::kWarning, absl::StrCat(subject, " not marked dynamic")));
  }
  return m.MethodPointer(cls, *method);
}

Value CreateDynamicMethCaller(Machine& m, const NativeCall& call) {
  const absl::string_view class_name = call.args[0].as_string().view();
  const absl::string_view name = call.args[1].as_string().view();
  if (!call.args[3].as_bool()) {
    HH_TRY(cls, FindClassByComputedName(m, class_name));
    const LinkedFunc* method = *cls != nullptr ? (*cls)->FindMethod(name) : nullptr;
    if (*cls != nullptr && method == nullptr) HH_DO(CheckMethodNotMissing(m, **cls, name));
    if (method == nullptr || method->is(Attr::kStatic) || !method->is(Attr::kDynCallable)) {
      HH_DO(m.Raise(Severity::kWarning,
                    absl::StrCat("dynamic_meth_caller(): ", class_name, "::", name,
                                 " is not a dynamically callable instance method")));
    }
  }
  HH_TRY(helper, m.NewObject(kDynamicMethCallerClass));
  std::ranges::copy(call.args.first(3), helper.as_object().slots().begin());
  return helper;
}

bool IsMethCaller(const Value& value) {
  if (value.kind() == Kind::kFunc) return Linked(value.as_func()).is(Attr::kIsMethCaller);
  return IsInstance(value, kMethCallerClass) || IsInstance(value, kDynamicMethCallerClass);
}

Value TestMethCaller(Machine& /*m*/, const NativeCall& call) {
  return Value::Bool(IsMethCaller(call.args[0]));
}

// `kPart` is 0 for the class and 1 for the method.
template <size_t kPart>
Value GetMethCallerPart(Machine& m, const NativeCall& call) {
  const Value& caller = call.args[0];
  if (!IsMethCaller(caller)) {
    return m.Fatal(absl::StrCat("Argument 1 passed to ",
                                absl::StripPrefix(m.frame->func->name->view(), "HH\\"),
                                "() must be a MethCaller"));
  }
  if (caller.is_object()) return caller.as_object().slots()[kPart];
  // The compiler names the function "\MethCaller$C$m".
  const std::vector<absl::string_view> parts = absl::StrSplit(caller.as_func().name->view(), '$');
  if (parts.size() != 3) return m.Unsupported("a meth_caller function with an irregular name");
  return m.NewString(parts[kPart + 1]);
}

constexpr Binding kPointerBindings[] = {
    {"HH\\dynamic_fun", CreateFunctionPointer<Checks::kAll>},
    {"HH\\dynamic_fun_force", CreateFunctionPointer<Checks::kForced>},
    {"HH\\dynamic_class_meth", CreateMethodPointer<Checks::kAll>},
    {"HH\\dynamic_class_meth_force", CreateMethodPointer<Checks::kForced>},
    {"__SystemLib\\dynamic_meth_caller", CreateDynamicMethCaller},
    {"HH\\is_meth_caller", TestMethCaller},
    {"HH\\meth_caller_get_class", GetMethCallerPart<0>},
    {"HH\\meth_caller_get_method", GetMethCallerPart<1>},
};

}  // namespace

absl::Span<const Binding> PointerBindings() { return kPointerBindings; }

}  // namespace hhfuzz::eval
