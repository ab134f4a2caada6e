#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "bytecode/ir/program.h"
#include "evaluator/evaluator.h"
#include "support/process/worker_pool.h"

namespace hhfuzz {

inline constexpr FuncIndex kNoFunc = ~FuncIndex{0};

// What one run of a program showed. Each value is given as an instruction that pushes it, or for
// an object that pushes a blank one of its class. Values with no such short form are left out.
struct FuncTrace {
  struct Step {
    bool ran = false;
    bool went_several_ways = false;
    InstrIndex next = kNoInstr;  // What ran after it, the first time.
    FuncIndex callee = kNoFunc;  // Of a call, the first time.
  };
  std::vector<Step> steps;
  // For each instruction, the first few values that were on top of the stack before it.
  std::vector<std::vector<Instr>> tops;
  // For each local, its value when the function was first entered.
  std::vector<std::optional<Instr>> arguments;

  bool ran() const;
};
using Trace = std::vector<FuncTrace>;  // By FuncIndex.

// Runs programs in a worker, since the evaluator may be what crashes.
class Tracer {
 public:
  Tracer(const Budgets& budgets, WorkerOptions workers);

  // If the worker dies, the trace shows that nothing ran.
  absl::StatusOr<Trace> Run(const Program& program, absl::FunctionRef<bool()> should_stop);

 private:
  std::string Answer(absl::string_view encoded_program, WorkerStatus& worker_status);

  Budgets budgets_;
  std::optional<Evaluator> evaluator_;  // Only the worker needs one.
  WorkerPool pool_;
};

}  // namespace hhfuzz
