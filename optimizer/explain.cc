#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bytecode/formats.h"
#include "optimizer/claims.h"
#include "optimizer/optimizer.h"

namespace hhfuzz {
namespace {

void AppendRewrite(const Rewrite& rewrite, std::string& text) {
  const NamedEntry& rule = AllRules()[rewrite.rule];
  absl::StrAppend(&text, "#         => ", rule.name, ": ", rule.description, "\n");
}

// `rewrites` are the function's, in the order of their instructions.
void ExplainCode(const Pool& pool, const Func& func, const opt::FuncClaims& claims,
                 absl::Span<const Rewrite> rewrites, std::string& text) {
  for (InstrIndex i = 0; i < func.code.size(); ++i) {
    std::vector<std::string> known;
    if (!claims.sites[i].reachable) known.emplace_back("unreachable");
    for (const opt::Claim& claim : claims.before(i)) known.push_back(ToString(pool, func, claim));
    std::string line =
        absl::StrFormat("# %5s %s", absl::StrCat(claims.sites[i].starts_block ? "L" : "", i),
                        PrintInstr(pool, func, func.code[i]));
    if (!known.empty()) line = absl::StrFormat("%-44s  | %s", line, absl::StrJoin(known, ", "));
    absl::StrAppend(&text, line, "\n");
    for (; !rewrites.empty() && rewrites.front().origin == i; rewrites.remove_prefix(1)) {
      AppendRewrite(rewrites.front(), text);
    }
  }
  for (const Rewrite& rewrite : rewrites) AppendRewrite(rewrite, text);
}

}  // namespace

std::string Explain(const Program& original, const Optimized& result) {
  std::vector<Rewrite> rewrites = result.rewrites;
  std::ranges::stable_sort(rewrites, [](const Rewrite& a, const Rewrite& b) {
    return std::pair(a.func, a.origin) < std::pair(b.func, b.origin);
  });
  const Pool& pool = *original.pool;
  std::string text =
      "# Beside an instruction is what is known before it runs: all of it where a block starts "
      "(L),\n"
      "# and elsewhere what has just changed. Stack cells count from the bottom.\n";
  FuncIndex index = 0;
  size_t next = 0;
  ForEachFunc(original, [&](const Unit&, const Class* cls, const Func& func) {
    const opt::FuncClaims& claims = result.claims->of(index);
    absl::StrAppend(&text, "#\n# ", cls != nullptr ? absl::StrCat(pool.text(cls->name), "::") : "",
                    pool.text(func.name), " returns ", ToString(claims.returned),
                    claims.effect_free ? ", and has no effects" : "", "\n");
    const size_t first = next;
    while (next < rewrites.size() && rewrites[next].func == index) ++next;
    ExplainCode(pool, func, claims, {rewrites.data() + first, next - first}, text);
    ++index;
  });
  return text;
}

}  // namespace hhfuzz
