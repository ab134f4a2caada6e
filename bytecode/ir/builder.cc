#include "bytecode/ir/builder.h"

#include <utility>

namespace hhfuzz {

void FuncBuilder::Start(Func& func) {
  func_ = &func;
  line_ = func.lines.first;
  positions_.clear();
  open_regions_.clear();
}

void FuncBuilder::Finish() {
  std::erase_if(func_->handlers, [](const Handler& h) { return h.begin == h.end; });
  RemapAllTargets(*func_, [this](Label label) { return positions_[label]; });
}

FuncBuilder::Label FuncBuilder::NewLabel() {
  positions_.push_back(kNoInstr);
  return static_cast<Label>(positions_.size() - 1);
}

Instr& FuncBuilder::EmitCall(Op op, const CallArgs& call) {
  func_->calls.push_back(call);
  return Emit(op).set_call_index(static_cast<uint32_t>(func_->calls.size() - 1));
}

Instr& FuncBuilder::EmitLoop(Op op, const LoopArgs& loop) {
  func_->loops.push_back(loop);
  return Emit(op).set_loop_index(static_cast<uint32_t>(func_->loops.size() - 1));
}

Instr& FuncBuilder::EmitSwitch(Op op, std::vector<SwitchCase> cases) {
  func_->switches.push_back(std::move(cases));
  return Emit(op).set_switch_index(static_cast<uint32_t>(func_->switches.size() - 1));
}

Instr& FuncBuilder::EmitCopy(const Func& from, const Instr& instr) {
  Instr copy = instr;
  const OpInfo& info = instr.info();
  if (info.has(Imm::kCall)) {
    copy.set_call_index(static_cast<uint32_t>(func_->calls.size()));
    func_->calls.push_back(from.call_of(instr));
  } else if (info.has(Imm::kLoop)) {
    copy.set_loop_index(static_cast<uint32_t>(func_->loops.size()));
    func_->loops.push_back(from.loop_of(instr));
  } else if (info.has(Imm::kLabels) || info.has(Imm::kCases)) {
    copy.set_switch_index(static_cast<uint32_t>(func_->switches.size()));
    func_->switches.push_back(from.switch_of(instr));
  }
  return func_->code.emplace_back(copy);
}

void FuncBuilder::BeginTry(Label handler) {
  open_regions_.push_back(func_->handlers.size());
  func_->handlers.push_back({.begin = next_index(), .end = next_index(), .target = handler});
}

void FuncBuilder::EndTry() {
  func_->handlers[open_regions_.back()].end = next_index();
  open_regions_.pop_back();
}

}  // namespace hhfuzz
