#include "oracle/blame/blame.h"

namespace hhfuzz {
namespace {

constexpr int kMaxSuspects = 4;

// Requires that the program passes with none of the rewrites, and fails with all of them.
Blame Bisect(OptimizeOptions options, const std::vector<Rewrite>& rewrites, FailureTest fails) {
  std::vector<Rewrite> unused;
  size_t passing = 0;
  size_t failing = rewrites.size();
  while (failing - passing > 1) {
    options.max_rewrites = (passing + failing) / 2;
    (fails(options, unused) ? failing : passing) = options.max_rewrites;
  }
  options.max_rewrites = passing;
  return {.rewrite = rewrites[passing], .options_before = options};
}

OptimizeOptions DisableSuspect(OptimizeOptions options, const Blame& suspect) {
  if (suspect.rewrite) options.disabled_rules.set(suspect.rewrite->rule);
  return options;
}

// An assertion fails if any rewrite before it has broken what it asserts. So bisect the others
// again, with every assertion in place. Nothing is returned if the assertions fail by themselves.
std::optional<Blame> BisectWithAssertions(OptimizeOptions options, std::vector<Rewrite> rewrites,
                                          const RuleSet& assertion_rules, FailureTest fails) {
  options.unlimited_rules = assertion_rules;
  std::erase_if(rewrites, [&](const Rewrite& each) { return options.unlimited_rules[each.rule]; });
  std::vector<Rewrite> unused;
  OptimizeOptions only_assertions = options;
  only_assertions.max_rewrites = 0;
  if (rewrites.empty() || fails(only_assertions, unused)) return std::nullopt;
  return Bisect(options, rewrites, fails);
}

}  // namespace

Blame FindBlame(const OptimizeOptions& options, std::vector<Rewrite> rewrites,
                const RuleSet& assertion_rules, FailureTest fails) {
  std::vector<Rewrite> unused;
  OptimizeOptions no_rewrites = options;
  no_rewrites.max_rewrites = 0;
  if (fails(no_rewrites, unused)) return {};

  Blame first_suspect;
  OptimizeOptions narrowed = options;
  for (int round = 0; round < kMaxSuspects && !rewrites.empty(); ++round) {
    Blame suspect = Bisect(narrowed, rewrites, fails);
    if (suspect.rewrite && assertion_rules[suspect.rewrite->rule] &&
        options.max_rewrites == OptimizeOptions::kNoLimit) {
      suspect = BisectWithAssertions(narrowed, rewrites, assertion_rules, fails).value_or(suspect);
    }
    if (round == 0) first_suspect = suspect;
    narrowed = DisableSuspect(narrowed, suspect);
    if (fails(narrowed, rewrites)) continue;
    suspect.confirmed = round == 0 || !fails(DisableSuspect(options, suspect), unused);
    if (suspect.confirmed) return suspect;
    break;
  }
  return first_suspect;
}

}  // namespace hhfuzz
