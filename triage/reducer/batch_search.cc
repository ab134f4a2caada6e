#include "triage/reducer/batch_search.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "support/status_macros.h"
#include "triage/reducer/listing_merge.h"

namespace hhfuzz::reduce {
namespace {

// A question of this size costs HHBBC about as much again as its start.
constexpr uint64_t kQuestionInstructions = 60'000;
constexpr uint64_t kInstructionsPerCandidate = 100;  // What a program costs apart from its code.
constexpr size_t kMinQuestionSize = 16;

// The interesting changes of `parent`, which are sorted by rank, merged one after another.
std::vector<Candidate> MergeChanges(const Candidate& parent,
                                    absl::Span<const Candidate* const> changes) {
  const std::string base = PrintProgram(parent.program);
  ListingMerge merge(base);
  merge.AddVersion(PrintProgram(changes.front()->program));
  std::vector<Candidate> merged;
  for (const Candidate* change : changes.subspan(1)) {
    ListingMerge extended = merge;
    extended.AddVersion(PrintProgram(change->program));
    absl::StatusOr<Program> program = LoadProgram("merged", extended.GetText());
    if (!program.ok()) continue;
    std::optional<Candidate> smaller = Candidate::FromSmaller(
        *std::move(program), merged.empty() ? *changes.front() : merged.back());
    if (!smaller) continue;
    merged.push_back(*std::move(smaller));
    merge = std::move(extended);
  }
  return merged;
}

}  // namespace

bool BatchSearch::Add(Candidate candidate, const Candidate* parent, Question& question) const {
  const uint64_t fingerprint = candidate.Fingerprint();
  if (rejected_.contains(fingerprint) || !question.fingerprints.insert(fingerprint).second)
    return false;
  question.candidates.push_back(std::move(candidate));
  question.parents.push_back(parent);
  return true;
}

size_t BatchSearch::AddPlan(const Candidate& parent, const Plan& plan, bool in_chunks, size_t count,
                            Question& question) const {
  size_t added = 0;
  for (size_t chunk = in_chunks ? plan.size : 1; chunk > 0;
       chunk = chunk > 1 ? (chunk + 1) / 2 : 0) {
    for (size_t end = plan.size; end > 0 && added < count; end -= std::min(chunk, end)) {
      Program copy = parent.program;
      plan.apply(end - std::min(chunk, end), end, copy);
      std::optional<Candidate> smaller = Candidate::FromSmaller(std::move(copy), parent);
      if (smaller && Add(*std::move(smaller), &parent, question)) ++added;
    }
  }
  return added;
}

absl::Status BatchSearch::AddChanges(const Candidate& parent, size_t count,
                                     Question& question) const {
  HH_VALUE_OR_RETURN(trace, get_trace_(parent.program));
  const Subject traced(parent.program, &trace);
  const Subject untraced(parent.program, nullptr);
  for (const Round& round : Rounds()) {
    if (round.max_chunks != Round().max_chunks) continue;
    // A second pass spends what strategies with few changes have left over.
    for (int pass = 0; pass < 2; ++pass) {
      for (size_t i = 0; i < round.strategies.size() && count > 0; ++i) {
        const Strategy& strategy = round.strategies[i];
        const Plan plan =
            strategy.plan((strategy.traits & Strategy::kTraced) != 0 ? traced : untraced);
        const size_t share =
            std::max<size_t>(1, count / (round.strategies.size() - i + (pass == 0 ? 0 : 1)));
        count -=
            AddPlan(parent, plan, (strategy.traits & Strategy::kInChunks) != 0, share, question);
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<BatchSearch::Question> BatchSearch::MakeQuestion(const Candidate& best) const {
  Question question;
  const auto count_affordable = [](const Candidate& parent) {
    return std::max<size_t>(kMinQuestionSize, kQuestionInstructions / (parent.instructions +
                                                                       kInstructionsPerCandidate));
  };
  for (const Candidate& merged : merged_) Add(merged, nullptr, question);
  if (merged_.empty()) {
    HH_RETURN_IF_ERROR(AddChanges(best, count_affordable(best), question));
    return question;
  }
  // If the last merged program is not interesting, an earlier one may be.
  const Candidate& middle = merged_.size() > 1 ? merged_[(merged_.size() - 1) / 2] : best;
  HH_RETURN_IF_ERROR(
      AddChanges(merged_.back(), count_affordable(merged_.back()) * 2 / 3, question));
  HH_RETURN_IF_ERROR(AddChanges(middle, count_affordable(middle) / 3, question));
  return question;
}

absl::StatusOr<std::optional<Candidate>> BatchSearch::FindSmaller(const Candidate& best) {
  while (true) {
    HH_VALUE_OR_RETURN(question, MakeQuestion(best));
    if (question.candidates.empty() && merged_.empty()) return std::nullopt;
    std::vector<size_t> order(question.candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return question.candidates[index].Rank(); });
    // The one answer is then among the smallest.
    if (answers_one_) order.resize(std::min(order.size(), question_size_));
    std::vector<Candidate> sorted;
    for (const size_t index : order) sorted.push_back(std::move(question.candidates[index]));
    HH_VALUE_OR_RETURN(interests, sorted.empty() ? std::vector<Interest>() : test_(sorted));

    const Candidate* smallest = nullptr;
    const Candidate* parent = nullptr;
    std::vector<const Candidate*> changes;  // Of `parent`, starting with `smallest`.
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (interests[i] == Interest::kUninteresting) rejected_.insert(sorted[i].Fingerprint());
      if (interests[i] != Interest::kInteresting) continue;
      if (smallest == nullptr) {
        smallest = &sorted[i];
        parent = question.parents[order[i]];
      }
      if (parent != nullptr && question.parents[order[i]] == parent) changes.push_back(&sorted[i]);
    }
    answers_one_ = answers_one_ || std::ranges::contains(interests, Interest::kUntested);
    question_size_ = smallest != nullptr ? std::max(kMinQuestionSize, question_size_ / 2)
                                         : std::max(kMinQuestionSize, question_size_ * 4);
    merged_ = changes.empty() ? std::vector<Candidate>() : MergeChanges(*parent, changes);
    if (smallest != nullptr) return *smallest;
  }
}

}  // namespace hhfuzz::reduce
