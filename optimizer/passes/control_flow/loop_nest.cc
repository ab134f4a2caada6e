#include "optimizer/passes/control_flow/loop_nest.h"

#include "bytecode/verifier/verifier.h"

namespace hhfuzz::opt {

void LoopNest::Reach(BlockId id, LoopId loop) {
  if (loop_at_[id] == kUnreached) {
    loop_at_[id] = loop;
    pending_.push_back(id);
  } else if (loop_at_[id] != loop) {
    is_regular_ = false;
  }
}

LoopNest::LoopId LoopNest::Leave(LoopId loop, uint32_t iterator) {
  if (loops_[loop].iterator != iterator) is_regular_ = false;
  return loops_[loop].parent;
}

void LoopNest::Visit(const FunctionEditor& editor, BlockId id) {
  const Block& block = editor.block(id);
  LoopId loop = loop_at_[id];
  for (const Node& node : editor.code(id)) {
    const Instr& instr = node.instr;
    if (block.handler != kNoBlock && MayThrow(instr)) Reach(block.handler, loop);
    if (instr.info().is(OpInfo::kIterFree)) loop = Leave(loop, instr.iterator());
  }
  if (const Node* last = editor.last_node(id)) {
    const Instr& instr = last->instr;
    // A jump leaves the iterator as it was: an empty base, or a further element.
    ForEachTarget(editor.func(), instr, [&](BlockId target) { Reach(target, loop); });
    if (instr.info().is(OpInfo::kIterNext)) {
      loop = Leave(loop, editor.func().iterator_of(instr));
    } else if (instr.info().is(OpInfo::kIterInit)) {
      loops_.push_back({id, loop, loops_[loop].depth + 1, editor.func().iterator_of(instr)});
      loop = static_cast<LoopId>(loops_.size() - 1);
    }
  }
  if (block.next != kNoBlock) Reach(block.next, loop);
}

void LoopNest::Compute(const FunctionEditor& editor) {
  loops_.assign(1, Loop{});
  loop_at_.assign(editor.graph().blocks.size(), kUnreached);
  is_regular_ = true;
  if (editor.func().iterator_count == 0) return;
  editor.graph().ForEachEntry([this](BlockId id) { Reach(id, kOutside); });
  while (!pending_.empty()) {
    const BlockId id = pending_.back();
    pending_.pop_back();
    Visit(editor, id);
  }
}

}  // namespace hhfuzz::opt
