#include "generators/builder/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "bytecode/ir/semantics.h"

namespace hhfuzz::gen {
namespace {

// Whether `instr` may throw and can have a handler of its own. The most frequent throwing opcodes
// would dominate the selection, so they qualify only if `may_be_common` is true.
bool IsNarrowHandlerCandidate(const Instr& instr, bool may_be_common) {
  const OpInfo& info = instr.info();
  const Op op = instr.op();
  if (info.is(OpInfo::kPure) || info.is(OpInfo::kMemberStep) || info.is(OpInfo::kMemberFinal) ||
      op == Op::kSilence || info.is(OpInfo::kIterFree) || op == Op::kIssetG) {
    return false;
  }
  return may_be_common || (op != Op::kCGetL && op != Op::kFCallFuncD && op != Op::kPrint);
}

}  // namespace

Builder::Builder(GeneratorState& state, PendingFunc& func, Scope scope, const Builder* caller)
    : state(state),
      random(state.random),
      func(func),
      scope(scope),
      caller(caller),
      buffers_(state.function_buffers.AppendSlot()),
      lines_per_instruction_(state.HasFeature(Feature::kLinePerInstruction) ? 1 : 0) {
  func.lines.first = ++state.line;
  buffers_.code.Start(func);
  flow_.is_reachable = true;
  if (caller != nullptr) {
    error_policy = caller->error_policy;
    entry_probability = caller->probability();
    trip_count = caller->trip_count;
    remaining_block_depth = 2;
    catch_percent = 70;
  }
}

Builder::~Builder() {
  if (shared_return_ != kNoInstr) {
    BindLabel(shared_return_);
    EmitReturnInstr(shared_return_count_, VerifyRetKind::kAll);
  }
  if (state.HasFeature(Feature::kNameCollisions)) VaryNameCase();
  func.lines.last = ++state.line;
  buffers_.code.Finish();
  state.function_buffers.RemoveLast();
}

void Builder::VaryNameCase() {
  for (Instr& instr : func.code) {
    if (instr.info().has(Imm::kFuncName) && !state.semantics->function_names_are_case_sensitive)
      instr.set_name(state.MaybeChangeCase(instr.name()));
    if (instr.info().has(Imm::kClassName) && instr.op() != Op::kCreateCl) {
      instr.set_class_name(state.MaybeChangeCase(instr.class_name()));
    }
  }
}

StringId Builder::MaybeChangeFunctionCase(StringId name) {
  const bool may_change =
      !state.semantics->function_names_are_case_sensitive || ShouldInjectFatalError();
  return may_change ? state.MaybeChangeCase(name) : name;
}

Instr& Builder::Emit(Op op) {
  const OpInfo& info = InfoOf(op);
  flow_.stack_depth += info.fixed_outputs - info.fixed_inputs;
  flow_.is_reachable = !info.is(OpInfo::kTerminal);
  ++state.instruction_count;
  state.line += lines_per_instruction_;
  return func.code.emplace_back(op, state.line);
}

Instr& Builder::EmitLocal(Op op, LocalId local) {
  Instr& instr = Emit(op);
  if (InfoOf(op).has(Imm::kNamedLocal)) return instr.set_named_local(func.named(local));
  return instr.set_local(local);
}

Instr& Builder::EmitCall(Op op, const CallArgs& call) {
  flow_.stack_depth += 1 - static_cast<int32_t>(call.argument_cells());
  func.calls.push_back(call);
  Instr& instr = Emit(op).set_call_index(static_cast<uint32_t>(func.calls.size() - 1));
  if (InfoOf(op).has(Imm::kClassHint)) instr.set_class_name(StringId::kEmpty);
  if (call.eager_target != kNoInstr) AddEdge(call.eager_target, 50);
  return instr;
}

void Builder::EmitLibraryCall(absl::string_view name, uint32_t argument_count) {
  EmitCall(Op::kFCallFuncD, {.argument_count = argument_count}).set_name(state.InternName(name));
}

void Builder::EmitMethodCallByName(absl::string_view name, uint32_t argument_count) {
  EmitCall(Op::kFCallObjMethodD, {.argument_count = argument_count})
      .set_name(state.InternName(name));
}

void Builder::EmitSetGlobal() {
  if (state.HasOpcode(Op::kSetG)) {
    Emit(Op::kSetG);
    return;
  }
  const Temporary value(*this);
  EmitLocal(Op::kSetL, value.local());
  Emit(Op::kPopG);
  value.EmitMove();
}

void Builder::EmitReturnOf(uint32_t count, VerifyRetKind kind) {
  EmitIteratorFrees(0, live_iterators);
  if (live_iterators == 0 || kind == VerifyRetKind::kNone) return EmitReturnInstr(count, kind);
  // If the check threw here, a handler in the loop could continue with a freed iterator. So it runs
  // at the end of the function, outside every protected region.
  if (shared_return_ == kNoInstr) shared_return_ = CreateLabel();
  shared_return_count_ = count;
  EmitJump(Op::kJmp, shared_return_);
  flow_.stack_depth -= static_cast<int32_t>(count);
}

void Builder::EmitReturnInstr(uint32_t count, VerifyRetKind kind) {
  (count == 1 ? Emit(Op::kRetC) : EmitPopping(Op::kRetM, count)).set_subop(kind);
}

Label Builder::CreateLabel() {
  if (label_count_ == buffers_.labels.size()) buffers_.labels.emplace_back();
  buffers_.labels[label_count_++].is_reachable = false;
  return buffers_.code.NewLabel();
}

void Builder::EmitJump(Op op, Label target, uint32_t percent) {
  Emit(op).set_label(target);
  AddEdge(target, op == Op::kJmp ? 100 : percent);
}

Instr& Builder::EmitSwitch(Op op, std::vector<SwitchCase> cases) {
  Instr& instr = Emit(op).set_switch_index(static_cast<uint32_t>(func.switches.size()));
  for (size_t i = 0; i < cases.size(); ++i) AddEdge(cases[i].target, 100 / (cases.size() - i));
  func.switches.push_back(std::move(cases));
  return instr;
}

void Builder::EmitLoop(Op op, const LoopArgs& loop, LocalId base, Label target) {
  const auto index = static_cast<uint32_t>(func.loops.size());
  func.loops.push_back(loop);
  Emit(op).set_loop_index(index).set_local(base).set_label(target);
  AddEdge(target, 10);
}

void Builder::EmitLoop(Op op, const Iteration& current, Label target) {
  EmitIteratorAccess(op, current).set_label(target);
  AddEdge(target, 10);
}

void Builder::EmitIteratorFrees(uint32_t first, uint32_t end) {
  const Op op = state.HasOpcode(Op::kIterFree) ? Op::kIterFree : Op::kLIterFree;
  for (uint32_t iterator = end; iterator-- > first;) Emit(op).set_iterator(iterator);
}

void Builder::MergeFlowState(FlowState& into, const FlowState& from) const {
  if (!into.is_reachable) {
    into = from;
    into.is_reachable = true;
    return;
  }
  uint32_t different = 0;
#pragma GCC unroll 10
  for (uint32_t i = 0; i < FlowState::kMaxVariables; ++i) {
    different |= static_cast<uint32_t>(into.variables[i] != from.variables[i]) << i;
  }
  for (; different != 0; different &= different - 1) {
    const int i = std::countr_zero(different);
    into.variables[i] = state.JoinTypes(into.variables[i], from.variables[i]);
  }
  into.certainly_set &= from.certainly_set;
  into.probability = static_cast<uint8_t>(std::min(into.probability + from.probability, 100));
}

void Builder::AddEdge(Label target, uint32_t percent, int32_t extra_cells) {
  if (buffers_.code.is_placed(target)) return;
  const uint8_t before = flow_.probability;
  flow_.probability = static_cast<uint8_t>(before * percent / 100);
  MergeFlowState(buffers_.labels[target], flow_);
  flow_.probability = before - flow_.probability;
  buffers_.labels[target].stack_depth = flow_.stack_depth + extra_cells;
}

void Builder::BindLabel(Label label) {
  buffers_.code.Place(label);
  if (buffers_.labels[label].is_reachable) MergeFlowState(flow_, buffers_.labels[label]);
}

void Builder::BindLoopHeader(Label label) {
  BindLabel(label);
  flow_.certainly_set &= locked_variables;
}

void Builder::BindEntryPoint(Label label, LocalId first_unset) {
  buffers_.code.Place(label);
  for (LocalId i = first_unset; i < variable_count(); ++i) flow_.variables[i] = kUnset;
  flow_.certainly_set = 0;
  flow_.stack_depth = 0;
  flow_.probability = 50;
  flow_.is_reachable = true;
}

Builder::Checkpoint Builder::GetCheckpoint() const {
  return {.begin = static_cast<InstrIndex>(func.code.size()),
          .handler_count = static_cast<uint32_t>(func.handlers.size()),
          .label_count = label_count_,
          .cost = cost(),
          .flow = flow_};
}

void Builder::AddHandler(const Checkpoint& from, Label handler) {
  func.handlers.insert(func.handlers.begin() + from.handler_count,
                       {.begin = from.begin, .end = buffers_.code.next_index(), .target = handler});
  AddHandlerEdge(
      from, handler,
      func.code.back().op() == Op::kThrow ? from.flow.probability : from.flow.probability / 8);
}

void Builder::AddHandlerEdge(const Checkpoint& from, Label handler, uint8_t probability) {
  FlowState& entry = buffers_.labels[handler];
  MergeFlowState(entry, from.flow);
  MergeFlowState(entry, flow_);
  entry.probability = probability;
  entry.certainly_set = 0;
  entry.stack_depth = 1;
}

bool Builder::AddNarrowHandler(const Checkpoint& from, Label handler) {
  constexpr int kMaxAttempts = 12;
  constexpr uint32_t kMaxSpan = 1000;
  const std::vector<Instr>& code = func.code;
  const uint32_t span = std::min(buffers_.code.next_index() - from.begin, kMaxSpan);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const InstrIndex begin = from.begin + random.DrawBelow(span);
    if (!IsNarrowHandlerCandidate(code[begin], attempt >= kMaxAttempts / 2)) continue;
    auto position = func.handlers.begin() + from.handler_count;
    while (position != func.handlers.end() && position->end <= begin) ++position;
    if (position != func.handlers.end() && position->begin <= begin) continue;
    InstrIndex last = begin;
    if (code[begin].info().is(OpInfo::kMemberBase)) {
      while (!code[last].info().is(OpInfo::kMemberFinal)) ++last;
    }
    func.handlers.insert(position, {.begin = begin, .end = last + 1, .target = handler});
    AddHandlerEdge(from, handler, from.flow.probability / 8);
    return true;
  }
  return false;
}

bool Builder::IsRepeatable(const Checkpoint& from) const {
  if (from.label_count != label_count_) return false;
  return std::none_of(func.code.begin() + from.begin, func.code.end(), [&](const Instr& instr) {
    const OpInfo& info = instr.info();
    const bool suspends = info.is(OpInfo::kControlFlow) && !info.has(Imm::kCall);
    const bool needs_set_local = instr.op() == Op::kPushL || instr.op() == Op::kCGetCUNop;
    return needs_set_local || info.is(OpInfo::kTerminal) || suspends;
  });
}

void Builder::EmitCopy(const Checkpoint& from, const Checkpoint& to) {
  buffers_.code.set_line(++state.line);
  for (InstrIndex index = from.begin; index < to.begin; ++index) {
    const Instr original = func.code[index];
    buffers_.code.EmitCopy(func, original).set_line(state.line += lines_per_instruction_);
  }
  state.instruction_count += to.begin - from.begin;
  extra_cost_ += (to.cost - from.cost) - (to.begin - from.begin);
  flow_.stack_depth += to.flow.stack_depth - from.flow.stack_depth;
  flow_.certainly_set = 0;
}

LocalId Builder::AddVariable(Type type) {
  const LocalId local = variable_count();
  func.local_names.push_back(state.names.GetLocalName(local));
  flow_.variables[local] = type;
  visible_ |= GetVariableBit(local);
  next_temporary_ = func.local_count = local + 1;
  return local;
}

LocalId Builder::AddHiddenLocal(absl::string_view name) {
  const LocalId local = AddVariable({});
  func.local_names[local] = state.InternName(name);
  visible_ &= ~GetVariableBit(local);
  return local;
}

void Builder::RecordAssignment(LocalId variable, Type type) {
  [[assume(variable < FlowState::kMaxVariables)]];
  if ((type_pinned_variables & GetVariableBit(variable)) != 0 &&
      !state.IsSubtype(type, GetVariableType(variable)))
    may_throw = true;
  flow_.variables[variable] = type;
  flow_.certainly_set |= GetVariableBit(variable);
  if (type.may_be(kUnset)) flow_.certainly_set &= ~GetVariableBit(variable);
  MarkRecentlyUsed(variable);
}

void Builder::EmitStore(LocalId variable, Type type) {
  if (random.DrawChance(50)) {
    EmitLocal(Op::kPopL, variable);
  } else {
    EmitLocal(Op::kSetL, variable);
    Emit(Op::kPopC);
  }
  RecordAssignment(variable, type);
}

void Builder::MarkRecentlyUsed(LocalId variable) {
  recent_ = {variable, recent_[recent_[0] == variable ? 1 : 0]};
}

// With probability `percent`, returns `variables & preferred` unless that mask is empty. Otherwise
// returns `variables`.
uint32_t Builder::MaybeRestrictMask(uint32_t variables, uint32_t preferred, uint32_t percent) {
  const uint32_t restricted =
      variables & preferred & -static_cast<uint32_t>(random.DrawChance(percent));
  return restricted | (variables & -static_cast<uint32_t>(restricted == 0));
}

LocalId Builder::ChooseVariable(uint32_t variables) {
  if (variables == 0) return kNoLocal;
  const LocalId variable = random.PickSetBit(
      MaybeRestrictMask(variables, 1U << recent_[0] | 1U << recent_[1], recent_variable_percent));
  MarkRecentlyUsed(variable);
  return variable;
}

uint32_t Builder::GetVariablesOfKind(ValueKindMask kinds) const {
  uint32_t variables = 0;
#pragma GCC unroll 10
  for (uint32_t i = 0; i < FlowState::kMaxVariables; ++i) {
    variables |= static_cast<uint32_t>(flow_.variables[i].may_be(kinds)) << i;
  }
  return variables;
}

LocalId Builder::FindVariable(Type expected_type, uint32_t excluded) {
  uint32_t matching = visible_ & ~excluded & ~GetVariablesOfKind(~expected_type.kinds);
  for (uint32_t remaining = expected_type.detail != 0 ? matching : 0; remaining != 0;
       remaining &= remaining - 1) {
    const LocalId variable = std::countr_zero(remaining);
    if (!state.IsSubtype(GetVariableType(variable), expected_type))
      matching &= ~GetVariableBit(variable);
  }
  return ChooseVariable(matching);
}

bool Builder::ShouldReadUnset() {
  const Type last = GetVariableType(recent_[0]);
  return state.ShouldUse(Feature::kUnsetLocals, last.may_be(kUnset) && last.may_be(kAny) ? 75 : 12);
}

LocalId Builder::FindOperand(Type expected_type, uint32_t excluded) {
  if (error_policy == ErrorPolicy::kNoErrors || !ShouldReadUnset())
    return FindVariable(expected_type, excluded);
  const LocalId variable = FindVariable(expected_type.with(kUnset), excluded);
  may_throw |= variable != kNoLocal && GetVariableType(variable).may_be(kUnset);
  return variable;
}

LocalId Builder::ChooseTarget(uint32_t excluded) {
  const uint32_t writable = visible_ & ~(locked_variables | excluded);
  const uint32_t candidates = MaybeRestrictMask(writable, GetVariablesOfKind(kUnset), 70);
  return ChooseVariable(MaybeRestrictMask(candidates, ~type_pinned_variables, 80));
}

LocalId Builder::AllocateTemporary() {
  func.local_count = std::max(func.local_count, next_temporary_ + 1);
  return next_temporary_++;
}

bool Builder::ShouldInjectError(uint32_t rate_multiplier) {
  if (error_policy == ErrorPolicy::kNoErrors) return false;

  if (random.DrawBelow(1000) >= state.errors_per_mille * rate_multiplier) return false;
  may_throw = true;
  return true;
}

bool Builder::ShouldViolatePropertyHint() {
  const int32_t level = state.program->options.check_prop_type_hints;
  return level <= 1   ? ShouldInjectError()
         : level == 2 ? ShouldViolateHint()
                      : ShouldInjectFatalError();
}

bool Builder::IsWithinStepBudget(uint32_t steps) const {
  constexpr uint64_t kMaxRepeatedSteps = 200;
  return uint64_t{steps} * trip_count <= kMaxRepeatedSteps;
}

bool Builder::CanDefineFunction() {
  constexpr uint32_t kMaxNesting = 4;
  return !state.is_over_budget() && state.function_buffers.size() < kMaxNesting &&
         (is_likely() || random.DrawChance(probability() / 3));
}

}  // namespace hhfuzz::gen
