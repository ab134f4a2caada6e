// An instruction may use only the iterators that are live on every path to it. On each edge with
// additional live iterators, a stub at the end of the function frees those.

#include <bit>
#include <map>
#include <numeric>
#include <tuple>

#include "bytecode/dialects/old/lowering.h"

namespace hhfuzz::text::old {
namespace {

using Iterators = uint64_t;  // One bit for each iterator.

bool MayThrowInOldDialect(const Instr& instr) {
  const Op op = instr.op();
  return !instr.info().is(OpInfo::kPure) && op != Op::kLIterFree && op != Op::kSilence &&
         op != Op::kFatal;
}

class IteratorFreeing {
 public:
  explicit IteratorFreeing(Func& func)
      : func_(func),
        origins_(func.code.size()),
        handlers_(func.code.size(), kNoInstr),
        live_(func.code.size()) {
    std::iota(origins_.begin(), origins_.end(), 0);
  }

  std::vector<InstrIndex> Run() && {
    if (func_.loops.empty()) return std::move(origins_);
    // Lowering makes disjoint regions.
    for (const Handler& handler : func_.handlers) {
      std::fill(&handlers_[handler.begin], &handlers_[handler.end - 1] + 1, handler.target);
    }
    FindLive();
    for (InstrIndex index = 0; index < live_.size(); ++index) {
      if (live_[index]) InsertIteratorFrees(index);
    }
    func_.handlers.clear();
    for (InstrIndex index = 0; index < handlers_.size(); ++index) {
      if (handlers_[index] == kNoInstr) continue;
      if (index > 0 && handlers_[index - 1] == handlers_[index]) {
        ++func_.handlers.back().end;
      } else {
        func_.handlers.push_back({index, index + 1, handlers_[index]});
      }
    }
    return std::move(origins_);
  }

 private:
  static Iterators GetIteratorBit(uint32_t iterator) { return Iterators{1} << iterator; }

  Iterators LiveAfter(InstrIndex index) const {
    const Instr& instr = func_.code[index];
    const Iterators live = *live_[index];
    if (instr.op() == Op::kLIterFree) return live & ~GetIteratorBit(instr.iterator());
    if (!instr.info().has(Imm::kLoop)) return live;
    const Iterators own = GetIteratorBit(func_.loop_of(instr).iterator);
    return instr.op() == Op::kLIterInit ? live | own : live & ~own;
  }

  void FindLive() {
    std::vector<InstrIndex> pending;
    const auto reach = [&](InstrIndex index, Iterators live) {
      if (index >= live_.size() || (live_[index] && (*live_[index] & ~live) == 0)) return;
      live_[index] = live_[index].value_or(live) & live;
      pending.push_back(index);
    };
    reach(0, 0);
    for (const Param& param : func_.params) reach(param.default_entry, 0);
    while (!pending.empty()) {
      const InstrIndex index = pending.back();
      pending.pop_back();
      const Instr& instr = func_.code[index];
      const Iterators live = *live_[index];
      if (MayThrowInOldDialect(instr)) reach(handlers_[index], live);
      ForEachTarget(func_, instr, [&](InstrIndex target) { reach(target, live); });
      if (!instr.info().is(OpInfo::kTerminal)) reach(index + 1, LiveAfter(index));
    }
  }

  void InsertIteratorFrees(InstrIndex index) {
    const Iterators live = *live_[index];
    const auto jump_to = [&](InstrIndex target) {
      const Iterators surplus = live & ~*live_[target];
      return surplus == 0 ? target : AddStub(index, surplus, Op::kJmp, target);
    };
    Instr instr = func_.code[index];
    if (MayThrowInOldDialect(instr) && handlers_[index] != kNoInstr) {
      handlers_[index] = jump_to(handlers_[index]);
    } else if (MayThrowInOldDialect(instr) && live != 0) {
      handlers_[index] = AddStub(index, live, Op::kThrow, 0);
    }
    RemapTargets(func_, instr, jump_to);
    if (instr.op() == Op::kRetC && live != 0) {
      instr = Instr(Op::kJmp, instr.line()).set_label(AddStub(index, live, Op::kRetC, 0));
    } else if (instr.op() == Op::kLIterFree && (live & GetIteratorBit(instr.iterator())) == 0) {
      instr = Instr(Op::kNop, instr.line());
    }
    func_.code[index] = instr;
  }

  InstrIndex AddStub(InstrIndex origin, Iterators surplus, Op last, InstrIndex target) {
    const auto [entry, is_new] = stubs_.try_emplace({surplus, last, target}, func_.code.size());
    if (!is_new) return entry->second;
    const int32_t line = func_.code[origin].line();
    for (; surplus != 0; surplus &= surplus - 1) {
      func_.code.push_back(Instr(Op::kLIterFree, line).set_iterator(std::countr_zero(surplus)));
    }
    func_.code.push_back(Instr(last, line).set_label(target));
    origins_.resize(func_.code.size(), origin);
    return entry->second;
  }

  Func& func_;
  std::vector<InstrIndex> origins_;
  std::vector<InstrIndex> handlers_;  // `handlers_` and `live_` have no entries for the stubs.
  std::vector<std::optional<Iterators>> live_;  // Empty where unreachable.
  std::map<std::tuple<Iterators, Op, InstrIndex>, InstrIndex> stubs_;
};

}  // namespace

std::vector<InstrIndex> FreeIterators(Func& func) { return IteratorFreeing(func).Run(); }

}  // namespace hhfuzz::text::old
