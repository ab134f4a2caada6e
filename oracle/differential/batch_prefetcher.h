#pragma once

#include <string>

#include "absl/container/node_hash_map.h"
#include "oracle/check.h"
#include "oracle/differential/tool_input.h"

namespace hhfuzz {

struct PrefetchedProgram {
  ToolInput input;
  OptimizeResult result;
  std::string symbol_prefix;  // Of the names in both. Empty unless the backend links a batch.
};

// Optimizes programs in batches before they are checked one by one.
class BatchPrefetcher {
 public:
  // Replaces all earlier results. A program whose run could contradict nothing is not optimized,
  // and gets its inconclusive reason.
  absl::Status Prefetch(size_t count, PrefetchSource get_request, OptimizerBackend& backend,
                        Evaluator& evaluator, WorkerStatus& worker_status);

  // Null unless an equal program was prefetched for the same mode.
  const PrefetchedProgram* Find(const Program& program, const CheckOptions& options) const;

 private:
  absl::node_hash_map<std::string, PrefetchedProgram> programs_;
};

}  // namespace hhfuzz
