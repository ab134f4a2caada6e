// The flow-sensitive rules. All paths into an instruction must agree on the stack, on which
// iterators and silences are live, and on whether the generator has been created, so a block is
// visited once, and again only when one of the two bits of State::facts changes.

#include <algorithm>
#include <array>
#include <ranges>

#include "bytecode/ir/program_limits.h"
#include "bytecode/verifier/context.h"

namespace hhfuzz::verifier {
namespace {

// A stack cell that is not a plain value. Marks are never changed, so states share them.
struct Mark {
  uint32_t below = 0;   // The next mark down.
  uint32_t height = 0;  // The stack's depth when this cell is its top.
  char flavor = 'C';
};

struct State {
  enum Fact : uint8_t { kMayLackThis = 1 << 0, kInBody = 1 << 1 };

  uint32_t depth = 0;
  uint32_t top_mark = 0;  // Mark 0 lies under the whole stack.
  uint32_t live_iterators = 0;
  uint8_t facts = 0;  // The facts that hold on at least one path.
  bool is_resumed = false;
  bool is_reached = false;
};

// Whether an opcode only pops and pushes a fixed number of values, and goes on to the next.
bool IsPlain(Op op) {
  const OpInfo& info = InfoOf(op);
  const auto only_values = [](absl::string_view cells) {
    return cells.find_first_not_of('C') == absl::string_view::npos;
  };
  return only_values(info.inputs) && only_values(info.outputs) && !info.is(OpInfo::kControlFlow) &&
         !info.is(OpInfo::kTerminal) && !info.has(Imm::kStackSlot) && !info.has(Imm::kKey) &&
         op != Op::kThis && op != Op::kCheckThis && op != Op::kBareThis && op != Op::kBaseH &&
         !info.has_any(Imm::kIterator, Imm::kIterArgs) && op != Op::kSilence;
}

// What the inner loop needs of an opcode's row.
struct Effect {
  uint8_t pops;
  uint8_t pushes;
  bool is_plain;
  bool may_throw;
};

const std::array<Effect, kOpCount>& Effects() {
  static const auto kEffects = [] {
    std::array<Effect, kOpCount> effects{};
    for (size_t number = 0; number < kOpCount; ++number) {
      const auto op = static_cast<Op>(number);
      effects[number] = {InfoOf(op).fixed_inputs, InfoOf(op).fixed_outputs, IsPlain(op),
                         MayThrow(op)};
    }
    return effects;
  }();
  return kEffects;
}

const char* Describe(char flavor) {
  if (flavor == 'C') return "a value";
  return flavor == 'U' ? "an uninit marker" : "a cell that may be uninit";
}

class FlowChecker {
 public:
  explicit FlowChecker(Context& context)
      : context_(context),
        func_(*context.func),
        sites_(context.sites.data()),
        words_((func_.iterator_count + context.silence_locals.size() + 63) / 64),
        states_(context.target_count + 1),
        live_(words_ * states_.size()) {}

  bool Run() {
    const bool has_this = context_.cls != nullptr && !func_.attrs.has(Attr::kStatic);
    state_ = {.facts = has_this ? uint8_t{0} : uint8_t{State::kMayLackThis}, .is_reached = true};
    for (const Param& param : func_.params) {
      if (param.default_entry != kNoInstr) Reach(param.default_entry, state_);
    }
    Reach(0, state_);
    states_[sites_[0].target_number].facts |= State::kInBody;
    while (!pending_.empty()) {
      index_ = pending_.back();
      pending_.pop_back();
      if (!RunBlock()) return false;
    }
    return true;
  }

 private:
  template <typename... Parts>
  bool Fail(const char* rule, Parts... parts) {
    return context_.FailAt(index_, rule, parts...);
  }

  // A bit for each iterator, then for each silence local. Row 0 is the current state's.
  uint64_t* LiveRow(uint32_t target_number) { return live_.data() + words_ * target_number; }
  bool IsLive(size_t bit) const { return (live_[bit / 64] >> (bit % 64) & 1) != 0; }
  void SetLive(size_t bit, bool live) {
    if (IsLive(bit) == live) return;
    live_[bit / 64] ^= uint64_t{1} << (bit % 64);
    if (bit < func_.iterator_count) live ? ++state_.live_iterators : --state_.live_iterators;
    handler_reached_ = kNoInstr;
  }

  bool RunBlock() {
    const std::array<Effect, kOpCount>& effects = Effects();
    const bool has_silences = !context_.silence_locals.empty();
    state_ = states_[sites_[index_].target_number];
    std::copy_n(LiveRow(sites_[index_].target_number), words_, live_.begin());
    handler_reached_ = kNoInstr;
    while (true) {
      const Instr& instr = func_.code[index_];
      const Effect effect = effects[static_cast<size_t>(instr.op())];
      const bool is_new_edge = sites_[index_].handler != handler_reached_ ||
                               (handler_reached_ == kNoInstr && state_.live_iterators != 0);
      if (is_new_edge && effect.may_throw && !ReachHandler()) return false;
      if (has_silences && !CheckSilencedLocals(instr)) return false;
      if (effect.is_plain) {
        if (!PopValues(effect.pops)) return false;
        state_.depth += effect.pushes;
      } else if (instr.op() == Op::kNullUninit) {
        PushMark(++state_.depth, 'U');
      } else if (instr.info().has(Imm::kCall)) {
        if (!StepCall(instr)) return false;
      } else {
        if (!Step(instr)) return false;
        if (instr.info().is(OpInfo::kTerminal)) return true;
      }
      if (state_.depth > kMaxStackDepth) {
        return Fail("limit", "makes the stack deeper than ", kMaxStackDepth);
      }
      if (sites_[index_ + 1].target_number != Site::kNotATarget) return Reach(index_ + 1, state_);
      ++index_;
    }
  }

  bool ReachHandler() {
    handler_reached_ = sites_[index_].handler;
    if (handler_reached_ == kNoInstr) {
      return state_.live_iterators == 0 ||
             Fail("iterator-unguarded", "may throw inside a loop, so it needs a handler that ",
                  "frees the iterator");
    }
    State thrown = state_;
    thrown.depth = 1;
    thrown.top_mark = 0;
    return Reach(handler_reached_, thrown);
  }

  bool Reach(InstrIndex target, const State& state) {
    const uint32_t number = sites_[target].target_number;
    State& known = states_[number];
    if (!known.is_reached) {
      known = state;
      std::copy_n(live_.begin(), words_, LiveRow(number));
      pending_.push_back(target);
      return true;
    }
    if (known.depth != state.depth) {
      return Fail("stack-mismatch", "leads to a label with a stack depth of ", state.depth,
                  ", where another path has ", known.depth);
    }
    if (!SameMarks(known.top_mark, state.top_mark)) {
      return Fail("stack-mismatch", "leads to a label where another path has uninit markers in ",
                  "other stack slots");
    }
    if (!std::equal(live_.begin(), live_.begin() + words_, LiveRow(number))) {
      return FailOnLiveness(number);
    }
    if (known.is_resumed != state.is_resumed) {
      return Fail("generator", "leads to a label that is both before and after CreateCont");
    }
    if ((state.facts & ~known.facts) != 0) {
      known.facts |= state.facts;
      pending_.push_back(target);
    }
    return true;
  }

  bool FailOnLiveness(uint32_t target_number) {
    size_t bit = 0;
    while (IsLive(bit) == ((LiveRow(target_number)[bit / 64] >> (bit % 64) & 1) != 0)) ++bit;
    if (bit >= func_.iterator_count) {
      return Fail("silence", "leads to a label or handler where errors are silenced on only ",
                  "some paths");
    }
    return Fail("iterator-mismatch", "leads to a label or handler where iterator ", bit,
                " is live on only some paths");
  }

  bool SameMarks(uint32_t a, uint32_t b) const {
    for (; a != b; a = marks_[a].below, b = marks_[b].below) {
      if (marks_[a].height != marks_[b].height || marks_[a].flavor != marks_[b].flavor)
        return false;
    }
    return true;
  }

  bool PopValues(uint32_t count) {
    const Mark& mark = marks_[state_.top_mark];
    if (state_.depth - mark.height < count) return FailToPop(mark.flavor, 'C');
    state_.depth -= count;
    return true;
  }

  // If `found` equals `expected`, the stack has underflowed.
  bool FailToPop(char found, char expected) {
    if (state_.depth == 0 || found == expected) {
      return Fail("stack-underflow", "pops more than the stack holds");
    }
    return Fail("stack-flavor", "needs ", Describe(expected), ", and finds ", Describe(found));
  }

  bool Pop(char expected) {
    const Mark& mark = marks_[state_.top_mark];
    const char found = mark.height == state_.depth ? mark.flavor : 'C';
    if (state_.depth == 0 || (expected != 'X' && expected != found))
      return FailToPop(found, expected);
    if (found != 'C') state_.top_mark = mark.below;
    --state_.depth;
    return true;
  }

  bool PopEach(char expected, uint32_t count) {
    for (; count != 0; --count) {
      if (!Pop(expected)) return false;
    }
    return true;
  }

  bool PopInputs(const Instr& instr) {
    const OpInfo& info = instr.info();
    for (const auto& input : std::views::reverse(info.inputs)) {
      bool popped = false;
      if (input == '?') {
        popped = PopEach('X', instr.count());
      } else if (input == info.variable_input) {
        popped = PopValues(PopCount(context_.pool, func_, instr) - info.fixed_inputs);
      } else {
        popped = Pop(input);
      }
      if (!popped) return false;
    }
    return true;
  }

  // From the top, a call has the cells that name its callee, its arguments, two cells for its
  // frame, and a marker for each inout result.
  bool StepCall(const Instr& instr) {
    const OpInfo& info = instr.info();
    const CallArgs& call = func_.call_of(instr);
    if (!PopValues(info.fixed_inputs - 2 + call.argument_cells()) || !Pop(info.inputs[1]) ||
        !Pop(info.inputs[0]) || !PopEach('U', call.result_count - 1)) {
      return false;
    }
    state_.depth += call.result_count;
    return call.eager_target == kNoInstr || Reach(call.eager_target, state_);
  }

  void PushOutputs(const Instr& instr) {
    state_.depth += instr.info().fixed_outputs;
    if (const char flavor = instr.info().output_mark; flavor != 0) PushMark(state_.depth, flavor);
  }

  void PushMark(uint32_t height, char flavor) {
    Mark& mark = marks_.emplace_back();
    mark.below = state_.top_mark;
    mark.height = height;
    mark.flavor = flavor;
    state_.top_mark = static_cast<uint32_t>(marks_.size() - 1);
  }

  bool CheckSlot(uint32_t slot, bool needs_value) {
    if (slot >= state_.depth) {
      return Fail("stack-slot", "uses stack slot ", slot, ", and the depth is ", state_.depth);
    }
    uint32_t mark = state_.top_mark;
    while (needs_value && marks_[mark].height > state_.depth - slot) mark = marks_[mark].below;
    return !needs_value || marks_[mark].height != state_.depth - slot ||
           Fail("stack-flavor", "needs a value in stack slot ", slot);
  }

  bool CheckSlots(const Instr& instr) {
    const OpInfo& info = instr.info();
    if (info.has(Imm::kKey)) return !instr.key().has_slot() || CheckSlot(instr.key().slot(), true);
    if (!info.has(Imm::kStackSlot)) return true;
    return CheckSlot(instr.stack_slot(), info.is(OpInfo::kMemberBase)) &&
           (!info.has(Imm::kSecondStackSlot) || CheckSlot(instr.second_stack_slot(), true));
  }

  bool Step(const Instr& instr) {
    using enum Op;
    if (!CheckSlots(instr) || !PopInputs(instr)) return false;
    const bool memo_may_miss = instr.op() == kMemoGet || instr.op() == kMemoGetEager;
    if (memo_may_miss && !Reach(instr.label(), state_)) return false;
    PushOutputs(instr);
    switch (instr.op()) {
      case kMemoGet:
        return true;
      case kMemoGetEager:
        return Reach(instr.second_label(), state_);
      case kThis:
      case kCheckThis:
        state_.facts &= ~State::kMayLackThis;
        return true;
      case kBareThis:
        return instr.subop<BareThisOp>() != BareThisOp::kNeverNull || CheckThis();
      case kBaseH:
        return CheckThis();
      case kLIterInit:
      case kLIterNext:
      case kLIterFree:
      case kIterInit:
      case kIterNext:
      case kIterFree:
      case kIterGetKey:
      case kIterGetValue:
      case kIterSetValue:
        return StepIterator(instr);
      case kSilence:
        return StepSilence(instr);
      case kCreateCont:
        if (state_.is_resumed) return Fail("generator", "may run twice");
        state_.is_resumed = true;
        handler_reached_ = kNoInstr;
        [[fallthrough]];
      case kYield:
      case kYieldK:
      case kAwait:
      case kAwaitAll:
      case kAwaitLowPri:
        return CheckLeaving(1);
      case kRetC:
      case kRetCSuspended:
      case kRetM:
        if (state_.live_iterators != 0) return Fail("iterator-leak", "leaves an iterator live");
        return CheckLeaving(0) && CheckSilencesEnded() && (!MayThrow(instr) || ReachHandler());
      case kThrow:
        return CheckSilencesEnded();
      case kEnter:
        if ((state_.facts & State::kInBody) == 0) return Reach(0, state_);
        return Fail("enter", "can be reached from the function's first instruction");
      default: {
        bool reached = true;
        ForEachTarget(func_, instr, [&](InstrIndex to) { reached = reached && Reach(to, state_); });
        return reached;
      }
    }
  }

  bool CheckThis() {
    return (state_.facts & State::kMayLackThis) == 0 ||
           Fail("this", "needs $this, which may be null here");
  }

  // For returning or suspending.
  bool CheckLeaving(uint32_t own_cells) {
    if (state_.depth != own_cells) {
      return Fail("stack-leftover", "needs the stack to be otherwise empty, and its depth is ",
                  state_.depth - own_cells);
    }
    return state_.is_resumed || !func_.flags.has(FuncFlag::kGenerator) ||
           Fail("generator", "comes before the generator's CreateCont");
  }

  bool StepIterator(const Instr& instr) {
    const OpInfo& info = instr.info();
    const bool is_init = info.is(OpInfo::kIterInit);
    const uint32_t iterator = func_.iterator_of(instr);
    if (IsLive(iterator) == is_init) {
      return Fail("iterator-state", "finds iterator ", iterator,
                  is_init ? " already initialized" : " not initialized");
    }
    // The jump edge keeps the iterator's state: it is taken for an empty base, or for a next
    // element.
    const bool jumps = info.has(Imm::kLabel);
    if (jumps && !Reach(instr.label(), state_)) return false;
    if (jumps || info.is(OpInfo::kIterFree)) SetLive(iterator, is_init);
    return true;
  }

  // Absent if no Silence uses the local.
  std::optional<size_t> SilenceBit(LocalId local) const {
    const auto& locals = context_.silence_locals;
    const auto* position = std::ranges::lower_bound(locals, local);
    if (position == locals.end() || *position != local) return std::nullopt;
    return func_.iterator_count + static_cast<size_t>(position - locals.begin());
  }
  bool IsSilenced(LocalId local) const {
    const std::optional<size_t> bit = SilenceBit(local);
    return bit && IsLive(*bit);
  }

  bool StepSilence(const Instr& instr) {
    const bool starts = instr.subop<SilenceOp>() == SilenceOp::kStart;
    if (!starts && !IsSilenced(instr.local())) return Fail("silence", "ends without a start");
    SetLive(SilenceBit(instr.local()).value_or(0), starts);
    return true;
  }

  bool CheckSilencesEnded() {
    const auto& locals = context_.silence_locals;
    const bool is_caught =
        func_.code[index_].op() == Op::kThrow && sites_[index_].handler != kNoInstr;
    return is_caught || std::ranges::none_of(locals, [this](LocalId l) { return IsSilenced(l); }) ||
           Fail("silence", "leaves the function with errors silenced");
  }

  bool CheckSilencedLocals(const Instr& instr) {
    const OpInfo& info = instr.info();
    if (instr.op() == Op::kSilence || info.has(Imm::kAssertedType)) return true;
    const bool touches = (info.has_local() && IsSilenced(instr.local())) ||
                         (info.has(Imm::kLoop) && (IsSilenced(func_.loop_of(instr).key) ||
                                                   IsSilenced(func_.loop_of(instr).value)));
    return !touches || Fail("silence", "uses a local in which Silence keeps its state");
  }

  Context& context_;
  const Func& func_;
  const Site* sites_;
  size_t words_;
  absl::InlinedVector<State, 64> states_;  // Indexed by target number.
  absl::InlinedVector<uint64_t, 64> live_;
  absl::InlinedVector<Mark, 128> marks_ = {Mark{}};
  absl::InlinedVector<InstrIndex, 32> pending_;
  InstrIndex index_ = 0;
  State state_;
  // Avoids revisiting a handler edge while its state is unchanged.
  InstrIndex handler_reached_ = kNoInstr;
};

}  // namespace

bool CheckFlow(Context& context) { return FlowChecker(context).Run(); }

}  // namespace hhfuzz::verifier
