#include "generators/mutators/snippet.h"

#include <algorithm>

#include "bytecode/edit/code_editor.h"

namespace hhfuzz::mutate {
namespace {

bool IsInside(const Handler& handler, Region region) {
  return handler.begin >= region.begin && handler.end <= region.end &&
         handler.target > region.begin && handler.target < region.end;
}

Handler ShiftHandler(const Handler& handler, InstrIndex offset) {
  return {handler.begin + offset, handler.end + offset, handler.target + offset};
}

template <typename T>
uint32_t AppendEntry(std::vector<T>& table, const T& entry) {
  table.push_back(entry);
  return static_cast<uint32_t>(table.size() - 1);
}

// Copies the out-of-line immediates of `instr` from the tables of `from` to those of `to`, and
// updates its indexes.
void CopyImmediates(const Func& from, Instr& instr, Func& to) {
  const OpInfo& info = instr.info();
  if (info.has(Imm::kCall)) instr.set_call_index(AppendEntry(to.calls, from.call_of(instr)));
  if (info.has(Imm::kLoop)) instr.set_loop_index(AppendEntry(to.loops, from.loop_of(instr)));
  if (info.has(Imm::kLabels) || info.has(Imm::kCases)) {
    instr.set_switch_index(AppendEntry(to.switches, from.switch_of(instr)));
  }
}

// Inserts `handler` in sorted order, inside any handlers that cover the same range.
void AddHandler(Func& func, const Handler& handler) {
  const auto encloses_or_precedes = [](const Handler& a, const Handler& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
  };
  std::vector<Handler>& handlers = func.handlers;
  handlers.insert(std::ranges::upper_bound(handlers, handler, encloses_or_precedes), handler);
}

}  // namespace

void Snippet::Clear() {
  body_.code.clear();
  body_.handlers.clear();
  body_.calls.clear();
  body_.loops.clear();
  body_.switches.clear();
}

Instr& Snippet::EmitCall(Op op, const CallArgs& call) {
  Instr& instr = Emit(op).set_call_index(AppendEntry(body_.calls, call));
  return instr.info().has(Imm::kClassHint) ? instr.set_class_name(StringId::kEmpty) : instr;
}

InstrIndex Snippet::EmitJump(Op op) {
  Emit(op);
  return size() - 1;
}

void Snippet::AddHandlerHere(InstrIndex begin, InstrIndex end) {
  body_.handlers.insert(body_.handlers.begin(), {begin, end, size()});
}

void Snippet::AppendRegion(const Func& from, Region region) {
  const InstrIndex shift = size() - region.begin;
  for (InstrIndex index = region.begin; index < region.end; ++index) {
    Instr& instr = body_.code.emplace_back(from.code[index]);
    CopyImmediates(from, instr, body_);
    RemapTargets(body_, instr, [shift](InstrIndex target) { return target + shift; });
  }
  for (const Handler& handler : from.handlers) {
    if (IsInside(handler, region)) body_.handlers.push_back(ShiftHandler(handler, shift));
  }
}

void Snippet::MoveInto(Func& func, Region region) {
  for (Instr& instr : body_.code) {
    RemapTargets(body_, instr, CodeEditor::WithinRun);
    CopyImmediates(body_, instr, func);
  }
  std::erase_if(func.handlers, [region](const Handler& h) { return IsInside(h, region); });
  CodeEditor editor(func);
  if (region.size() == 0) {
    editor.InsertBefore(region.begin, body_.code);
  } else {
    editor.Replace(region.begin, region.end, body_.code);
  }
  editor.Apply();
  for (const Handler& handler : body_.handlers)
    AddHandler(func, ShiftHandler(handler, region.begin));
  Clear();
}

}  // namespace hhfuzz::mutate
