#pragma once

#include <vector>

#include "optimizer/passes/control_flow/loop_nest.h"
#include "optimizer/passes/function_editor.h"

namespace hhfuzz::opt {

// A compiler copies what a loop runs over into a temporary, in case the body changes the original.
// If nothing writes either while the iterator is live, the two stay equal, and the loop can read
// the original. The copy is then a dead store.
//
//   CGetL $a; IterBase; PopL _1; IterInit ... _1; IterGetValue ... _1; ...; IterNext ... _1
//   =>   IterInit ... $a; IterGetValue ... $a; ...; IterNext ... $a
//
// The body may also set the element at the loop's key. That moves no element, and changes none that
// the loop has yet to read. LIterInit and LIterNext store the key and the value before the body
// runs. Other loops must do so in the prologue: the start of the body, up to the first instruction
// that may throw or that accesses a member, which only IterInit and IterNext may lead to.
class IteratorBases {
 public:
  // Returns whether any loop now reads another local.
  bool Run(FunctionEditor& editor);
  // Removes WithKeys from the loops that have no IterGetKey.
  void DropUnusedKeys(FunctionEditor& editor);

 private:
  struct Loop {
    // Each is kNoLocal once the loop is found to write it in another way.
    LocalId base = kNoLocal;
    LocalId original = kNoLocal;
    LocalId key = kNoLocal;
    bool sets_current = false;  // In the original.
    bool is_marked = true;      // All its instructions say BaseConst.
    bool changes_mark = false;
    BlockId body = kNoBlock;
    absl::Span<const Node> prologue;  // Empty for a loop that starts with LIterInit.
    const Node* key_store = nullptr;  // In the prologue: the store of IterGetKey's result in `key`.
  };
  struct Step {
    LoopNest::LoopId loop;
    Node* node;
  };

  // Fills `steps_`. False if the loops do not nest, or nest too deeply.
  bool FindSteps(FunctionEditor& editor);
  Loop DescribeLoop(const FunctionEditor& editor, BlockId init) const;
  void FindWrites(FunctionEditor& editor, BlockId id);
  // `key` is the local that names the one element that is set, or kNoLocal.
  void RecordWrite(LoopNest::LoopId id, const Node& node, LocalId local, LocalId key);
  void RecordStep(const Func& func, const Step& step);
  static void Decide(const FunctionEditor& editor, const Node& init, Loop& loop);

  LoopNest nest_;
  std::vector<Loop> loops_;                // By LoopId.
  std::vector<BlockId> fallthrough_from_;  // By block: one that falls through to it.
  std::vector<bool> keeps_flags_;          // By LoopId.
  std::vector<Step> steps_;                // Every instruction that names an iterator and its base.
};

}  // namespace hhfuzz::opt
