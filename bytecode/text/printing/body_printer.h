#pragma once

#include <cstdint>
#include <vector>

#include "bytecode/ir/func.h"
#include "bytecode/text/printing/writer.h"

namespace hhfuzz::text {

// Prints one function's locals, directives and code.
class BodyPrinter {
 public:
  BodyPrinter(const Func& func, Writer& out, ArrayNumbers& arrays);

  uint32_t GetLabel(InstrIndex target) const {
    return target < labels_.size() ? labels_[target] : target;
  }
  // From the opening brace to the closing one.
  void Print();

 private:
  void PrintDirectives();
  void PrintCoeffectRule(const CoeffectRule& rule);
  void PrintCode();
  void PrintCodeWithCatches();
  void PrintLabel(InstrIndex index);
  void PrintCodeLine(const Instr& instr);

  const Func& func_;
  Writer& out_;
  ArrayNumbers& arrays_;
  std::vector<uint32_t> labels_;
  int32_t line_;
};

}  // namespace hhfuzz::text
