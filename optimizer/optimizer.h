#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/edit/rewrite.h"
#include "bytecode/ir/code_site.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

namespace opt {
class Claims;
}

absl::Span<const NamedEntry> AllRules();
absl::Span<const NamedEntry> AllFaults();

// The rules that add type assertions, which can expose the mistakes of other rules.
RuleSet AssertionRules();

struct OptimizerOptions {
  FaultSet faults;
  RuleSet disabled_rules;
  uint64_t max_rewrites = std::numeric_limits<uint64_t>::max();
  RuleSet unlimited_rules;  // These rules neither count towards `max_rewrites` nor stop at it.
  bool export_claims = false;
  bool export_origins = false;
};

// An instruction for which a wider operand type gives a narrower result, or fewer effects.
struct MonotonicityViolation {
  CodeSite site;
  Op op;
  std::string description;
};

// At most one member is set. Neither is set if the analysis is monotone on the program.
struct MonotonicityResult {
  std::optional<MonotonicityViolation> violation;
  // As in Optimized: the name of the invariant that failed or of the fuel that ran out.
  std::optional<std::string> failed_check;
};

struct Optimized {
  Program program;  // Shares the original's pool, and has the same functions in the same order.
  std::vector<Rewrite> rewrites;
  // The name of the invariant that failed or of the fuel that ran out. Nothing else is valid then.
  std::optional<std::string> failed_check;
  // If the check failed during interpretation: the instruction, and its opcode or the test that it
  // branches on.
  std::optional<CodeSite> failed_site;
  Op failed_op = Op::kNop;
  // The claims about the original program, if `export_claims`. Valid until the optimizer's next
  // run.
  const opt::Claims* claims = nullptr;
  // If `export_origins`: for each function and instruction, the index of the original instruction,
  // or kNoInstr.
  std::vector<std::vector<InstrIndex>> origins;
};

// The whole-program optimizer. It reuses its buffers across programs, and keeps no other state.
class Optimizer {
 public:
  Optimizer();
  ~Optimizer();

  // `program` must verify, and only its pool changes. Overwrites `result`, reusing its buffers.
  void Run(const Program& program, const OptimizerOptions& options, Optimized& result);
  // Analyses `program`, which must verify, and interprets each instruction again with wider
  // operands.
  MonotonicityResult FindMonotonicityViolation(const Program& program, const FaultSet& faults);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Comment lines for `opt --explain`: each original instruction with the types inferred before it,
// and the rewrites made there. `result` must have claims.
std::string Explain(const Program& original, const Optimized& result);

}  // namespace hhfuzz
