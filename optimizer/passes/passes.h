#pragma once

#include <cstdint>
#include <memory>

#include "optimizer/cfg/graph.h"
#include "optimizer/faults/faults.h"
#include "optimizer/rules.h"

namespace hhfuzz::opt {

// The abstract interpreter, for the function that the passes are working on. Its answers describe
// the graph as of the last Reanalyze() or Rewrite(); the driver has just called Rewrite().
class FuncAnalysis {
 public:
  // Renews the facts of every node, and Block::reachable.
  virtual void Reanalyze() = 0;
  // Folds and simplifies instructions and branches. The analysis must be current, and stays so.
  virtual void Rewrite() = 0;

  // Where `block` certainly goes if it is entered by falling through from `from`, provided that it
  // has no effect and writes no local on the way. Otherwise kNoBlock.
  virtual BlockId Speculate(BlockId from, BlockId block) = 0;

 protected:
  ~FuncAnalysis() = default;
};

struct PassContext {
  Graph& graph;
  FuncAnalysis& analysis;
  RewriteController& controller;
  const Faults& faults;
  uint32_t preset_locals;  // See CountPresetLocals().
  // A name that an error may report must stay that of some local, as HHVM's assembler requires.
  bool keeps_reported_names;
};

// The passes that follow the interpreter's rewrites. Keeps its memory from one function to the
// next.
class Passes {
 public:
  Passes();
  ~Passes();

  void Run(const PassContext& context);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hhfuzz::opt
