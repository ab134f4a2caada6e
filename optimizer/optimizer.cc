#include "optimizer/optimizer.h"

#include "optimizer/cfg/emit.h"
#include "optimizer/cfg/local_uses.h"
#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/monotonicity.h"
#include "optimizer/interp/peephole/peephole.h"
#include "optimizer/passes/passes.h"

namespace hhfuzz {
namespace opt {
namespace {

// One function, once the whole program has been analysed.
class FrozenAnalysis final : public FuncAnalysis {
 public:
  FrozenAnalysis(Analyzer& analyzer, FuncIndex func, RewriteController& controller,
                 Peephole& peephole)
      : analyzer_(analyzer), func_(func), controller_(controller), peephole_(peephole) {}

  void Reanalyze() override {
    analyzer_.StartFrozenInterp(func_, Mode::kReanalyze).RunToFixpoint();
  }
  void Rewrite() override {
    analyzer_.StartFrozenInterp(func_, Mode::kRewrite).Rewrite(controller_, peephole_);
  }

  BlockId Speculate(BlockId from, BlockId block) override {
    return analyzer_.StartFrozenInterp(func_, Mode::kSpeculate).Speculate(from, block);
  }

 private:
  Analyzer& analyzer_;
  FuncIndex func_;
  RewriteController& controller_;
  Peephole& peephole_;
};

}  // namespace
}  // namespace opt

class Optimizer::Impl {
 public:
  void Run(const Program& program, const OptimizerOptions& options, Optimized& result) {
    result.program = program;
    analyzer_.Load(program, result.program, options.faults);
    analyzer_.Analyze(options.export_claims ? &claims_ : nullptr);
    opt::RewriteController controller(options, result.rewrites);
    result.origins.assign(options.export_origins ? analyzer_.index().funcs().size() : 0, {});
    for (const opt::FuncInfo& func : analyzer_.index().funcs()) {
      Optimize(func, controller, options.export_origins ? &result.origins[func.number] : nullptr);
    }
    if (options.export_claims) result.claims = &claims_;
  }

  std::optional<MonotonicityViolation> FindMonotonicityViolation(const Program& program,
                                                                 const FaultSet& faults) {
    Program copy = program;
    analyzer_.Load(program, copy, faults);
    analyzer_.Analyze(nullptr);
    for (const opt::FuncInfo& func : analyzer_.index().funcs()) {
      opt::Interp& interp = analyzer_.StartFrozenInterp(func.number, opt::Mode::kSpeculate);
      if (auto violation = opt::FindMonotonicityViolation(interp, analyzer_.graph(func.number))) {
        return violation;
      }
    }
    return std::nullopt;
  }

 private:
  void Optimize(const opt::FuncInfo& func, opt::RewriteController& controller,
                std::vector<InstrIndex>* origins) {
    controller.set_func(func.number);
    opt::Graph& graph = analyzer_.graph(func.number);
    opt::FrozenAnalysis analysis(analyzer_, func.number, controller, peephole_);
    analysis.Rewrite();
    const auto capture_count = static_cast<uint32_t>(func.captures.size());
    passes_.Run(
        {.graph = graph,
         .analysis = analysis,
         .controller = controller,
         .faults = analyzer_.types().faults,
         .preset_locals = opt::CountPresetLocals(*graph.pool, *func.decl, capture_count),
         .keeps_reported_names = analyzer_.semantics().instruction_set == HhvmVersion::k2026});
    emitter_.Emit(graph, origins);
  }

  opt::Analyzer analyzer_;
  opt::Claims claims_;
  opt::Peephole peephole_{analyzer_.constant_folder(), analyzer_.types().faults};
  opt::Passes passes_;
  opt::Emitter emitter_;
};

Optimizer::Optimizer() : impl_(std::make_unique<Impl>()) {}
Optimizer::~Optimizer() = default;

void Optimizer::Run(const Program& program, const OptimizerOptions& options, Optimized& result) {
  result.rewrites.clear();
  result.failed_check.reset();
  result.claims = nullptr;
  try {
    impl_->Run(program, options, result);
  } catch (const opt::FailedCheck& failure) {
    result.failed_check = failure.name;
    result.failed_site = failure.site;
    result.failed_op = failure.op;
  }
}

MonotonicityResult Optimizer::FindMonotonicityViolation(const Program& program,
                                                        const FaultSet& faults) {
  try {
    return {.violation = impl_->FindMonotonicityViolation(program, faults)};
  } catch (const opt::FailedCheck& failure) {
    return {.failed_check = failure.name};
  }
}

}  // namespace hhfuzz
