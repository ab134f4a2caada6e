#include "evaluator/link/autoloader.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace hhfuzz::eval {
namespace {

using NameKind = Definitions::NameKind;

absl::string_view GetFileName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

// The file names that string literals end in. Empty if the program has no include.
absl::flat_hash_set<absl::string_view> FindIncludedFileNames(const Definitions& definitions) {
  absl::flat_hash_set<absl::string_view> file_names;
  bool has_include = false;
  const auto scan = [&](const std::vector<Func>& funcs) {
    for (const Func& func : funcs) {
      for (const Instr& instr : func.code) {
        const Op op = instr.op();
        has_include |= op == Op::kIncl || op == Op::kInclOnce || op == Op::kReq ||
                       op == Op::kReqOnce || op == Op::kReqDoc;
        if (op == Op::kString)
          file_names.insert(GetFileName(definitions.pool().text(instr.name())));
      }
    }
  };
  for (uint32_t i = 0; i < definitions.unit_count(); ++i) {
    const Unit& unit = *definitions.unit(i).decl;
    scan(unit.functions);
    for (const Class& cls : unit.classes) scan(cls.methods);
  }
  if (!has_include) file_names.clear();
  return file_names;
}

class Autoloader {
 public:
  explicit Autoloader(Definitions& definitions) : definitions_(definitions) {
    functions_.Clear(GetFunctionNameCase(definitions.semantics()));
    const auto included_file_names = FindIncludedFileNames(definitions);
    for (uint32_t i = 1; i < definitions.unit_count(); ++i) {
      LinkedUnit& unit = definitions.unit(i);
      if (included_file_names.contains(GetFileName(unit.path->view()))) continue;
      const auto add_names = [&](const auto& declarations, auto& units) {
        for (const auto& decl : declarations) units[definitions.pool().string(decl.name)] = &unit;
      };
      add_names(unit.decl->functions, functions_);
      add_names(unit.decl->classes, types_);
      add_names(unit.decl->aliases, types_);
      add_names(unit.decl->constants, constants_);
    }
  }

  // Null unless a unit that is not defined yet declares `name`.
  LinkedUnit* FindUnit(NameKind kind, absl::string_view name) const {
    LinkedUnit* const* unit = kind == NameKind::kFunction ? functions_.Find(name)
                              : kind == NameKind::kType   ? types_.Find(name)
                                                          : constants_.Find(name);
    return unit != nullptr && !(*unit)->is_defined ? *unit : nullptr;
  }

  // The units of the supertypes are defined in the same step, since they may depend on `root` too.
  void DefineWithDependencies(LinkedUnit& root) const {
    std::vector<LinkedUnit*> units = {&root};
    const auto add_dependency = [&](StringId name) {
      LinkedUnit* unit = FindUnit(NameKind::kType, definitions_.pool().text(name));
      if (unit != nullptr && !std::ranges::contains(units, unit)) units.push_back(unit);
    };
    for (size_t i = 0; i < units.size(); ++i) {
      const Unit& unit = *units[i]->decl;
      for (const TypeAlias& alias : unit.aliases) add_dependency(alias.hint.name);
      for (const Class& cls : unit.classes) {
        add_dependency(cls.parent);
        add_dependency(cls.enum_type.name);
        for (const auto* names : {&cls.interfaces, &cls.traits, &cls.included_enums}) {
          std::ranges::for_each(*names, add_dependency);
        }
      }
    }
    definitions_.Define(units);
  }

 private:
  Definitions& definitions_;
  NameMap<LinkedUnit*> functions_;
  NameMap<LinkedUnit*> types_;
  NameMap<LinkedUnit*, NameCase::kSignificant> constants_;
};

}  // namespace

void DefineMainUnitAndAutoload(Definitions& definitions) {
  const auto autoloader = std::make_shared<const Autoloader>(definitions);
  definitions.ExchangeAutoloader([autoloader](NameKind kind, absl::string_view name) {
    LinkedUnit* unit = autoloader->FindUnit(kind, name);
    if (unit != nullptr) autoloader->DefineWithDependencies(*unit);
    return unit != nullptr;
  });
  autoloader->DefineWithDependencies(definitions.unit(0));
}

}  // namespace hhfuzz::eval
