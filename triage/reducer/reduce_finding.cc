#include "triage/reducer/reduce_finding.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "support/status_macros.h"
#include "triage/reducer/signature_predicate.h"
#include "triage/replay.h"

namespace hhfuzz {
namespace {

constexpr absl::Duration kShortCommandTimeout = absl::Milliseconds(500);
constexpr uint64_t kShortStepBudget = 20'000;

// Far more processor time than any stage needs for a program of that size and length of run.
absl::Duration EstimateTimeout(const CheckResult& result) {
  return absl::Milliseconds(100) + absl::Microseconds(200) * result.instructions +
         absl::Microseconds(20) * result.steps;
}

// Candidates are read and verified in this process too.
bool IsSafeToReduce(const Signature& signature) {
  if (!signature.IsWorkerFailure()) return signature.kind != SignatureKind::kInvalidInput;
  return signature.origin != NameOf(Stage::kReader) && signature.origin != NameOf(Stage::kVerifier);
}

CheckEnvironment WithHeartbeat(const ReduceOptions& options) {
  CheckEnvironment environment = options.environment;
  if (options.should_stop) environment.workers.on_wait = options.should_stop;
  return environment;
}

class FindingReducer {
 public:
  // `replay` must have a finding, and outlive this.
  FindingReducer(const Replay& replay, const ReduceOptions& options)
      : finding_(*replay.result.finding),
        options_(options),
        deadline_(absl::Now() + options.time),
        estimated_timeout_(EstimateTimeout(replay.result)) {
    options_.environment.check.claims = !replay.without_claims;
    options_.environment.check.properties = {};  // Only those that the signature needs.
  }

  absl::StatusOr<Reduction> Run() {
    HH_VALUE_OR_RETURN(environment, ApplySettings(finding_, options_.environment));
    options_.environment = environment;
    reduction_ = {.reduced = finding_, .finished = true};
    HH_RETURN_IF_ERROR(Announce({finding_.program, Dialect::k2024, finding_.instructions}));
    if (!IsSafeToReduce(finding_.signature)) return reduction_;

    // Under the short timeout, a program that is only slow, or slow to crash, passes for hung.
    HH_VALUE_OR_RETURN(confirmed, Attempt(/*has_short_timeout=*/true));
    // A batched optimizer's time is not at issue, so it would take the same path again.
    if (!confirmed && reduction_.finished &&
        (finding_.signature.IsTimeout() ||
         !options_.environment.subject.capabilities.is_batched())) {
      HH_RETURN_IF_ERROR(Attempt(/*has_short_timeout=*/false).status());
    }
    return reduction_;
  }

 private:
  absl::Status Announce(const Listing& listing) const {
    return options_.on_smaller ? options_.on_smaller(listing) : absl::OkStatus();
  }

  // Says whether its result also fails from its text, in a fresh process, under the real limits.
  absl::StatusOr<bool> Attempt(bool has_short_timeout) {
    ReduceOptions options = options_;
    options.time = deadline_ - absl::Now();
    WorkerOptions& workers = options.environment.workers;
    workers.repeat_timeout.reset();
    const bool is_timeout = finding_.signature.IsTimeout();
    if (is_timeout) options.on_smaller = nullptr;
    if (has_short_timeout) {
      workers.idle_timeout = 5 * workers.timeout;
      workers.timeout = std::min(workers.timeout, estimated_timeout_);
      absl::Duration& command_timeout = options.environment.check.optimize.timeout;
      if (is_timeout) command_timeout = std::min(command_timeout, kShortCommandTimeout);
    }

    std::vector<Listing> adopted;
    if (options.environment.subject.capabilities.runs_natively) {
      options.on_smaller = [&](const Listing& listing) {
        adopted.push_back(listing);
        return is_timeout ? absl::OkStatus() : Announce(listing);
      };
    }
    HH_VALUE_OR_RETURN(program, LoadProgram("the finding's program", finding_.program));
    reduce::SignatureTest test(finding_.signature, options.environment);
    HH_VALUE_OR_RETURN(reduced, Reduce(program, test, options));
    reduction_.candidates += reduced.candidates;
    reduction_.finished = reduced.finished;
    HH_RETURN_IF_ERROR(ConfirmOthers(test));
    if (!reduced.listing) return false;

    HH_VALUE_OR_RETURN(confirmed, Confirm(finding_.signature, reduced.listing->text));
    // Only confirmation asks the virtual machine, so a step may have led to a program on which that
    // disagrees with the evaluator. The steps before it are kept.
    while (!confirmed && adopted.size() > 1) {
      adopted.erase(adopted.begin() + std::ssize(adopted) * 3 / 4, adopted.end());
      reduced.listing = adopted.back();
      HH_VALUE_OR_RETURN(earlier, Confirm(finding_.signature, reduced.listing->text));
      confirmed = std::move(earlier);
    }
    if (confirmed) reduction_.reduced = confirmed;
    const Listing original = {finding_.program, Dialect::k2024, finding_.instructions};
    HH_RETURN_IF_ERROR(Announce(confirmed ? *reduced.listing : original));
    return confirmed.has_value();
  }

  absl::Status ConfirmOthers(const reduce::SignatureTest& test) {
    for (const auto& [signature, example] : test.others()) {
      // A hang would cost a whole timeout.
      if (!reduction_.finished && signature.IsTimeout()) continue;
      HH_VALUE_OR_RETURN(other, Confirm(signature, example.file));
      if (!other) continue;
      other->origin = "met while reducing finding " + finding_.signature.GetId();
      reduction_.others.push_back(std::move(*other));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Finding>> Confirm(const Signature& signature,
                                                 absl::string_view file) const {
    const absl::StatusOr<Program> program = LoadProgram("candidate", file);
    if (!program.ok()) return std::nullopt;
    Finding suspect = finding_;
    suspect.signature = signature;
    suspect.timeout.reset();  // The environment has it.
    suspect.SetProgram(*program);
    HH_VALUE_OR_RETURN(replay, ReplayFinding(suspect, WithHeartbeat(options_)));
    return replay.result.signature == signature ? std::move(replay.result.finding) : std::nullopt;
  }

  const Finding& finding_;
  ReduceOptions options_;
  absl::Time deadline_;
  absl::Duration estimated_timeout_;
  Reduction reduction_;
};

absl::StatusOr<Reduction> ReduceReplayed(const Replay& replay, const ReduceOptions& options) {
  // How long such a program needs to run is unknown. Usually it fails early, and then an endless
  // candidate need not cost the whole budget.
  const CheckResult& result = replay.result;
  if (result.termination == TerminationReason::kStepBudget ||
      result.signature.kind == SignatureKind::kCrash) {
    Finding shorter = *result.finding;
    shorter.steps = kShortStepBudget;
    HH_VALUE_OR_RETURN(again, ReplayFinding(shorter, WithHeartbeat(options)));
    if (again.result.signature == result.signature) return FindingReducer(again, options).Run();
  }
  return FindingReducer(replay, options).Run();
}

}  // namespace

absl::StatusOr<Reduction> ReduceFinding(const Finding& finding, const ReduceOptions& options) {
  HH_VALUE_OR_RETURN(replay, ReplayFinding(finding, WithHeartbeat(options), Description::kReused));
  std::optional<Finding>& failure = replay.result.finding;
  if (!failure || failure->signature != finding.signature) {
    Reduction nothing{.finished = true};
    // An abnormal exit that was seen only once is not confirmed.
    if (failure && !failure->signature.IsAbnormalExit())
      nothing.others.push_back(*std::move(failure));
    return nothing;
  }
  HH_VALUE_OR_RETURN(reduction, ReduceReplayed(replay, options));
  reduction.reduced->sanitizer_report = finding.sanitizer_report;
  reduction.reduced->is_partly_reduced =
      !reduction.finished && options.environment.subject.capabilities.is_slow;
  return std::move(reduction);
}

}  // namespace hhfuzz
