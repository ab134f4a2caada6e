#include "oracle/differential/differential.h"

#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bytecode/edit/names.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "evaluator/outcome_text.h"
#include "oracle/blame/blamed_code.h"
#include "oracle/differential/machine_comparison.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

RunRecord MakeRunRecord(const Outcome& outcome) {
  return {DescribeTermination(outcome), outcome.exit_status, outcome.output};
}

// The violation, for as long as no rewrite is blamed.
Violation DescribeDivergence(Difference difference, const Outcome& original,
                             const OptimizedRun& run) {
  Violation violation{
      .signature = {.kind = SignatureKind::kOptimizer, .detail = std::string(NameOf(difference))}};
  if (run.verify_error) {
    violation.explanation = absl::StrCat(
        "The optimized code does not verify: ",
        DescribeVerifyError(run.optimized.program, *run.verify_error), run.optimized.log);
    violation.symptom = std::string(run.verify_error->rule);
  } else if (EndedAtFalseAssertion(run.outcome)) {
    violation.explanation =
        absl::StrCat("The optimizer wrote a false assertion. ", run.outcome.detail);
  } else {
    violation.explanation = DescribeDifference(original, run.outcome);
  }
  return violation;
}

}  // namespace

void Comparison::Clear() {
  violation.reset();
  blame.reset();
  substitution_blame.reset();
  is_from_batch = false;
  inconclusive_reason.clear();
  monitor = nullptr;
  run.has_outcome = false;
  run.optimized.rewrites.clear();
  run.optimized.listing.clear();
  machine_run.reset();
}

Differential::Differential(const TestSubject& subject)
    : subject_(subject), backend_(subject.create_backend ? subject.create_backend() : nullptr) {}

OptimizerBackend& Differential::GetSpareBackend() {
  if (spare_backend_ == nullptr) spare_backend_ = subject_.create_backend();
  return *spare_backend_;
}

absl::Status Differential::Check(const Program& program, const CheckOptions& options,
                                 WorkerStatus& worker_status, Comparison& comparison) {
  comparison.Clear();
  const Dialect dialect = subject_.capabilities.dialect;
  if (dialect == Dialect::kHhfuzz) {
    return CheckReference({program, program, options, worker_status}, comparison);
  }
  const PrefetchedProgram* prefetched =
      options.uses_prefetched ? prefetcher_.Find(program, options) : nullptr;
  worker_status.Enter(Stage::kReader);
  tool_input_ =
      prefetched != nullptr ? prefetched->input : ConvertForTool(program, subject_.capabilities);
  comparison.violation = tool_input_.violation;
  comparison.inconclusive_reason = tool_input_.inconclusive_reason;
  if (comparison.GetVerdict() != Verdict::kAgree) return absl::OkStatus();
  comparison.is_from_batch = prefetched != nullptr;
  return CheckReference({tool_input_.program, tool_input_.reference, options, worker_status,
                         prefetched != nullptr ? &prefetched->result : nullptr},
                        comparison);
}

absl::Status Differential::CheckWithoutPrefix(const Program& program, const CheckOptions& options,
                                              WorkerStatus& worker_status, Comparison& comparison) {
  comparison.Clear();
  PrefetchedProgram copy = *prefetcher_.Find(program, options);
  const Pool& pool = *copy.input.reference.pool;
  for (Program* form : {&copy.input.reference, &copy.result.program}) {
    RemapNames(*form, [&](StringId id) {
      if (!absl::StrContains(pool.text(id), copy.symbol_prefix)) return id;
      return form->pool->Intern(absl::StrReplaceAll(pool.text(id), {{copy.symbol_prefix, ""}}));
    });
  }
  tool_input_ = {.program = copy.input.reference, .reference = copy.input.reference};
  if (Verify(tool_input_.reference)) return absl::OkStatus();
  return CheckReference(
      {tool_input_.program, tool_input_.reference, options, worker_status, &copy.result},
      comparison);
}

absl::Status Differential::Prefetch(size_t count, PrefetchSource get_request,
                                    WorkerStatus& worker_status) {
  return prefetcher_.Prefetch(count, get_request, *backend_, evaluator_, worker_status);
}

absl::Status Differential::CheckReference(const Request& request, Comparison& comparison) {
  if (backend_ != nullptr) HH_RETURN_IF_ERROR(CheckOptimizer(request, comparison));
  if (subject_.virtual_machines.empty() || comparison.GetVerdict() != Verdict::kAgree) {
    return absl::OkStatus();
  }
  return CheckVirtualMachines(request, comparison);
}

absl::Status Differential::CheckOptimizer(const Request& request, Comparison& comparison) {
  // The optimizer goes first, because its claims are checked during the original run.
  request.worker_status.Enter(Stage::kOptimizer);
  OptimizeOptions options = request.options.optimize;
  options.check_claims = request.options.claims;
  options.measure_coverage = request.options.coverage;
  OptimizeResult& optimized = comparison.run.optimized;
  if (request.prefetched != nullptr) {
    optimized = *request.prefetched;
  } else {
    HH_RETURN_IF_ERROR(
        backend_->Optimize(request.program, options, request.worker_status, optimized));
  }
  RunOriginal(request, {.mask_unstable = true}, optimized.monitor, comparison);
  if (optimized.violation) {
    comparison.violation = optimized.violation;
    return absl::OkStatus();
  }

  request.worker_status.Enter(Stage::kOptimizedRun);
  const Outcome& original = comparison.original;
  const std::optional<Difference> difference = RunOptimized(request, original, comparison.run);
  // The analysis may have relied on a precondition before the run violated it.
  if (comparison.monitor->false_claim() &&
      original.termination != TerminationReason::kUndefinedBehavior) {
    comparison.violation = comparison.monitor->false_claim();
  } else if (difference) {
    comparison.violation = DescribeDivergence(*difference, original, comparison.run);
    if (subject_.capabilities.supports_bisection())
      return BlameRewrite(request, *difference, comparison);
    if (comparison.run.has_outcome) BlameOutput(request, *difference, comparison);
  } else if (!IsFullySpecified(original)) {
    comparison.inconclusive_reason = GetInconclusiveReason(original);
  }
  return absl::OkStatus();
}

absl::Status Differential::CheckVirtualMachines(const Request& request, Comparison& comparison) {
  RunOriginal(request, {.repo_mode = false}, nullptr, comparison);
  const Outcome& original = comparison.original;
  if (!IsFullySpecified(original)) {
    comparison.inconclusive_reason = GetInconclusiveReason(original);
    return absl::OkStatus();
  }
  std::vector<ExternalRun> runs;
  for (const auto& machine : subject_.virtual_machines) {
    HH_VALUE_OR_RETURN(run, machine->Run(request.program, request.options.optimize.timeout,
                                         request.worker_status));
    runs.push_back(std::move(run));
  }
  if (std::optional<MachineDivergence> divergence = CompareMachines(original, runs)) {
    comparison.violation = std::move(divergence->violation);
    comparison.machine_run = std::move(divergence->run);
  }
  return absl::OkStatus();
}

void Differential::RunOriginal(const Request& request, RunOptions run_options,
                               ExecutionMonitor* monitor, Comparison& comparison) {
  request.worker_status.Enter(Stage::kOriginalRun);
  if (monitor == nullptr) {
    plain_monitor_.Reset(request.reference);
    monitor = &plain_monitor_;
  }
  run_options.budgets = request.options.budgets;
  run_options.observer = monitor;
  evaluator_.Run(request.reference, run_options, comparison.original);
  comparison.monitor = monitor;
}

std::optional<Difference> Differential::RunOptimized(const Request& request,
                                                     const Outcome& original, OptimizedRun& run) {
  run.verify_error = Verify(run.optimized.program);
  run.has_outcome = !run.verify_error && IsComparable(original);
  if (run.verify_error) return Difference::kInvalidCode;
  if (!run.has_outcome) return std::nullopt;
  const Budgets budgets = GetOptimizedBudgets(request.options.budgets, original);
  evaluator_.Run(run.optimized.program, {.budgets = budgets, .mask_unstable = true}, run.outcome);
  return CompareOutcomes(original, run.outcome);
}

void Differential::BlameOutput(const Request& request, Difference difference,
                               Comparison& comparison) {
  request.worker_status.Enter(Stage::kBlame);
  const Budgets budgets = GetOptimizedBudgets(request.options.budgets, comparison.original);
  SubstitutionBlame& blame = comparison.substitution_blame.emplace(
      BlameBySubstitution(request.reference, comparison.run.optimized, comparison.original,
                          {.budgets = budgets, .mask_unstable = true}, evaluator_));
  const std::string divergence = std::move(comparison.violation->explanation);
  comparison.violation = blame.violation;
  if (blame.violation.signature.kind == SignatureKind::kClaim) return;
  comparison.violation->explanation = absl::StrCat(divergence, "\n", blame.violation.explanation);
  comparison.violation->symptom = std::string(NameOf(difference));
}

absl::Status Differential::BlameRewrite(const Request& request, Difference difference,
                                        Comparison& comparison) {
  absl::Status status;
  const auto fails = [&](const OptimizeOptions& options, std::vector<Rewrite>& rewrites) {
    request.worker_status.Enter(Stage::kBlame);
    OptimizeResult& optimized = bisection_run_.optimized;
    status.Update(
        GetSpareBackend().Optimize(request.program, options, request.worker_status, optimized));
    // A failed invariant is another bug, and says nothing about this one.
    if (!status.ok() || optimized.violation) return false;
    if (!RunOptimized(request, comparison.original, bisection_run_)) return false;
    rewrites = optimized.rewrites;
    return true;
  };
  const Blame blame = FindBlame(request.options.optimize, comparison.run.optimized.rewrites,
                                subject_.capabilities.assertion_rules, fails);
  HH_RETURN_IF_ERROR(status);
  Violation& violation = *comparison.violation;
  if (!blame.rewrite) {
    violation.signature = {.kind = SignatureKind::kParseEmit};
    violation.explanation += "\nIt fails with no rewrites, so parsing or emitting is at fault.";
    violation.culprit = violation.signature.ToString();
    return absl::OkStatus();
  }
  violation.culprit = std::string(subject_.capabilities.rules[blame.rewrite->rule].name);
  violation.signature = {SignatureKind::kRule, violation.culprit, std::string(NameOf(difference))};
  violation.site = CodeSite{blame.rewrite->func, blame.rewrite->origin};
  comparison.blame = blame;
  return absl::OkStatus();
}

absl::StatusOr<Finding> Differential::DescribeFinding(const Program& program,
                                                      const CheckOptions& options,
                                                      WorkerStatus& worker_status,
                                                      const Comparison& comparison) {
  const Violation& violation = *comparison.violation;
  Finding finding = MakeFinding(violation, subject_, options);
  finding.SetProgram(program);
  if (comparison.monitor == nullptr) return finding;
  finding.original = MakeRunRecord(comparison.original);
  if (comparison.machine_run) {
    finding.optimized = comparison.machine_run;
    return finding;
  }
  if (comparison.run.has_outcome) finding.optimized = MakeRunRecord(comparison.run.outcome);
  finding.optimized_program.text = comparison.run.optimized.listing;
  if (const std::optional<SubstitutionBlame>& blame = comparison.substitution_blame) {
    finding.optimized_program =
        PrintMarkedListing(comparison.run.optimized.program, blame->func, blame->marked_instrs);
  }
  if (!subject_.capabilities.supports_bisection()) return finding;

  BlameExplainer explainer(GetSpareBackend(), program, worker_status);
  if (comparison.blame) {
    HH_VALUE_OR_RETURN(text, explainer.DescribeBlame(*comparison.blame));
    absl::StrAppend(&finding.explanation, "\n", text);
  }
  HH_RETURN_IF_ERROR(explainer.MarkBlamedCode(options.optimize, violation.site, finding));
  return finding;
}

}  // namespace hhfuzz
