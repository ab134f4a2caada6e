#include "triage/stored_findings.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"
#include "triage/replay.h"

namespace hhfuzz {
namespace {

// Another command may have stored a program that takes longer than any case of a campaign.
constexpr absl::Duration kMinWorkerTimeout = absl::Minutes(1);

// Why `subject` can say nothing about `example`. Empty if it can.
std::string ExplainForeignExample(const Finding& example, const TestSubject& subject) {
  if (example.signature.kind == SignatureKind::kSanitizer)
    return "only an instrumented engine shows it";
  if (subject.IsSourceOf(example)) return "";
  if (example.build != GetBuildKind()) {
    return absl::StrCat("it was found by a build with ",
                        example.build.empty() ? "no sanitizer" : example.build);
  }
  if (example.command.empty()) return "it was found in the built-in optimizer";
  return absl::StrCat("it was found with", example.FormatCommandFlags());
}

Finding PrepareExample(Finding example, const CheckEnvironment& environment) {
  example.settings.faults = environment.subject.GetSettings(environment.check.optimize).faults;
  if (example.signature.IsTimeout()) {
    // To pass under a longer limit than it exceeded would prove nothing.
    const absl::Duration limit = example.signature.IsWorkerFailure()
                                     ? environment.workers.timeout
                                     : environment.check.optimize.timeout;
    example.timeout = std::min(example.timeout.value_or(limit), limit);
  }
  return example;
}

void AddResult(const StoredExample& example, CheckResult result, ReplayStatus& status) {
  if (result.verdict == Verdict::kAgree) return status.passing.keys.push_back(example.key);
  status.passing.is_complete = false;
  if (!result.finding) {
    status.inconclusive_reason = "it is inconclusive: " + result.reason;
  } else if (result.signature != status.passing.signature) {
    status.inconclusive_reason = "it fails in another way: " + result.signature.ToString();
    status.other_failures.push_back(*std::move(result.finding));
  } else {
    std::optional<Finding>& smallest =
        example.is_reduced ? status.reduced_failure : status.original_failure;
    if (!smallest || result.instructions < smallest->instructions)
      smallest = std::move(result.finding);
  }
}

}  // namespace

absl::StatusOr<std::vector<ReplayStatus>> ReplayStoredFindings(
    Store& store, absl::Span<const FindingSummary> findings, const CheckEnvironment& environment) {
  std::vector<ReplayStatus> statuses(findings.size());
  std::vector<Finding> programs;
  std::vector<std::pair<StoredExample, ReplayStatus*>> sources;  // Of each of `programs`.
  for (size_t i = 0; i < findings.size(); ++i) {
    ReplayStatus& status = statuses[i];
    status.passing.signature = findings[i].signature;
    HH_VALUE_OR_RETURN(examples, store.LoadExamples(findings[i].signature));
    for (StoredExample& example : examples) {
      if (std::string reason = ExplainForeignExample(example.finding, environment.subject);
          !reason.empty()) {
        if (!example.is_fixed) status.inconclusive_reason = std::move(reason);
        continue;
      }
      status.passing.is_complete = true;
      programs.push_back(PrepareExample(std::move(example.finding), environment));
      sources.emplace_back(std::move(example), &status);
    }
  }

  CheckEnvironment strict = environment;
  strict.check.claims = true;  // Unchecked, a false claim would pass for fixed.
  strict.check.properties = PropertyChecks::All();
  strict.workers.timeout = std::max(environment.workers.timeout, kMinWorkerTimeout);
  HH_VALUE_OR_RETURN(replays, ReplayFindings(programs, strict, Description::kReused));
  for (size_t i = 0; i < replays.size(); ++i) {
    AddResult(sources[i].first, std::move(replays[i].result), *sources[i].second);
  }
  return statuses;
}

}  // namespace hhfuzz
