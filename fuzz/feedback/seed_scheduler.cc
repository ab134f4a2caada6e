#include "fuzz/feedback/seed_scheduler.h"

#include "fuzz/campaign/schedule.h"

namespace hhfuzz {
namespace {

// Until then nearly every generated program is unlike all before it.
constexpr uint64_t kEarlyCases = 50'000;
// Blame costs about ten checks. A rule is muted while it has been blamed for more than one case in
// this many.
constexpr uint64_t kCasesPerBlame = 50;
constexpr uint64_t kMinBlamesToMute = 16;

// The mutator copies only from a donor that has the instruction set of `parent`. If the draws give
// none, `parent` is its own donor.
const Entry& DrawDonor(const Corpus& corpus, const SeedWeights& weights, const Entry& parent,
                       Random& random) {
  constexpr int kMaxDraws = 8;
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    const Entry& donor = corpus[weights.any.Draw(random)];
    if (donor.instruction_set == parent.instruction_set) return donor;
  }
  return parent;
}

}  // namespace

SeedScheduler::SeedScheduler(const CaseOptions& options, const Corpus& corpus)
    : options_(options), corpus_(corpus) {
  plans_[0] = plans_[1] = MakePlan();
}

void SeedScheduler::AddResult(uint64_t end, const BatchResult& result) {
  if (!options_.feedback) return;
  cases_ = end;
  for (const FailureGroup& failures : result.failures) {
    if (failures.signature.kind != SignatureKind::kRule) continue;
    const auto rule = options_.environment.subject.FindRule(failures.signature.origin);
    if (rule.ok()) blame_counts_[*rule] += failures.count;
  }
  const uint64_t epoch = plans_.begin()->first;
  if (Schedule::GetEpoch(options_, end) == epoch) return;
  plans_.erase(epoch);
  plans_[epoch + 2] = MakePlan();
}

void SeedScheduler::PlanBatch(Batch& batch) const {
  const Plan& plan = plans_.at(options_.feedback ? Schedule::GetEpoch(options_, batch.begin) : 0);
  batch.plan = {.muted_rules = plan.muted_rules};
  if (options_.feedback) batch.plan.reached = corpus_.reached();
  for (uint64_t index = batch.begin; index < batch.end; ++index) {
    const uint64_t group = options_.GetGroupNumber(index);
    if (index > batch.begin && group == options_.GetGroupNumber(index - 1)) continue;
    Random random(DeriveSeed(~options_.seed, group));
    if (random.Below(16) >= plan.mutated_sixteenths) continue;
    const Entry& parent = corpus_[plan.weights.DrawParent(random)];
    const Entry& donor = DrawDonor(corpus_, plan.weights, parent, random);
    batch.plan.groups.push_back({.number = group, .parent = parent, .donor = donor.bytes});
  }
}

SeedScheduler::Plan SeedScheduler::MakePlan() const {
  Plan plan{.weights = corpus_.ComputeWeights(/*prefer_rare=*/options_.feedback),
            .muted_rules = GetMutedRules()};
  plan.mutated_sixteenths = GetMutatedSixteenths(plan.weights);
  return plan;
}

uint64_t SeedScheduler::GetMutatedSixteenths(const SeedWeights& weights) const {
  // An external command reports no coverage that could guide mutation.
  if (weights.any.empty() || (weights.seeds.empty() && options_.capabilities().is_slow)) return 0;
  if (weights.is_focused) return 14;
  // The loaded programs are of little use to a focus that none of them reaches.
  if (!weights.seeds.empty() && !options_.focus_rule()) return 12;
  return cases_ < kEarlyCases ? 4 : 8;
}

RuleSet SeedScheduler::GetMutedRules() const {
  RuleSet muted;
  for (const auto& [rule, count] : blame_counts_) {
    muted[rule] = count >= kMinBlamesToMute && count * kCasesPerBlame > cases_ &&
                  rule != options_.focus_rule();
  }
  return muted;
}

}  // namespace hhfuzz
