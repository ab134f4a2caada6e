#include "oracle/backends/hhbbc/dump_repair.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bytecode/analysis/func_list.h"

namespace hhfuzz {
namespace {

// A member key loses the name under which it reports its unset local, once HHBBC has moved that
// local to another slot.
void RestoreKeyName(const Instr& source, Instr& instr) {
  if (!instr.info().has(Imm::kKey) || !source.info().has(Imm::kKey)) return;
  MemberKey key = instr.key();
  if (!key.has_local() || !source.key().has_local()) return;
  key.payload = MemberKey::OfLocal(key.kind, {key.local().id, source.key().local().name}).payload;
  instr.set_key(key);
}

// A union that HHBBC has simplified to one type, such as nonnull, is printed as its own name.
void RestoreSimplifiedUnions(const Unit& original, Unit& optimized) {
  for (TypeAlias& alias : optimized.aliases) {
    const auto source = std::ranges::find(original.aliases, alias.name, &TypeAlias::name);
    if (alias.hint.name != alias.name || source == original.aliases.end()) continue;
    alias.hint = source->hint;
    alias.alternatives = source->alternatives;
  }
}

using ClassesByName = std::map<StringId, const Class*>;

bool DeclaresConstant(const Class& cls, StringId name) {
  return std::ranges::contains(cls.constants, name, &ClassConstant::name);
}

// Whether one of the traits of `cls` has the constant, itself or from its own supertypes.
bool GetsConstantFromTrait(const ClassesByName& classes, const Class& cls, StringId name) {
  std::set<StringId> visited;
  for (std::vector<StringId> pending = cls.traits; !pending.empty();) {
    const auto found = classes.find(pending.back());
    pending.pop_back();
    if (found == classes.end() || !visited.insert(found->first).second) continue;
    if (DeclaresConstant(*found->second, name)) return true;
    pending.append_range(found->second->traits);
    pending.append_range(found->second->interfaces);
  }
  return false;
}

// HHBBC copies a resolved type constant into each class that inherits it. The copy is printed
// unresolved and without the class that declared it, so it would mean another type, or conflict.
// Those from traits stay, since a flattened class has no other.
void RemoveInheritedTypeConstants(const Program& original, Program& optimized) {
  ClassesByName classes;
  for (const Unit& unit : original.units) {
    for (const Class& cls : unit.classes) classes.emplace(cls.name, &cls);
  }
  for (Unit& unit : optimized.units) {
    for (Class& cls : unit.classes) {
      const auto source = classes.find(cls.name);
      if (source == classes.end()) continue;
      std::erase_if(cls.constants, [&](const ClassConstant& constant) {
        return constant.kind == ClassConstant::Kind::kType &&
               !DeclaresConstant(*source->second, constant.name) &&
               !GetsConstantFromTrait(classes, *source->second, constant.name);
      });
    }
  }
}

}  // namespace

std::string CloseOpenRegions(absl::string_view dump) {
  std::string repaired;
  int depth = 0;
  for (const absl::string_view line : absl::StrSplit(dump, '\n')) {
    const absl::string_view text = absl::StripLeadingAsciiWhitespace(line);
    const bool is_method = absl::StartsWith(text, ".method");
    // An empty line follows each function and each class.
    if (is_method || text.empty()) {
      for (; depth > (is_method ? 1 : 0); --depth) repaired += "}\n";
    }
    if (absl::StartsWith(text, "}")) --depth;
    if (absl::EndsWith(text, "{")) ++depth;
    absl::StrAppend(&repaired, line, "\n");
  }
  return repaired;
}

void RepairDump(const Program& original, const std::vector<std::vector<CodeSite>>& source_sites,
                Program& optimized) {
  const std::vector<const Func*> sources = ListFuncs(original);
  const std::vector<Func*> funcs = ListFuncs(optimized);
  for (FuncIndex func = 0; func < funcs.size(); ++func) {
    for (InstrIndex index = 0; index < funcs[func]->code.size(); ++index) {
      if (const CodeSite site = source_sites[func][index]; site.instr != kNoInstr)
        RestoreKeyName(sources[site.func]->code[site.instr], funcs[func]->code[index]);
    }
  }
  for (size_t i = 0; i < optimized.units.size(); ++i)
    RestoreSimplifiedUnions(original.units[i], optimized.units[i]);
  RemoveInheritedTypeConstants(original, optimized);
}

}  // namespace hhfuzz
