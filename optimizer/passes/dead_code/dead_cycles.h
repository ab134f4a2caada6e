#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// In a loop, an update of a local reads what the last one wrote, so liveness keeps them all. If
// nothing else reads the local and no update can fail, they can go, but only together: one that
// stayed would meet a value that the analysis never saw there.
//
//   $a = vec[]; foreach ($xs as $x) $a[] = f($x);   =>   $a = vec[]; foreach ($xs as $x) f($x);
class DeadCycles {
 public:
  void Run(FunctionEditor& editor);

 private:
  enum class State : uint8_t { kOnlyUpdated, kKept, kRemoved };

  // Nodes that have no effect but on one local and on the `pops` cells that they take.
  struct Update {
    BlockId block;
    uint32_t first;
    uint32_t last;
    uint32_t pops;
    LocalId local;
  };

  static std::optional<Update> UpdateEndingAt(absl::Span<const Node> code, uint32_t last);
  void FindUpdates(const FunctionEditor& editor, BlockId id);

  std::vector<Update> updates_;  // Those of a block are together.
  std::vector<State> states_;    // By local.
};

}  // namespace hhfuzz::opt
