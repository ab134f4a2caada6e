#include "bytecode/edit/code_editor.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace hhfuzz {

Instr CodeEditor::WithCall(Instr instr, const CallArgs& call) {
  func_.calls.push_back(call);
  return instr.set_call_index(static_cast<uint32_t>(func_.calls.size() - 1));
}

Instr CodeEditor::WithLoop(Instr instr, const LoopArgs& loop) {
  func_.loops.push_back(loop);
  return instr.set_loop_index(static_cast<uint32_t>(func_.loops.size() - 1));
}

Instr CodeEditor::WithSwitch(Instr instr, std::vector<SwitchCase> cases) {
  func_.switches.push_back(std::move(cases));
  return instr.set_switch_index(static_cast<uint32_t>(func_.switches.size() - 1));
}

void CodeEditor::Replace(InstrIndex begin, InstrIndex end, Run run) {
  for (InstrIndex index = begin; index < end; ++index) {
    Add(index, Side::kInstead, index == begin ? run : Run());
  }
}

void CodeEditor::Add(InstrIndex index, Side side, Run run) {
  edits_.push_back({.index = index, .side = side, .first = added_.size(), .size = run.size()});
  added_.append_range(run);
}

std::vector<InstrIndex> CodeEditor::Apply() {
  std::ranges::stable_sort(edits_, [](const Edit& a, const Edit& b) {
    return std::tie(a.index, a.side) < std::tie(b.index, b.side);
  });
  std::vector<Instr> code;
  code.reserve(func_.code.size() + added_.size());
  std::vector<InstrIndex> origins(code.capacity());
  std::vector<InstrIndex> moved_to(func_.code.size() + 1);
  InstrIndex next = 0;
  const auto copy_up_to = [&](InstrIndex end) {
    const auto start = static_cast<InstrIndex>(code.size());
    std::iota(origins.begin() + start, origins.begin() + start + (end - next), next);
    std::iota(moved_to.begin() + next, moved_to.begin() + end + 1, start);
    code.insert(code.end(), func_.code.begin() + next, func_.code.begin() + end);
  };
  for (auto edit = edits_.begin(); edit != edits_.end() && edit->index < func_.code.size();) {
    const InstrIndex index = edit->index;
    const auto append_runs = [&](Side side) {
      const auto first = edit;
      while (edit != edits_.end() && edit->index == index && edit->side == side) {
        AppendRun(*edit++, code);
      }
      return edit != first;
    };
    copy_up_to(index);
    append_runs(Side::kBefore);
    if (!append_runs(Side::kInstead)) code.push_back(func_.code[index]);
    append_runs(Side::kAfter);
    std::fill_n(origins.begin() + moved_to[index], code.size() - moved_to[index], index);
    next = index + 1;
  }
  copy_up_to(static_cast<InstrIndex>(func_.code.size()));
  origins.resize(code.size());
  func_.code = std::move(code);
  Retarget(moved_to);
  edits_.clear();
  added_.clear();
  return origins;
}

// A target within the run becomes its final index, still marked so that Retarget() leaves it.
void CodeEditor::AppendRun(const Edit& edit, std::vector<Instr>& code) {
  const auto start = static_cast<InstrIndex>(code.size());
  for (const Instr& instr : Run(added_).subspan(edit.first, edit.size)) {
    RemapTargets(func_, code.emplace_back(instr), [start](InstrIndex target) {
      return (target & kWithinRun) != 0 ? target + start : target;
    });
  }
}

void CodeEditor::Retarget(const std::vector<InstrIndex>& moved_to) {
  RemapAllTargets(func_, [&](InstrIndex target) {
    return (target & kWithinRun) != 0 ? target & ~kWithinRun : moved_to[target];
  });
  for (Handler& handler : func_.handlers) {
    handler.begin = moved_to[handler.begin];
    handler.end = moved_to[handler.end];
  }
  std::erase_if(func_.handlers, [](const Handler& h) { return h.begin == h.end; });
}

}  // namespace hhfuzz
