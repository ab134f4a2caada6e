#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/func.h"

namespace hhfuzz {

// The stack before an instruction.
struct StackShape {
  // Over the edges that the verifier follows. If false, the other fields are zero.
  bool is_reachable = false;
  uint32_t depth = 0;
  // A bit for each of the lowest 64 cells that may be an uninit marker rather than a value.
  uint64_t markers = 0;

  bool operator==(const StackShape&) const = default;

  // The bottom cell is at height 0.
  bool is_marker(uint32_t height) const { return height < 64 && (markers >> height & 1) != 0; }
  // The shape after popping `count` cells.
  StackShape Popped(uint32_t count) const;
};

// Returns a shape for each instruction of `func`. Every jump target must exist. If `func` does not
// verify, each shape is that of the first path that reaches the instruction.
std::vector<StackShape> FindStackShapes(const Pool& pool, const Func& func);

// Removes the instructions that no edge reaches, and the handlers that lead to them.
void RemoveUnreachableCode(const Pool& pool, Func& func);

}  // namespace hhfuzz
