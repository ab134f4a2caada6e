#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bytecode/ir/asserted_type.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Writes the analysis's types into the code, where a JIT that sees one block could not tell them.
// The evaluator checks each, so that the optimized run tests the types inferred for the final code.
//
//   CGetL $i; FCallFuncD ... "g"; PopL $x   =>
//   AssertRATL $i Int; CGetL $i; FCallFuncD ... "g"; AssertRATStk 0 ?Str; PopL $x
//
// An assertion cannot end a block, so a Nop follows one that the input brought and that now does.
class Assertions {
 public:
  Assertions();

  // The facts of every node must be true of the code as it now is.
  void Run(FunctionEditor& editor);

 private:
  struct Approximation {
    Bits kinds = kBottom;
    uint32_t asserted_bits = 0;
  };

  // The narrowest assertion that contains `type`. It has no bits if it would be trivial.
  AssertedType ToAsserted(Type type);
  void VisitBlock(BlockId id);
  void AssertLocal(BlockId id, const Node& node);
  void AssertResult(const Node& node, const Node& next);
  void Insert(const Node* before, const Node& like, const Instr& instr);

  FunctionEditor* editor_ = nullptr;
  // The block's new code as far as its last insertion, and where the old code goes on from there.
  std::vector<Node>* code_ = nullptr;
  const Node* uncopied_ = nullptr;
  std::vector<BlockId> known_in_;  // By local: the block that last asserted or stored it.
  std::array<bool, kOpCount>
      is_candidate_op_{};  // Whether anything may be inserted beside the opcode.
  std::array<Approximation, 256> cache_{};
};

}  // namespace hhfuzz::opt
