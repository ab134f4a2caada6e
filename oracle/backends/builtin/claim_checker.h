#pragma once

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "optimizer/claims.h"
#include "oracle/backends/builtin/symptom.h"
#include "oracle/backends/execution_monitor.h"

namespace hhfuzz {

// Checks what the analysis claims against a run of the original program. It keeps the first false
// claim and lets the run continue, so that a finding has the whole outcome.
class ClaimChecker final : public ExecutionMonitor {
 public:
  // Unless `is_checking`, the claims only refine coverage. Both references must outlive the
  // queries.
  void Reset(const Program& program, const opt::Claims& claims, bool is_checking);

  bool BeforeInstr(const FrameView& frame, InstrIndex index) override;
  bool Threw(const FrameView& frame, InstrIndex index) override;
  void CheckedReturnValue(const FrameView& frame, InstrIndex index) override;
  void HadEffect(FuncIndex func, InstrIndex index, absl::string_view effect) override;
  void WroteProperty(FuncIndex func, InstrIndex index, const PropertyView& property) override;
  void ReachedUnspecifiedBehavior() override { is_checking_ = false; }
  void AddCoverage(Coverage& coverage) const override;
  bool WasExecuted(const Rewrite& rewrite) const override;

 private:
  const Instr& GetInstr(CodeSite site) const { return GetFunc(site.func).code[site.instr]; }
  void CheckSite(const FrameView& frame, InstrIndex index);
  void CheckReturn(const FrameView& frame, InstrIndex index);
  // `claim` is null if the instruction was believed unreachable.
  void RefuteSite(const FrameView& frame, InstrIndex index, const opt::Claim* claim);
  // For a claim about the instruction itself.
  void RefuteInstr(CodeSite site, absl::string_view kind, absl::string_view contradiction,
                   Symptom symptom);
  void Refute(CodeSite site, InstrIndex blamed, absl::string_view kind, absl::string_view origin,
              absl::string_view contradiction, Symptom symptom);

  const Program* program_ = nullptr;
  const opt::Claims* claims_ = nullptr;
  bool is_checking_ = false;
};

}  // namespace hhfuzz
