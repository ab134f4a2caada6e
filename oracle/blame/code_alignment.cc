#include "oracle/blame/code_alignment.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "bytecode/analysis/func_list.h"
#include "bytecode/formats.h"
#include "support/hash.h"
#include "support/sequence_matching.h"

namespace hhfuzz {
namespace {

// Jump targets are left out, since any edit moves them.
std::vector<uint64_t> HashInstructions(const Pool& pool, const Func& func) {
  std::vector<uint64_t> hashes;
  hashes.reserve(func.code.size());
  for (const Instr& instr : func.code) {
    hashes.push_back(instr.info().has_labels() ? HashBytes(NameOf(instr.op()))
                                               : HashBytes(PrintInstr(pool, func, instr)));
  }
  return hashes;
}

std::vector<InstrIndex> AlignInstructions(const std::vector<uint64_t>& before,
                                          const std::vector<uint64_t>& after) {
  static_assert(kUnmatched == kNoInstr);
  std::vector<InstrIndex> origins = MatchSequences(before, after);
  InstrIndex first_unmatched = 0;  // In `before`.
  for (auto gap = origins.begin(); gap != origins.end();) {
    const auto match =
        std::find_if(gap, origins.end(), [](InstrIndex origin) { return origin != kNoInstr; });
    const auto next = match != origins.end() ? *match : static_cast<InstrIndex>(before.size());
    if (next > first_unmatched) std::fill(gap, match, next - 1);
    first_unmatched = next + 1;
    gap = match != origins.end() ? match + 1 : match;
  }
  return origins;
}

std::string GetQualifiedName(const Pool& pool, const Class* cls, const Func& func) {
  return absl::StrCat(cls != nullptr ? pool.text(cls->name) : "", "::", pool.text(func.name));
}

}  // namespace

CodeAlignment AlignByContent(const Program& original, const Program& optimized) {
  absl::flat_hash_map<std::string, const Func*> by_name;
  ForEachFunc(original, [&](const Unit&, const Class* cls, const Func& func) {
    by_name.try_emplace(GetQualifiedName(*original.pool, cls, func), &func);
  });
  CodeAlignment alignment;
  ForEachFunc(optimized, [&](const Unit&, const Class* cls, const Func& func) {
    FuncOrigin& origin = alignment.emplace_back();
    const auto found = by_name.find(GetQualifiedName(*optimized.pool, cls, func));
    if (found == by_name.end()) return;
    origin = {found->second, AlignInstructions(HashInstructions(*original.pool, *found->second),
                                               HashInstructions(*optimized.pool, func))};
  });
  return alignment;
}

CodeAlignment AlignBySourceSites(const Program& original,
                                 const std::vector<std::vector<CodeSite>>& sites) {
  const std::vector<const Func*> funcs = ListFuncs(original);
  CodeAlignment alignment;
  for (const std::vector<CodeSite>& func_sites : sites) {
    FuncOrigin& origin = alignment.emplace_back();
    for (const CodeSite site : func_sites) {
      if (origin.func == nullptr && site.instr != kNoInstr) origin.func = funcs[site.func];
      origin.instrs.push_back(funcs[site.func] == origin.func ? site.instr : kNoInstr);
    }
  }
  return alignment;
}

std::vector<InstrIndex> FindSurvivors(InstrIndex index, const std::vector<InstrIndex>& origins) {
  InstrIndex nearest = kNoInstr;
  for (const InstrIndex origin : origins) {
    if (origin >= index) nearest = std::min(nearest, origin);
  }
  std::vector<InstrIndex> survivors;
  for (InstrIndex i = 0; i < origins.size() && nearest != kNoInstr; ++i) {
    if (origins[i] == nearest) survivors.push_back(i);
  }
  return survivors;
}

}  // namespace hhfuzz
