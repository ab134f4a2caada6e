#include "triage/pipeline.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "support/status_macros.h"
#include "triage/grouping.h"
#include "triage/replay.h"

namespace hhfuzz {

FailureGroup FailureGroup::FromFinding(Finding finding, uint64_t count) {
  FailureGroup group = {.signature = finding.signature, .count = count};
  if (!finding.program.empty()) group.smallest_size = finding.instructions;
  group.example = std::move(finding);
  return group;
}

bool TriageResult::needs_attention() const {
  return std::ranges::any_of(findings, [](const TrackedFinding& finding) {
    return finding.status != FindingStatus::kKnown;
  });
}

TriagePipeline::TriagePipeline(TriageOptions options, CheckEnvironment environment,
                               TriageListener& listener)
    : options_(std::move(options)), environment_(std::move(environment)), listener_(listener) {}

absl::StatusOr<Store*> TriagePipeline::OpenStore() {
  if (store_) return &*store_;
  HH_VALUE_OR_RETURN(store, Store::Open(options_.database_path, Store::Access::kWrite));
  return &store_.emplace(std::move(store));
}

absl::Status TriagePipeline::Submit(CheckResult& result) {
  HH_RETURN_IF_ERROR(Confirm(result));
  if (result.finding) Track(FailureGroup::FromFinding(*result.finding));
  return absl::OkStatus();
}

absl::Status TriagePipeline::Submit(FailureGroup failures) {
  const auto index = indexes_.find(failures.signature);
  if (index != indexes_.end() &&
      failures.smallest_size >= bookkeeping_[index->second].smallest_size) {
    failures.example.reset();
  }
  if (failures.example) {
    // The example is confirmed on its own, and may turn out to be another failure or none.
    const uint64_t example_count = std::min<uint64_t>(failures.count, 1);
    CheckResult result = CheckResult::FromFinding(*std::exchange(failures.example, std::nullopt));
    HH_RETURN_IF_ERROR(Confirm(result));
    if (result.finding) Track(FailureGroup::FromFinding(*std::move(result.finding), example_count));
    failures.count -= example_count;
  }
  if (failures.count > 0 && indexes_.contains(failures.signature)) Track(std::move(failures));
  return absl::OkStatus();
}

absl::Status TriagePipeline::Confirm(CheckResult& result) {
  // A finding has no program only if making that failed twice.
  if (!result.finding || !result.signature.IsAbnormalExit() || result.finding->program.empty()) {
    return absl::OkStatus();
  }
  const Finding first = *std::move(result.finding);
  HH_VALUE_OR_RETURN(replay, ReplayFinding(first, environment_));
  result = std::move(replay.result);
  // Memory corruption need not end in the same signal twice.
  if (result.signature.IsAbnormalExit()) {
    result.finding->sanitizer_report = first.sanitizer_report;
    return absl::OkStatus();
  }
  auto flaky = std::ranges::find(result_.flaky, first.signature, &FlakyFailure::signature);
  if (flaky == result_.flaky.end()) {
    flaky = result_.flaky.insert(flaky, {.signature = first.signature, .origin = first.origin});
    listener_.OnNote(
        absl::StrCat("flaky: ", first.signature.ToString(),
                     " did not repeat, and is no finding; it came from: ", first.origin));
  }
  ++flaky->count;
  return absl::OkStatus();
}

void TriagePipeline::Track(FailureGroup failures) {
  const auto [entry, is_new] = indexes_.try_emplace(failures.signature, result_.findings.size());
  if (is_new) {
    const bool is_listed = options_.known.contains(failures.signature);
    result_.findings.push_back({.example = *failures.example,
                                .status = is_listed ? FindingStatus::kKnown : FindingStatus::kNew});
    bookkeeping_.push_back(
        {.smallest_size = failures.smallest_size, .first_example = failures.example});
    // Its stored programs may pass, but the bug is still there.
    std::erase_if(result_.fixed,
                  [&](const FixedFinding& fixed) { return fixed.signature == failures.signature; });
  }
  TrackedFinding& finding = result_.findings[entry->second];
  Bookkeeping& bookkeeping = bookkeeping_[entry->second];
  finding.count += failures.count;
  bookkeeping.pending_count = bookkeeping.pending_count.value_or(0) + failures.count;
  // Among equals the earlier example stays, as it does in a batch and in the store.
  if (!failures.example || failures.smallest_size >= bookkeeping.smallest_size) return;
  bookkeeping.smallest_size = failures.smallest_size;
  finding.example = *std::move(failures.example);
}

std::vector<FailureGroup> TriagePipeline::GetKnownFailures() const {
  std::vector<FailureGroup> failures;
  failures.reserve(indexes_.size());
  for (const auto& [signature, index] : indexes_) {
    failures.push_back(
        {.signature = signature, .smallest_size = bookkeeping_[index].smallest_size});
  }
  return failures;
}

absl::Status TriagePipeline::Commit() {
  std::vector<FindingOccurrences> batch;
  for (size_t i = 0; i < bookkeeping_.size(); ++i) {
    if (!bookkeeping_[i].pending_count) continue;
    const TrackedFinding& finding = result_.findings[i];
    batch.push_back({finding.example, *bookkeeping_[i].pending_count,
                     options_.known.contains(finding.signature())});
  }
  if (batch.empty()) return absl::OkStatus();
  HH_VALUE_OR_RETURN(store, OpenStore());
  HH_RETURN_IF_ERROR(store->Record(batch, absl::Now()));
  for (Bookkeeping& bookkeeping : bookkeeping_) bookkeeping.pending_count.reset();

  for (; committed_count_ < result_.findings.size(); ++committed_count_) {
    TrackedFinding& finding = result_.findings[committed_count_];
    HH_RETURN_IF_ERROR(Refresh(finding));
    if (finding.stored->status == FindingStatus::kRegressed)
      finding.status = FindingStatus::kRegressed;
    listener_.OnFinding(finding);
    Finding example = *std::exchange(bookkeeping_[committed_count_].first_example, std::nullopt);
    if (!finding.stored->reduced_instructions && !example.program.empty() &&
        (finding.status != FindingStatus::kKnown || options_.reduces_known)) {
      unreduced_.push_back(std::move(example));
    }
  }
  return absl::OkStatus();
}

Finding TriagePipeline::TakeUnreduced() {
  Finding finding = std::move(unreduced_.front());
  unreduced_.pop_front();
  return finding;
}

absl::Status TriagePipeline::AddReduction(Reduction reduction) {
  for (Finding& other : reduction.others) {
    const bool is_similar = reduction.reduced && IsSimilarVariant(*reduction.reduced, other);
    variants_.push_back({.finding = std::move(other)});
    if (is_similar) variants_.back().similar_to = reduction.reduced->signature;
  }
  if (!reduction.reduced) return absl::OkStatus();
  const Finding& reduced = *reduction.reduced;
  HH_VALUE_OR_RETURN(store, OpenStore());
  HH_RETURN_IF_ERROR(store->RecordReduced(reduced, absl::Now()));
  // It goes on after the others have had their turn.
  if (reduced.is_partly_reduced && reduction.candidates > 1) unreduced_.push_back(reduced);
  HH_VALUE_OR_RETURN(related, store->FindRelated(reduced));
  const std::vector<Signature> similar = FindSimilar(reduced, related);
  for (const Signature& signature : similar) {
    HH_RETURN_IF_ERROR(store->MarkDuplicate(signature, similar.front()));
  }
  if (!similar.empty())
    HH_RETURN_IF_ERROR(store->MarkDuplicate(reduced.signature, similar.front()));
  TrackedFinding* finding = FindTracked(reduced.signature);
  return finding != nullptr ? Refresh(*finding) : absl::OkStatus();
}

absl::Status TriagePipeline::Finish() {
  std::set<Signature> noted;
  for (const auto& [finding, similar_to] : variants_) {
    if (indexes_.contains(finding.signature)) continue;
    if (options_.stores_variants) {
      Track(FailureGroup::FromFinding(finding));  // The reducer has confirmed it.
    } else if (noted.insert(finding.signature).second) {
      listener_.OnNote(absl::StrCat(finding.signature.ToString(), " was ", finding.origin,
                                    "; `reduce` stores what it meets"));
    }
  }
  HH_RETURN_IF_ERROR(Commit());
  for (const Variant& variant : std::exchange(variants_, {})) {
    if (!variant.similar_to) continue;
    HH_RETURN_IF_ERROR(store_->MarkDuplicate(variant.finding.signature, *variant.similar_to));
  }
  for (TrackedFinding& finding : result_.findings) HH_RETURN_IF_ERROR(Refresh(finding));
  return absl::OkStatus();
}

absl::Status TriagePipeline::Refresh(TrackedFinding& finding) {
  HH_VALUE_OR_RETURN(stored, store_->Find(finding.signature().ToString()));
  finding.similar = std::move(stored.similar);
  finding.stored = static_cast<const FindingSummary&>(stored);
  return absl::OkStatus();
}

TrackedFinding* TriagePipeline::FindTracked(const Signature& signature) {
  const auto found = indexes_.find(signature);
  return found != indexes_.end() ? &result_.findings[found->second] : nullptr;
}

}  // namespace hhfuzz
