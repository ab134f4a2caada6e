#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bytecode/ir/program.h"
#include "bytecode/ir/scan.h"
#include "evaluator/evaluator.h"
#include "oracle/backends/coverage.h"
#include "oracle/findings/violation.h"

namespace hhfuzz {

// Counts how often the original run executes each instruction. A backend that exports claims
// derives from it, so that one virtual call for each instruction does both jobs.
class ExecutionMonitor : public Observer {
 public:
  // `program` must outlive the run and the queries about it.
  void Reset(const Program& program);

  bool BeforeInstr(const FrameView& frame, InstrIndex index) override;
  bool Threw(const FrameView& frame, InstrIndex index) override;

  // The first claim that the run contradicted before any unspecified behaviour.
  const std::optional<Violation>& false_claim() const { return false_claim_; }
  uint64_t CountInstructionsReached() const;
  // Adds the opcodes that ran, and a feature for each instruction that ran.
  virtual void AddCoverage(Coverage& coverage) const;
  // Whether the run tested the code that `rewrite` changed.
  virtual bool WasExecuted(const Rewrite& rewrite) const;

 protected:
  const Func& GetFunc(FuncIndex func) const { return *funcs_[func].func; }
  uint32_t& GetVisitCount(CodeSite site) {
    return visit_counts_[funcs_[site.func].first_index + site.instr];
  }
  bool WasEntered(FuncIndex func) const;
  bool WasReached(CodeSite site) const {
    return visit_counts_[funcs_[site.func].first_index + site.instr] != 0;
  }
  // `hash_operands(site)` gives 16 bits that tell uses of one opcode apart.
  template <typename HashOperands>
  void AddInstructionFeatures(Coverage& coverage, HashOperands hash_operands) const {
    for (FuncIndex func = 0; func < funcs_.size(); ++func) {
      const std::vector<Instr>& code = GetFunc(func).code;
      const auto add = [&](InstrIndex index) {
        const auto op = static_cast<uint32_t>(code[index].op());
        coverage.opcodes[op] = true;
        coverage.features.push_back(HashFeature(op << 16 | hash_operands(CodeSite{func, index})));
      };
      ForEachWhere(code.size(), [&](InstrIndex index) { return WasReached({func, index}); }, add);
    }
  }

  std::optional<Violation> false_claim_;

 private:
  struct MonitoredFunc {
    const Func* func;
    size_t first_index;  // In visit_counts_.
  };

  std::vector<MonitoredFunc> funcs_;
  std::vector<uint32_t> visit_counts_;
};

}  // namespace hhfuzz
