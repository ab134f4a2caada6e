#pragma once

#include <cstdint>

#include "bytecode/ir/func.h"
#include "bytecode/source_map.h"

namespace hhfuzz::text {

// Reads the locals, labels and code of one function after another.
class BodySyntax {
 public:
  virtual ~BodySyntax() = default;

  // Call before reading the parameters, which use the next two methods.
  virtual void Start(Func& func, FuncSource& source) = 0;
  virtual void DeclareLocal() = 0;
  virtual uint32_t ReadLabel() = 0;
  // From the opening brace to the closing one.
  virtual void ReadBody() = 0;
};

}  // namespace hhfuzz::text
