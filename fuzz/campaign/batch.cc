#include "fuzz/campaign/batch.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/scan.h"
#include "bytecode/verifier/verifier.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// Generated and mutated programs are valid by construction, and a sample is enough to hold them to
// that. The optimizer's output is verified every time.
constexpr uint64_t kAuditInterval = 16;
// One case in this many has the muted rules on.
constexpr uint64_t kUnmutedInterval = 16;

// A mutant that runs far longer than its parent has nearly always lost its way out of a loop.
int64_t GetMutantStepBudget(const Entry& parent) {
  return static_cast<int64_t>(4 * parent.steps + 4000);
}

// Unless its parent exceeds them too, a program beyond these is not kept.
struct Bounds {
  uint64_t instructions;
  uint64_t steps;
  uint64_t bytes;
};

Bounds GetBounds(const CaseOptions& options, const MutationGroup* group) {
  const uint64_t size = GetSizeLimit(options);
  const Bounds usual = {.instructions = size, .steps = 16 * size, .bytes = 32 * size};
  if (group == nullptr) return usual;
  const Entry& parent = group->parent;
  return {.instructions = std::max(usual.instructions, parent.instructions),
          .steps = std::max(usual.steps, parent.steps),
          .bytes = std::max<uint64_t>(usual.bytes, parent.bytes.size())};
}

}  // namespace

const MutationGroup* BatchPlan::FindGroup(uint64_t number) const {
  const auto found = std::ranges::find_if(
      groups, [&](const MutationGroup& group) { return group.number == number; });
  return found != groups.end() ? &*found : nullptr;
}

BatchResult BatchResult::FromCrashedCase(const CaseOptions& options, const Batch& batch) {
  const MutationGroup* group = batch.plan.FindGroup(options.GetGroupNumber(batch.begin));
  Finding finding = *batch.crashed_case;
  finding.origin = DescribeOrigin(options, batch.begin, group);
  BatchResult result{.stats = {.mutants = group != nullptr ? 1U : 0U}};
  result.stats.Add({.verdict = Verdict::kFinding, .instructions = finding.instructions}, {});
  result.failures.push_back(FailureGroup::FromFinding(std::move(finding)));
  return result;
}

absl::StatusOr<BatchResult> BatchRunner::Run(Batch batch, WorkerStatus& worker_status) {
  batch_ = std::move(batch);
  worker_status_ = &worker_status;
  if (batch_.crashed_case) {
    Prepare(batch_.begin);
    batch_.crashed_case->SetProgram(*program_);
    batch_.crashed_case->settings = options_.environment.subject.GetSettings(check_.optimize);
    batch_.crashed_case->steps = check_.budgets.steps;
    return BatchResult::FromCrashedCase(options_, batch_);
  }

  HH_RETURN_IF_ERROR(Prefetch());
  for (const uint64_t index : order_) {
    if (ShouldStop()) break;
    const absl::Status status = RunCase(index);
    if (absl::IsCancelled(status)) break;
    HH_RETURN_IF_ERROR(status);
    // An abnormal exit may prove flaky, and then the campaign needs the rest of the batch.
    const Signature& signature = execution_.result.signature;
    if (options_.stop_on_finding && !signature.empty() && !signature.IsAbnormalExit() &&
        !options_.known.contains(signature)) {
      break;
    }
  }
  for (FeatureHits& hits : result_.hits) hits.cases = std::exchange(hit_counts_[hits.feature], 0);
  return std::exchange(result_, {});
}

absl::Status BatchRunner::Prefetch() {
  order_.resize(batch_.end - batch_.begin);
  std::iota(order_.begin(), order_.end(), batch_.begin);
  std::vector<uint64_t> sizes;
  const auto get_request = [&](size_t offset) {
    Prepare(batch_.begin + offset);
    sizes.push_back(CountInstructions(*program_));
    return PrefetchRequest{Verify(*program_) ? nullptr : program_, &check_};
  };
  HH_RETURN_IF_ERROR(executor_.oracle().Prefetch(order_.size(), get_request, *worker_status_));
  // Each smaller example of a signature is confirmed again, which there takes seconds.
  if (options_.capabilities().runs_natively) {
    std::ranges::stable_sort(order_, {},
                             [&](uint64_t index) { return sizes[index - batch_.begin]; });
  }
  return absl::OkStatus();
}

bool BatchRunner::ShouldStop() const {
  if (!worker_status_->stop_requested()) return false;
  // The costly part of a prefetched batch is done. Its rest is checked unless the campaign has
  // failed already, since each new signature takes further invocations.
  return !options_.capabilities().is_batched() || HasUnlistedFailure();
}

bool BatchRunner::HasUnlistedFailure() const {
  return std::ranges::any_of(result_.failures, [this](const FailureGroup& failures) {
    return failures.example && !options_.known.contains(failures.signature);
  });
}

absl::Status BatchRunner::RunCase(uint64_t index) {
  Prepare(index);
  // To describe a case costs more than to check it, so nearly all failures are only counted.
  const auto should_describe = [this](const CheckResult& result) {
    return IsSmallestFailure(result);
  };
  HH_RETURN_IF_ERROR(
      executor_.Execute(*program_, check_, *worker_status_, should_describe, execution_));
  if (execution_.result.reason == kSkippedReason) return absl::OkStatus();
  result_.stats.Add(execution_.result, execution_.coverage);
  result_.stats.mutants += group_ != nullptr ? 1 : 0;
  if (execution_.result.verdict == Verdict::kFinding) return AddFailure();
  if (!options_.feedback) return absl::OkStatus();
  if (index - batch_.begin < Batch::kMaxCases) CountFeatures();
  return AddCandidateIfNew();
}

void BatchRunner::Prepare(uint64_t index) {
  index_ = index;
  group_ = batch_.plan.FindGroup(options_.GetGroupNumber(index));
  check_ = options_.environment.check;
  if (options_.capabilities().links_batch) {
    MakeWithBatchSettings();
  } else {
    program_ = &builder_.Make(index, group_, *worker_status_);
  }

  Random random(DeriveSeed(options_.seed, options_.GetCaseNumber(index)));
  check_.coverage = true;
  check_.known = &options_.known;
  // An interrupted campaign does not wait, and would lose what the batch has confirmed already.
  check_.finishes_confirmation = !HasUnlistedFailure();
  check_.is_trusted = options_.GetCaseNumber(index) % kAuditInterval != 0;
  check_.properties = PropertyChecks::Sample(random.Next());
  if (group_ != nullptr) {
    check_.budgets.steps = std::min(check_.budgets.steps, GetMutantStepBudget(group_->parent));
  }
  if (random.Below(kUnmutedInterval) != 0) {
    check_.optimize.disabled_rules |= batch_.plan.muted_rules;
  }
}

void BatchRunner::MakeWithBatchSettings() {
  const BackendCapabilities& capabilities = options_.capabilities();
  const uint64_t first_index = index_ - index_ % capabilities.batch_size;
  if (!batch_options_ || batch_options_->first != first_index) {
    batch_options_ = {first_index, builder_.Make(first_index, nullptr, *worker_status_).options};
  }
  with_batch_options_ = builder_.Make(index_, group_, *worker_status_);
  with_batch_options_.options = batch_options_->second;
  program_ = &with_batch_options_;
  if (check_.optimize.mode) return;
  // The default mode is the fastest, and gets three quarters of the batches.
  Random random(DeriveSeed(~options_.seed, options_.GetCaseNumber(first_index)));
  const uint64_t mode = random.Below(4 * (capabilities.modes.size() - 1));
  check_.optimize.mode = static_cast<uint8_t>(mode < capabilities.modes.size() ? mode : 0);
}

const FailureGroup* BatchRunner::FindEarlierFailures(const Signature& signature) const {
  const auto planned = std::ranges::find(batch_.plan.failures, signature, &FailureGroup::signature);
  const bool is_confirmed = planned != batch_.plan.failures.end();
  // The oracle has run a failure in a batch again, alone.
  if (!is_confirmed && signature.IsAbnormalExit() && !options_.capabilities().is_batched())
    return nullptr;
  const auto own = std::ranges::find(result_.failures, signature, &FailureGroup::signature);
  if (own != result_.failures.end()) return &*own;
  return is_confirmed ? &*planned : nullptr;
}

bool BatchRunner::IsSmallestFailure(const CheckResult& result) const {
  const FailureGroup* earlier = FindEarlierFailures(result.signature);
  // A further example costs a batched optimizer several invocations.
  const uint64_t factor = options_.capabilities().is_batched() ? 2 : 1;
  return earlier == nullptr || result.instructions * factor < earlier->smallest_size;
}

absl::Status BatchRunner::AddFailure() {
  CheckResult& result = execution_.result;
  const bool is_smallest = result.finding && IsSmallestFailure(result);
  const FailureGroup* earlier = FindEarlierFailures(result.signature);
  auto failures = std::ranges::find_if(result_.failures,
                                       [&](const FailureGroup& own) { return &own == earlier; });
  if (failures == result_.failures.end()) {
    failures = result_.failures.insert(
        failures, earlier != nullptr ? *earlier : FailureGroup{.signature = result.signature});
  }
  ++failures->count;
  if (!is_smallest) return absl::OkStatus();
  failures->smallest_size = result.instructions;
  failures->example = std::move(result.finding);
  // A finding keeps the muted rules off only if it needs that.
  if (IsMuted()) {
    HH_VALUE_OR_RETURN(unmuted, CheckUnmuted());
    if (unmuted.signature == result.signature) failures->example = std::move(unmuted.finding);
  }
  failures->example->origin = DescribeOrigin(options_, index_, group_);
  if (options_.capabilities().links_batch)
    failures->example->origin += ", with its batch's runtime options";
  return absl::OkStatus();
}

void BatchRunner::CountFeatures() {
  const absl::Span<const uint32_t> features = execution_.features;
  uint8_t* counts = hit_counts_.data();
  ForEachWhere(
      features.size(), [&](uint32_t at) { return counts[features[at]]++ == 0; },
      [&](uint32_t at) { result_.hits.emplace_back().feature = features[at]; });
}

absl::Status BatchRunner::AddCandidateIfNew() {
  FeatureSet& reached = batch_.plan.reached;
  Candidate candidate;
  for (const uint32_t feature : execution_.features) {
    if (!reached.contains(feature)) candidate.features.push_back(feature);
  }
  if (candidate.features.empty()) return absl::OkStatus();

  const Bounds bounds = GetBounds(options_, group_);
  const CheckResult& result = execution_.result;
  if (result.instructions > bounds.instructions || result.steps > bounds.steps ||
      Verify(*program_)) {
    return absl::OkStatus();
  }
  if (IsMuted()) {
    HH_VALUE_OR_RETURN(unmuted, CheckUnmuted());
    if (unmuted.verdict != Verdict::kAgree) return absl::OkStatus();
  }
  candidate.entry =
      execution_.MakeEntry(*program_, absl::StrCat("case ", options_.GetCaseNumber(index_)));
  if (candidate.entry.bytes.size() > bounds.bytes) return absl::OkStatus();
  for (const uint32_t feature : candidate.features) reached.Insert(feature);
  result_.candidates.push_back(std::move(candidate));
  return absl::OkStatus();
}

bool BatchRunner::IsMuted() const {
  return check_.optimize.disabled_rules != options_.environment.check.optimize.disabled_rules;
}

absl::StatusOr<CheckResult> BatchRunner::CheckUnmuted() {
  CheckOptions options = check_;
  options.optimize = options_.environment.check.optimize;
  CheckResult result;
  HH_RETURN_IF_ERROR(executor_.oracle().Check(*program_, options, *worker_status_, result));
  if (result.finding && result.signature != execution_.result.signature &&
      FindEarlierFailures(result.signature) == nullptr) {
    result_.unmuted_failures.push_back(*result.finding);
    result_.unmuted_failures.back().origin = DescribeOrigin(options_, index_, group_);
  }
  return result;
}

}  // namespace hhfuzz
