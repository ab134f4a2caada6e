#include "optimizer/passes/control_flow/iterators.h"

#include <algorithm>
#include <functional>

#include "optimizer/cfg/local_uses.h"

namespace hhfuzz::opt {
namespace {

// A write is recorded for each enclosing loop, so the depth is limited.
constexpr uint32_t kMaxLoopDepth = 32;

// The local that the end of `code` copies into `base`, or kNoLocal.
LocalId CopiedLocal(const FunctionEditor& editor, absl::Span<const Node> code, LocalId base) {
  if (code.size() < 2 || code.back().instr.op() != Op::kPopL || code.back().instr.local() != base) {
    return kNoLocal;
  }
  code.remove_suffix(1);
  const bool converts = code.back().instr.op() == Op::kIterBase;
  if (converts) code.remove_suffix(1);
  if (code.empty() || (converts && !code.back().result.Is(kArray))) return kNoLocal;
  const Node& source = code.back();
  const Op op = source.instr.op();
  const bool copies = op == Op::kCGetL || op == Op::kSetL ||
                      (op == Op::kCGetQuietL && !source.local.Could(kUninit));
  const LocalId local = source.instr.local();
  return copies && local != base && !editor.IsRuntimeLocal(local) ? local : kNoLocal;
}

// If the node starts a write into one element of its local, the local that holds the key.
LocalId GetWrittenKeyLocal(const Node& node) {
  if (node.instr.op() != Op::kBaseL || node.instr.subop<MOpMode>() != MOpMode::kDefine) {
    return kNoLocal;
  }
  const Instr& step = (&node)[1].instr;
  const bool has_local_key = step.info().has(Imm::kKey) && step.key().kind == KeyKind::kEL;
  return has_local_key ? step.key().local().id : kNoLocal;
}

bool Contains(absl::Span<const Node> code, const Node* node) {
  return !std::less()(node, code.begin()) && std::less()(node, code.end());
}

void SetBaseConst(Func& func, Instr& instr, bool base_const) {
  if (instr.info().has(Imm::kLoop)) {
    func.loops[instr.loop_index()].base_const = base_const;
    return;
  }
  IterArgs args = instr.iter_args();
  args.base_const = base_const;
  instr.set_iter_args(args);
}

}  // namespace

bool IteratorBases::FindSteps(FunctionEditor& editor) {
  const Func& func = editor.func();
  nest_.Compute(editor);
  const std::vector<LoopNest::Loop>& nest = nest_.loops();
  if (!nest_.is_regular()) return false;
  steps_.clear();
  for (LoopNest::LoopId id = 1; id < nest.size(); ++id) {
    if (nest[id].depth > kMaxLoopDepth) return false;
    steps_.push_back({id, editor.last_node(nest[id].init)});
  }
  for (const BlockId id : editor.Blocks()) {
    LoopNest::LoopId innermost = nest_.loop_at(id);
    for (Node& node : editor.code(id)) {
      if (innermost == LoopNest::kOutside) break;
      const OpInfo& info = node.instr.info();
      if (info.is(OpInfo::kIterFree)) innermost = nest[innermost].parent;
      if (!info.has_any(Imm::kLoop, Imm::kIterArgs) || info.is(OpInfo::kIterInit)) continue;
      LoopNest::LoopId loop = innermost;
      while (loop != LoopNest::kOutside && nest[loop].iterator != func.iterator_of(node.instr)) {
        loop = nest[loop].parent;
      }
      if (loop != LoopNest::kOutside) steps_.push_back({loop, &node});
    }
  }
  return true;
}

IteratorBases::Loop IteratorBases::DescribeLoop(const FunctionEditor& editor, BlockId init) const {
  const Instr& instr = editor.last_node(init)->instr;
  if (editor.IsRuntimeLocal(instr.local())) return {};
  absl::Span<const Node> setup = editor.code(init);
  setup.remove_suffix(1);
  // hackc starts a protected region, and so a block, between the copy and the loop.
  if (setup.empty() && fallthrough_from_[init] != kNoBlock && editor.has_single_predecessor(init)) {
    setup = editor.code(fallthrough_from_[init]);
  }
  Loop loop{.base = instr.local(), .original = CopiedLocal(editor, setup, instr.local())};
  if (instr.info().has(Imm::kLoop)) {
    loop.key = editor.func().loop_of(instr).key;
    return loop;
  }
  loop.body = editor.block(init).next;
  if (editor.is_handler(loop.body)) return loop;
  const absl::Span<const Node> body = editor.code(loop.body);
  const auto* end = std::ranges::find_if(
      body, [](const Node& node) { return node.may_throw || IsMemberInstr(node.instr.info()); });
  loop.prologue = body.first(static_cast<size_t>(end - body.begin()));
  const auto stores_key = [&](const Node& get, const Node& store) {
    return get.instr.op() == Op::kIterGetKey &&
           get.instr.iter_args().iterator == instr.iter_args().iterator &&
           (store.instr.op() == Op::kPopL || store.instr.op() == Op::kSetL);
  };
  if (const Node* get = std::adjacent_find(body.begin(), end, stores_key); get != end) {
    loop.key_store = get + 1;
    loop.key = loop.key_store->instr.local();
  }
  return loop;
}

void IteratorBases::RecordWrite(LoopNest::LoopId id, const Node& node, LocalId local, LocalId key) {
  for (; id != LoopNest::kOutside; id = nest_.loops()[id].parent) {
    Loop& loop = loops_[id];
    if (loop.base == local) loop.base = kNoLocal;
    if (loop.key == local && loop.key_store != &node) loop.key = kNoLocal;
    if (loop.original != local) continue;
    loop.sets_current = true;
    if (key != loop.key) loop.key = kNoLocal;
  }
}

void IteratorBases::RecordStep(const Func& func, const Step& step) {
  const Instr& instr = step.node->instr;
  Loop& loop = loops_[step.loop];
  if (instr.local() != loop.base) loop.base = kNoLocal;
  loop.is_marked = loop.is_marked && IsBaseConst(func, instr);
  if (instr.info().has(Imm::kLoop)) {
    const LoopArgs& args = func.loop_of(instr);
    if (args.key == loop.original || args.value == loop.original) loop.original = kNoLocal;
    if (args.key != loop.key || args.value == loop.key || loop.body != kNoBlock)
      loop.key = kNoLocal;
  } else if (instr.info().is(OpInfo::kIterNext)
                 ? instr.label() != loop.body
                 : instr.op() == Op::kIterGetValue && !Contains(loop.prologue, step.node)) {
    loop.key = kNoLocal;
  }
}

void IteratorBases::FindWrites(FunctionEditor& editor, BlockId id) {
  LoopNest::LoopId loop = nest_.loop_at(id);
  for (const Node& node : editor.code(id)) {
    if (loop == LoopNest::kOutside) return;
    const OpInfo& info = node.instr.info();
    if (info.is(OpInfo::kIterNext) || info.is(OpInfo::kIterFree)) loop = nest_.loops()[loop].parent;
    ForEachLocalUse(editor.func(), node.instr, [&](LocalId local, LocalUse use) {
      if (use != LocalUse::kRead) RecordWrite(loop, node, local, GetWrittenKeyLocal(node));
    });
  }
  // Another jump to the prologue would read the element again, after it may have been set.
  const Node* last = editor.last_node(id);
  const bool advances = last != nullptr && last->instr.info().is(OpInfo::kIterNext);
  const auto record_edge = [&](BlockId target) {
    if (target == loops_[loop].body) loops_[loop].key = kNoLocal;
  };
  advances ? record_edge(editor.block(id).next) : editor.graph().ForEachSuccessor(id, record_edge);
}

void IteratorBases::Decide(const FunctionEditor& editor, const Node& init, Loop& loop) {
  if (loop.base == kNoLocal) return;
  if (loop.original != kNoLocal && loop.sets_current) {
    if (loop.key != kNoLocal && init.local.Is(kVec | kDict) &&
        editor.Allow(Rule::kIterateInPlace, init.origin)) {
      loop.base = loop.original;
      loop.is_marked = false;
      loop.changes_mark = true;
      return;
    }
  } else if (loop.original != kNoLocal && editor.Allow(Rule::kIterateOverLocal, init.origin)) {
    loop.base = loop.original;
  }
  if (!loop.is_marked && editor.Allow(Rule::kIterateConstantBase, init.origin)) {
    loop.is_marked = true;
    loop.changes_mark = true;
  }
}

bool IteratorBases::Run(FunctionEditor& editor) {
  Func& func = editor.func();
  if (func.iterator_count == 0) return false;
  const absl::Span<const BlockId> blocks = editor.Blocks();
  if (!FindSteps(editor)) return false;
  const std::vector<LoopNest::Loop>& nest = nest_.loops();
  fallthrough_from_.assign(editor.graph().blocks.size(), kNoBlock);
  for (const BlockId id : blocks) {
    if (const BlockId next = editor.block(id).next; next != kNoBlock) fallthrough_from_[next] = id;
  }
  loops_.assign(nest.size(), Loop{});
  for (LoopNest::LoopId id = 1; id < nest.size(); ++id)
    loops_[id] = DescribeLoop(editor, nest[id].init);
  for (const Step& step : steps_) RecordStep(func, step);
  for (const BlockId id : blocks) FindWrites(editor, id);
  for (LoopNest::LoopId id = 1; id < nest.size(); ++id) {
    Decide(editor, editor.code(nest[id].init).back(), loops_[id]);
  }
  bool changed = false;
  for (const auto [id, node] : steps_) {
    const Loop& loop = loops_[id];
    if (loop.base != kNoLocal && loop.base != node->instr.local()) {
      node->instr.set_local(loop.base);
      changed = true;
    }
    if (loop.changes_mark) SetBaseConst(func, node->instr, loop.is_marked);
  }
  return changed;
}

void IteratorBases::DropUnusedKeys(FunctionEditor& editor) {
  if (editor.func().iterator_count == 0) return;
  const auto starts_keyed_loop = [&editor](BlockId id) {
    const Node* last = editor.last_node(id);
    return last != nullptr && last->instr.op() == Op::kIterInit &&
           last->instr.iter_args().with_keys;
  };
  if (std::ranges::none_of(editor.Blocks(), starts_keyed_loop) || !FindSteps(editor)) return;
  const std::vector<LoopNest::Loop>& nest = nest_.loops();
  keeps_flags_.assign(nest.size(), false);
  for (const auto [id, node] : steps_) {
    if (node->instr.op() == Op::kIterGetKey || node->instr.info().has(Imm::kLoop))
      keeps_flags_[id] = true;
  }
  for (LoopNest::LoopId id = 1; id < nest.size(); ++id) {
    keeps_flags_[id] =
        keeps_flags_[id] || !starts_keyed_loop(nest[id].init) ||
        !editor.Allow(Rule::kIterateWithoutKeys, editor.last_node(nest[id].init)->origin);
  }
  for (const auto [id, node] : steps_) {
    if (keeps_flags_[id]) continue;
    IterArgs args = node->instr.iter_args();
    args.with_keys = false;
    node->instr.set_iter_args(args);
  }
}

}  // namespace hhfuzz::opt
