#include "optimizer/passes/passes.h"

#include "optimizer/check.h"
#include "optimizer/faults/pass_faults.h"
#include "optimizer/passes/assertions.h"
#include "optimizer/passes/control_flow/iterators.h"
#include "optimizer/passes/control_flow/jumps.h"
#include "optimizer/passes/control_flow/switches.h"
#include "optimizer/passes/dead_code/dead_blocks.h"
#include "optimizer/passes/dead_code/dead_cells.h"
#include "optimizer/passes/dead_code/dead_code.h"
#include "optimizer/passes/dead_code/dead_cycles.h"
#include "optimizer/passes/function_editor.h"
#include "optimizer/passes/liveness.h"
#include "optimizer/passes/local_slots.h"

namespace hhfuzz::opt {
namespace {

// Each pass is linear, and these keep the whole so.
constexpr int kMaxThreadingRounds = 3;
constexpr int kMaxDeadCodeRounds = 6;

}  // namespace

class Passes::Impl {
 public:
  void Run(const PassContext& context) {
    editor_.Start(context);
    // Native code reads the frame, which the analysis does not model.
    if (editor_.code(0).empty() || editor_.code(0)[0].instr.op() != Op::kNativeImpl) {
      const bool is_straight_line = editor_.is_straight_line();
      if (!is_straight_line) {
        SimplifyControlFlow();
        switches_.Run(editor_);
      }
      const bool changed_bases = !is_straight_line && iterators_.Run(editor_);
      RemoveDeadCode();
      if (!is_straight_line) iterators_.DropUnusedKeys(editor_);
      slots_.Run(editor_, liveness_);
      // No other edit since the last analysis changes a value that the remaining code sees.
      if (changed_bases) context.analysis.Reanalyze();
    }
    assertions_.Run(editor_);
    if (HH_FAULT(editor_.faults(), OneCreationSitePerClosure)) {
      seeded::CheckClosuresAreCreatedOnce(editor_);
    }
  }

 private:
  // Threading takes paths out of joins, so the analysis may then know more.
  void SimplifyControlFlow() {
    for (int round = 0;; ++round) {
      const bool threaded = round < kMaxThreadingRounds && ThreadDecidedBranches(editor_);
      RemoveDeadBlocks(editor_);
      handlers_.Run(editor_);
      SimplifyAllExits(editor_);
      MergeBlocks(editor_);
      if (!threaded) return;
      editor_.analysis().Reanalyze();
      editor_.analysis().Rewrite();
      editor_.EdgesChanged();
    }
  }

  void RemoveDeadCode() {
    bool again = true;
    for (int round = 0; again && round < kMaxDeadCodeRounds; ++round) {
      cycles_.Run(editor_);
      const DeadCode::RemainingWork remaining_work = code_.Run(editor_, liveness_, round != 0);
      const bool changed_shape = editor_.have_edges_changed() || remaining_work.in_handlers;
      const bool moved_pops = remaining_work.across_blocks && cells_.Run(editor_);
      if (changed_shape) handlers_.Run(editor_);
      const bool merged = changed_shape && MergeBlocks(editor_);
      again = remaining_work.in_loops || moved_pops || merged;
    }
  }

  FunctionEditor editor_;
  Liveness liveness_;
  DeadHandlers handlers_;
  SwitchBuilder switches_;
  IteratorBases iterators_;
  DeadCycles cycles_;
  DeadCode code_;
  DeadCells cells_;
  LocalSlots slots_;
  Assertions assertions_;
};

Passes::Passes() : impl_(std::make_unique<Impl>()) {}
Passes::~Passes() = default;

void Passes::Run(const PassContext& context) { impl_->Run(context); }

}  // namespace hhfuzz::opt
