#include "oracle/blame/blamed_code.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "bytecode/text/code_lines.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "oracle/blame/code_alignment.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr size_t kContextLines = 3;
constexpr size_t kMaxChangedLines = 24;

Func CopyFunc(const Program& program, FuncIndex func_index) {
  Func copy;
  FuncIndex index = 0;
  ForEachFunc(program, [&](const Unit& /*unit*/, const Class* /*cls*/, const Func& func) {
    if (index++ == func_index) copy = func;
  });
  return copy;
}

// A label is named after the original instruction that it leads to. Named after its index, it would
// change with every instruction that a rewrite adds or removes before it.
std::vector<std::string> ListCode(const OptimizeResult& optimized, FuncIndex index) {
  if (optimized.violation) return {};
  Func func = CopyFunc(optimized.program, index);
  const std::vector<InstrIndex>& origins = optimized.origins[index];
  std::vector<bool> has_label(func.code.size());
  const auto name_label = [&](InstrIndex target) {
    if (target >= func.code.size()) return target;
    has_label[target] = true;
    return origins[target] != kNoInstr ? origins[target] : target;
  };
  for (Instr& instr : func.code) RemapTargets(func, instr, name_label);
  for (const Handler& handler : func.handlers) name_label(handler.target);

  std::vector<std::string> lines;
  for (InstrIndex i = 0; i < func.code.size(); ++i) {
    if (has_label[i]) lines.push_back(absl::StrCat("L", name_label(i), ":"));
    lines.push_back(absl::StrCat("  ", PrintInstr(*optimized.program.pool, func, func.code[i])));
  }
  for (const Handler& handler : func.handlers) {
    lines.push_back(
        absl::StrCat("# a range of code has the handler L", name_label(handler.target)));
  }
  return lines;
}

void AppendLines(char mark, absl::Span<const std::string> lines, std::string& text) {
  for (const std::string& line : lines.subspan(0, kMaxChangedLines)) {
    absl::StrAppend(&text, "\n  ", absl::string_view(&mark, 1), " ", line);
  }
  if (lines.size() <= kMaxChangedLines) return;
  absl::StrAppend(&text, "\n  ", absl::string_view(&mark, 1), "   ... and ",
                  lines.size() - kMaxChangedLines, " more");
}

std::string FormatDiff(absl::Span<const std::string> before, absl::Span<const std::string> after) {
  const auto head = static_cast<size_t>(
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first -
      before.begin());
  const absl::Span<const std::string> old_rest = before.subspan(head);
  const absl::Span<const std::string> new_rest = after.subspan(head);
  if (old_rest.empty() && new_rest.empty()) return "";
  const auto tail = static_cast<size_t>(
      std::mismatch(old_rest.rbegin(), old_rest.rend(), new_rest.rbegin(), new_rest.rend()).first -
      old_rest.rbegin());
  std::string text = "\nThe code before (-) and after (+) that one rewrite:";
  AppendLines(' ', before.first(head).last(std::min(head, kContextLines)), text);
  AppendLines('-', old_rest.first(old_rest.size() - tail), text);
  AppendLines('+', new_rest.first(new_rest.size() - tail), text);
  AppendLines(' ', old_rest.last(tail).subspan(0, kContextLines), text);
  return text;
}

}  // namespace

absl::StatusOr<OptimizeResult> BlameExplainer::OptimizeWithOrigins(OptimizeOptions options) {
  options.export_origins = true;
  OptimizeResult result;
  HH_RETURN_IF_ERROR(backend_.Optimize(program_, options, worker_status_, result));
  return result;
}

absl::StatusOr<std::string> BlameExplainer::DescribeBlame(const Blame& blame) {
  const Rewrite rewrite = blame.rewrite.value_or(Rewrite{});
  const NamedEntry rule = backend_.GetCapabilities().rules[rewrite.rule];
  OptimizeOptions options = blame.options_before;
  HH_VALUE_OR_RETURN(before, OptimizeWithOrigins(options));
  ++options.max_rewrites;
  HH_VALUE_OR_RETURN(after, OptimizeWithOrigins(options));
  return absl::StrCat("Blamed on ", rule.name, ", in ",
                      DescribeLocation(program_, rewrite.func, rewrite.origin), ".\n  ",
                      rule.description, "\n  With --disable ", rule.name, " the program ",
                      blame.confirmed ? "passes." : "still fails, so another rule has a part.",
                      FormatDiff(ListCode(before, rewrite.func), ListCode(after, rewrite.func)));
}

absl::Status BlameExplainer::MarkBlamedCode(const OptimizeOptions& options,
                                            std::optional<CodeSite> site, Finding& finding) {
  const CodeSite blamed = site.value_or(CodeSite{});
  if (blamed.instr != kNoInstr) {
    const std::vector<uint32_t> lines = LinesOfCode(finding.program, blamed.func);
    if (!lines.empty()) finding.blamed_lines = {lines[blamed.instr]};
  }
  HH_VALUE_OR_RETURN(optimized, OptimizeWithOrigins(options));
  if (optimized.violation || Verify(optimized.program)) return absl::OkStatus();
  std::vector<InstrIndex> survivors;
  if (blamed.instr != kNoInstr)
    survivors = FindSurvivors(blamed.instr, optimized.origins[blamed.func]);
  finding.optimized_program = PrintMarkedListing(optimized.program, blamed.func, survivors);
  return absl::OkStatus();
}

MarkedListing PrintMarkedListing(const Program& program, FuncIndex func,
                                 absl::Span<const InstrIndex> instrs) {
  MarkedListing listing = {.text = PrintProgram(program)};
  if (instrs.empty()) return listing;
  const std::vector<uint32_t> lines = LinesOfCode(listing.text, func);
  for (const InstrIndex index : instrs) {
    if (index < lines.size()) listing.marked_lines.push_back(lines[index]);
  }
  std::ranges::sort(listing.marked_lines);
  return listing;
}

}  // namespace hhfuzz
