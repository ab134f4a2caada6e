#include "oracle/backends/builtin/builtin_backend.h"

#include <deque>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/text/locations.h"
#include "optimizer/optimizer.h"
#include "optimizer/types/laws.h"
#include "oracle/backends/builtin/claim_checker.h"

namespace hhfuzz {
namespace {

Violation DescribeFailedCheck(const Program& program, const std::string& name,
                              const std::optional<CodeSite>& site, Op op) {
  const std::string location =
      site ? ", in " + DescribeLocation(program, site->func, site->instr) : "";
  return {.signature = {.kind = SignatureKind::kCheck, .detail = name},
          .explanation = absl::StrCat("The optimizer stopped at its check ", name, location, "."),
          .culprit = site ? std::string(NameOf(op)) : name,
          .site = site};
}

// Optimizes one program at a time. The claims about it last until the next.
class Slot {
 public:
  void Optimize(const Program& program, const OptimizeOptions& options, OptimizeResult& result) {
    const OptimizerOptions own_options = {
        .faults = options.faults,
        .disabled_rules = options.disabled_rules,
        .max_rewrites = options.max_rewrites,
        .unlimited_rules = options.unlimited_rules,
        .export_claims = options.check_claims || options.measure_coverage || options.explain,
        .export_origins = options.export_origins};
    SwapBuffers(result);
    optimizer_.Run(program, own_options, optimized_);
    result.violation.reset();
    result.log.clear();
    if (optimized_.failed_check) {
      result.violation = DescribeFailedCheck(program, *optimized_.failed_check,
                                             optimized_.failed_site, optimized_.failed_op);
      optimized_.rewrites.clear();
    } else if (options.explain) {
      result.log = Explain(program, optimized_);
    }
    SwapBuffers(result);
    result.monitor = optimized_.claims != nullptr ? &claim_checker_ : nullptr;
    if (result.monitor) claim_checker_.Reset(program, *optimized_.claims, options.check_claims);
  }

  Optimizer& optimizer() { return optimizer_; }

 private:
  void SwapBuffers(OptimizeResult& result) {
    std::swap(result.program, optimized_.program);
    result.rewrites.swap(optimized_.rewrites);
    result.origins.swap(optimized_.origins);
  }

  Optimizer optimizer_;
  Optimized optimized_;
  ClaimChecker claim_checker_;
};

class BuiltinBackend final : public OptimizerBackend {
 public:
  BackendCapabilities GetCapabilities() const override {
    return {.rules = AllRules(), .assertion_rules = AssertionRules(), .faults = AllFaults()};
  }

  absl::Status OptimizeBatch(absl::Span<const Program> programs, const OptimizeOptions& options,
                             WorkerStatus& /*worker_status*/,
                             absl::Span<OptimizeResult> results) override {
    for (size_t i = 0; i < programs.size(); ++i)
      GetSlot(i).Optimize(programs[i], options, results[i]);
    return absl::OkStatus();
  }

  std::optional<Violation> FindMonotonicityViolation(const Program& program,
                                                     const OptimizeOptions& options) override {
    const MonotonicityResult result =
        GetSlot(0).optimizer().FindMonotonicityViolation(program, options.faults);
    if (result.failed_check) {
      return DescribeFailedCheck(program, *result.failed_check, std::nullopt, Op::kNop);
    }
    if (!result.violation) return std::nullopt;
    const auto& [site, op, description] = *result.violation;
    const std::string opcode(NameOf(op));
    return Violation{.signature = {.kind = SignatureKind::kNonMonotone, .origin = opcode},
                     .explanation = absl::StrCat("The analysis is not monotone at ",
                                                 DescribeLocation(program, site.func, site.instr),
                                                 ".\n  ", description),
                     .culprit = opcode,
                     .site = site};
  }

 private:
  // To construct an optimizer indexes the library, which a backend that is never called can skip.
  Slot& GetSlot(size_t index) {
    return index < slots_.size() ? slots_[index] : slots_.emplace_back();
  }

  std::deque<Slot> slots_;
};

}  // namespace

TestSubject CreateBuiltinSubject() {
  return {.create_backend = [] { return std::make_unique<BuiltinBackend>(); },
          .capabilities = BuiltinBackend().GetCapabilities()};
}

LatticeChecker::LatticeChecker() : laws_(std::make_unique<opt::LatticeLaws>()) {}
LatticeChecker::~LatticeChecker() = default;

std::optional<Violation> LatticeChecker::Check(absl::string_view decisions,
                                               const FaultSet& faults) {
  const std::optional<std::string> law = laws_->FindBroken(decisions, faults);
  if (!law) return std::nullopt;
  return Violation{
      .signature = {.kind = SignatureKind::kLaw, .detail = law->substr(0, law->find(':'))},
      .explanation = absl::StrCat("The lattice breaks the law ", *law, "\n")};
}

}  // namespace hhfuzz
