#include "oracle/findings/finding.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bytecode/formats.h"
#include "support/shell.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

void AppendSection(absl::string_view title, absl::string_view body, std::string& text) {
  absl::StrAppend(&text, "\n--- ", title, "\n");
  if (!body.empty()) absl::StrAppend(&text, absl::StripSuffix(body, "\n"), "\n");
}

std::string MarkLines(const MarkedListing& listing) {
  std::string text;
  uint64_t number = 0;
  for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(listing.text, "\n"), '\n')) {
    absl::StrAppend(&text, std::ranges::binary_search(listing.marked_lines, ++number) ? "> " : "  ",
                    line, "\n");
  }
  return text;
}

void AppendRun(absl::string_view name, const std::optional<RunRecord>& run, std::string& text) {
  if (!run) return AppendSection(absl::StrCat(name, " run: no outcome"), "", text);
  AppendSection(absl::StrCat(name, " run: ", run->termination, "; exit status ", run->exit_status),
                run->output, text);
}

}  // namespace

std::string OptimizerSettings::FormatFlags() const {
  std::string flags;
  for (const std::string& fault : faults) flags += QuoteShellWords({"--fault", fault});
  for (const std::string& rule : disabled_rules) flags += QuoteShellWords({"--disable", rule});
  if (max_rewrites) absl::StrAppend(&flags, " --max-rewrites ", *max_rewrites);
  if (!mode.empty()) flags += QuoteShellWords({"--mode", mode});
  return flags;
}

std::string GetBuildKind() { return HHFUZZ_SANITIZERS; }

void Finding::SetProgram(const Program& source) {
  program = PrintProgram(source);
  instructions = CountInstructions(source);
}

std::string Finding::FormatCommandFlags() const {
  return QuoteShellWords(SplitShellWords(command));
}

std::string Finding::FormatFlags() const {
  std::string flags = settings.FormatFlags() + FormatCommandFlags();
  if (steps != 0 && steps != kFuzzingStepBudget) absl::StrAppend(&flags, " --steps ", steps);
  if (timeout) absl::StrAppend(&flags, " --timeout ", absl::FormatDuration(*timeout));
  return flags;
}

std::string PrintFinding(const Finding& finding) {
  const std::string flags = finding.settings.FormatFlags();
  std::string text = absl::StrCat("signature: ", finding.signature.ToString(), "\n");
  absl::StrAppend(&text, "origin:    ", finding.origin, "\n");
  absl::StrAppend(&text, "flags:    ", flags.empty() ? " none" : flags, "\n");
  if (!finding.command.empty()) absl::StrAppend(&text, "command:   ", finding.command, "\n");
  if (!finding.build.empty()) absl::StrAppend(&text, "build:     ", finding.build, "\n");
  absl::StrAppend(&text, "\n", finding.explanation, "\n");
  if (!finding.sanitizer_report.empty()) AppendSection("sanitizer", finding.sanitizer_report, text);
  AppendSection(finding.program.empty()
                    ? "program: none could be made"
                    : absl::StrCat("program: ", finding.instructions, " instructions"),
                finding.program, text);
  if (const MarkedListing& optimized = finding.optimized_program;
      !finding.command.empty() && !optimized.marked_lines.empty()) {
    AppendSection("optimized program", MarkLines(optimized), text);
  }
  AppendRun("original", finding.original, text);
  AppendRun("optimized", finding.optimized, text);
  return EscapeNonPrintable(text);
}

}  // namespace hhfuzz
