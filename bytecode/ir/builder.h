#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/func.h"

namespace hhfuzz {

// Appends code to a function, with labels that may be used before they are placed.
//
// Until Finish(), every jump target in the function, a parameter's default entry included, is a
// Label and not an index. A builder can be reused for one function after another.
class FuncBuilder {
 public:
  using Label = uint32_t;

  // `func` must have no code yet, and must stay where it is until Finish().
  void Start(Func& func);
  // Every label that was used must have been placed, and every region ended.
  void Finish();

  Func& func() { return *func_; }
  InstrIndex next_index() const { return static_cast<InstrIndex>(func_->code.size()); }

  Label NewLabel();
  void Place(Label label) { positions_[label] = next_index(); }
  bool is_placed(Label label) const { return positions_[label] != kNoInstr; }

  // The source line of the instructions emitted from now on.
  void set_line(int32_t line) { line_ = line; }
  int32_t line() const { return line_; }

  // Each returns the new instruction, for its setters. The reference lasts until the next one.
  Instr& Emit(Op op) { return func_->code.emplace_back(op, line_); }
  Instr& EmitCall(Op op, const CallArgs& call);
  Instr& EmitLoop(Op op, const LoopArgs& loop);
  Instr& EmitSwitch(Op op, std::vector<SwitchCase> cases);
  // Copies an instruction of `from`, with its line and its long immediates. Its targets are taken
  // as labels.
  Instr& EmitCopy(const Func& from, const Instr& instr);

  // Protects the code between the two calls. Regions nest, and an empty one is dropped.
  void BeginTry(Label handler);
  void EndTry();

 private:
  Func* func_ = nullptr;
  int32_t line_ = 0;
  std::vector<InstrIndex> positions_;
  std::vector<size_t> open_regions_;
};

}  // namespace hhfuzz
