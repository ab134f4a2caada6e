// 4.165's IterInit does what IterBase does, and keeps the base to itself:
//
//   IterBase; PopL t; LIterInit .. t    becomes   IterInit
//   any other LIterInit .. t            becomes   CGetQuietL t; IterInit
//
// The first is right if nothing else reads what was stored in t, and both are right if the loop
// does not change its base.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "bytecode/dialects/downgrade.h"
#include "bytecode/edit/code_editor.h"

namespace hhfuzz::text {
namespace {

bool Overwrites(const Instr& instr, LocalId local) {
  const Op op = instr.op();
  const bool stores = op == Op::kPopL || op == Op::kSetL || op == Op::kUnsetL ||
                      (op == Op::kSilence && instr.subop<SilenceOp>() == SilenceOp::kStart);
  return stores && instr.local() == local;
}

bool ChangesLocal(const Instr& instr) {
  if (instr.op() != Op::kBaseL) return instr.info().is(OpInfo::kWritesLocal);
  return instr.subop<MOpMode>() == MOpMode::kDefine || instr.subop<MOpMode>() == MOpMode::kUnset;
}

class LoopDowngrader {
 public:
  explicit LoopDowngrader(Func& func)
      : func_(func), flow_(func), editor_(func), is_fused_(func.code.size()) {}

  UnsupportedFeature Run() {
    for (InstrIndex index = 0; index < func_.code.size(); ++index) {
      if (func_.code[index].op() != Op::kIterBase || Fuse(index)) continue;
      if (flow_.is_reachable(index)) return "an IterBase that is not stored straight for LIterInit";
    }
    if (MayModifyBase()) return "an LIterInit loop that changes its base";
    std::vector<bool> is_read(func_.local_count);
    for (InstrIndex index = 0; index < func_.code.size(); ++index) {
      ForEachRead(index, [&](LocalId local) { is_read[local] = true; });
    }
    for (const auto& [base, inits] : inits_) {
      if (is_read[base] && IsReadAfter(inits, base)) {
        return "an IterBase whose result is read outside its loop's instructions";
      }
    }
    for (InstrIndex index = 0; index < func_.code.size(); ++index) Rewrite(index, is_read);
    editor_.Apply();
    return std::nullopt;
  }

 private:
  // Moves `index` to the next instruction of its block other than an assertion, if that is `op`.
  bool AdvanceIfNextIs(InstrIndex& index, Op op) const {
    for (InstrIndex next = index + 1; next < func_.code.size(); ++next) {
      if (flow_.starts_block(next)) break;
      if (func_.code[next].info().has(Imm::kAssertedType)) continue;
      if (func_.code[next].op() != op) break;
      index = next;
      return true;
    }
    return false;
  }

  bool Fuse(InstrIndex first) {
    InstrIndex index = first;
    const bool pops = AdvanceIfNextIs(index, Op::kPopL);
    if (!pops && !AdvanceIfNextIs(index, Op::kSetL)) return false;
    const LocalId base = func_.code[index].local();
    if ((!pops && !AdvanceIfNextIs(index, Op::kPopC)) || !AdvanceIfNextIs(index, Op::kLIterInit) ||
        func_.code[index].local() != base) {
      return false;
    }
    std::fill(is_fused_.begin() + first, is_fused_.begin() + index + 1, true);
    inits_[base].push_back(index);
    // An invalid base is reported at this line.
    func_.code[index].set_line(func_.code[first].line());
    return true;
  }

  // Whether a path from an instruction in `pending` reaches one that satisfies `matches`, without
  // crossing one that satisfies `is_barrier`.
  template <typename IsBarrier, typename Matches>
  bool CanReachMatch(std::vector<InstrIndex> pending, IsBarrier is_barrier, Matches matches) const {
    std::set<InstrIndex> seen;
    const auto reach = [&](InstrIndex index) {
      if (index >= func_.code.size() || !flow_.is_reachable(index) || is_barrier(index)) return;
      if (seen.insert(index).second) pending.push_back(index);
    };
    while (!pending.empty()) {
      const InstrIndex index = pending.back();
      pending.pop_back();
      if (matches(index)) return true;
      const Instr& instr = func_.code[index];
      if (!instr.info().is(OpInfo::kPure)) reach(flow_.handler_of(index));
      ForEachTarget(func_, instr, reach);
      if (!instr.info().is(OpInfo::kTerminal)) reach(index + 1);
    }
    return false;
  }

  // BaseConst is a precondition, so a loop with that flag is assumed not to modify its base.
  bool MayModifyBase() const {
    for (InstrIndex init = 0; init < func_.code.size(); ++init) {
      const Instr& start = func_.code[init];
      if (start.op() != Op::kLIterInit || func_.loop_of(start).base_const) continue;
      const auto has_left = [&](InstrIndex index) {
        const std::vector<uint32_t>& live = flow_.live_iterators(index);
        return !std::ranges::binary_search(live, func_.loop_of(start).iterator);
      };
      // Unsetting the base affects only an LIterNext, for which it is undefined behaviour.
      const auto changes = [&](InstrIndex index) {
        const Instr& instr = func_.code[index];
        return ChangesLocal(instr) && instr.op() != Op::kUnsetL && instr.local() == start.local();
      };
      if (CanReachMatch({init}, has_left, changes)) return true;
    }
    return false;
  }

  // The locals that the instruction still reads as 4.165 code.
  template <typename Visit>
  void ForEachRead(InstrIndex index, Visit visit) const {
    const Instr& instr = func_.code[index];
    const OpInfo& info = instr.info();
    if (is_fused_[index] || instr.op() == Op::kLIterNext || instr.op() == Op::kAssertRATL) return;
    if (info.has_local()) {
      if (!Overwrites(instr, instr.local())) visit(instr.local());
    } else if (info.has(Imm::kKey) && instr.key().has_local()) {
      visit(instr.key().local().id);
    } else if (info.has(Imm::kLocalRange)) {
      const LocalRange range = instr.local_range();
      for (uint32_t offset = 0; offset < range.count; ++offset) visit(range.first + offset);
    }
  }

  bool IsReadAfter(const std::vector<InstrIndex>& inits, LocalId local) const {
    const auto overwrites = [&](InstrIndex index) { return Overwrites(func_.code[index], local); };
    return CanReachMatch(inits, overwrites, [&](InstrIndex index) {
      bool is_read = false;
      ForEachRead(index, [&](LocalId read) { is_read = is_read || read == local; });
      return is_read;
    });
  }

  void Rewrite(InstrIndex index, const std::vector<bool>& is_read) {
    Instr& instr = func_.code[index];
    if (instr.info().has(Imm::kLoop)) {
      if (instr.op() == Op::kLIterInit && !is_fused_[index]) {
        editor_.InsertBefore(index,
                             {Instr(Op::kCGetQuietL, instr.line()).set_local(instr.local())});
      }
      instr.set_local(kNoLocal);
      return;
    }
    const bool is_about_base =
        (instr.op() == Op::kAssertRATL || (instr.op() == Op::kUnsetL && !is_read[instr.local()])) &&
        inits_.contains(instr.local());
    if (is_fused_[index] || is_about_base) editor_.Remove(index, index + 1);
  }

  Func& func_;
  const CodeFlow flow_;
  CodeEditor editor_;
  std::vector<bool> is_fused_;  // Indexed by instruction.
  // The fused LIterInit instructions, keyed by base local.
  std::map<LocalId, std::vector<InstrIndex>> inits_;
};

}  // namespace

UnsupportedFeature DowngradeLoops(Func& func) {
  const bool has_loops = std::ranges::any_of(func.code, [](const Instr& instr) {
    return instr.op() == Op::kIterBase || instr.info().has(Imm::kLoop);
  });
  return has_loops ? LoopDowngrader(func).Run() : std::nullopt;
}

}  // namespace hhfuzz::text
