#include "optimizer/passes/dead_code/dead_cycles.h"

#include <utility>

#include "optimizer/cfg/local_uses.h"

namespace hhfuzz::opt {
namespace {

constexpr uint32_t kMaxExpressionNodes = 12;

// Where the expression begins that `store` takes, if it has no effect and reads the store's local.
std::optional<uint32_t> StartOfFeedback(absl::Span<const Node> code, uint32_t store) {
  uint32_t needed_cells = 1;
  bool feeds_back = false;
  for (uint32_t at = store; at-- != 0 && store - at <= kMaxExpressionNodes;) {
    const Node& node = code[at];
    const OpInfo& info = node.instr.info();
    const bool is_own = info.has_local() && node.instr.local() == code[store].instr.local();
    if (!node.effect_free || node.pushes == 0 || node.pushes > needed_cells ||
        IsMemberInstr(info) || info.is(OpInfo::kControlFlow) ||
        (info.is(OpInfo::kWritesLocal) && !is_own)) {
      break;
    }
    feeds_back = feeds_back || is_own;
    needed_cells += node.pops - node.pushes;
    if (needed_cells == 0) return feeds_back ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<DeadCycles::Update> DeadCycles::UpdateEndingAt(absl::Span<const Node> code,
                                                             uint32_t last) {
  const Op ending = code[last].instr.op();
  if (ending == Op::kPopL) {
    const std::optional<uint32_t> first = StartOfFeedback(code, last);
    if (!first) return std::nullopt;
    return Update{.first = *first, .last = last, .local = code[last].instr.local()};
  }
  if (ending != Op::kUnsetM && (ending != Op::kPopC || last == 0)) return std::nullopt;
  uint32_t first = ending == Op::kPopC ? last - 1 : last;
  const Node& write = code[first];
  const Op op = write.instr.op();
  if (ending == Op::kPopC && write.pushes != 1) return std::nullopt;
  if (op != Op::kSetOpL && op != Op::kIncDecL) {
    const std::optional<uint32_t> base = StartOfSafeElementWrite(code, first);
    if (!base) return std::nullopt;
    first = *base;
  } else if (!write.effect_free) {
    return std::nullopt;
  }
  // The pops must fit where the update stood.
  if (write.pops > last - first + 1) return std::nullopt;
  return Update{
      .first = first, .last = last, .pops = write.pops, .local = code[first].instr.local()};
}

void DeadCycles::FindUpdates(const FunctionEditor& editor, BlockId id) {
  const absl::Span<const Node> code = editor.code(id);
  Update update = {.first = static_cast<uint32_t>(code.size())};
  for (auto at = static_cast<uint32_t>(code.size()); at-- != 0;) {
    if (at < update.first) {
      update.local = kNoLocal;
      if (const std::optional<Update> found = UpdateEndingAt(code, at)) {
        update = *found;
        update.block = id;
        updates_.push_back(update);
      }
    }
    ForEachLocalUse(editor.func(), code[at].instr, [&](LocalId local, LocalUse use) {
      const bool reads = use == LocalUse::kRead || use == LocalUse::kUpdate;
      if (reads && local != update.local) states_[local] = State::kKept;
    });
  }
}

void DeadCycles::Run(FunctionEditor& editor) {
  const absl::Span<const BlockId> blocks = editor.Blocks();
  if (!editor.has_loops()) return;
  updates_.clear();
  states_.assign(editor.func().local_count, State::kOnlyUpdated);
  for (const BlockId id : blocks) FindUpdates(editor, id);
  BlockId edited = kNoBlock;
  for (const Update& update : updates_) {
    if (edited != kNoBlock && edited != update.block)
      editor.RemoveErasedNodes(std::exchange(edited, kNoBlock));
    const absl::Span<Node> code = editor.code(update.block);
    State& state = states_[update.local];
    if (state == State::kOnlyUpdated) {
      const bool removes = !editor.IsRuntimeLocal(update.local) &&
                           editor.Allow(Rule::kDeadCycle, code[update.first].origin);
      state = removes ? State::kRemoved : State::kKept;
    }
    if (state != State::kRemoved) continue;
    edited = update.block;
    for (uint32_t at = update.first; at <= update.last; ++at) {
      code[at] = editor.MakeNodeLike(code[at], Instr(Op::kPopC));
      if (at - update.first >= update.pops) FunctionEditor::Erase(code[at]);
    }
  }
  if (edited != kNoBlock) editor.RemoveErasedNodes(edited);
}

}  // namespace hhfuzz::opt
