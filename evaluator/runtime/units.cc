#include "evaluator/runtime/units.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "evaluator/link/autoloader.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/missing.h"

namespace hhfuzz::eval {
namespace {

Failure RaiseLinkError(Machine& m, const LinkedUnit& unit, const LinkError& error) {
  if (error.missing != nullptr) {
    for (const absl::string_view kind : {"class", "alias"}) {
      HH_DO(CheckNotMissingFromLibrary(m, kind, error.missing->view()));
    }
  }
  m.outcome->is_link_error = true;
  return FatalAt(m, error.message,
                 error.line != 0 ? Location{unit.path, error.line} : GetCurrentLocation(m));
}

bool CheckDefined(Machine& m, LinkedUnit& unit) {
  HH_DO(RaiseLinkNotices(m, unit));
  return !unit.error || RaiseLinkError(m, unit, *unit.error);
}

std::filesystem::path GetPath(const LinkedUnit& unit) {
  return std::filesystem::path(std::string(unit.path->view())).lexically_normal();
}

// HHVM defines a unit again at each include that is not "once". Its functions and types may be
// defined twice, but not its constants and modules.
bool DefineAgain(Machine& m, const Unit& unit) {
  if (m.run.repo_mode || !m.semantics().repeated_includes_redefine_constants) return true;
  if (!unit.constants.empty()) {
    return m.Fatal(
        absl::StrCat("Constant ", m.pool().text(unit.constants.front().name), " already defined"));
  }
  return unit.modules.empty() || m.Fatal(absl::StrCat("Module already defined: ",
                                                      m.pool().text(unit.modules.front().name)));
}

}  // namespace

bool LoadProgramUnits(Machine& m) {
  const uint32_t count = m.run.repo_mode ? m.definitions.unit_count() : 1;
  if (!m.run.repo_mode && m.run.autoloads && m.definitions.unit_count() > 1) {
    DefineMainUnitAndAutoload(m.definitions);
  } else {
    m.definitions.Define(0, count);
  }
  if (m.run.repo_mode) {
    // HHVM's compiler builds no repo in which a name is declared twice, so nothing runs, whether or
    // not the unit would be included.
    if (const auto& redeclaration = m.definitions.redeclaration_error()) {
      return RaiseLinkError(m, *redeclaration->unit, redeclaration->error);
    }
    m.definitions.WatchUnlinkedLookups(
        [&m] { m.NoteUnspecifiedBehavior(UnspecifiedBehavior::Kind::kUnlinkedClass); });
  }
  // Another unit's error is deferred to its include, unless it is why the main unit cannot be
  // defined.
  LinkedUnit& main = m.definitions.unit(0);
  for (uint32_t i = 1;
       i < m.definitions.unit_count() && main.error && main.error->missing != nullptr; ++i) {
    HH_DO(CheckDefined(m, m.definitions.unit(i)));
  }
  return CheckDefined(m, main);
}

bool CheckAutoloadedType(Machine& m, absl::string_view name) {
  if (m.run.repo_mode || !m.run.autoloads) return true;
  const auto has_name = [&](const auto& declaration) {
    return absl::EqualsIgnoreCase(m.pool().text(declaration.name), name);
  };
  for (uint32_t i = 1; i < m.definitions.unit_count(); ++i) {
    LinkedUnit& unit = m.definitions.unit(i);
    if (unit.error && (std::ranges::any_of(unit.decl->classes, has_name) ||
                       std::ranges::any_of(unit.decl->aliases, has_name))) {
      return CheckDefined(m, unit);
    }
  }
  return true;
}

Result<bool> IncludeUnit(Machine& m, absl::string_view path, bool is_once) {
  HH_DO(m.ChargeBytes(path.size() * Heap::kBytesPerStep));
  const std::filesystem::path given{std::string(path)};
  for (const LinkedUnit* from : {m.frame->func->unit, &m.definitions.unit(0)}) {
    const auto resolved = (GetPath(*from).parent_path() / given).lexically_normal();
    for (uint32_t i = 0; i < m.definitions.unit_count(); ++i) {
      LinkedUnit& unit = m.definitions.unit(i);
      if (const auto unit_path = GetPath(unit); unit_path != resolved && unit_path != given)
        continue;
      if (unit.is_defined && !is_once) HH_DO(DefineAgain(m, *unit.decl));
      if (!unit.is_defined) m.definitions.Define(i, 1);
      HH_DO(CheckDefined(m, unit));
      return true;
    }
  }
  return false;
}

}  // namespace hhfuzz::eval
