#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "cli/campaign_display.h"
#include "cli/common.h"
#include "fuzz/campaign/campaign_request.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

struct FuzzArguments : Arguments {
  CampaignRequest request;
  bool no_reduce = false;
};

bool ParseShard(const std::string& text, CampaignRequest& request) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('/', 1));
  uint64_t index = 0;
  if (!absl::SimpleAtoi(parts.first, &index) ||
      !absl::SimpleAtoi(parts.second, &request.shard_count) || request.shard_count == 0 ||
      index > request.shard_count) {
    return false;
  }
  // Job arrays count from 0 or from 1, and either way the shards cover every case once.
  request.shard_index = index % request.shard_count;
  return true;
}

absl::StatusOr<CampaignRequest> MakeRequest(const FuzzArguments& args) {
  HH_VALUE_OR_RETURN(semantics, GetRequiredSemantics(args));
  CampaignRequest request = args.request;
  request.semantics = semantics;
  request.reduce = !args.no_reduce;
  request.feedback = args.feedback;
  request.swarm = args.swarm;
  request.dialect = args.external.dialect();
  request.program_size = args.size;
  request.step_budget = args.steps;
  request.timeout = args.timeout;
  return request;
}

void PrintNextCommand(const TriageResult& result, const FuzzArguments& args) {
  if (args.json || result.findings.empty()) return;
  const auto most_urgent = std::ranges::min_element(result.findings, {}, &TrackedFinding::status);
  absl::PrintF("\nNext: %s findings show %s%s\n", GetCommandName(),
               most_urgent->signature().GetId(), FormatDatabaseFlag(args));
}

absl::StatusOr<int> FuzzCommand(const FuzzArguments& args) {
  HH_VALUE_OR_RETURN(request, MakeRequest(args));
  HH_VALUE_OR_RETURN(environment, MakeEnvironment(args, kFuzzingBudgets));
  HH_VALUE_OR_RETURN(triage_options, MakeTriageOptions(args));
  HH_VALUE_OR_RETURN(options, PlanCampaign(request, environment, triage_options.known));
  CampaignDisplay display;
  TriagePipeline pipeline(triage_options, options.cases.environment, display);
  HH_RETURN_IF_ERROR(pipeline.OpenStore().status());
  display.Start(options);
  const CampaignState state = RunCampaign(options, pipeline, display);
  display.EraseStatusLine();
  if (args.json) {
    PrintCampaignAsJson(options, state);
  } else {
    PrintOutput(SummarizeCampaign(options, state));
  }
  PrintUnstored(pipeline.result(), args);
  HH_RETURN_IF_ERROR(state.error);
  PrintNextCommand(pipeline.result(), args);

  if (pipeline.result().needs_attention()) return kExitFailure;
  const std::string reason = ExplainInconclusiveCampaign(options, state);
  if (reason.empty()) return kExitSuccess;
  PrintDiagnostic(absl::StrCat("The campaign is inconclusive: ", reason, ".\n"));
  return kExitInconclusive;
}

}  // namespace

void DeclareFuzz(Command& program) {
  Command command =
      program.Add("fuzz", "Check generated and mutated programs, and store what fails");
  FuzzArguments& args = command.Runs(FuzzCommand);
  CampaignRequest& request = args.request;
  command
      .Time("--time", request.time_limit,
            "Stop after this long; one minute if there is no other limit")
      .Number("--cases", request.case_limit, "Stop after this many cases, counted over all shards")
      .Number("--seed", request.seed, "Decides every program; random by default")
      .Option("--shard", "I/N", "Take only the cases whose number is I modulo N",
              "I/N, where I is at most N",
              [&request](const std::string& text) { return ParseShard(text, request); })
      .Flag("--stop-on-finding", request.stop_on_finding,
            "Stop at the first that is new or regressed")
      .Text("--corpus", "DIR", request.corpus_directory,
            "Mutate the programs in it, and save new ones there")
      .List("--seeds", "PATH", request.seed_paths,
            "A further file or directory, only read; repeatable")
      .Text("--focus", "RULE", request.focus_rule, "Mutate the programs in which this rule fires")
      .Flag("--no-reduce", args.no_reduce, "Leave findings as they were found");
  SharedFlags(command, args)
      .Known()
      .Without()
      .Size()
      .SemanticsVersion()
      .Optimizer()
      .External()
      .Steps()
      .Workers()
      .Database()
      .Json();
  command.Excludes("--focus", "--optimizer")
      .Excludes("--focus", "--engine")
      .Excludes("--focus", "--hhvm");
}

}  // namespace hhfuzz
