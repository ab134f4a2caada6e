#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/common.h"
#include "cli/json.h"
#include "fuzz/corpus/distill_files.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

struct DistillArguments : Arguments {
  DistillOptions options;
};

absl::StatusOr<int> DistillCommand(const DistillArguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, kFuzzingBudgets));
  const auto print_skipped = [](absl::string_view problem) {
    PrintDiagnostic(absl::StrCat("skipped ", problem, "\n"));
  };
  HH_VALUE_OR_RETURN(result, DistillFiles(args.options, environment, print_skipped));

  const absl::Span<const NamedEntry> rules = environment.subject.capabilities.rules;
  const std::vector<std::string> unfired_rules = result.stats.GetRulesNeverFired(rules);
  if (args.json) {
    PrintJson({{"programs", result.program_count},
               {"kept", result.kept_count},
               {"skipped", result.skipped_count},
               {"failed", result.failed_count},
               {"pruned", result.pruned_count},
               {"features", result.feature_count},
               {"rules_never_fired", unfired_rules},
               {"opcodes_never_run", result.stats.GetOpcodesNeverRun()}});
  } else {
    PrintOutput(absl::StrFormat(
        "kept %d of %s in %s: %s, %d of %d rules, %d of %d opcodes\n", result.kept_count,
        FormatCount(result.program_count, "program"), args.options.output_directory,
        FormatCount(result.feature_count, "feature"), rules.size() - unfired_rules.size(),
        rules.size(), result.stats.opcodes.count(), kOpCount));
    if (args.options.prunes)
      absl::PrintF("deleted %s\n", FormatCount(result.pruned_count, "redundant file"));
  }
  return result.failed_count > 0 ? kExitFailure : kExitSuccess;
}

}  // namespace

void DeclareDistill(Command& program) {
  Command command = program.Add("distill", "Keep a small set of programs with the same coverage");
  DistillArguments& args = command.Runs(DistillCommand);
  command.Operands("DIR", args.options.paths, "Directories of programs, or single files")
      .Text("-o,--output", "OUT", args.options.output_directory, "The directory to add them to")
      .Required()
      .Flag("--listings", args.options.writes_listings, "Write listings, not binary programs")
      .Flag("--prune", args.options.prunes,
            "Delete the programs in OUT that the set makes redundant")
      .Flag("--rules-only", args.options.rules_only,
            "Keep only the rules that fire and opcodes that run");
  SharedFlags(command, args).Optimizer().Steps().Workers().Json();
}

}  // namespace hhfuzz
