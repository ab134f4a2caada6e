// Verifies a program, runs the differential check, and then the property checks.

#include "oracle/oracle.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/text/locations.h"
#include "oracle/confirmation/finding_confirmer.h"
#include "oracle/differential/differential.h"
#include "oracle/properties/property_checker.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// If `program` does not verify, that replaces all else in `comparison`.
bool VerifyInput(const Program& program, WorkerStatus& worker_status, Comparison& comparison) {
  worker_status.Enter(Stage::kVerifier);
  const std::optional<VerifyError> error = Verify(program);
  if (!error) return true;
  comparison.Clear();
  comparison.violation = {
      .signature = {.kind = SignatureKind::kInvalidInput, .detail = std::string(error->rule)},
      .explanation =
          absl::StrCat("The program does not verify: ", DescribeVerifyError(program, *error))};
  return false;
}

void MeasureCoverage(const Comparison& comparison, std::optional<uint16_t> focus_rule,
                     Coverage& coverage) {
  coverage.features.clear();
  coverage.opcodes.reset();
  coverage.fired_rules.clear();
  coverage.focus_sites.clear();
  if (comparison.monitor == nullptr) return;
  const Rewrite* previous = nullptr;
  for (const Rewrite& rewrite : comparison.run.optimized.rewrites) {
    coverage.fired_rules.push_back(rewrite.rule);
    coverage.features.push_back(rewrite.rule);
    if (previous != nullptr && previous->func == rewrite.func) {
      coverage.features.push_back(
          HashFeature(uint32_t{1} << 31 | previous->rule << 10 | rewrite.rule));
    }
    previous = &rewrite;
    if (rewrite.rule != focus_rule) continue;
    coverage.focus_sites.push_back({.site = {rewrite.func, rewrite.origin},
                                    .was_executed = comparison.monitor->WasExecuted(rewrite)});
  }
  comparison.monitor->AddCoverage(coverage);
}

CheckResult SummarizeComparison(const Program& program, const Comparison& comparison) {
  CheckResult result = {.verdict = comparison.GetVerdict(),
                        .reason = comparison.inconclusive_reason,
                        .instructions = CountInstructions(program),
                        .rewrites = comparison.run.optimized.rewrites.size()};
  if (comparison.violation) result.signature = comparison.violation->signature;
  if (comparison.monitor == nullptr) return result;
  result.instructions_reached = comparison.monitor->CountInstructionsReached();
  result.steps = comparison.original.steps;
  result.termination = comparison.original.termination;
  return result;
}

}  // namespace

class Oracle::Impl {
 public:
  explicit Impl(TestSubject subject) : subject_(std::move(subject)) {}

  absl::Status Check(const Program& program, const CheckOptions& options,
                     WorkerStatus& worker_status, CheckResult& result, Coverage& coverage,
                     DescriptionFilter should_describe) {
    if (options.is_trusted || VerifyInput(program, worker_status, comparison_)) {
      HH_RETURN_IF_ERROR(differential_.Check(program, options, worker_status, comparison_));
    }
    if (options.is_trusted && comparison_.GetVerdict() != Verdict::kAgree) {
      VerifyInput(program, worker_status, comparison_);
    }
    worker_status.Enter(Stage::kHarness);
    result = SummarizeComparison(program, comparison_);
    if (options.coverage) MeasureCoverage(comparison_, options.focus_rule, coverage);

    if (comparison_.violation) {
      if (subject_.capabilities.is_slow && comparison_.monitor != nullptr) {
        return confirmer_.Confirm(program, options, worker_status, should_describe, comparison_,
                                  result);
      }
      if (!should_describe(result)) return absl::OkStatus();
      HH_VALUE_OR_RETURN(
          finding, differential_.DescribeFinding(program, options, worker_status, comparison_));
      result.finding = std::move(finding);
      return absl::OkStatus();
    }
    if (options.properties == PropertyChecks() || subject_.capabilities.is_slow)
      return absl::OkStatus();
    return CheckProperties(program, options, worker_status, result);
  }

  absl::Status Prefetch(size_t count, PrefetchSource get_request, WorkerStatus& worker_status) {
    if (!subject_.capabilities.is_batched()) return absl::OkStatus();
    confirmer_.ForgetSignatures();
    return differential_.Prefetch(count, get_request, worker_status);
  }

 private:
  absl::Status CheckProperties(const Program& program, const CheckOptions& options,
                               WorkerStatus& worker_status, CheckResult& result) {
    HH_VALUE_OR_RETURN(finding, properties_.Check(program, options, worker_status, comparison_));
    worker_status.Enter(Stage::kHarness);
    if (!finding) return absl::OkStatus();
    result.verdict = Verdict::kFinding;
    result.signature = finding->signature;
    result.finding = std::move(finding);
    result.reason.clear();
    return absl::OkStatus();
  }

  const TestSubject subject_;
  Differential differential_{subject_};
  PropertyChecker properties_{subject_, differential_};
  FindingConfirmer confirmer_{subject_, differential_};
  Comparison comparison_;
};

Oracle::Oracle(const TestSubject& subject) : impl_(std::make_unique<Impl>(subject)) {}
Oracle::~Oracle() = default;

absl::Status Oracle::Prefetch(size_t count, PrefetchSource get_request,
                              WorkerStatus& worker_status) {
  return impl_->Prefetch(count, get_request, worker_status);
}

absl::Status Oracle::Check(const Program& program, const CheckOptions& options,
                           WorkerStatus& worker_status, CheckResult& result) {
  Coverage unused;
  return Check(program, options, worker_status, result, unused,
               [](const CheckResult& /*result*/) { return true; });
}

absl::Status Oracle::Check(const Program& program, const CheckOptions& options,
                           WorkerStatus& worker_status, CheckResult& result, Coverage& coverage,
                           DescriptionFilter should_describe) {
  return impl_->Check(program, options, worker_status, result, coverage, should_describe);
}

}  // namespace hhfuzz
