// HHVM's assembler gives a handler its exception only in the form `.try { } .catch { }`, and its
// verifier lets nearly every opcode throw. So each run of code with one handler becomes
//
//   .try { run; Jmp next } .catch { Jmp handler } next:
//
// An instruction that cannot really throw, and holds other iterators or silences than its handler
// expects, is taken out of the region. If an iterator is then unguarded, it gets a Fatal.

#include <algorithm>
#include <map>
#include <utility>

#include "bytecode/dialects/downgrade.h"
#include "bytecode/dialects/lowering.h"
#include "bytecode/ir/builder.h"
#include "bytecode/verifier/verifier.h"

namespace hhfuzz::text {
namespace {

// Whether `instr` really may throw, or HHVM's verifier assumes so.
bool MayThrowInHhvm(const Instr& instr) {
  using enum Op;
  if (!instr.is_pure()) return MayThrow(instr);
  const Op op = instr.op();
  return !IsAssertion(instr) && !instr.info().is(OpInfo::kReturn) && op != kEnter && op != kJmp &&
         op != kString && op != kUnsetL;
}

void SetMember(std::vector<uint32_t>& set, uint32_t member, bool present) {
  std::erase(set, member);
  if (present) set.insert(std::ranges::lower_bound(set, member), member);
}

// What protects an instruction: a handler, a Fatal for the state given, or nothing.
struct Guard {
  InstrIndex handler = kNoInstr;
  std::optional<uint32_t> fatal_state;
  bool operator==(const Guard&) const = default;
};

Guard GetGuard(const Func& func, const CodeFlow& flow, InstrIndex index, const Guard& previous) {
  const Instr& instr = func.code[index];
  const InstrIndex handler = flow.handler_of(index);
  const bool has_handler = handler != kNoInstr && flow.is_reachable(handler);
  if (!MayThrowInHhvm(instr)) {
    const bool continues = previous.fatal_state || (has_handler && previous.handler == handler);
    if (continues && !func.code[index - 1].info().is(OpInfo::kTerminal)) return previous;
    return has_handler && flow.state_at(handler) == flow.state_at(index) ? Guard{handler} : Guard{};
  }
  if (has_handler && flow.state_at(handler) == flow.state_at(index)) return {handler};
  if (flow.live_iterators(index).empty()) return {};
  return {.fatal_state = flow.state_at(index)};
}

class RegionWriter {
 public:
  explicit RegionWriter(const Func& func) : old_(func), flow_(func) {}

  void Write(Func& func) {
    builder_.Start(func);
    for (size_t label = 0; label < old_.code.size(); ++label) builder_.NewLabel();
    const std::vector<std::optional<Guard>> guards = ChooseGuards();
    InstrIndex first_unbound = 0;
    for (InstrIndex index = 0; index < old_.code.size(); ++index) {
      if (!guards[index]) continue;
      if (*guards[index] != open_) {
        CloseRegion(index);
        OpenRegion(*guards[index]);
      }
      while (first_unbound <= index) builder_.Place(first_unbound++);
      const Instr& instr = builder_.EmitCopy(old_, old_.code[index]);
      builder_.set_line(instr.line());
      // HHVM's assembler continues to track the stack depth after an Exit.
      if (instr.op() == Op::kExit) builder_.Emit(Op::kFatal).set_subop(FatalOp::kRuntime);
    }
    CloseRegion(kNoInstr);
    builder_.Finish();
  }

 private:
  // Returns a guard for each instruction, or nullopt for an instruction to remove.
  std::vector<std::optional<Guard>> ChooseGuards() const {
    std::vector<std::optional<Guard>> guards(old_.code.size());
    Guard previous;
    for (InstrIndex index = 0; index < guards.size(); ++index) {
      if (!flow_.is_reachable(index) || IsAssertion(old_.code[index])) continue;
      previous = GetGuard(old_, flow_, index, previous);
      guards[index] = previous;
    }
    // An assertion may not end a block.
    for (auto next = static_cast<InstrIndex>(guards.size() - 1); next > 0; --next) {
      if (flow_.is_reachable(next - 1) && IsAssertion(old_.code[next - 1]) &&
          !flow_.starts_block(next)) {
        guards[next - 1] = guards[next];
      }
    }
    return guards;
  }

  void OpenRegion(const Guard& guard) {
    open_ = guard;
    if (guard == Guard()) return;
    catch_ = builder_.NewLabel();
    builder_.BeginTry(catch_);
  }

  void CloseRegion(InstrIndex next) {
    if (open_ == Guard()) return;
    const bool falls_through = !builder_.func().code.back().info().is(OpInfo::kTerminal);
    if (falls_through) builder_.Emit(Op::kJmp).set_label(next);
    builder_.EndTry();
    builder_.Place(catch_);
    if (open_.fatal_state) {
      builder_.Emit(Op::kFatal).set_subop(FatalOp::kRuntime);
    } else if (open_.handler != next || falls_through) {
      builder_.Emit(Op::kJmp).set_label(open_.handler);
    }
  }

  const Func& old_;
  const CodeFlow flow_;
  FuncBuilder builder_;  // Uses each old instruction index as a label.
  Guard open_;
  FuncBuilder::Label catch_ = 0;
};

}  // namespace

CodeFlow::CodeFlow(const Func& func)
    : handlers_(func.code.size(), kNoInstr),
      starts_block_(func.code.size() + 1),
      states_(func.code.size(), kUnreached) {
  FindBlocks(func);
  PropagateStates(func);
}

void CodeFlow::FindBlocks(const Func& func) {
  const auto mark = [this](InstrIndex index) { starts_block_[index] = true; };
  std::vector<const Handler*> open;
  auto next = func.handlers.begin();
  for (InstrIndex index = 0; index < func.code.size(); ++index) {
    while (!open.empty() && open.back()->end <= index) open.pop_back();
    for (; next != func.handlers.end() && next->begin <= index; ++next) open.push_back(&*next);
    if (!open.empty()) handlers_[index] = open.back()->target;
    ForEachTarget(func, func.code[index], mark);
  }
  for (const Handler& handler : func.handlers) {
    for (const InstrIndex index : {handler.begin, handler.end, handler.target}) mark(index);
  }
  for (const Param& param : func.params) {
    if (param.default_entry != kNoInstr) mark(param.default_entry);
  }
}

void CodeFlow::PropagateStates(const Func& func) {
  std::map<LiveState, uint32_t> numbers;
  const auto number_of = [&](const LiveState& held) {
    const auto [entry, is_new] = numbers.try_emplace(held, live_states_.size());
    if (is_new) live_states_.push_back(held);
    return entry->second;
  };
  const auto with = [&](uint32_t state, auto set, uint32_t member, bool present) {
    LiveState held = live_states_[state];
    SetMember(held.*set, member, present);
    return number_of(held);
  };
  std::vector<InstrIndex> pending;
  const auto reach = [&](InstrIndex index, uint32_t state) {
    if (index >= states_.size() || is_reachable(index)) return;
    states_[index] = state;
    pending.push_back(index);
  };
  reach(0, number_of({}));
  for (const Param& param : func.params) reach(param.default_entry, states_[0]);
  while (!pending.empty()) {
    const InstrIndex index = pending.back();
    pending.pop_back();
    const Instr& instr = func.code[index];
    const uint32_t before = states_[index];
    uint32_t after = before;
    if ((instr.info().flags & (OpInfo::kIterInit | OpInfo::kIterNext | OpInfo::kIterFree)) != 0) {
      after = with(before, &LiveState::iterators, func.iterator_of(instr),
                   instr.info().is(OpInfo::kIterInit));
    } else if (instr.op() == Op::kSilence) {
      after = with(before, &LiveState::silences, instr.local(),
                   instr.subop<SilenceOp>() == SilenceOp::kStart);
    }
    if (MayThrow(instr)) reach(handlers_[index], before);
    ForEachTarget(func, instr, [&](InstrIndex target) { reach(target, before); });
    if (!instr.info().is(OpInfo::kTerminal)) reach(index + 1, after);
  }
}

Func TakeCode(Func& func) {
  Func old = func;
  func.code.clear();
  func.handlers.clear();
  func.calls.clear();
  func.loops.clear();
  func.switches.clear();
  return old;
}

void LayOutRegions(Func& func) {
  const Func old = TakeCode(func);
  RegionWriter(old).Write(func);
}

}  // namespace hhfuzz::text
