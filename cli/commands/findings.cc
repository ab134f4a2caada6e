#include "cli/commands/findings.h"

#include <unistd.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/common.h"
#include "cli/json.h"
#include "reports/report.h"
#include "reports/reproduction.h"
#include "reports/store/store.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

struct FilterArguments : Arguments {
  std::vector<FindingStatus> statuses;
};

struct FindingArguments : Arguments {
  std::string finding_id;
  bool program_only = false;
  bool original = false;
};

absl::StatusOr<int> ListFindingsCommand(const FilterArguments& args) {
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kRead));
  HH_VALUE_OR_RETURN(findings, SelectFindings(store, {.statuses = args.statuses}));
  if (args.json) {
    Json list = Json::array();
    for (const FindingSummary& finding : findings) list.push_back(ToJson(finding));
    PrintJson(list);
  } else if (findings.empty()) {
    absl::PrintF("no findings\n");
  } else {
    absl::PrintF("%-8s  %-9s  %8s  %5s  %s\n", "ID", "STATUS", "COUNT", "SIZE", "SIGNATURE");
    std::map<Signature, int> group_sizes;
    for (const FindingSummary& finding : findings) ++group_sizes[finding.group];
    for (const FindingSummary& finding : findings) {
      const bool is_grouped = group_sizes[finding.group] > 1 || finding.group != finding.signature;
      absl::PrintF("%-8s  %-9s  %8d  %5d  %s%s\n", EscapeLine(finding.id), NameOf(finding.status),
                   finding.count, finding.fewest_instructions(),
                   EscapeLine(finding.signature.ToString()),
                   is_grouped ? absl::StrCat("  (group ", finding.group.GetId(), ")") : "");
    }
  }
  return kExitSuccess;
}

void PrintStored(const StoredFinding& finding, const Finding& example, const Arguments& args) {
  std::string head =
      absl::StrFormat("finding:   %s, %s\ncount:     %d, from %s to %s\n", finding.id,
                      NameOf(finding.status), finding.count, finding.first_seen, finding.last_seen);
  for (const Signature& other : finding.similar) {
    absl::StrAppend(&head, "similar:   ", other.GetId(), " ", other.ToString(), "\n");
  }
  if (&example != &finding.example) {
    absl::StrAppend(&head, "reduced:   from ", finding.example.instructions,
                    " instructions, which --original shows\n");
  }
  absl::PrintF("%s%s", EscapeNonPrintable(head), PrintFinding(example));
  if (!example.program.empty()) {
    absl::PrintF("\nTo see it again: %s repro %s\n", GetCommandName(),
                 FormatReproArguments(finding, FormatDatabaseFlag(args), &example));
  }
}

absl::StatusOr<int> ShowFindingCommand(const FindingArguments& args) {
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kRead));
  HH_VALUE_OR_RETURN(finding, store.Find(args.finding_id));
  const Finding& example = args.original ? finding.example : finding.smallest();
  if (args.program_only) {
    if (example.program.empty()) {
      return absl::NotFoundError(
          absl::StrCat("finding ", finding.id, " has no program; it came from: ", example.origin));
    }
    // A file or a pipe must get the exact bytes.
    absl::PrintF(
        "%s", isatty(STDOUT_FILENO) == 1 ? EscapeNonPrintable(example.program) : example.program);
  } else if (args.json) {
    PrintJson(ToJson(finding));
  } else {
    PrintStored(finding, example, args);
  }
  return kExitSuccess;
}

absl::StatusOr<int> GroupCommand(const FindingArguments& args) {
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kRead));
  HH_VALUE_OR_RETURN(finding, store.Find(args.finding_id));
  std::vector<Signature> signatures = {finding.signature};
  signatures.append_range(finding.similar);
  if (args.json) {
    PrintJson(ToJson(signatures));
  } else {
    for (const Signature& signature : signatures)
      absl::PrintF("%s\n", EscapeLine(signature.ToString()));
  }
  return kExitSuccess;
}

absl::StatusOr<int> ReopenCommand(const FindingArguments& args) {
  // First, so that a mistake does not create a store.
  HH_VALUE_OR_RETURN(reader, Store::Open(args.database, Store::Access::kRead));
  HH_VALUE_OR_RETURN(finding, reader.Find(args.finding_id));
  if (finding.status != FindingStatus::kRegressed) {
    return absl::FailedPreconditionError(
        absl::StrCat("finding ", finding.id, " is ", NameOf(finding.status), ", not regressed"));
  }
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kWrite));
  HH_RETURN_IF_ERROR(store.Reopen(finding.signature));
  HH_VALUE_OR_RETURN(reopened, store.Find(finding.signature.ToString()));
  if (args.json) {
    PrintJson(ToJson(static_cast<const FindingSummary&>(reopened)));
  } else {
    PrintOutput(absl::StrCat("finding ", reopened.id, " is now ", NameOf(reopened.status), "\n"));
  }
  return kExitSuccess;
}

// Declares a command that takes one finding.
FindingArguments& DeclareFindingOperand(Command& command,
                                        absl::StatusOr<int> (*run)(const FindingArguments&)) {
  FindingArguments& args = command.Runs(run);
  command.Text("ID", "", args.finding_id, "An ID, a prefix of one, or a signature").Required();
  SharedFlags(command, args).Database().Json();
  return args;
}

absl::StatusOr<int> MergeCommand(const FilterArguments& args) {
  // First, so that bad input does not even create or upgrade the store.
  for (const std::string& path : args.files) {
    HH_VALUE_OR_RETURN(source, Store::Open(path, Store::Access::kRead));
    HH_RETURN_IF_ERROR(source.Verify());
  }
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kWrite));
  HH_RETURN_IF_ERROR(store.Merge(args.files, args.statuses));
  HH_VALUE_OR_RETURN(report, LoadReport(store, {.max_detailed = 0}));
  if (args.json) {
    PrintJson({{"campaigns", report.campaigns.size()}, {"findings", report.findings.size()}});
  } else {
    absl::PrintF("merged %s into %s, which has %s\n%s\n", FormatCount(args.files.size(), "store"),
                 args.database, FormatCount(report.campaigns.size(), "campaign"),
                 report.Headline());
  }
  return kExitSuccess;
}

}  // namespace

void DeclareStatusFilter(Command& command, std::vector<FindingStatus>& statuses) {
  const std::string names = absl::StrJoin(
      kFindingStatuses, "|",
      [](std::string* out, FindingStatus status) { absl::StrAppend(out, NameOf(status)); });
  const auto add = [&statuses](const std::string& name) {
    const std::optional<FindingStatus> status = ParseFindingStatus(name);
    if (status) statuses.push_back(*status);
    return status.has_value();
  };
  command
      .Option("--status", names.c_str(), "Only findings with this status; repeatable", names, add)
      .Repeatable();
}

void DeclareFindings(Command& program) {
  Command findings = program.AddGroup("findings", "Look into the store, and add to it");
  Command list = findings.Add("list", "List the stored findings");
  FilterArguments& list_args = list.Runs(ListFindingsCommand);
  DeclareStatusFilter(list, list_args.statuses);
  SharedFlags(list, list_args).Database().Json();

  Command show = findings.Add("show", "Print a finding's program and both of its outcomes");
  FindingArguments& show_args = DeclareFindingOperand(show, ShowFindingCommand);
  show.Flag("--program", show_args.program_only, "Print only the listing")
      .Flag("--original", show_args.original, "The program as it was found, not the reduced one");

  Command group =
      findings.Add("group", "Print each signature of a finding's group, for a known list");
  DeclareFindingOperand(group, GroupCommand);
  Command reopen =
      findings.Add("reopen", "Accept a regression, so that the known list applies to it again");
  DeclareFindingOperand(reopen, ReopenCommand);

  DeclareImport(findings);

  Command merge = findings.Add("merge", "Add other stores to --db; safe to repeat");
  FilterArguments& merge_args = merge.Runs(MergeCommand);
  merge.Operands("DB", merge_args.files, "The stores to add, which are left as they are");
  DeclareStatusFilter(merge, merge_args.statuses);
  SharedFlags(merge, merge_args).Database().Json();
}

}  // namespace hhfuzz
