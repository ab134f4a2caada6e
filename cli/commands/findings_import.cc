#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/commands/findings.h"
#include "cli/common.h"
#include "cli/json.h"
#include "fuzz/crash_import.h"
#include "reports/reproduction.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {
namespace {

constexpr absl::Duration kDefaultImportTime = absl::Seconds(30);

struct ImportArguments : Arguments {
  std::optional<absl::Duration> time;
};

Json FormatImportResult(const FileCheck& check) {
  const bool is_bad = !check.bad_input.empty();
  Json json = {{"file", check.file},
               {"verdict", is_bad ? "bad-input" : std::string(NameOf(check.result.verdict))}};
  json.update(FormatSignatureFields(check.result.signature));
  if (is_bad) json["error"] = check.bad_input;
  return json;
}

void PrintFindings(const TriageResult& result, const Json& results, const ImportArguments& args) {
  Json findings = Json::array();
  for (const TrackedFinding& finding : result.findings) {
    const FindingSummary& stored = *finding.stored;
    findings.push_back(ToJson(stored));
    if (args.json) continue;
    absl::PrintF("%s %s, %s: %s repro %s\n", NameOf(stored.status),
                 EscapeLine(stored.signature.ToString()),
                 FormatCount(stored.fewest_instructions(), "instruction"), GetCommandName(),
                 FormatReproArguments(stored, FormatDatabaseFlag(args), &finding.example));
  }
  if (args.json) PrintJson({{"results", results}, {"findings", findings}});
}

absl::StatusOr<int> ImportCommand(const ImportArguments& args) {
  HH_VALUE_OR_RETURN(request, MakeReplayRequest(args));
  HH_VALUE_OR_RETURN(options, MakeTriageOptions(args));
  options.reduces_known = options.stores_variants = true;
  HH_VALUE_OR_RETURN(files, ListCrashFiles(args.files));
  NotePrinter printer;
  TriagePipeline pipeline(options, request.environment, printer);
  HH_RETURN_IF_ERROR(pipeline.OpenStore().status());

  Json results = Json::array();
  bool has_bad_input = false;
  bool has_inconclusive = false;
  const auto report = [&](const FileCheck& check) {
    results.push_back(FormatImportResult(check));
    has_bad_input |= !check.bad_input.empty();
    has_inconclusive |= check.result.verdict == Verdict::kInconclusive;
    if (!check.bad_input.empty()) return PrintDiagnostic(check.bad_input + "\n");
    if (args.json) return;
    absl::PrintF(
        "%s: %s\n", EscapeLine(check.file),
        check.result.finding ? "finding " + check.result.signature.GetId() : "does not reproduce");
    std::fflush(stdout);
  };
  const absl::Status status =
      ImportCrashFiles(files, request, args.time.value_or(kDefaultImportTime), pipeline, report);
  PrintUnstored(pipeline.result(), args);
  HH_RETURN_IF_ERROR(status);
  PrintFindings(pipeline.result(), results, args);
  if (has_bad_input) return kExitError;
  if (pipeline.result().needs_attention()) return kExitFailure;
  return has_inconclusive ? kExitInconclusive : kExitSuccess;
}

}  // namespace

void DeclareImport(Command& findings) {
  Command command =
      findings.Add("import", "Replay crash files, and store and reduce their findings");
  ImportArguments& args = command.Runs(ImportCommand);
  SharedFlags flags(command, args);
  flags.Files("FILE",
              "An engine's crash file, a listing or a binary program; or a directory of them");
  flags.Target();
  command.Time("--time", args.time, "How long to reduce each finding; by default 30s");
  flags.Without().Optimizer().External().Steps().Workers().Known().Database().Json();
}

}  // namespace hhfuzz
