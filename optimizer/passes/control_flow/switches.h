#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Removes the cases that only repeat the default.
//
//   Switch Bounded 0 <D A B D  D D>   =>   Switch Bounded 1 <A B  D D>
void TrimSwitch(FunctionEditor& editor, Node& node);

// Turns a chain of tests of one local into a switch, which also compares by identity, in order, and
// sends every other type to its default.
//
//   if ($x === 1) A else if ($x === 2) B else if ($x === 4) C else D
//   =>   CGetL $x; Switch Bounded 1 <A B D C  D D>
class SwitchBuilder {
 public:
  void Run(FunctionEditor& editor);

 private:
  // The end of a block that compares a local with a literal, and branches.
  struct Test {
    const Node* read;
    const Node* literal;
    BlockId if_same;
    BlockId if_not;
  };

  static std::optional<Test> TestAtEnd(const FunctionEditor& editor, BlockId id);
  void CollectChain(const FunctionEditor& editor, const Test& first);
  std::optional<Instr> BuildIntSwitch(FunctionEditor& editor, InstrIndex origin) const;
  std::optional<Instr> BuildStringSwitch(FunctionEditor& editor, InstrIndex origin) const;

  std::vector<Test> chain_;
  std::vector<bool> in_a_chain_;  // By block.
};

}  // namespace hhfuzz::opt
