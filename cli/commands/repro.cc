#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "bytecode/dialects/dialect.h"
#include "cli/common.h"
#include "cli/json.h"
#include "reports/excerpts.h"
#include "support/shell.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

// A program of this size can be read as it is, and is printed whole.
constexpr uint64_t kReadableInstructions = 30;
constexpr size_t kListingLines = 60;
constexpr size_t kExcerptLines = 14;

void PrintExcerpt(const std::string& listing, const std::vector<uint64_t>& marked_lines,
                  bool is_small) {
  for (const ExcerptLine& line :
       ListingExcerpt(listing, marked_lines, is_small ? kListingLines : kExcerptLines)) {
    absl::PrintF("%c%5s  %s\n", line.kind == ExcerptLine::kBlamed ? '>' : ' ',
                 line.kind == ExcerptLine::kGap ? "" : absl::StrCat(line.number), line.text);
  }
}

// The whole of a small program, or else the surroundings of the lines at fault.
void PrintMarkedProgram(const Finding& finding) {
  const bool is_small = finding.instructions <= kReadableInstructions;
  if (!finding.program.empty() && (is_small || !finding.blamed_lines.empty())) {
    absl::PrintF("\n");
    PrintExcerpt(finding.program, finding.blamed_lines, is_small);
  }
  // The built-in optimizer's explanation shows its one rewrite instead.
  const MarkedListing& optimized = finding.optimized_program;
  if (finding.command.empty() || optimized.marked_lines.empty()) return;
  absl::PrintF("\nOptimized:\n");
  PrintExcerpt(optimized.text, optimized.marked_lines, is_small);
}

std::string FormatFileFlags(const Arguments& args) {
  std::string flags;
  for (const std::string& unit : args.context.additional_units) {
    absl::StrAppend(&flags, " --with ", QuotePathOperand(unit));
  }
  for (const std::string& setting : args.context.runtime_settings) {
    absl::StrAppend(&flags, " -v", QuoteShellWord(setting));
  }
  if (args.context.dialect)
    absl::StrAppend(&flags, " --from ", text::NameOf(*args.context.dialect));
  return flags;
}

// Empty if there is no program to work on, or no file that holds it.
std::string SuggestNextCommand(const ReplayInput& input, const Finding& finding,
                               const Arguments& args) {
  if (finding.program.empty() || input.name == "-") return "";
  const std::string program = GetCommandName();
  const std::string name = QuotePathOperand(input.name);
  const bool is_small = finding.instructions <= kReadableInstructions && args.external.empty();
  if (input.stored && input.is_reduced) {
    if (!args.external.empty())
      return absl::StrCat(program, " findings show ", name, FormatDatabaseFlag(args));
    return absl::StrCat(program, " findings show ", name, FormatDatabaseFlag(args), " --program | ",
                        program, " opt - --explain", finding.settings.FormatFlags());
  }
  // `opt` reads no crash file, and a property check may have changed the program.
  if (!input.stored && is_small && !args.target && !input.is_choices &&
      finding.program == input.finding.program) {
    return absl::StrCat(program, " opt ", name, FormatFileFlags(args), " --explain",
                        finding.settings.FormatFlags());
  }
  return absl::StrCat(program, " reduce ", name, FormatFileFlags(args),
                      args.target ? " --target " + *args.target : "",
                      FormatCheckFlags(args.optimizer, args), FormatDatabaseFlag(args));
}

void PrintFailure(const ReplayInput& input, const Finding& finding, const Arguments& args) {
  absl::PrintF("finding %s: %s\n", finding.signature.GetId(),
               EscapeLine(finding.signature.ToString()));
  if (input.stored && finding.signature != input.finding.signature) {
    absl::PrintF("  It was stored as %s.\n", EscapeLine(input.finding.signature.ToString()));
  }
  absl::PrintF("  %s\n",
               EscapeNonPrintable(absl::StrReplaceAll(finding.explanation, {{"\n", "\n  "}})));
  if (const std::string flags = finding.settings.FormatFlags(); !flags.empty()) {
    absl::PrintF("  Flags:%s\n", flags);
  }
  PrintMarkedProgram(finding);
  const Excerpt diff = OutcomeDiff(finding);
  absl::PrintF("\n%s", diff.empty() ? EscapeNonPrintable(DescribeOutcomes(finding)) + "\n"
                                    : PrintDiff(diff));
  if (const std::string next = SuggestNextCommand(input, finding, args); !next.empty()) {
    absl::PrintF("\nNext: %s\n", EscapeNonPrintable(next));
  }
}

void PrintReplay(const ReplayInput& input, const Replay& replay, const Arguments& args) {
  absl::PrintF("%s: ", EscapeLine(input.name));
  if (replay.result.finding) return PrintFailure(input, *replay.result.finding, args);
  const CheckResult& result = replay.result;
  if (result.verdict == Verdict::kInconclusive) {
    absl::PrintF("inconclusive: %s\n", EscapeNonPrintable(result.reason));
  } else if (input.target_result) {
    absl::PrintF("does not reproduce\n");
  } else {
    absl::PrintF("does not reproduce: both runs agree (%d of %d instructions ran, %s)\n",
                 result.instructions_reached, result.instructions,
                 FormatCount(result.rewrites, "rewrite"));
  }
  if (!replay.blamed_rule_fires) return;
  absl::PrintF("  The rule blamed in %s %s.\n", EscapeLine(input.finding.signature.ToString()),
               *replay.blamed_rule_fires ? "still fires"
                                         : "no longer fires, so this program does not test it");
}

Json ToJson(const ReplayInput& input, const Replay& replay, const Arguments& args) {
  const CheckResult& result = replay.result;
  const Finding finding = replay.result.finding.value_or(Finding());
  return {
      {"file", input.name},
      {"verdict", std::string(NameOf(result.verdict))},
      {"signature", TextOrNull(result.signature.ToString())},
      {"id", TextOrNull(result.finding ? result.signature.GetId() : "")},
      {"stored_signature", TextOrNull(input.finding.signature.ToString())},
      {"explanation", TextOrNull(finding.explanation)},
      {"reason", TextOrNull(result.reason)},
      {"blamed_rule_fires", replay.blamed_rule_fires ? Json(*replay.blamed_rule_fires) : Json()},
      {"instructions", result.instructions},
      {"next", TextOrNull(SuggestNextCommand(input, finding, args))}};
}

absl::StatusOr<int> ReproCommand(const Arguments& args) {
  HH_VALUE_OR_RETURN(request, MakeReplayRequest(args));
  HH_VALUE_OR_RETURN(input, ReadReplayInput(args.files.front(), request));
  HH_VALUE_OR_RETURN(replay, RunReplay(input, request));
  if (args.json) {
    PrintJson({{"results", Json::array({ToJson(input, replay, args)})}});
  } else {
    PrintReplay(input, replay, args);
  }
  if (replay.result.finding) return kExitFailure;
  return replay.result.verdict == Verdict::kAgree ? kExitSuccess : kExitInconclusive;
}

}  // namespace

void DeclareRepro(Command& program) {
  Command command = program.Add("repro", "Replay a stored finding or a crash file, and explain it");
  Arguments& args = command.Runs(ReproCommand);
  SharedFlags(command, args)
      .Target()
      .File("ID|FILE", "A finding's ID, a listing, a binary program or an engine's crash file")
      .Checking();
}

}  // namespace hhfuzz
