#pragma once

// Downgrades 2024 code to 4.165 code, with the placeholders of opcode_forms.h. Only the printer
// uses the result. This is the inverse of lowering.h; docs/dialects.md lists the unsupported
// features.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::text {

// A feature that 4.165 lacks, as a noun phrase, or nullopt on success.
using UnsupportedFeature = std::optional<std::string>;

// `program` must verify. The result's pool is layered over `program.pool`.
absl::StatusOr<Program> DowngradeTo4165(const Program& program);
absl::Status UnsupportedIn4165Error(absl::string_view unsupported_feature);

// The passes for one function, in order. Afterwards VerifyParamType checks its local in place.
UnsupportedFeature DowngradeLoops(Func& func);
UnsupportedFeature DowngradeParamChecks(Func& func);

// The rest is shared with ConvertTo2026(), since both assemblers have the same restrictions.

// Gives an SSwitch the case that the assembler requires before the default, and drops or widens
// each type assertion that the assembler would misread.
void AdaptOperandsToAssembler(const Pool& pool, Func& func);
// Returns a copy of `func`, and leaves `func` with no code, for a FuncBuilder.
Func TakeCode(Func& func);
// Drops unreachable code, and makes the regions disjoint, each with its handler right after it.
void LayOutRegions(Func& func);

// Computes each instruction's reachability, handler, live iterators and active silences.
class CodeFlow {
 public:
  explicit CodeFlow(const Func& func);

  bool is_reachable(InstrIndex index) const { return states_[index] != kUnreached; }
  // Whether `index` has a predecessor other than the previous instruction, or a different handler.
  bool starts_block(InstrIndex index) const { return starts_block_[index]; }
  // kNoInstr if there is none.
  InstrIndex handler_of(InstrIndex index) const { return handlers_[index]; }
  // Equal where the same iterators are live and the same locals hold a silence.
  uint32_t state_at(InstrIndex index) const { return states_[index]; }
  const std::vector<uint32_t>& live_iterators(InstrIndex index) const {
    return live_states_[states_[index]].iterators;
  }

 private:
  static constexpr uint32_t kUnreached = ~uint32_t{0};
  struct LiveState {
    std::vector<uint32_t> iterators;  // Both vectors are sorted.
    std::vector<LocalId> silences;
    bool operator<(const LiveState& other) const {
      return iterators != other.iterators ? iterators < other.iterators : silences < other.silences;
    }
  };

  void FindBlocks(const Func& func);
  void PropagateStates(const Func& func);

  std::vector<InstrIndex> handlers_;
  std::vector<bool> starts_block_;
  std::vector<uint32_t> states_;
  std::vector<LiveState> live_states_;
};

}  // namespace hhfuzz::text
