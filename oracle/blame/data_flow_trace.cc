#include "oracle/blame/data_flow_trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "bytecode/analysis/func_list.h"
#include "support/hash.h"

namespace hhfuzz {
namespace {

constexpr size_t kMaxEvents = 1 << 20;
constexpr int kMaxDigestedValues = 64;
constexpr size_t kMaxDigestedBytes = 256;
constexpr int kMaxConditionDepth = 3;

constexpr OpSet kLocalLoads = {Op::kCGetL, Op::kCGetQuietL, Op::kCUGetL, Op::kPushL, Op::kCGetL2};
// Each pushes the one cell that it pops, but for a rare conversion.
constexpr OpSet kIdentities = {Op::kCGetCUNop, Op::kUGetCUNop, Op::kLockObj};

uint64_t DigestName(const String& name) {
  return HashBytes(name.view().substr(0, kMaxDigestedBytes)) + name.view().size();
}

// `budget` bounds both the time and the recursion.
uint64_t DigestValue(const Value& value, int& budget) {
  uint64_t digest = 0;
  if (value.is_array()) {
    const Array& array = value.as_array();
    digest = array.size();
    for (uint32_t at = array.first(); at != array.end() && --budget > 0; at = array.next(at)) {
      digest = MixBits(digest + DigestValue(array.key_at(at), budget));
      digest = MixBits(digest + DigestValue(array.value_at(at), budget));
    }
  } else if (value.is_double()) {
    digest = std::isnan(value.as_double()) ? 1 : std::bit_cast<uint64_t>(value.as_double());
  } else if (value.is_int() || value.is_bool()) {
    digest = value.as_int();
  } else if (value.is_string() || value.is_lazy_class() || value.kind() == Kind::kEnumClassLabel) {
    digest = DigestName(value.as_string());
  } else if (value.is_class()) {
    digest = DigestName(*value.as_class().name);
  } else if (value.is_object() && !value.as_object().cls().is_closure) {
    digest = DigestName(*value.as_object().cls().name);
  }
  return MixBits(digest + kSplitMixIncrement * std::to_underlying(value.kind()));
}

// `provenance` with the digest and the kind of `value`.
TracedValue ReadValue(TracedValue provenance, const Value& value) {
  int budget = kMaxDigestedValues;
  provenance.digest = DigestValue(value, budget);
  provenance.kind = value.kind();
  return provenance;
}

class DataFlowTracer final : public Observer {
 public:
  DataFlowTracer(const Program& program, FuncIndex func)
      : pool_(*program.pool),
        func_index_(func),
        func_(*ListFuncs(program)[func]),
        latest_events_(func_.code.size(), kNoEvent) {}

  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    if (frame.func != func_index_) return true;
    Activation& activation = activations_[frame.locals];
    if (frame.previous == kNoInstr || activation.last == kNoEvent) {
      activation = {.locals = std::vector<TracedValue>(func_.local_count)};
    } else {
      trace[activation.last].next = index;
      ApplyLastEvent(activation);
    }
    activation.stack.resize(frame.stack.size(), {.producer = activation.last});
    activation.last = latest_events_[index] = static_cast<EventIndex>(trace.size());
    trace.push_back({.instr = index});
    ReadOperands(frame, activation, trace.back());
    if (IsConditionalBranch(func_.code[index].op())) {
      MarkTestedLocals(activation.last, FindCondition(trace, func_, activation.last),
                       kMaxConditionDepth, activation);
    }
    return trace.size() < kMaxEvents;
  }

  bool Threw(const FrameView& frame, InstrIndex index) override {
    if (frame.func == func_index_) activations_[frame.locals].has_thrown = true;
    HadEffect(frame.func, index, "");
    return true;
  }

  void HadEffect(FuncIndex func, InstrIndex index, absl::string_view /*effect*/) override {
    if (func == func_index_ && index < latest_events_.size() && latest_events_[index] != kNoEvent) {
      trace[latest_events_[index]].has_effect = true;
    }
  }

  DataFlowTrace trace;

 private:
  // The provenance of each cell and local, as of just before the event `last`.
  struct Activation {
    std::vector<TracedValue> stack;
    std::vector<TracedValue> locals;
    EventIndex last = kNoEvent;
    bool has_thrown = false;
    // What the member sequence in progress has read, and the local that is its base.
    absl::InlinedVector<TracedValue, 2> member_operands;
    LocalId member_base = kNoLocal;
  };

  void ReadOperands(const FrameView& frame, Activation& activation, TraceEvent& event) const {
    const Instr& instr = func_.code[event.instr];
    const OpInfo& info = instr.info();
    const auto read_cell = [&](size_t height) {
      event.operands.push_back(ReadValue(activation.stack[height], frame.stack[height]));
    };
    const auto read_local = [&](LocalId local) {
      event.operands.push_back(ReadValue(activation.locals[local], frame.locals[local]));
      event.operands.back().local = local;
    };
    const size_t depth = frame.stack.size();
    for (size_t i = depth - std::min<size_t>(PopCount(pool_, func_, instr), depth); i < depth;
         ++i) {
      read_cell(i);
    }
    if (instr.op() == Op::kAssertRATStk) read_cell(depth - 1 - instr.stack_slot());
    if (info.has_local() && instr.op() != Op::kSetL && instr.op() != Op::kPopL) {
      read_local(instr.local());
    }
    if (info.has(Imm::kKey) && instr.key().has_local()) read_local(instr.key().local().id);
    if (info.is(OpInfo::kMemberBase)) {
      activation.member_operands = event.operands;
      activation.member_base = info.has_local() ? instr.local() : kNoLocal;
    } else if (info.is(OpInfo::kMemberFinal)) {
      event.operands.insert(event.operands.end(), activation.member_operands.begin(),
                            activation.member_operands.end());
    }
  }

  // Cells that it leaves without a provenance are filled in by the caller.
  void ApplyLastEvent(Activation& activation) const {
    std::vector<TracedValue>& stack = activation.stack;
    const TraceEvent& event = trace[activation.last];
    const Instr& instr = func_.code[event.instr];
    const Op op = instr.op();
    // A write may have changed or copied its base before it throws.
    const bool writes_base = (instr.info().is(OpInfo::kMemberFinal) && op != Op::kQueryM) ||
                             (op == Op::kDim && (instr.subop<MOpMode>() == MOpMode::kDefine ||
                                                 instr.subop<MOpMode>() == MOpMode::kUnset));
    if (writes_base && activation.member_base != kNoLocal)
      activation.locals[activation.member_base] = {.producer = activation.last};
    if (std::exchange(activation.has_thrown, false)) return stack.clear();
    if (kLocalLoads.contains(op)) {
      stack.insert(stack.end() - (op == Op::kCGetL2 ? 1 : 0), event.operands.back());
    } else if (op == Op::kSetL || op == Op::kPopL) {
      activation.locals[instr.local()] = stack.back();
      stack.back().local = instr.local();
      if (op == Op::kPopL) stack.pop_back();
    } else if (op == Op::kDup) {
      stack.push_back(event.operands.back());
    } else if (!kIdentities.contains(op)) {
      stack.resize(stack.size() - std::min<size_t>(PopCount(pool_, func_, instr), stack.size()));
      if (instr.info().is(OpInfo::kWritesLocal))
        activation.locals[instr.local()] = {.producer = activation.last};
    }
  }

  void MarkTestedLocals(EventIndex event, EventIndex test, int depth, Activation& activation) {
    for (const TracedValue& operand : trace[event].operands) {
      if (operand.local != kNoLocal) {
        activation.locals[operand.local].test = test;
      } else if (operand.producer != kNoEvent && depth > 0) {
        MarkTestedLocals(operand.producer, test, depth - 1, activation);
      }
    }
  }

  const Pool& pool_;
  FuncIndex func_index_;
  const Func& func_;
  std::vector<EventIndex> latest_events_;  // By instruction.
  absl::node_hash_map<const Value*, Activation> activations_;
};

}  // namespace

DataFlowTrace TraceDataFlow(Evaluator& evaluator, const Program& program, FuncIndex func,
                            RunOptions options) {
  DataFlowTracer tracer(program, func);
  options.observer = &tracer;
  Outcome outcome;
  evaluator.Run(program, options, outcome);
  DataFlowTrace& trace = tracer.trace;
  // An observer is not told when an instruction ends the run.
  const bool is_aborted = outcome.termination == TerminationReason::kFatalError ||
                          outcome.termination == TerminationReason::kUndefinedBehavior ||
                          outcome.termination == TerminationReason::kUnsupported;
  if (is_aborted && !trace.empty()) trace.back().has_effect = true;
  return std::move(trace);
}

bool IsConditionalBranch(Op op) {
  return op == Op::kJmpZ || op == Op::kJmpNZ || op == Op::kSwitch || op == Op::kSSwitch ||
         InfoOf(op).is(OpInfo::kIterInit) || InfoOf(op).is(OpInfo::kIterNext);
}

EventIndex FindCondition(const DataFlowTrace& trace, const Func& func, EventIndex event) {
  const auto get_op = [&](EventIndex index) { return func.code[trace[index].instr].op(); };
  if (get_op(event) != Op::kJmpZ && get_op(event) != Op::kJmpNZ) return event;
  for (EventIndex user = event; !trace[user].operands.empty();) {
    const TracedValue& operand = trace[user].operands.front();
    if (operand.producer == kNoEvent || (operand.local != kNoLocal && operand.kind != Kind::kBool))
      break;
    user = operand.producer;
    if (get_op(user) != Op::kNot && get_op(user) != Op::kCastBool) return user;
  }
  return event;
}

}  // namespace hhfuzz
