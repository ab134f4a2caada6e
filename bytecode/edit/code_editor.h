#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "bytecode/ir/func.h"

namespace hhfuzz {

// Collects edits to a function's code, and applies them together in about linear time, keeping
// jumps, handlers and default entries right. It does not keep the stack right: verify the result.
//
// Until Apply() the code is unchanged, and every index names an instruction of that code. So does
// a jump target in a new run, unless it comes from WithinRun().
class CodeEditor {
 public:
  using Run = absl::Span<const Instr>;

  explicit CodeEditor(Func& func) : func_(func) {}

  // The target for a jump to the instruction at `offset` in the same run. The run's size stands
  // for whatever follows it.
  static InstrIndex WithinRun(size_t offset) { return kWithinRun | static_cast<uint32_t>(offset); }

  // Each stores a long immediate, and returns `instr` with it. Use the result in one run only.
  Instr WithCall(Instr instr, const CallArgs& call);
  Instr WithLoop(Instr instr, const LoopArgs& loop);
  Instr WithSwitch(Instr instr, std::vector<SwitchCase> cases);

  // `run` is covered by the handlers of the instruction at `index`. Jumps to that instruction
  // target a run inserted before it; jumps to the next instruction skip a run inserted after it.
  // Runs inserted at one index keep the order of the calls.
  void InsertBefore(InstrIndex index, Run run) { Add(index, Side::kBefore, run); }
  void InsertAfter(InstrIndex index, Run run) { Add(index, Side::kAfter, run); }
  // Replaces [begin, end) with `run`, which jumps to `begin` then target. A jump to a removed
  // instruction targets its successor, and a handler whose range becomes empty is removed.
  void Replace(InstrIndex begin, InstrIndex end, Run run);
  void Remove(InstrIndex begin, InstrIndex end) { Replace(begin, end, {}); }

  bool has_edits() const { return !edits_.empty(); }

  // Returns, for each instruction of the new code, its old index or the index that its edit named.
  // The editor can then take further edits.
  std::vector<InstrIndex> Apply();

 private:
  static constexpr InstrIndex kWithinRun = InstrIndex{1} << 31;

  enum class Side : uint8_t { kBefore, kInstead, kAfter };
  struct Edit {
    InstrIndex index;
    Side side;
    size_t first;  // An index into `added_`.
    size_t size;
  };

  void Add(InstrIndex index, Side side, Run run);
  void AppendRun(const Edit& edit, std::vector<Instr>& code);
  void Retarget(const std::vector<InstrIndex>& moved_to);

  Func& func_;
  std::vector<Edit> edits_;
  std::vector<Instr> added_;
};

}  // namespace hhfuzz
