#include "fuzz/campaign/campaign.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "fuzz/campaign/batch.h"
#include "fuzz/campaign/campaign_record.h"
#include "fuzz/campaign/reductions.h"
#include "fuzz/campaign/schedule.h"
#include "fuzz/corpus/corpus.h"
#include "fuzz/corpus/corpus_files.h"
#include "fuzz/corpus/corpus_loader.h"
#include "fuzz/feedback/seed_scheduler.h"
#include "support/process/serialization.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// A new signature is stored at once. Further occurrences and the totals are gathered for this long.
constexpr absl::Duration kStoreInterval = absl::Seconds(2);
constexpr absl::Duration kSampleInterval = absl::Milliseconds(50);
// How long an interrupted campaign waits for the cases that are running.
constexpr absl::Duration kInterruptGrace = absl::Milliseconds(500);
// A worker's item is a batch's first index, or this plus a reduction's reduction_id.
constexpr uint64_t kFirstReduction = uint64_t{1} << 63;

uint64_t CountCases(const CampaignOptions& options) {
  const uint64_t cases = options.case_limit.value_or(std::numeric_limits<uint64_t>::max());
  return std::min(options.cases.CountCasesBelow(cases), kFirstReduction);
}

class Supervisor {
 public:
  Supervisor(CampaignOptions options, TriagePipeline& pipeline, CampaignListener& listener)
      : options_(std::move(options)),
        pipeline_(pipeline),
        listener_(listener),
        state_{.triage = &pipeline.result()},
        corpus_(GetSizeLimit(options_.cases) / 2),
        schedule_(options_.cases, CountCases(options_)),
        reductions_(options_),
        workers_(options_.cases.environment.workers,
                 [this](absl::string_view request, WorkerStatus& worker_status) {
                   return Work(request, worker_status);
                 }) {}

  CampaignState Run() {
    state_.error = RunPhases();
    if (!state_.error.ok()) {
      // What was found before the harness failed is kept, if the store still works.
      Save().IgnoreError();
    }
    RecordFirstOccurrences();
    return std::move(state_);
  }

 private:
  absl::Status RunPhases() {
    HH_RETURN_IF_ERROR(Save());
    HH_RETURN_IF_ERROR(
        pipeline_.ReplayStore([this] { return Tick() && state_.elapsed < time_limit(); }));
    HH_RETURN_IF_ERROR(LoadCorpus());
    seed_scheduler_.emplace(options_.cases, corpus_);
    state_.phase = Phase::kSearching;
    while (is_searching() || !reductions_.is_idle() || GetReductionTimeBudget()) {
      HH_RETURN_IF_ERROR(Step());
    }
    HH_RETURN_IF_ERROR(SubmitUnmutedFailures());
    HH_RETURN_IF_ERROR(pipeline_.Finish());
    record_.is_finished = true;
    return Save();
  }

  // In a worker.
  absl::StatusOr<std::string> Work(absl::string_view request, WorkerStatus& worker_status) {
    if (worker_status.item() >= kFirstReduction) {
      HH_VALUE_OR_RETURN(job, Deserialize<ReductionJob>(request));
      HH_VALUE_OR_RETURN(reduction, RunReduction(job, options_, worker_status));
      return Serialize(reduction);
    }
    if (!runner_) runner_.emplace(options_.cases);
    HH_VALUE_OR_RETURN(batch, Deserialize<Batch>(request));
    HH_VALUE_OR_RETURN(result, runner_->Run(std::move(batch), worker_status));
    return Serialize(result);
  }

  // Returns false once the campaign has been interrupted.
  bool Tick() {
    state_.elapsed = absl::FromChrono(std::chrono::steady_clock::now() - start_);
    RecordFirstOccurrences();
    state_.corpus.features = corpus_.feature_count();
    if (!listener_.OnProgress(state_) && !interrupted_at_) interrupted_at_ = state_.elapsed;
    return !interrupted_at_;
  }

  void RecordFirstOccurrences() {
    state_.first_occurrences.resize(state_.triage->findings.size(),
                                    {state_.elapsed, state_.stats.cases});
  }

  // Submits the failures of one batch or file. A new signature is stored at once.
  absl::Status Submit(std::vector<FailureGroup> groups) {
    const size_t flaky_count = CountFlakyFailures();
    for (FailureGroup& failures : groups) HH_RETURN_IF_ERROR(pipeline_.Submit(std::move(failures)));
    if (CountFlakyFailures() != flaky_count) workers_.ForgetHangs();
    RecordFirstOccurrences();
    return pipeline_.has_uncommitted_signature() ? pipeline_.Commit() : absl::OkStatus();
  }

  // Which cases are checked twice depends on timing, so these count only if the search has not
  // found their signatures by itself.
  absl::Status SubmitUnmutedFailures() {
    for (const TrackedFinding& finding : state_.triage->findings)
      unmuted_failures_.erase(finding.signature());
    for (const auto& [signature, failure] : unmuted_failures_) {
      HH_RETURN_IF_ERROR(Submit({FailureGroup::FromFinding(failure)}));
    }
    return absl::OkStatus();
  }

  uint64_t CountFlakyFailures() const {
    uint64_t count = 0;
    for (const FlakyFailure& failure : state_.triage->flaky) count += failure.count;
    return count;
  }

  absl::Duration time_limit() const {
    return options_.time_limit.value_or(absl::InfiniteDuration());
  }
  bool found_enough() const {
    return options_.cases.stop_on_finding && state_.triage->needs_attention();
  }
  bool is_searching() const { return !schedule_.is_done() && !found_enough(); }

  absl::Status LoadCorpus() {
    state_.phase = Phase::kLoading;
    const std::vector<std::string>& files = options_.corpus_files;
    const absl::Duration deadline = time_limit() / 2;
    size_t left = files.size();
    const auto add = [&](LoadedFile file) -> absl::StatusOr<bool> {
      // Every shard loads the file and reports its failure, but only one may count that.
      const bool is_counted = --left % options_.cases.shard_count == options_.cases.shard_index;
      if (file.finding)
        HH_RETURN_IF_ERROR(Submit({FailureGroup::FromFinding(*file.finding, is_counted ? 1 : 0)}));
      AddFile(std::move(file));
      return Tick() && !found_enough() && state_.elapsed < deadline;
    };
    HH_RETURN_IF_ERROR(LoadCorpusFiles(files, options_.cases, add));
    state_.corpus.skipped += left;
    if (left > 0 && state_.elapsed >= deadline) {
      listener_.OnNote(absl::StrCat("half the time is up, so the largest ", left, " of the ",
                                    files.size(), " files of the corpus are left out"));
    }
    return absl::OkStatus();
  }

  void AddFile(LoadedFile file) {
    state_.stats.AddCoverage(file.stats);
    if (file.candidate) {
      const std::string name = file.candidate->entry.name;
      if (!corpus_.AddSeed(*std::move(file.candidate)))
        file.problem = name + ": the corpus is full";
    }
    ++(file.problem.empty() ? state_.corpus.loaded : state_.corpus.skipped);
    if (!file.problem.empty()) listener_.OnSkippedFile(file.problem);
  }

  absl::Status Step() {
    HH_RETURN_IF_ERROR(Dispatch());
    const std::optional<WorkerPool::Reply> reply = workers_.Wait();
    Tick();
    if (reply) HH_RETURN_IF_ERROR(Receive(*reply));
    CheckLimits();
    // Workers get their next batch before the store or the corpus can make this process wait.
    HH_RETURN_IF_ERROR(Dispatch());
    HH_RETURN_IF_ERROR(TakeResults());
    if (!is_searching()) state_.phase = Phase::kReducing;
    while (std::optional<Reduction> reduction = reductions_.NextResult()) {
      HH_RETURN_IF_ERROR(pipeline_.AddReduction(*std::move(reduction)));
    }
    if (state_.elapsed >= next_sample_) {
      next_sample_ = state_.elapsed + kSampleInterval;
      UpdateRecord(options_, state_, record_);
    }
    return state_.elapsed >= next_save_ ? Save() : absl::OkStatus();
  }

  std::optional<absl::Duration> GetReductionTimeBudget() const {
    if (interrupted_at_ || !options_.reduce || !pipeline_.has_unreduced()) return std::nullopt;
    return reductions_.GetTimeBudget(state_.elapsed, is_searching());
  }

  absl::Status Dispatch() {
    while (workers_.has_idle_worker()) {
      if (const auto time = GetReductionTimeBudget()) {
        const ReductionJob job = {.finding = pipeline_.TakeUnreduced(), .time = *time};
        HH_RETURN_IF_ERROR(
            workers_.Submit(kFirstReduction + reductions_.Start(state_.elapsed), Serialize(job)));
        continue;
      }
      Batch* batch = found_enough() ? nullptr : schedule_.NextBatch();
      if (batch == nullptr) break;
      seed_scheduler_->PlanBatch(*batch);
      batch->plan.failures = pipeline_.GetKnownFailures();
      HH_RETURN_IF_ERROR(workers_.Submit(batch->begin, Serialize(*batch)));
    }
    return absl::OkStatus();
  }

  absl::Status Receive(const WorkerPool::Reply& reply) {
    HH_RETURN_IF_ERROR(reply.error);
    if (reply.item >= kFirstReduction) {
      if (reply.failure) listener_.OnNote("a reduction was lost: " + reply.failure->ToString());
      HH_VALUE_OR_RETURN(reduction,
                         reply.failure ? Reduction() : Deserialize<Reduction>(reply.bytes));
      reductions_.Finish(reply.item - kFirstReduction, std::move(reduction), state_.elapsed);
    } else if (reply.failure) {
      schedule_.HandleWorkerFailure(reply.item, *reply.failure);
    } else {
      HH_VALUE_OR_RETURN(result, Deserialize<BatchResult>(reply.bytes));
      schedule_.Finish(reply.item, std::move(result));
    }
    return absl::OkStatus();
  }

  // At the time limit a case that is running is seen to its end, since it may be a hang.
  void CheckLimits() {
    if (interrupted_at_ || found_enough() || state_.elapsed >= time_limit()) {
      schedule_.Close();
      workers_.RequestStop();
    }
    if (interrupted_at_ && state_.elapsed - *interrupted_at_ >= kInterruptGrace) {
      schedule_.Abandon();
      reductions_.Abandon();
    }
  }

  absl::Status TakeResults() {
    while (!found_enough()) {
      std::optional<Schedule::Finished> finished = schedule_.NextResult();
      if (!finished) break;
      BatchResult& result = finished->result;
      state_.stats.Add(result.stats);
      corpus_.Count(result.hits);
      for (Candidate& candidate : result.candidates) {
        if (corpus_.AddIfNewCoverage(std::move(candidate))) SaveEntry(corpus_[corpus_.size() - 1]);
      }
      seed_scheduler_->AddResult(finished->end, result);
      HH_RETURN_IF_ERROR(Submit(std::move(result.failures)));
      for (const Finding& failure : result.unmuted_failures)
        unmuted_failures_.try_emplace(failure.signature, failure);
    }
    return absl::OkStatus();
  }

  void SaveEntry(const Entry& entry) {
    ++state_.corpus.kept;
    if (!options_.corpus_directory) return;
    const absl::StatusOr<bool> saved = SaveCorpusFile(*options_.corpus_directory, entry.bytes);
    if (saved.ok()) {
      state_.corpus.saved += *saved ? 1 : 0;
    } else {
      listener_.OnNote(absl::StrCat(saved.status().message(), "; no more of the corpus is saved"));
      options_.corpus_directory.reset();
    }
  }

  absl::Status Save() {
    Tick();
    next_save_ = state_.elapsed + kStoreInterval;
    HH_RETURN_IF_ERROR(pipeline_.Commit());
    UpdateRecord(options_, state_, record_);
    HH_VALUE_OR_RETURN(store, pipeline_.OpenStore());
    return store->SaveCampaign(record_);
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  CampaignOptions options_;
  TriagePipeline& pipeline_;
  CampaignListener& listener_;
  CampaignState state_;
  CampaignRecord record_ = StartRecord(options_);

  Corpus corpus_;
  std::optional<SeedScheduler> seed_scheduler_;  // Once the corpus has been loaded.
  Schedule schedule_;
  Reductions reductions_;
  std::map<Signature, Finding> unmuted_failures_;
  std::optional<BatchRunner> runner_;  // Only workers have one.
  WorkerPool workers_;

  absl::Duration next_sample_;
  absl::Duration next_save_;
  std::optional<absl::Duration> interrupted_at_;
};

}  // namespace

CampaignState RunCampaign(const CampaignOptions& options, TriagePipeline& pipeline,
                          CampaignListener& listener) {
  return Supervisor(options, pipeline, listener).Run();
}

std::string ExplainInconclusiveCampaign(const CampaignOptions& options,
                                        const CampaignState& state) {
  const CampaignStats& stats = state.stats;
  if (const uint64_t count = state.triage->unreplayed_count; count > 0) {
    return absl::StrCat("there was no time to replay ", count, " of the stored findings");
  }
  if (stats.cases == 0 && CountCases(options) > 0) return "no case was checked";
  if (2 * stats.inconclusive > stats.cases) {
    return absl::StrCat(stats.inconclusive, " of the ", stats.cases,
                        " cases were inconclusive, which is over half");
  }
  const std::optional<uint16_t> rule = options.cases.focus_rule();
  if (!rule || stats.focus.ran > 0) return "";
  return absl::StrCat(
      options.cases.capabilities().rules[*rule].name, " was not tested: ",
      stats.focus.fired == 0 ? "it never fired" : "the code that it rewrote never ran",
      ". Give --seeds a program that shows it");
}

}  // namespace hhfuzz
