// The part of the pipeline that decides the stored findings again.

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "support/status_macros.h"
#include "triage/pipeline.h"

namespace hhfuzz {
namespace {

// Only this many findings have their programs in memory at a time.
constexpr size_t kChunkSize = 128;
constexpr uint64_t kMaxUndecidedNotes = 20;

}  // namespace

absl::Status TriagePipeline::ReplayStore(absl::FunctionRef<bool()> should_continue) {
  HH_VALUE_OR_RETURN(store, OpenStore());
  HH_VALUE_OR_RETURN(findings, store->LoadSummaries());
  std::ranges::stable_partition(findings, std::mem_fn(&FindingSummary::needs_attention));
  std::vector<Finding> other_failures;
  absl::Span<const FindingSummary> remaining = findings;
  while (!remaining.empty() && (remaining.size() == findings.size() || should_continue())) {
    const absl::Span<const FindingSummary> chunk = remaining.subspan(0, kChunkSize);
    remaining.remove_prefix(chunk.size());
    HH_VALUE_OR_RETURN(statuses, ReplayStoredFindings(*store, chunk, environment_));
    // Examples that pass give way first, so that a larger one that fails can replace them.
    std::vector<PassingExamples> passing;
    for (const ReplayStatus& status : statuses) {
      if (!status.passing.keys.empty()) passing.push_back(status.passing);
    }
    HH_RETURN_IF_ERROR(store->RecordPassing(passing));
    for (size_t i = 0; i < chunk.size(); ++i) {
      HH_RETURN_IF_ERROR(ApplyReplay(chunk[i], statuses[i]));
      other_failures.append_range(statuses[i].other_failures);
    }
  }
  result_.unreplayed_count = remaining.size();
  for (Finding& failure : other_failures) {
    if (indexes_.contains(failure.signature)) continue;
    HH_RETURN_IF_ERROR(Submit(FailureGroup::FromFinding(std::move(failure))));
  }
  return Commit();
}

absl::Status TriagePipeline::ApplyReplay(const FindingSummary& stored, ReplayStatus& status) {
  const bool was_fixed = stored.status == FindingStatus::kFixed;
  const bool is_known = options_.known.contains(stored.signature);
  if (const auto& failure =
          status.original_failure ? status.original_failure : status.reduced_failure) {
    // The program has been counted, unless its failure is news.
    HH_RETURN_IF_ERROR(Submit(FailureGroup::FromFinding(*failure, was_fixed ? 1 : 0)));
    if (TrackedFinding* finding = FindTracked(stored.signature)) {
      finding->is_replayed = true;
      ++result_.replayed_count;
      if (status.reduced_failure && status.reduced_failure->is_partly_reduced &&
          (!is_known || options_.reduces_known)) {
        unreduced_.push_back(*status.reduced_failure);
      }
      // It may have been marked fixed earlier.
      return status.reduced_failure ? store_->RecordReduced(*status.reduced_failure, absl::Now())
                                    : absl::OkStatus();
    }
    status.inconclusive_reason = "it fails only sometimes";
  }
  if (status.passing.is_complete && status.inconclusive_reason.empty()) {
    ++result_.replayed_count;
    if (is_known || !was_fixed) result_.fixed.push_back({stored.signature, is_known});
    return absl::OkStatus();
  }
  if (was_fixed) return absl::OkStatus();

  const bool becomes_known = is_known && stored.status == FindingStatus::kNew;
  if (++undecided_count_ <= kMaxUndecidedNotes) {
    listener_.OnNote(absl::StrCat("finding ", stored.id, " stays ",
                                  becomes_known ? "known" : NameOf(stored.status), ": ",
                                  status.inconclusive_reason));
  }
  if (!becomes_known) return absl::OkStatus();
  HH_VALUE_OR_RETURN(finding, store_->Find(stored.signature.ToString()));
  return store_->Record({{.example = finding.example, .count = 0, .is_known = true}}, absl::Now());
}

}  // namespace hhfuzz
