#include "fuzz/feedback/executor.h"

#include <algorithm>
#include <utility>

#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "support/status_macros.h"

namespace hhfuzz {

Entry Execution::MakeEntry(const Program& program, std::string name) const {
  Entry entry = {.bytes = EncodeProgram(program),
                 .name = std::move(name),
                 .instructions = result.instructions,
                 .instructions_reached = result.instructions_reached,
                 .steps = result.steps,
                 .reach = reach,
                 .instruction_set = program.semantics->instruction_set};
  for (const Coverage::FocusSite& focus : coverage.focus_sites)
    entry.target_sites.push_back(focus.site);
  return entry;
}

absl::Status Executor::Execute(const Program& program, const CheckOptions& options,
                               WorkerStatus& worker_status,
                               Oracle::DescriptionFilter should_describe, Execution& execution) {
  HH_RETURN_IF_ERROR(oracle_.Check(program, options, worker_status, execution.result,
                                   execution.coverage, should_describe));
  execution.reach = FocusReach::kNone;
  for (const Coverage::FocusSite& focus : execution.coverage.focus_sites) {
    execution.reach =
        std::max(execution.reach, focus.was_executed ? FocusReach::kRuns : FocusReach::kFires);
  }
  execution.features.clear();
  if (execution.result.verdict == Verdict::kAgree) CollectDistinctFeatures(execution);
  return absl::OkStatus();
}

void Executor::CollectDistinctFeatures(Execution& execution) {
  const uint32_t base = static_cast<uint32_t>(execution.reach) * kFeatureCount;
  std::vector<uint32_t>& distinct = execution.features;
  distinct.resize(execution.coverage.features.size());
  size_t count = 0;
  // A branch on whether a feature repeats would be mispredicted all the time.
  for (const uint32_t feature : execution.coverage.features) {
    distinct[count] = base + feature;
    uint64_t& word = is_listed_[feature / 64];
    count += ~word >> feature % 64 & 1;
    word |= uint64_t{1} << feature % 64;
  }
  distinct.resize(count);
  for (const uint32_t feature : distinct) is_listed_[(feature - base) / 64] = 0;
}

}  // namespace hhfuzz
