#include "bytecode/dialects/features.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz::text {
namespace {

using Feature = std::optional<std::string>;

Feature FindInInstr(const Func& func, const Instr& instr) {
  const OpInfo& info = instr.info();
  const auto name_with_subop = [&](Imm imm) {
    return absl::StrCat(info.name, " ", SubopNames(imm)[instr.subop_number(imm)]);
  };
  if (info.versions.first > HhvmVersion::k2024) return std::string(info.name);
  if (instr.checks_return_value()) return name_with_subop(Imm::kVerifyRetKind);
  if (info.has(Imm::kClassGetCMode) &&
      instr.subop<ClassGetCMode>() == ClassGetCMode::kUnsafeBackdoor) {
    return name_with_subop(Imm::kClassGetCMode);
  }
  if (info.has(Imm::kCall) && func.call_of(instr).argument_names != kNoArray) {
    return "named arguments";
  }
  return std::nullopt;
}

Feature FindInFunc(const Func& func) {
  if (std::ranges::any_of(func.params, &Param::is_named) ||
      func.attrs.has(Attr::kVariadicNamedParam)) {
    return "named parameters";
  }
  for (const Instr& instr : func.code) {
    if (Feature feature = FindInInstr(func, instr)) return feature;
  }
  return std::nullopt;
}

Feature FindInDeclarations(const Pool& pool, const Unit& unit) {
  for (const TypeAlias& alias : unit.aliases) {
    if (alias.is_case_type || !alias.alternatives.empty()) {
      return absl::StrCat("the case type or union ", pool.text(alias.name));
    }
  }
  for (const Class& cls : unit.classes) {
    if (std::ranges::contains(cls.requirements, Requirement::Kind::kThisAs, &Requirement::kind)) {
      return absl::StrCat("`require this as`, in ", pool.text(cls.name));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> FindFeatureAfter2024(const Program& program) {
  const Pool& pool = *program.pool;
  for (const Unit& unit : program.units) {
    if (Feature feature = FindInDeclarations(pool, unit)) return feature;
  }
  Feature first;
  ForEachFunc(program, [&](const Unit&, const Class* cls, const Func& func) {
    if (first) return;
    first = FindInFunc(func);
    if (first) absl::StrAppend(&*first, ", in ", FormatFuncName(pool, cls, func));
  });
  return first;
}

const Semantics& GetToolSemantics(Dialect dialect) {
  return dialect == Dialect::k2026 ? kSemantics2026 : kSemantics4165;
}

std::string FormatFuncName(const Pool& pool, const Class* cls, const Func& func) {
  if (cls == nullptr) return std::string(pool.text(func.name));
  return absl::StrCat(pool.text(cls->name), "::", pool.text(func.name));
}

}  // namespace hhfuzz::text
