#include "oracle/differential/batch_prefetcher.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/edit/symbol_prefix.h"
#include "bytecode/verifier/verifier.h"
#include "evaluator/outcome_text.h"
#include "oracle/differential/difference.h"

namespace hhfuzz {
namespace {

std::string MakePrefetchKey(const Program& program, const CheckOptions& options) {
  return absl::StrCat(options.optimize.mode.value_or(0), ":", EncodeProgram(program));
}

// The programs that one call of the backend gets.
struct PrefetchGroup {
  OptimizeOptions options;
  std::vector<Program> programs;
  std::vector<PrefetchedProgram*> entries;
};

// Says whether the result still verifies.
bool AddPrefixToInput(absl::string_view prefix, ToolInput& input) {
  AddSymbolPrefix(prefix, input.reference);
  input.program = input.reference;
  return !Verify(input.reference);
}

}  // namespace

absl::Status BatchPrefetcher::Prefetch(size_t count, PrefetchSource get_request,
                                       OptimizerBackend& backend, Evaluator& evaluator,
                                       WorkerStatus& worker_status) {
  programs_.clear();
  const BackendCapabilities capabilities = backend.GetCapabilities();
  std::map<uint8_t, PrefetchGroup> groups;  // By mode.
  Outcome outcome;
  for (size_t index = 0; index < count; ++index) {
    const auto [program, options] = get_request(index);
    if (program == nullptr) continue;
    worker_status.Enter(Stage::kReader);
    ToolInput input = ConvertForTool(*program, capabilities);
    if (input.violation || !input.inconclusive_reason.empty()) continue;
    const std::string prefix = capabilities.links_batch ? absl::StrCat("Z", index, "_") : "";
    if (!prefix.empty() && !AddPrefixToInput(prefix, input)) continue;
    const auto [entry, is_new] =
        programs_.try_emplace(MakePrefetchKey(*program, *options), std::move(input));
    if (!is_new) continue;
    PrefetchedProgram& prefetched = entry->second;
    prefetched.symbol_prefix = prefix;

    worker_status.Enter(Stage::kOriginalRun);
    evaluator.Run(prefetched.input.reference, {.budgets = options->budgets, .mask_unstable = true},
                  outcome);
    if (!IsComparable(outcome)) {
      prefetched.input = {.inconclusive_reason = GetInconclusiveReason(outcome)};
      continue;
    }
    PrefetchGroup& group = groups[options->optimize.mode.value_or(0)];
    group.options = options->optimize;
    group.programs.push_back(prefetched.input.program);
    group.entries.push_back(&prefetched);
  }

  for (auto& [mode, group] : groups) {
    std::vector<OptimizeResult> results(group.programs.size(), {.is_skipped = true});
    worker_status.Enter(Stage::kOptimizer);
    const absl::Status status = backend.OptimizeBatch(group.programs, group.options, worker_status,
                                                      absl::MakeSpan(results));
    // What was finished before a stop is still worth checking.
    if (!status.ok() && !absl::IsCancelled(status)) {
      programs_.clear();
      return status;
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].is_skipped) group.entries[i]->input = {.inconclusive_reason = kSkippedReason};
      group.entries[i]->result = std::move(results[i]);
    }
  }
  return absl::OkStatus();
}

const PrefetchedProgram* BatchPrefetcher::Find(const Program& program,
                                               const CheckOptions& options) const {
  if (programs_.empty()) return nullptr;
  const auto found = programs_.find(MakePrefetchKey(program, options));
  return found != programs_.end() ? &found->second : nullptr;
}

}  // namespace hhfuzz
