#pragma once

#include <cstdint>

#include "bytecode/ir/program.h"
#include "generators/builder/stable_list.h"

namespace hhfuzz::gen {

struct PendingClass : Class {
  uint32_t unit = 0;
};

struct PendingFunc : Func {
  uint32_t unit = 0;
  PendingClass* cls = nullptr;
};

// Stores functions and classes at stable addresses during generation, because generating one can
// add another. Reuses the vectors of the previous program to avoid allocations.
class PendingDeclarations {
 public:
  // Resets `program` to `unit_count` empty units.
  void Start(Program& program, uint32_t unit_count);
  // Moves every pending function and class into `program`.
  void Finish(Program& program);

  PendingFunc& AddFunction(StringId name, uint32_t unit);
  PendingFunc& AddMethod(StringId name, PendingClass& cls);
  PendingClass& AddClass(StringId name, uint32_t unit, int32_t line);

 private:
  void RecycleFunctions(std::vector<Func>& funcs);

  StableList<PendingFunc> funcs_;
  StableList<PendingClass> classes_;
};

}  // namespace hhfuzz::gen
