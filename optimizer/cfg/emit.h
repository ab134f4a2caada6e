#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/cfg/graph.h"

namespace hhfuzz::opt {

// Turns a graph back into flat code. Keeps its memory from one function to the next.
//
// Blocks keep their order, which the compiler chose for its fall-throughs and its regions, and
// those that no edge leads to are left out. Neighbours with one handler share a row of the table.
class Emitter {
 public:
  // Completes graph.func, and leaves `graph` invalid. `origins`, unless null, receives the origin
  // of each instruction.
  void Emit(Graph& graph, std::vector<InstrIndex>* origins = nullptr);

 private:
  void LayOut(const Graph& graph);
  void EmitBlock(Graph& graph, BlockId id, BlockId following);
  void Cover(Func& func, InstrIndex begin, BlockId handler);

  std::vector<BlockId> layout_;
  std::vector<InstrIndex> starts_;  // By block.
};

}  // namespace hhfuzz::opt
