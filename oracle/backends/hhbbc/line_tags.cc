#include "oracle/backends/hhbbc/line_tags.h"

#include "bytecode/analysis/func_list.h"

namespace hhfuzz {
namespace {

// An instruction without a location is read with a line of its function, which must not be a tag.
constexpr int32_t kFirstTag = 1 << 28;

}  // namespace

Program TagLines(Program program) {
  int32_t line = kFirstTag;
  for (Func* func : ListFuncs(program)) {
    for (Instr& instr : func->code) instr.set_line(line++);
  }
  return program;
}

std::vector<std::vector<CodeSite>> RestoreLines(const Program& original, Program& optimized) {
  const std::vector<const Func*> funcs = ListFuncs(original);
  std::vector<CodeSite> sites_by_tag;
  for (FuncIndex func = 0; func < funcs.size(); ++func) {
    for (InstrIndex index = 0; index < funcs[func]->code.size(); ++index) {
      sites_by_tag.push_back({func, index});
    }
  }
  std::vector<std::vector<CodeSite>> source_sites;
  for (Func* func : ListFuncs(optimized)) {
    std::vector<CodeSite>& sites = source_sites.emplace_back();
    for (Instr& instr : func->code) {
      const int64_t tag = int64_t{instr.line()} - kFirstTag;
      const bool is_tagged = tag >= 0 && tag < std::ssize(sites_by_tag);
      const CodeSite site = sites.emplace_back(is_tagged ? sites_by_tag[tag] : CodeSite{});
      if (is_tagged) instr.set_line(funcs[site.func]->code[site.instr].line());
    }
  }
  return source_sites;
}

}  // namespace hhfuzz
