#include "triage/reducer/signature_predicate.h"

#include <algorithm>
#include <cstdio>
#include <tuple>
#include <utility>
#include <vector>

#include "oracle/confirmation/native_confirmation.h"
#include "support/process/serialization.h"
#include "support/status_macros.h"

namespace hhfuzz::reduce {
namespace {

struct CheckRequest {
  int64_t step_budget = 0;
  std::vector<std::string> files;

  HH_SERIALIZABLE(step_budget, files)
};

// Many candidates loop for ever, and one that is shorter but runs far longer is no easier to debug.
int64_t StepsAllowedAfter(uint64_t steps) { return 2 * static_cast<int64_t>(steps) + 1000; }

}  // namespace

SignatureTest::SignatureTest(Signature signature, CheckEnvironment environment)
    : signature_(std::move(signature)),
      environment_(std::move(environment)),
      step_budget_(environment_.check.budgets.steps),
      pool_(NewWorkers()) {}

WorkerPool SignatureTest::NewWorkers() {
  return {environment_.workers, [this](absl::string_view request, WorkerStatus& worker_status) {
            return Check(request, worker_status);
          }};
}

absl::StatusOr<std::optional<size_t>> SignatureTest::FindFirstInteresting(
    absl::Span<const std::string> files, absl::FunctionRef<bool()> should_stop) {
  std::vector<std::string> requests;
  requests.reserve(files.size());
  for (const std::string& file : files)
    requests.push_back(Serialize(CheckRequest{step_budget_, {file}}));
  HH_VALUE_OR_RETURN(replies, SendToWorkers(pool_, requests, should_stop));
  for (size_t i = 0; i < files.size(); ++i) {
    // A crash may owe something to what its worker checked before.
    if (replies[i].failure && !replies[i].failure->hung) {
      WorkerPool fresh = NewWorkers();
      HH_VALUE_OR_RETURN(again, SendToWorkers(fresh, {requests[i]}, should_stop));
      replies[i] = again.front();
    }
    HH_VALUE_OR_RETURN(matches, MatchesSignature(replies[i], files[i]));
    if (matches) return i;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Interest>> SignatureTest::TestBatch(
    absl::Span<const std::string> files, absl::FunctionRef<bool()> should_stop) {
  const std::string request = Serialize(CheckRequest{step_budget_, {files.begin(), files.end()}});
  HH_VALUE_OR_RETURN(replies, SendToWorkers(pool_, {request}, should_stop));
  if (replies.front().failure) return std::vector(files.size(), Interest::kUninteresting);
  HH_VALUE_OR_RETURN(results, Deserialize<std::vector<CheckResult>>(replies.front().bytes));
  std::vector<Interest> interests;
  std::optional<uint64_t> longest_run;
  bool all_end = true;
  for (const CheckResult& result : results) {
    const bool is_match = IsMatch(result);
    interests.push_back(is_match                          ? Interest::kInteresting
                        : result.reason == kSkippedReason ? Interest::kUntested
                                                          : Interest::kUninteresting);
    if (!is_match) continue;
    longest_run = std::max(longest_run.value_or(0), result.steps);
    all_end = all_end && IsConclusive(result.termination);
  }
  if (longest_run && all_end) {
    must_end_ = true;
    step_budget_ = std::min(step_budget_, StepsAllowedAfter(*longest_run));
  }
  return interests;
}

absl::StatusOr<std::string> SignatureTest::Check(absl::string_view bytes,
                                                 WorkerStatus& worker_status) {
  HH_VALUE_OR_RETURN(request, Deserialize<CheckRequest>(bytes));
  CheckOptions options = environment_.check;
  options.is_trusted = true;
  options.budgets.steps = request.step_budget;
  options.optimize.stops_at_first_failure = signature_.IsAbnormalExit();
  options.optimize.identifies_crashes = signature_.IsAbnormalExit();
  if (!oracle_) {
    oracle_.emplace(environment_.subject);
    // Or each candidate that crashes would print its assertion or report.
    std::ignore = std::freopen("/dev/null", "w", stderr);
  }
  std::vector<absl::StatusOr<Program>> programs;
  for (const std::string& file : request.files) {
    worker_status.Enter(Stage::kReader);
    programs.push_back(LoadProgram("candidate", file));
  }
  const auto get_request = [&](size_t index) {
    return PrefetchRequest{programs[index].ok() ? &*programs[index] : nullptr, &options};
  };
  HH_RETURN_IF_ERROR(oracle_->Prefetch(programs.size(), get_request, worker_status));
  std::vector<CheckResult> results(programs.size(), {.verdict = Verdict::kInconclusive});
  Coverage unused;
  for (size_t i = 0; i < programs.size(); ++i) {
    if (!programs[i].ok()) continue;
    HH_RETURN_IF_ERROR(oracle_->Check(*programs[i], options, worker_status, results[i], unused,
                                      [](const CheckResult& /*result*/) { return false; }));
  }
  return Serialize(results);
}

bool SignatureTest::IsMatch(const CheckResult& result) const {
  return result.verdict == Verdict::kFinding && (!must_end_ || IsConclusive(result.termination)) &&
         result.signature == GetUnconfirmedSignature(signature_);
}

absl::StatusOr<bool> SignatureTest::MatchesSignature(const WorkerPool::Reply& reply,
                                                     const std::string& file) {
  if (reply.failure) {
    const Signature signature = GetSignature(*reply.failure);
    // A later candidate is seldom much larger.
    if (signature != signature_) others_[signature] = {0, file};
    return signature == signature_;
  }
  HH_VALUE_OR_RETURN(results, Deserialize<std::vector<CheckResult>>(reply.bytes));
  const CheckResult& result = results.front();
  const bool ends = IsConclusive(result.termination);
  if (result.verdict != Verdict::kFinding || (must_end_ && !ends)) return false;
  if (!IsMatch(result)) {
    const auto [entry, is_new] = others_.try_emplace(result.signature);
    if (is_new || result.instructions < entry->second.instructions) {
      entry->second = {result.instructions, file};
    }
    return false;
  }
  must_end_ = ends;
  if (ends) step_budget_ = std::min(step_budget_, StepsAllowedAfter(result.steps));
  return true;
}

}  // namespace hhfuzz::reduce
