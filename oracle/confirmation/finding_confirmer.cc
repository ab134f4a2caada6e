#include "oracle/confirmation/finding_confirmer.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "oracle/confirmation/native_confirmation.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// A tool that still passes with this many rewrites does not obey its limit as it should.
constexpr uint64_t kMaxBisectedRewrites = uint64_t{1} << 24;

bool IsOptimizerOutputAtFault(const Signature& signature) {
  return signature.kind != SignatureKind::kEngine && !signature.IsAbnormalExit();
}

}  // namespace

absl::Status FindingConfirmer::Confirm(const Program& program, CheckOptions options,
                                       WorkerStatus& worker_status,
                                       Oracle::DescriptionFilter should_describe,
                                       Comparison& comparison, CheckResult& result) {
  const BackendCapabilities& capabilities = subject_.capabilities;
  const Signature provisional = result.signature;
  const bool is_from_batch = comparison.is_from_batch;
  const auto known = is_from_batch ? final_signatures_.find(provisional) : final_signatures_.end();
  if (known != final_signatures_.end()) result.signature = known->second;
  const bool needs_bisection = known == final_signatures_.end() && capabilities.has_rewrite_limit &&
                               IsOptimizerOutputAtFault(provisional);
  if (!needs_bisection && !should_describe(result)) return absl::OkStatus();

  // A failure that has been seen must not be lost to the end of a campaign.
  options.optimize.ignores_stop = options.finishes_confirmation;
  options.uses_prefetched = false;
  const Program prefixed = differential_.tool_input().reference;
  Program failing = program;
  if (is_from_batch && capabilities.runs_natively) {
    HH_VALUE_OR_RETURN(finding, ConfirmFromBatch(program, options, worker_status, comparison));
    if (finding) {
      result.signature = final_signatures_[provisional] = provisional;
      result.finding = std::move(finding);
      return absl::OkStatus();
    }
  }
  if (is_from_batch) {
    HH_VALUE_OR_RETURN(fails_alone, CheckAlone(provisional, prefixed, failing, options,
                                               worker_status, comparison));
    if (!fails_alone) {
      result.verdict = Verdict::kInconclusive;
      result.signature = {};
      result.reason = "fails-only-in-batch";
      return absl::OkStatus();
    }
  }
  HH_VALUE_OR_RETURN(finding,
                     differential_.DescribeFinding(failing, options, worker_status, comparison));
  const bool is_same_failure = finding.signature == provisional;
  if (IsOptimizerOutputAtFault(finding.signature) && comparison.monitor != nullptr) {
    if (capabilities.runs_natively) {
      HH_RETURN_IF_ERROR(
          ConfirmNatively(differential_, comparison, options, worker_status, finding).status());
    } else if (capabilities.has_rewrite_limit) {
      HH_RETURN_IF_ERROR(BlameRewriteByLimit(failing, options, worker_status, finding));
    }
  }
  if (is_from_batch && is_same_failure) final_signatures_[provisional] = finding.signature;
  result.signature = finding.signature;
  result.finding = std::move(finding);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Finding>> FindingConfirmer::ConfirmFromBatch(
    const Program& program, CheckOptions options, WorkerStatus& worker_status,
    Comparison& comparison) {
  const Signature signature = comparison.violation->signature;
  if (!IsOptimizerOutputAtFault(signature)) return std::nullopt;
  const bool is_listed = options.known != nullptr && options.known->contains(signature);
  HH_RETURN_IF_ERROR(differential_.CheckWithoutPrefix(program, options, worker_status, comparison));
  if (!comparison.violation || comparison.violation->signature != signature) return std::nullopt;
  if (!is_listed) options.optimize.mode.reset();
  HH_VALUE_OR_RETURN(finding,
                     differential_.DescribeFinding(program, options, worker_status, comparison));
  if (is_listed) return finding;
  HH_VALUE_OR_RETURN(is_confirmed,
                     ConfirmNatively(differential_, comparison, options, worker_status, finding));
  return is_confirmed ? std::optional(std::move(finding)) : std::nullopt;
}

absl::StatusOr<bool> FindingConfirmer::CheckAlone(const Signature& signature,
                                                  const Program& prefixed, Program& program,
                                                  CheckOptions& options,
                                                  WorkerStatus& worker_status,
                                                  Comparison& comparison) {
  if (options.optimize.mode.value_or(0) != 0) {
    CheckOptions in_default_mode = options;
    in_default_mode.optimize.mode.reset();
    HH_RETURN_IF_ERROR(differential_.Check(program, in_default_mode, worker_status, comparison));
    if (comparison.violation && comparison.violation->signature == signature) {
      options = in_default_mode;
      return true;
    }
  }
  HH_RETURN_IF_ERROR(differential_.Check(program, options, worker_status, comparison));
  if (comparison.violation || !subject_.capabilities.links_batch)
    return comparison.violation.has_value();
  // The failure may depend on the names.
  program = prefixed;
  HH_RETURN_IF_ERROR(differential_.Check(program, options, worker_status, comparison));
  return comparison.violation.has_value();
}

absl::Status FindingConfirmer::BlameRewriteByLimit(const Program& program, CheckOptions options,
                                                   WorkerStatus& worker_status, Finding& finding) {
  std::string rewrite_name;
  Comparison comparison;
  const auto fails_with = [&](uint64_t limit) -> absl::StatusOr<bool> {
    options.optimize.max_rewrites = limit;
    HH_RETURN_IF_ERROR(differential_.Check(program, options, worker_status, comparison));
    if (!comparison.violation || !IsOptimizerOutputAtFault(comparison.violation->signature))
      return false;
    rewrite_name = comparison.run.optimized.last_rewrite_name;
    return true;
  };
  // The number of rewrites is not known, so the limit grows until the program fails.
  uint64_t first_possible = 0;
  uint64_t failing = 1;
  while (true) {
    HH_VALUE_OR_RETURN(fails, fails_with(failing));
    if (fails) break;
    if (failing >= kMaxBisectedRewrites) return absl::OkStatus();
    first_possible = failing + 1;
    failing *= 4;
  }
  while (first_possible < failing) {
    const uint64_t middle = (first_possible + failing) / 2;
    HH_VALUE_OR_RETURN(fails, fails_with(middle));
    if (fails) {
      failing = middle;
    } else {
      first_possible = middle + 1;
    }
  }
  if (failing == 0) {
    finding.explanation += "\nIt fails with {limit} 0 too, so no counted rewrite is at fault.";
    return absl::OkStatus();
  }
  absl::StrAppend(&finding.explanation, "\nIt passes with {limit} ", failing - 1,
                  " and fails with ", failing, ".");
  if (rewrite_name.empty()) return absl::OkStatus();
  absl::StrAppend(&finding.explanation, " That rewrite is ", rewrite_name, ".");
  finding.signature = MakeRewriteSignature(rewrite_name);
  finding.culprit = rewrite_name;
  return absl::OkStatus();
}

}  // namespace hhfuzz
