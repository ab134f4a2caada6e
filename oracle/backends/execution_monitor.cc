#include "oracle/backends/execution_monitor.h"

#include <algorithm>

namespace hhfuzz {

void ExecutionMonitor::Reset(const Program& program) {
  false_claim_.reset();
  funcs_.clear();
  size_t instruction_count = 0;
  ForEachFunc(program, [&](const Unit& /*unit*/, const Class* /*cls*/, const Func& func) {
    funcs_.push_back({&func, instruction_count});
    instruction_count += func.code.size();
  });
  visit_counts_.assign(instruction_count, 0);
}

bool ExecutionMonitor::BeforeInstr(const FrameView& frame, InstrIndex index) {
  ++GetVisitCount({frame.func, index});
  return true;
}

bool ExecutionMonitor::Threw(const FrameView& /*frame*/, InstrIndex /*index*/) { return true; }

uint64_t ExecutionMonitor::CountInstructionsReached() const {
  return visit_counts_.size() - std::ranges::count(visit_counts_, 0U);
}

void ExecutionMonitor::AddCoverage(Coverage& coverage) const {
  AddInstructionFeatures(coverage, [](CodeSite /*site*/) { return 0U; });
}

bool ExecutionMonitor::WasExecuted(const Rewrite& rewrite) const {
  return rewrite.origin == kNoInstr ? WasEntered(rewrite.func)
                                    : WasReached({rewrite.func, rewrite.origin});
}

bool ExecutionMonitor::WasEntered(FuncIndex func) const {
  return WasReached({func, 0}) ||
         std::ranges::any_of(GetFunc(func).params, [&](const Param& param) {
           return param.default_entry != kNoInstr && WasReached({func, param.default_entry});
         });
}

}  // namespace hhfuzz
