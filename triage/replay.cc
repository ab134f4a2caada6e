#include "triage/replay.h"

#include <algorithm>
#include <map>
#include <utility>

#include "bytecode/formats.h"
#include "oracle/oracle.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::Duration GetWorkerTimeout(const Finding& finding, const WorkerOptions& workers) {
  return finding.signature.kind == SignatureKind::kHang ? finding.timeout.value_or(workers.timeout)
                                                        : workers.timeout;
}

Replay MakeInconclusive(absl::string_view reason) {
  return {.result = {.verdict = Verdict::kInconclusive, .reason = std::string(reason)}};
}

absl::StatusOr<Replay> CheckOnce(Oracle& oracle, const Finding& old, const Program& program,
                                 const CheckEnvironment& environment, Description description,
                                 WorkerStatus& worker_status) {
  Replay replay{.without_claims = !environment.check.claims};
  CheckOptions options = environment.check;
  options.coverage = true;
  Coverage coverage;
  const bool is_batched = environment.subject.capabilities.is_batched();
  const auto should_describe = [&](const CheckResult& result) {
    return !is_batched || description == Description::kFresh || result.signature != old.signature;
  };
  const auto check = [&] {
    return oracle.Check(program, options, worker_status, replay.result, coverage, should_describe);
  };
  HH_RETURN_IF_ERROR(check());
  // Other programs may weaken the analysis, so to pass in a batch is no evidence of a fix.
  if (replay.result.verdict != Verdict::kFinding && environment.subject.capabilities.links_batch &&
      description == Description::kReused) {
    options.uses_prefetched = false;
    HH_RETURN_IF_ERROR(check());
  }
  if (replay.result.verdict == Verdict::kFinding && !replay.result.finding)
    replay.result.finding = old;
  if (replay.result.finding) {
    replay.result.finding->origin = old.origin;
    replay.result.finding->is_partly_reduced = old.is_partly_reduced;
  }
  if (old.signature.kind == SignatureKind::kRule) {
    const absl::StatusOr<uint16_t> rule = environment.subject.FindRule(old.signature.origin);
    replay.blamed_rule_fires = rule.ok() && std::ranges::contains(coverage.fired_rules, *rule);
  }
  return replay;
}

absl::StatusOr<Replay> ReplayInWorker(Oracle& oracle, const Finding& old,
                                      const CheckEnvironment& given, Description description,
                                      WorkerStatus& worker_status) {
  if (old.program.empty()) return MakeInconclusive("the finding holds no program");
  absl::StatusOr<CheckEnvironment> environment = ApplySettings(old, given);
  if (!environment.ok()) return MakeInconclusive(environment.status().message());
  worker_status.Enter(Stage::kReader);
  // The oracle verifies it, so a program that was invalid is the same finding again.
  Program program = Program::New();
  const absl::Status read =
      ReadListing("the finding's program", old.program, std::nullopt, program);
  if (!read.ok()) return MakeInconclusive(read.message());

  HH_VALUE_OR_RETURN(replay,
                     CheckOnce(oracle, old, program, *environment, description, worker_status));
  const bool claim_may_hide_it = !given.subject.capabilities.is_slow &&
                                 replay.result.signature.kind == SignatureKind::kClaim &&
                                 !old.signature.empty() &&
                                 old.signature.kind != SignatureKind::kClaim;
  if (!claim_may_hide_it) return std::move(replay);
  environment->check.claims = false;
  HH_VALUE_OR_RETURN(unclaimed,
                     CheckOnce(oracle, old, program, *environment, description, worker_status));
  return std::move(unclaimed.result.signature == old.signature ? unclaimed : replay);
}

absl::Status PrefetchFindings(Oracle& oracle, absl::Span<const Finding> findings,
                              const CheckEnvironment& given, WorkerStatus& worker_status) {
  absl::StatusOr<Program> program;
  absl::StatusOr<CheckEnvironment> environment;
  const auto get_request = [&](size_t index) {
    // One that ends the tool would only cost the others a further invocation.
    if (findings[index].signature.IsAbnormalExit()) return PrefetchRequest();
    program = LoadProgram("the finding's program", findings[index].program);
    environment = ApplySettings(findings[index], given);
    return program.ok() && environment.ok() ? PrefetchRequest{&*program, &environment->check}
                                            : PrefetchRequest();
  };
  return oracle.Prefetch(findings.size(), get_request, worker_status);
}

Replay ReplayWorkerFailure(const Finding& old, const WorkerFailure& failure,
                           const CheckEnvironment& environment) {
  Finding finding = DescribeWorkerFailure(failure, environment);
  finding.origin = old.origin;
  finding.program = old.program;
  finding.instructions = old.instructions;
  finding.settings = old.settings;
  if (old.steps != 0) finding.steps = old.steps;
  return {.result = CheckResult::FromFinding(std::move(finding))};
}

}  // namespace

absl::StatusOr<CheckEnvironment> ApplySettings(const Finding& finding,
                                               CheckEnvironment environment) {
  CheckOptions& check = environment.check;
  HH_VALUE_OR_RETURN(optimize, environment.subject.ResolveSettings(finding.settings));
  const bool is_command_timeout = finding.timeout && finding.signature.kind != SignatureKind::kHang;
  optimize.timeout = is_command_timeout ? *finding.timeout : check.optimize.timeout;
  check.optimize = optimize;
  if (finding.steps != 0) check.budgets.steps = static_cast<int64_t>(finding.steps);
  if (check.properties == PropertyChecks()) {
    check.properties = PropertyChecks::ForSignature(finding.signature);
  }
  environment.workers.timeout = GetWorkerTimeout(finding, environment.workers);
  return environment;
}

absl::StatusOr<std::vector<Replay>> ReplayFindings(absl::Span<const Finding> findings,
                                                   const CheckEnvironment& environment,
                                                   Description description) {
  // A pool has one timeout.
  std::map<absl::Duration, std::vector<size_t>> indexes_by_timeout;
  for (size_t i = 0; i < findings.size(); ++i) {
    indexes_by_timeout[GetWorkerTimeout(findings[i], environment.workers)].push_back(i);
  }
  std::vector<Replay> replays(findings.size());
  for (const auto& [timeout, indexes] : indexes_by_timeout) {
    CheckEnvironment own = environment;
    own.workers.timeout = timeout;
    own.workers.repeat_timeout.reset();
    const bool prefetches = own.subject.capabilities.is_batched() &&
                            description == Description::kReused && indexes.size() > 1;
    if (prefetches) own.workers = own.GetWorkersForPrefetching();
    std::optional<Oracle> oracle;  // Only workers need one.
    const auto work = [&](uint64_t item,
                          WorkerStatus& worker_status) -> absl::StatusOr<std::string> {
      if (!oracle) oracle.emplace(own.subject);
      if (prefetches && item == 0)
        HH_RETURN_IF_ERROR(PrefetchFindings(*oracle, findings, own, worker_status));
      HH_VALUE_OR_RETURN(replay, ReplayInWorker(*oracle, findings[indexes[item]], own, description,
                                                worker_status));
      return Serialize(replay);
    };
    const auto receive = [&](const WorkerPool::Reply& reply) {
      const size_t index = indexes[reply.item];
      HH_VALUE_OR_RETURN(replay, reply.failure
                                     ? ReplayWorkerFailure(findings[index], *reply.failure, own)
                                     : Deserialize<Replay>(reply.bytes));
      replays[index] = std::move(replay);
      return absl::OkStatus();
    };
    HH_RETURN_IF_ERROR(RunInWorkers(own.workers, indexes.size(), work, receive));
  }
  return replays;
}

absl::StatusOr<Replay> ReplayFinding(const Finding& finding, const CheckEnvironment& environment,
                                     Description description) {
  HH_VALUE_OR_RETURN(replays, ReplayFindings({&finding, 1}, environment, description));
  return std::move(replays.front());
}

}  // namespace hhfuzz
