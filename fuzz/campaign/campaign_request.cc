#include "fuzz/campaign/campaign_request.h"

#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "fuzz/corpus/corpus_files.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// Where a focused campaign starts if it is given no programs, and the current directory has it.
constexpr char kDefaultSeeds[] = "corpus/seeds";
// To start a process costs as much as to check thousands of instructions.
constexpr uint32_t kSlowBackendProgramSize = 3000;
constexpr absl::Duration kDefaultTimeLimit = absl::Minutes(1);
constexpr absl::Duration kDefaultTimeout = absl::Seconds(2);

std::vector<std::string> GetSeedPaths(const CampaignRequest& request) {
  const bool needs_default =
      request.focus_rule && !request.corpus_directory && request.seed_paths.empty();
  if (needs_default && FileExists(kDefaultSeeds)) return {kDefaultSeeds};
  return request.seed_paths;
}

absl::StatusOr<std::vector<std::string>> ListFilesToLoad(const CampaignRequest& request) {
  std::vector<std::string> paths = GetSeedPaths(request);
  if (request.corpus_directory) {
    HH_RETURN_IF_ERROR(CreateDirectories(*request.corpus_directory));
    paths.push_back(*request.corpus_directory);
  }
  return ListCorpusFiles(paths);
}

absl::Status SetFocusRule(const std::string& name, CheckEnvironment& environment) {
  HH_VALUE_OR_RETURN(rule, environment.subject.FindRule(name));
  environment.check.focus_rule = rule;
  if (!environment.check.optimize.disabled_rules[rule]) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("cannot focus on ", name, ": it is off"));
}

// All that decides the cases and their verdicts, but for the seed and the shard.
std::string FormatFlags(const CampaignRequest& request, const CheckEnvironment& environment) {
  const TestSubject& subject = environment.subject;
  std::string flags = subject.GetSettings(environment.check.optimize).FormatFlags();
  if (!subject.command.empty()) {
    absl::StrAppend(&flags, " ", subject.command);
  } else if (request.dialect == Dialect::k4165) {
    flags += " --to 4.165";
  } else if (request.dialect == Dialect::k2026) {
    flags += " --to 2026";
  }
  if (request.semantics != nullptr)
    absl::StrAppend(&flags, " --semantics ", GetVersionName(request.semantics->version));
  const auto add = [&flags](const char* name, const auto& value) {
    if (value) flags += QuoteShellWords({name, absl::StrCat(*value)});
  };
  add("--time", request.time_limit.transform(absl::FormatDuration));
  add("--cases", request.case_limit);
  add("--size", request.program_size);
  add("--steps", request.step_budget);
  add("--timeout", request.timeout.transform(absl::FormatDuration));
  add("--focus", request.focus_rule);
  add("--corpus", request.corpus_directory);
  for (const std::string& path : GetSeedPaths(request)) flags += QuoteShellWords({"--seeds", path});
  if (!environment.check.claims) flags += " --without claims";
  if (!request.feedback) flags += " --without feedback";
  if (!request.swarm) flags += " --without swarm";
  return flags;
}

}  // namespace

absl::StatusOr<CampaignOptions> PlanCampaign(const CampaignRequest& request,
                                             CheckEnvironment environment, KnownFindings known) {
  if (request.focus_rule) HH_RETURN_IF_ERROR(SetFocusRule(*request.focus_rule, environment));
  HH_VALUE_OR_RETURN(corpus_files, ListFilesToLoad(request));
  GeneratorOptions generator;
  const BackendCapabilities& capabilities = environment.subject.capabilities;
  if (capabilities.is_slow && !capabilities.is_batched()) generator.size = kSlowBackendProgramSize;
  generator.size = request.program_size.value_or(generator.size);
  generator.swarm = request.swarm;
  generator.only_4165 = request.dialect == Dialect::k4165;
  generator.single_unit = request.dialect == Dialect::k2026 && !capabilities.links_batch;
  generator.semantics = generator.only_4165 ? &kSemantics4165 : request.semantics;
  // A large program needs more steps and more time than the usual one.
  const int64_t scale = 1 + generator.size / 2000;
  environment.check.budgets.steps = request.step_budget.value_or(kFuzzingStepBudget * scale);
  environment.workers.timeout = request.timeout.value_or(kDefaultTimeout * scale);
  environment.workers.repeat_timeout = environment.workers.timeout / 20;
  const bool has_limit = request.case_limit || request.time_limit;
  return CampaignOptions{.cases = {.seed = request.seed ? *request.seed : std::random_device()(),
                                   .shard_index = request.shard_index,
                                   .shard_count = request.shard_count,
                                   .generator = generator,
                                   .environment = environment,
                                   .known = std::move(known),
                                   .stop_on_finding = request.stop_on_finding,
                                   .feedback = request.feedback},
                         .case_limit = request.case_limit,
                         .time_limit = has_limit ? request.time_limit : kDefaultTimeLimit,
                         .corpus_files = std::move(corpus_files),
                         .corpus_directory = request.corpus_directory,
                         .reduce = request.reduce,
                         .flags = FormatFlags(request, environment)};
}

}  // namespace hhfuzz
