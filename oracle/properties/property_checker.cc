#include "oracle/properties/property_checker.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/round_trip.h"
#include "support/random.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

std::optional<Violation> CheckRoundTrips(const Program& original, const Program& optimized) {
  for (const Program* program : {&original, &optimized}) {
    for (const auto& [form, name] : {std::pair(Form::kText, "text"), {Form::kBinary, "binary"}}) {
      const absl::Status status = RoundTrip(*program, form).status();
      if (status.ok()) continue;
      return Violation{.signature = {.kind = SignatureKind::kRoundTrip, .detail = name},
                       .explanation = absl::StrCat("The ", program == &original ? "" : "optimized ",
                                                   "program fails its ", status.message())};
    }
  }
  return std::nullopt;
}

// The rules of `rewrites`, split at random. The split depends on nothing else, so that a crash
// under one half repeats when the program is replayed.
std::pair<RuleSet, RuleSet> SplitRules(absl::Span<const Rewrite> rewrites) {
  uint64_t seed = 0;
  for (const Rewrite& rewrite : rewrites) seed = DeriveSeed(seed, rewrite.rule);
  std::pair<RuleSet, RuleSet> halves;
  for (const Rewrite& rewrite : rewrites) {
    (DeriveSeed(seed, rewrite.rule) % 2 == 0 ? halves.first : halves.second).set(rewrite.rule);
  }
  return halves;
}

}  // namespace

absl::StatusOr<std::optional<Finding>> PropertyChecker::Check(const Program& program,
                                                              const CheckOptions& options,
                                                              WorkerStatus& worker_status,
                                                              Comparison& comparison) {
  const Request request = {program, options, worker_status, comparison.run.optimized};
  const PropertyChecks& checks = options.properties;
  std::optional<Violation>& violation = comparison.violation;
  if (checks.determinism) {
    HH_VALUE_OR_RETURN(nondeterminism, CheckDeterminism(request));
    violation = std::move(nondeterminism);
  }
  if (checks.round_trips && !violation) {
    worker_status.Enter(Stage::kReader);
    violation = CheckRoundTrips(program, request.optimized.program);
  }
  const bool agrees = comparison.GetVerdict() == Verdict::kAgree;
  if (checks.twice && agrees) {
    auto finding =
        CheckDerived(request.optimized.program, options, worker_status,
                     "This program is the optimizer's own output, and was optimized once more.");
    if (!finding.ok() || *finding) return finding;
  }
  if (checks.subsets && agrees) {
    if (auto finding = CheckSubsets(request); !finding.ok() || *finding) return finding;
  }
  if (checks.monotonicity && !violation) {
    worker_status.Enter(Stage::kOptimizer);
    violation = primary_.GetSpareBackend().FindMonotonicityViolation(program, options.optimize);
  }
  if (!violation) return std::nullopt;
  return primary_.DescribeFinding(program, options, worker_status, comparison);
}

absl::StatusOr<std::optional<Violation>> PropertyChecker::CheckDeterminism(const Request& request) {
  request.worker_status.Enter(Stage::kOptimizer);
  HH_RETURN_IF_ERROR(primary_.GetSpareBackend().Optimize(request.program, request.options.optimize,
                                                         request.worker_status, repeated_));
  if (!repeated_.violation && repeated_.rewrites == request.optimized.rewrites &&
      EncodeProgram(repeated_.program) == EncodeProgram(request.optimized.program)) {
    return std::nullopt;
  }
  return Violation{
      .signature = {.kind = SignatureKind::kNondeterministic},
      .explanation = "Two runs of the optimizer on this program gave different results."};
}

absl::StatusOr<std::optional<Finding>> PropertyChecker::CheckSubsets(const Request& request) {
  const auto [first_half, second_half] = SplitRules(request.optimized.rewrites);
  CheckOptions options = request.options;
  // The analysis does not depend on the rules.
  options.claims = options.coverage = false;
  RuleSet& disabled = options.optimize.disabled_rules;
  for (const RuleSet& half : {first_half, second_half}) {
    if (half.none()) continue;
    disabled = request.options.optimize.disabled_rules | half;
    HH_VALUE_OR_RETURN(fails, FailsWith(request.program, options, request.worker_status));
    if (!fails) continue;
    // Keeps a rule disabled only if the failure needs that.
    for (size_t rule = 0; rule < half.size(); ++rule) {
      if (!half[rule]) continue;
      disabled[rule] = false;
      HH_VALUE_OR_RETURN(still_fails, FailsWith(request.program, options, request.worker_status));
      disabled[rule] = !still_fails;
    }
    return CheckDerived(request.program, options, request.worker_status,
                        "It shows only while the rules named in its flags are switched off.");
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<Finding>> PropertyChecker::CheckDerived(const Program& program,
                                                                     const CheckOptions& options,
                                                                     WorkerStatus& worker_status,
                                                                     absl::string_view note) {
  HH_VALUE_OR_RETURN(fails, FailsWith(program, options, worker_status));
  if (!fails) return std::nullopt;
  HH_VALUE_OR_RETURN(finding,
                     secondary_->DescribeFinding(program, options, worker_status, derived_));
  absl::StrAppend(&finding.explanation, "\n", note);
  return std::move(finding);
}

absl::StatusOr<bool> PropertyChecker::FailsWith(const Program& program, const CheckOptions& options,
                                                WorkerStatus& worker_status) {
  if (!secondary_) secondary_.emplace(subject_);
  HH_RETURN_IF_ERROR(secondary_->Check(program, options, worker_status, derived_));
  return derived_.violation.has_value();
}

}  // namespace hhfuzz
