#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/cfg/graph.h"

namespace hhfuzz::opt {

// Turns flat code into a graph. Keeps its memory from one function to the next.
class Parser {
 public:
  // `func` must verify. It becomes graph.func, and its targets become blocks.
  void Parse(const Pool& pool, Func& func, Graph& graph);

 private:
  void FindBlockStarts(const Func& func);
  void AssignHandlers(const Func& func, Graph& graph);

  std::vector<BlockId> block_at_;  // By instruction; kNoBlock where none starts.
  std::vector<const Handler*> open_;
};

}  // namespace hhfuzz::opt
