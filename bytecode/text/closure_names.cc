#include "bytecode/text/closure_names.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace hhfuzz::text {

void RestoreClosureNames(const Pool& pool, Unit& unit) {
  struct Copies {
    std::vector<StringId> names;
    size_t declared_count = 0;
  };
  absl::flat_hash_map<absl::string_view, Copies> copies_by_prefix;
  absl::flat_hash_set<StringId> seen;
  const auto collect_names = [&](const std::vector<Func>& funcs) {
    for (const Func& func : funcs) {
      for (const Instr& instr : func.code) {
        if (instr.op() != Op::kCreateCl || !seen.insert(instr.class_name()).second) continue;
        const absl::string_view name = pool.text(instr.class_name());
        copies_by_prefix[name.substr(0, name.find(';'))].names.push_back(instr.class_name());
      }
    }
  };
  collect_names(unit.functions);
  for (Class& cls : unit.classes) {
    if (const auto found = copies_by_prefix.find(pool.text(cls.name));
        found != copies_by_prefix.end()) {
      Copies& copies = found->second;
      if (copies.declared_count < copies.names.size()) {
        cls.name = copies.names[copies.declared_count++];
      }
    }
    collect_names(cls.methods);
  }
}

}  // namespace hhfuzz::text
