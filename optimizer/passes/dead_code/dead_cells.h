#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/faults/pass_faults.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// Removes the stack cells that pass between blocks only to be popped.
//
//   JmpZ else; A; Jmp join; else: B; join: PopC   =>   JmpZ else; A; PopC; Jmp join; else: B; PopC
//
// The cells that meet in one slot at a join form a web, which must go as a whole for the paths to
// agree on the stack's depth. If nothing uses a web, each of its pops goes, and each of its pushes
// gets a pop of its own. DeadCode then finds those pairs within their blocks.
class DeadCells {
 public:
  // Returns whether it changed anything.
  bool Run(FunctionEditor& editor);

 private:
  friend struct seeded::DeadCellFaults;

  using CellId = uint32_t;
  static constexpr CellId kStackBottom =
      0;  // The sentinel beneath every stack. Its `below` is itself.
  static constexpr CellId kUnreached = ~CellId{0};

  struct Location {
    BlockId block;
    uint32_t node;  // Into Graph::nodes.
  };
  // Stacks are lists that share their tails, so that a block's entry costs one word.
  struct Cell {
    CellId below;
    CellId web;  // The parent in the union-find forest of webs.
    Location push;
    bool is_used;
    bool is_under_copy = false;  // The lower result of a Dup.
    // Valid only for the representative of a web.
    bool has_removable_push = false;
    bool is_decided = false;
    Op pop = Op::kNop;  // The pop to insert after each push, if the web is removed.
  };
  struct Pop {
    CellId cell;
    Location location;
  };

  CellId Push(CellId below, Location location, bool is_used);
  CellId FindWeb(CellId cell);
  void Reach(BlockId id, CellId top);
  bool Trace(BlockId id);
  CellId Step(CellId top, Location location);
  bool ChooseWebs();
  void Edit();

  FunctionEditor* editor_ = nullptr;
  std::vector<Cell> cells_;
  std::vector<Pop> pops_;
  std::vector<CellId> entries_;  // By block.
  std::vector<BlockId> pending_;
  std::vector<Op> added_pops_;   // By node.
  std::vector<bool> is_edited_;  // By block.
};

}  // namespace hhfuzz::opt
