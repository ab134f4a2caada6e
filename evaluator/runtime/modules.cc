#include "evaluator/runtime/modules.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz::eval {
namespace {

constexpr absl::string_view kDefaultModule = "default";

// Empty for a unit that is outside every module. `unit` may be null.
absl::string_view GetModuleName(const Machine& m, const LinkedUnit* unit) {
  const absl::string_view name = unit != nullptr ? m.pool().text(unit->decl->module) : "";
  return name.empty() && m.semantics().modules_cover_classes ? kDefaultModule : name;
}

absl::string_view GetCallerModuleName(const Machine& m) {
  return GetModuleName(m, m.has_frame() ? m.frame->func->unit : nullptr);
}

bool CrossesBoundary(const Machine& m, Attrs attrs, const LinkedUnit& declaring_unit) {
  return attrs.has(Attr::kInternal) && m.options().enforce_modules > 0 &&
         GetModuleName(m, &declaring_unit) != GetCallerModuleName(m);
}

bool ReportViolation(Machine& m, absl::string_view symbol, Attrs attrs, const LinkedUnit& unit) {
  const absl::string_view caller = GetCallerModuleName(m);
  std::string origin = absl::StrCat("module ", caller);
  if (caller.empty()) origin = "outside of a module";
  if (caller == kDefaultModule && m.semantics().modules_cover_classes)
    origin = "the default module";
  const bool is_soft = attrs.has(Attr::kInternalSoft);
  const std::string message =
      absl::StrFormat("Accessing %sinternal %s in module %s from %s is not allowed",
                      is_soft ? "soft " : "", symbol, GetModuleName(m, &unit), origin);
  if (is_soft || m.options().enforce_modules == 1) return m.Raise(Severity::kWarning, message);
  return m.Throw("ModuleBoundaryViolationException", message);
}

}  // namespace

bool CheckModuleBoundary(Machine& m, const LinkedClass* cls, const LinkedFunc& func) {
  if (!CrossesBoundary(m, func.decl->attrs, *func.unit)) return true;
  return ReportViolation(m,
                         cls != nullptr
                             ? absl::StrCat("method ", cls->name->view(), "::", func.name->view())
                             : absl::StrCat("function ", func.name->view()),
                         func.decl->attrs, *func.unit);
}

bool CheckModuleBoundary(Machine& m, const LinkedClass& cls) {
  if (!CrossesBoundary(m, cls.decl->attrs, *cls.unit) || !m.semantics().modules_cover_classes)
    return true;
  absl::string_view kind = cls.is(Attr::kEnumClass) ? "enum class " : "class ";
  if (cls.is(Attr::kEnum)) kind = "enum ";
  return ReportViolation(m, absl::StrCat(kind, cls.name->view()), cls.decl->attrs, *cls.unit);
}

bool CheckModuleBoundary(Machine& m, const LinkedClass& cls, const LinkedProperty& property) {
  if (!CrossesBoundary(m, property.attrs, *property.cls->unit) ||
      !m.semantics().modules_cover_classes)
    return true;
  return ReportViolation(m,
                         absl::StrCat(property.is(Attr::kStatic) ? "static " : "", "property ",
                                      cls.name->view(), "::$", property.name->view()),
                         property.attrs, *cls.unit);
}

}  // namespace hhfuzz::eval
