#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/common.h"
#include "cli/json.h"
#include "support/status_macros.h"
#include "triage/check_files.h"

namespace hhfuzz {
namespace {

struct CheckArguments : Arguments {
  std::optional<std::string> expected_signature;
};

using Checks = std::vector<FileCheck>;

std::string FormatCheck(const FileCheck& check) {
  const CheckResult& result = check.result;
  std::string text = absl::StrCat(check.file, ": ", NameOf(result.verdict));
  if (result.finding)
    absl::StrAppend(&text, " ", result.signature.GetId(), ": ", result.signature.ToString());
  if (result.verdict == Verdict::kInconclusive) absl::StrAppend(&text, ": ", result.reason);
  absl::StrAppendFormat(&text, " (%d of %d instructions ran, %d steps, %d rewrites)\n",
                        result.instructions_reached, result.instructions, result.steps,
                        result.rewrites);
  if (!result.finding) return text;
  return absl::StrCat(text, "  ",
                      absl::StrReplaceAll(result.finding->explanation, {{"\n", "\n  "}}), "\n");
}

Json ToJson(const FileCheck& check) {
  const CheckResult& result = check.result;
  if (!check.bad_input.empty()) {
    return {{"file", check.file},
            {"verdict", "bad-input"},
            {"signature", nullptr},
            {"error", check.bad_input}};
  }
  Json json = {{"file", check.file}, {"verdict", std::string(NameOf(result.verdict))}};
  json.update(FormatSignatureFields(result.signature));
  json.update({{"explanation", TextOrNull(result.finding ? result.finding->explanation : "")},
               {"reason", TextOrNull(result.reason)},
               {"instructions", result.instructions},
               {"instructions_reached", result.instructions_reached},
               {"steps", result.steps},
               {"rewrites", result.rewrites}});
  return json;
}

int64_t CountVerdicts(const Checks& checks, Verdict verdict) {
  return std::ranges::count_if(checks, [&](const FileCheck& check) {
    return check.bad_input.empty() && check.result.verdict == verdict;
  });
}

int64_t CountRefused(const Checks& checks) {
  return std::ranges::count_if(checks,
                               [](const FileCheck& check) { return !check.bad_input.empty(); });
}

bool AllMatch(const Checks& checks, const std::string& expected) {
  return std::ranges::all_of(checks, [&](const FileCheck& check) {
    const Signature& signature = check.result.signature;
    return check.result.finding &&
           (signature.ToString() == expected || signature.GetId() == expected);
  });
}

void PrintSummary(const Checks& checks, const CheckArguments& args) {
  if (args.json) {
    Json results = Json::array();
    for (const FileCheck& check : checks) results.push_back(ToJson(check));
    PrintJson({{"results", results}});
  } else if (checks.size() > 1) {
    absl::PrintF("%d agree, %d findings, %d inconclusive, %d refused\n",
                 CountVerdicts(checks, Verdict::kAgree), CountVerdicts(checks, Verdict::kFinding),
                 CountVerdicts(checks, Verdict::kInconclusive), CountRefused(checks));
  }
}

absl::StatusOr<int> CheckCommand(const CheckArguments& args) {
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, kTestBudgets));
  environment.check.properties = PropertyChecks::All();
  HH_VALUE_OR_RETURN(options, MakeTriageOptions(args));
  NotePrinter printer;
  TriagePipeline pipeline(options, environment, printer);
  Checks checks;
  const auto report = [&](const FileCheck& check) {
    checks.push_back(check);
    WarnOfCycle(check.file, check.cycle);
    if (!check.bad_input.empty()) {
      PrintDiagnostic(check.bad_input + "\n");
    } else if (!args.json) {
      PrintOutput(FormatCheck(check));
    }
  };
  const absl::Status checked = CheckFiles(args.files, args.context, environment, pipeline, report);
  if (checked.ok()) PrintSummary(checks, args);
  // A reducer's predicate runs thousands of times, and leaves nothing behind. A file that fails is
  // a failure whether or not its finding is known, or can be stored.
  if (const absl::Status stored = args.expected_signature ? absl::OkStatus() : pipeline.Commit();
      !stored.ok()) {
    PrintUnstored(pipeline.result(), args);
    ReportError(stored);
  }
  HH_RETURN_IF_ERROR(checked);

  if (CountRefused(checks) > 0) return kExitError;
  if (args.expected_signature)
    return AllMatch(checks, *args.expected_signature) ? kExitSuccess : kExitFailure;
  if (CountVerdicts(checks, Verdict::kFinding) > 0) return kExitFailure;
  return CountVerdicts(checks, Verdict::kInconclusive) > 0 ? kExitInconclusive : kExitSuccess;
}

}  // namespace

void DeclareCheck(Command& program) {
  Command command =
      program.Add("check", "Check the optimizer on these programs, and store what fails");
  CheckArguments& args = command.Runs(CheckCommand);
  command.Text("--expect", "SIGNATURE", args.expected_signature,
               "Exit 0 only for this finding, and store nothing");
  SharedFlags(command, args).Files("FILE", "Listings or binary programs").Known().Checking();
}

}  // namespace hhfuzz
