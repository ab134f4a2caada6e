#include "triage/reducer/reducer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "bytecode/verifier/verifier.h"
#include "support/status_macros.h"
#include "triage/reducer/batch_search.h"
#include "triage/reducer/candidate.h"
#include "triage/reducer/strategies/strategies.h"

namespace hhfuzz::reduce {
namespace {

// Enough to see what a program does first, where no test says how long it runs.
constexpr int64_t kMaxTracedSteps = 2'000'000;

// Goes through a plan from its last change to its first. The chunk doubles after a success and
// halves after a failure, so a long stretch that can go costs only a few candidates.
class Cursor {
 public:
  Cursor(size_t size, bool in_chunks, size_t max_chunks)
      : end_(size),
        chunk_(in_chunks ? size : 1),
        min_chunk_(std::max<size_t>(1, size / max_chunks)),
        grows_(in_chunks) {}

  bool done() const { return end_ == 0; }
  size_t first() const { return end_ - std::min(chunk_, end_); }
  size_t end() const { return end_; }

  void Fail() {
    const size_t tried = end_ - first();
    if (tried <= min_chunk_) end_ -= tried;
    chunk_ = std::max(tried / 2, min_chunk_);
  }
  // `size` is that of the plan for the smaller program.
  void Succeed(size_t size) {
    end_ = std::min(first(), size);
    if (grows_) chunk_ *= 2;
  }

 private:
  size_t end_;
  size_t chunk_;
  size_t min_chunk_;
  bool grows_;
};

// Candidates to be judged at once. Each was made as if those before it had failed.
struct Batch {
  std::vector<Candidate> candidates;
  std::vector<std::string> files;
  std::vector<Cursor> cursors;
};

Budgets GetTracingBudgets(Budgets budgets) {
  budgets.steps = std::min(budgets.steps, kMaxTracedSteps);
  return budgets;
}

absl::StatusOr<std::string> PrintCandidate(const Program& program, Dialect dialect) {
  if (dialect == Dialect::k2024) return PrintProgram(program);
  return PrintProgramAs(program, dialect);
}

class Reducer {
 public:
  Reducer(const Program& program, InterestingnessTest& test, const ReduceOptions& options)
      : test_(test),
        options_(options),
        deadline_(absl::Now() + options.time),
        tracer_(GetTracingBudgets(options.environment.check.budgets), options.environment.workers),
        best_(program) {}

  absl::StatusOr<Reduced> Run() {
    absl::Status status = Descend();
    if (!status.ok() && !absl::IsCancelled(status)) return status;
    Reduced reduced{.candidates = tested_count_, .finished = status.ok()};
    if (is_interesting_) reduced.listing = PrintBest();
    return reduced;
  }

 private:
  absl::Status Descend() {
    HH_RETURN_IF_ERROR(TryPreferredDialect());
    if (!is_interesting_) HH_RETURN_IF_ERROR(TryWhole(best_.program, Dialect::k2024));
    if (!is_interesting_) return absl::OkStatus();

    HH_RETURN_IF_ERROR(test_.is_batched() ? DescendInBatches() : DescendInSteps());
    return TryPreferredDialect();
  }

  absl::Status DescendInBatches() {
    const auto test =
        [this](absl::Span<const Candidate> candidates) -> absl::StatusOr<std::vector<Interest>> {
      if (tested_count_ >= options_.max_candidates || IsOver())
        return absl::CancelledError("stopped");
      std::vector<std::string> files;
      for (const Candidate& candidate : candidates) {
        files.push_back(FormatCandidate(candidate, dialect_).value_or(""));
      }
      tested_count_ += files.size();
      return test_.TestBatch(files, [this] { return IsOver(); });
    };
    const auto trace = [this](const Program& program) {
      return tracer_.Run(program, [this] { return IsOver(); });
    };
    BatchSearch search(test, trace);
    while (true) {
      HH_VALUE_OR_RETURN(smaller, search.FindSmaller(best_));
      if (!smaller) return absl::OkStatus();
      HH_RETURN_IF_ERROR(Adopt(std::move(*smaller)));
    }
  }

  absl::Status DescendInSteps() {
    for (const Round* round = Rounds().begin(); round != Rounds().end();) {
      const uint64_t before = successes_;
      for (const Strategy& strategy : round->strategies) {
        HH_RETURN_IF_ERROR(Apply(strategy, round->max_chunks));
      }
      round = successes_ == before ? round + 1 : Rounds().begin();
    }
    return absl::OkStatus();
  }

  // A listing for HHVM holds only one unit.
  absl::Status TryPreferredDialect() {
    if (dialect_ == options_.dialect) return absl::OkStatus();
    Program merged = best_.program;
    Picker every(0, merged.units.size());
    MergeUnits(every, merged);
    return Verify(merged) ? absl::OkStatus() : TryWhole(merged, options_.dialect);
  }

  absl::Status TryWhole(const Program& program, Dialect dialect) {
    Candidate candidate(program);
    const std::optional<std::string> file = FormatCandidate(candidate, dialect);
    if (!file) return absl::OkStatus();
    ++tested_count_;
    HH_VALUE_OR_RETURN(chosen, test_.FindFirstInteresting({*file}, [this] { return IsStopped(); }));
    if (!chosen) return absl::OkStatus();
    dialect_ = dialect;
    return Adopt(std::move(candidate));
  }

  absl::Status Apply(const Strategy& strategy, size_t max_chunks) {
    std::optional<Cursor> cursor;
    while (true) {
      const bool is_traced = (strategy.traits & Strategy::kTraced) != 0;
      if (is_traced && !trace_) {
        HH_VALUE_OR_RETURN(trace, tracer_.Run(best_.program, [this] { return IsOver(); }));
        trace_ = std::move(trace);
      }
      const Subject subject(best_.program, is_traced ? &*trace_ : nullptr);
      const Plan plan = strategy.plan(subject);
      if (cursor) {
        cursor->Succeed(plan.size);
      } else {
        cursor.emplace(plan.size, (strategy.traits & Strategy::kInChunks) != 0, max_chunks);
      }
      HH_VALUE_OR_RETURN(smaller, Search(plan, *cursor));
      if (!smaller) return absl::OkStatus();
      HH_RETURN_IF_ERROR(Adopt(std::move(*smaller)));
    }
  }

  // Leaves the cursor at the first change that succeeds.
  absl::StatusOr<std::optional<Candidate>> Search(const Plan& plan, Cursor& cursor) {
    while (!cursor.done()) {
      HH_VALUE_OR_RETURN(batch, NextBatch(plan, cursor));
      HH_VALUE_OR_RETURN(chosen,
                         test_.FindFirstInteresting(batch.files, [this] { return IsOver(); }));
      // Those after the chosen one do not count, since one job would never have made them.
      const size_t failures = chosen.value_or(batch.files.size());
      for (size_t i = 0; i < failures; ++i) failed_.insert(batch.candidates[i].Fingerprint());
      tested_count_ += failures + (chosen ? 1 : 0);
      if (!chosen) continue;
      cursor = batch.cursors[*chosen];
      return std::move(batch.candidates[*chosen]);
    }
    return std::nullopt;
  }

  absl::StatusOr<Batch> NextBatch(const Plan& plan, Cursor& cursor) const {
    const uint64_t allowed =
        options_.max_candidates - std::min(tested_count_, options_.max_candidates);
    Batch batch;
    for (; !cursor.done() && std::ssize(batch.files) < options_.environment.workers.jobs;
         cursor.Fail()) {
      if (allowed == 0 || IsOver()) return absl::CancelledError("stopped");
      if (batch.files.size() == allowed) break;
      Program copy = best_.program;
      plan.apply(cursor.first(), cursor.end(), copy);
      std::optional<Candidate> smaller = Candidate::FromSmaller(std::move(copy), best_);
      if (!smaller) continue;
      Candidate& candidate = *smaller;
      const auto is_repeat = [&](const Candidate& c) { return c.encoded == candidate.encoded; };
      if (failed_.contains(candidate.Fingerprint()) ||
          std::ranges::any_of(batch.candidates, is_repeat)) {
        continue;
      }
      std::optional<std::string> file = FormatCandidate(candidate, dialect_);
      if (!file) continue;
      batch.files.push_back(std::move(*file));
      batch.candidates.push_back(std::move(candidate));
      batch.cursors.push_back(cursor);
    }
    return batch;
  }

  // Absent if the dialect cannot express it.
  std::optional<std::string> FormatCandidate(const Candidate& candidate, Dialect dialect) const {
    if (dialect == Dialect::k2024 && test_.reads_binary()) return candidate.encoded;
    absl::StatusOr<std::string> text = PrintCandidate(candidate.program, dialect);
    return text.ok() ? std::optional(std::move(*text)) : std::nullopt;
  }

  absl::Status Adopt(Candidate candidate) {
    trace_.reset();
    best_ = std::move(candidate);
    is_interesting_ = true;
    ++successes_;
    return options_.on_smaller ? options_.on_smaller(PrintBest()) : absl::OkStatus();
  }

  Listing PrintBest() const {
    return {PrintCandidate(best_.program, dialect_).value(), dialect_, best_.instructions};
  }

  bool IsStopped() const { return options_.should_stop && options_.should_stop(); }
  bool IsOver() const { return IsStopped() || absl::Now() >= deadline_; }

  InterestingnessTest& test_;
  const ReduceOptions& options_;
  absl::Time deadline_;
  Tracer tracer_;

  Candidate best_;
  bool is_interesting_ = false;
  Dialect dialect_ = Dialect::k2024;
  std::optional<Trace> trace_;  // Of the best, once a strategy has asked for it.
  absl::flat_hash_set<uint64_t> failed_;
  uint64_t tested_count_ = 0;
  uint64_t successes_ = 0;
};

}  // namespace
}  // namespace hhfuzz::reduce

namespace hhfuzz {

absl::StatusOr<Reduced> Reduce(const Program& program, InterestingnessTest& test,
                               const ReduceOptions& options) {
  return reduce::Reducer(program, test, options).Run();
}

}  // namespace hhfuzz
