#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/func.h"
#include "generators/mutators/region_analysis.h"

namespace hhfuzz::mutate {

// Code to be inserted into a function. It uses that function's locals and iterators. Jump targets
// are indexes into the snippet, and the target size() denotes the instruction after it.
class Snippet {
 public:
  void Clear();
  // Sets the line of subsequently emitted instructions.
  void set_line(int32_t line) { line_ = line; }

  InstrIndex size() const { return static_cast<InstrIndex>(body_.code.size()); }
  Func& body() { return body_; }

  // Each returned reference is valid until the next instruction is emitted.
  Instr& Emit(Op op) { return body_.code.emplace_back(op, line_); }
  Instr& Emit(Instr instr) { return body_.code.emplace_back(instr.set_line(line_)); }
  Instr& EmitCall(Op op, const CallArgs& call);
  // Emits a forward jump and returns its index, for BindJump().
  InstrIndex EmitJump(Op op);
  void BindJump(InstrIndex jump) { body_.code[jump].set_label(size()); }
  // Makes the next instruction the outermost handler of [begin, end).
  void AddHandlerHere(InstrIndex begin, InstrIndex end);

  // Appends `region` of `from`, with the handlers inside it. `region` must come from
  // RegionAnalysis::FindRegionAt().
  void AppendRegion(const Func& from, Region region);

  // Replaces `region` of `func`, and the handlers inside it, with the snippet. Clears the snippet.
  void MoveInto(Func& func, Region region);

 private:
  Func body_;
  int32_t line_ = 0;
};

}  // namespace hhfuzz::mutate
