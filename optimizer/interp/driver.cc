// Runs the rules over a function: to a fixpoint, or once more to rewrite it.

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "bytecode/verifier/verifier.h"
#include "optimizer/cfg/local_uses.h"
#include "optimizer/cfg/stack_uses.h"
#include "optimizer/faults/interp_faults.h"
#include "optimizer/interp/analyzer.h"
#include "optimizer/interp/interp.h"
#include "optimizer/interp/opcodes/rules_by_opcode.h"
#include "optimizer/interp/peephole/peephole.h"
#include "optimizer/interp/recording.h"
#include "optimizer/types/arrays.h"

namespace hhfuzz::opt {
namespace {

using OpcodeRule = void (*)(Interp& in, const Instr& instr);

constexpr OpcodeRule RuleFor(Op op) {
  switch (op) {  // NOLINTBEGIN(bugprone-branch-clone)
#define HH_INTERP(opcode, rule) \
  case Op::k##opcode:           \
    return rule;
#include "optimizer/interp/opcodes/opcodes.def"
#undef HH_INTERP
  }  // NOLINTEND(bugprone-branch-clone)
  return nullptr;
}

constexpr auto kOpcodeRules = [] {
  std::array<OpcodeRule, kOpCount> rules{};
  for (size_t op = 0; op < rules.size(); ++op) rules[op] = RuleFor(static_cast<Op>(op));
  return rules;
}();

// Each block stores a state, so a function with many blocks tracks fewer locals and cells.
void ResetStates(const Graph& graph, StateTable& states) {
  constexpr uint32_t kMinLocals = 24;
  constexpr uint32_t kMaxLocals = 256;
  constexpr uint32_t kMinCells = 8;
  const auto slots_per_block =
      static_cast<uint32_t>((4 * graph.nodes.size() + 16384) / graph.blocks.size());
  states.Reset(
      graph.blocks.size(),
      std::min(graph.func->local_count, std::clamp(slots_per_block, kMinLocals, kMaxLocals)),
      std::max(slots_per_block, kMinCells));
}

// Rules index cells from the deepest tracked one, and claims from the bottom of the stack.
void RenumberCells(absl::Span<Claim> claims, uint32_t untracked_cells) {
  for (Claim& claim : claims) {
    if (claim.is_about_cell()) claim.index += untracked_cells;
  }
}

Type GetLateBoundClass(TypeContext& context, const FuncInfo& info, const CallContext* call) {
  if (info.scope.cls == nullptr) return kCls;
  Type cls = Type::SubclassOf(kCls, *info.scope.cls);
  if (call != nullptr && call->receiver.has_class() && !info.is_created) {
    const Type narrowed = Intersection(context, cls, AsClass(call->receiver));
    if (!narrowed.empty()) cls = narrowed;
  }
  return cls.WithThis(true);
}

// What a variadic parameter holds.
Type GetVariadicType(TypeContext& context, const FuncInfo& info, const CallContext* call) {
  if (call == nullptr) return kVec;
  if (call->arguments.size() <= info.fixed_params) return Type(kEmptyVec).WithIrregular(false);
  return MakeTuple(context, kFilledVec, call->arguments.subspan(info.fixed_params));
}

void CheckDepth(const Func& func, const Node& node, uint32_t depth) {
  const uint32_t addressed = node.instr.op() == Op::kFCallCtor ? 0 : AddressedCells(func, node);
  Check(depth >= std::max(node.pops, addressed), "stack-underflow");
}

bool UsesPrior(const Instr& instr) {
  static constexpr OpSet kClassConstantReads{Op::kClsCns, Op::kClsCnsL, Op::kClsCnsD};
  return instr.info().has(Imm::kCall) || kClassConstantReads.contains(instr.op());
}

}  // namespace

Interp::Interp(Analyzer& analyzer)
    : analyzer_(analyzer),
      types_(analyzer.types()),
      index_(analyzer.index()),
      constant_folder_(analyzer.constant_folder()) {}

void Interp::Start(Mode mode, FuncInfo& info, Graph& graph, StateTable& states, FuncIndex reader,
                   FuncClaims* claims) {
  pool_ = &analyzer_.pool();
  options_ = &analyzer_.options();
  semantics_ = &analyzer_.semantics();
  mode_ = mode;
  info_ = &info;
  graph_ = &graph;
  states_ = &states;
  reader_ = reader;
  claims_ = claims;
  late_bound_ = GetLateBoundClass(types_, info, nullptr);
}

bool Interp::PresetLocals(const CallContext* call) {
  state_.stack.clear();
  state_.untracked_cells = 0;
  state_.locals.clear();
  for (LocalId local = 0; local < states_->local_count(); ++local) {
    state_.locals.push_back({kUninit, local, 0});
  }
  const auto preset = [this](LocalId local, Type type) {
    if (state_.Tracks(local)) state_.locals[local].type = type;
    return !type.empty();
  };
  const LocalId first_capture = CountPresetLocals(*pool_, *info_->decl, 0);
  for (LocalId local = info_->fixed_params; local < first_capture; ++local) {
    preset(local, local < info_->params.size() ? GetVariadicType(types_, *info_, call) : kCell);
  }
  for (LocalId i = 0; i < info_->captures.size(); ++i) {
    if (!preset(first_capture + i, Read(info_->captures[i]))) return false;
  }
  if (call != nullptr) late_bound_ = GetLateBoundClass(types_, *info_, call);
  return true;
}

// Parameters are set one by one, since each default-value entry has those before it. A named one
// that the call omits is unset. If all positional arguments are passed, such a call starts at the
// first named parameter that has a default value.
void Interp::Enter(const CallContext* call) {
  if (!PresetLocals(call)) return;
  const std::vector<Param>& params = func().params;
  bool may_omit_named = false;
  bool must_omit_named = false;
  for (LocalId local = 0; local < info_->fixed_params; ++local) {
    const bool is_missing = call != nullptr && local == call->arguments.size();
    if (local >= info_->required_params && (call == nullptr || is_missing)) {
      JumpTo(params[local].default_entry);
    }
    if (is_missing) return;
    const bool is_omissible = params[local].is_named && params[local].default_entry != kNoInstr;
    const Type passed = call != nullptr ? call->arguments[local] : is_omissible ? kCell : kInitCell;
    Type checked = info_->params[local].GetCheckedType(types_, passed.Without(kUninit));
    if (is_omissible && passed.Could(kUninit)) {
      may_omit_named = true;
      must_omit_named = must_omit_named || checked.empty();
      checked = checked.Or(kUninit);
    }
    if (checked.empty()) return;
    if (state_.Tracks(local)) state_.locals[local].type = checked;
  }
  if (may_omit_named) {
    const auto has_default = [](const Param& param) { return param.default_entry != kNoInstr; };
    JumpTo(std::ranges::find_if(params, has_default)->default_entry);
    if (must_omit_named) return;
    for (LocalId local = 0; local < info_->named_params && state_.Tracks(local); ++local) {
      state_.locals[local].type = state_.locals[local].type.Without(kUninit);
    }
  }
  JumpTo(0);
}

std::optional<Outcome> Interp::RunToFixpoint(const CallContext* call) {
  const size_t block_count = graph_->blocks.size();
  ResetStates(*graph_, *states_);
  pending_.assign(block_count, 0);
  pending_behind_.clear();
  next_to_scan_ = 0;
  returned_ = kBottom;
  body_has_effects_ = false;
  Enter(call);
  // The compiler's order of blocks is nearly topological, and reaches a loop's fixpoint before its
  // exit.
  while (next_to_scan_ < block_count || !pending_behind_.empty()) {
    BlockId block = next_to_scan_;
    if (pending_behind_.empty()) {
      if (pending_[next_to_scan_++] == 0) continue;
    } else {
      std::pop_heap(pending_behind_.begin(), pending_behind_.end(), std::greater<>());
      block = pending_behind_.back();
      pending_behind_.pop_back();
    }
    pending_[block] = 0;
    states_->CountVisit(block);
    const auto steps = static_cast<int64_t>(graph_->code(block).size()) + 1;
    types_.fuel.Burn(steps, "analysis-fuel");
    if (call != nullptr && !analyzer_.MayInline(steps)) return std::nullopt;
    RunBlock(block);
    if (call != nullptr && call->stops_at_effects && body_has_effects_) return std::nullopt;
  }
  if (mode_ != Mode::kInline) {
    for (BlockId id = 0; id < block_count; ++id)
      graph_->blocks[id].reachable = states_->is_reached(id);
  }
  return Outcome{returned_, !body_has_effects_ && !returned_.empty()};
}

void Interp::LoadBlock(BlockId block) {
  block_ = block;
  states_->Load(block, state_);
  if (states_->has_untracked_cells()) state_.RestoreUntrackedCells(func(), graph_->code(block));
  tests_.clear();
  branch_test_ = Op::kNop;
  has_handler_ = mode_ < Mode::kRewrite && graph_->blocks[block].handler != kNoBlock;
  handler_is_current_ = !has_handler_;
  stopped_ = diverged_ = false;
  falls_through_ = true;
}

[[gnu::always_inline]] inline void Interp::Step(const Node& node) {
  node_ = &node;
  const bool is_pure = node.instr.is_pure();
  may_throw_ = has_effects_ = !is_pure;
  is_removable_ = is_pure;
  reduced_ = false;
  const size_t expected_depth = state_.stack.size() - node.pops + node.pushes;
  kOpcodeRules[static_cast<size_t>(node.instr.op())](*this, node.instr);
  if (reduced_) return;
  if (stopped_) {
    may_throw_ = MayThrow(node.instr);
    has_effects_ = !diverged_;
    is_removable_ = false;
  } else {
    Check(state_.stack.size() == expected_depth || !falls_through_, "stack-effect");
  }
  if (!handler_is_current_ && may_throw_) ReachHandler();
  body_has_effects_ |= has_effects_;
}

std::optional<InterpSnapshot> Interp::EnterBlock(BlockId block) {
  if (!states_->is_reached(block)) return std::nullopt;
  LoadBlock(block);
  return InterpSnapshot{.state = state_, .base = base_};
}

InterpSnapshot Interp::StepFrom(const InterpSnapshot& start, const Node& node) {
  state_ = start.state;
  base_ = start.base;
  stopped_ = diverged_ = false;
  falls_through_ = true;
  jumps_.clear();
  Step(node);
  if (!stopped_ && falls_through_) jumps_.push_back(fallthrough());
  return {state_, base_, stopped_, falls_through_, may_throw_, has_effects_, jumps_};
}

// What Push() has not claimed: a base that was changed in place, and where the top cell came from.
[[gnu::always_inline]] inline void Interp::ClaimCells(const Node& node) {
  if (node.instr.info().is(OpInfo::kMemberFinal) && base_.root == MemberBase::Root::kCell &&
      base_.root_index + node.pushes < depth()) {
    const Slot& base = state_.stack[base_.root_index];
    claims_->AddCell(base_.root_index, base.type);
    if (state_.IsCurrent(base.source)) ClaimSource(*claims_, base_.root_index, base.source.local);
  }
  if (node.pushes == 0 || slot().source.local == kNoLocal) return;
  const Op op = node.instr.op();
  // That a read gives a copy is no inference.
  if (op == Op::kCGetL || op == Op::kCGetQuietL) return;
  const Source source = slot().source;
  if (source.local == Source::kCellBelow || state_.IsCurrent(source)) {
    ClaimSource(*claims_, depth() - 1, source.local);
  }
}

[[gnu::always_inline]] inline void Interp::StepAndRecord(Node& node) {
  const size_t first_claim = claims_ != nullptr ? claims_->claims.size() : 0;
  // Without a branch, which the mix of opcodes would make unpredictable.
  static constexpr Local kUntracked{kCell, 0, 0};
  const size_t tracked = node.instr.info().has_local() ? state_.locals.size() : 0;
  node.local =
      (node.instr.local() < tracked ? state_.locals.data() + node.instr.local() : &kUntracked)
          ->type;
  if (claims_ != nullptr) claims_->sites[node.origin].operands = HashOperands(node, state_, base_);
  Step(node);
  // A visit before the fixpoint must not replace what a later one takes from prior().
  if (reduced_ || (mode_ == Mode::kReanalyze && UsesPrior(node.instr))) return;
  node.may_throw = may_throw_;
  node.effect_free = is_removable_;
  if (node.pushes != 0) node.result = stopped_ || !falls_through_ ? kBottom : Top();
  if (claims_ == nullptr) return;
  claims_->sites[node.origin].cannot_throw = !may_throw_;
  claims_->sites[node.origin].effect_free = !has_effects_;
  const bool ends_block = node.origin + 1 == graph_->blocks[block_].origin_end;
  if (stopped_ || (ends_block && (fallthrough() == kNoBlock || HasTargets(func(), node.instr)))) {
    claims_->claims.resize(first_claim);
    return;
  }
  ClaimCells(node);
  if (state_.untracked_cells != 0) {
    RenumberCells(absl::MakeSpan(claims_->claims).subspan(first_claim), state_.untracked_cells);
  }
  if (ends_block) {
    Site& site = claims_->sites[node.origin];
    site.first_result_claim = static_cast<uint32_t>(first_claim);
    site.result_claim_count = static_cast<uint16_t>(claims_->claims.size() - first_claim);
    return;
  }
  Site& next = claims_->sites[node.origin + 1];
  next.reachable = true;
  next.first_claim = static_cast<uint32_t>(first_claim);
  next.claim_count = static_cast<uint32_t>(claims_->claims.size() - first_claim);
}

// Sets the site of `failure`, unless a nested analysis has already set it.
void Interp::SetFailureSite(FailedCheck& failure, const Node& node) const {
  if (failure.site) return;
  failure.site = {info_->number, node.origin};
  const bool tests = IsConditionalJump(node.instr.op()) && branch_test_ != Op::kNop;
  failure.op = tests ? branch_test_ : node.instr.op();
}

void Interp::RunBlock(BlockId id) {
  LoadBlock(id);
  const Block& block = graph_->blocks[id];
  for (Node& node : graph_->code(id)) {
    // Only the original code has been verified.
    if (mode_ == Mode::kReanalyze) CheckDepth(func(), node, depth());
    try {
      mode_ == Mode::kInline ? Step(node) : StepAndRecord(node);
    } catch (FailedCheck& failure) {
      SetFailureSite(failure, node);
      throw;
    }
    if (stopped_) return;
  }
  if (falls_through_ && block.next != kNoBlock) JumpTo(block.next);
}

void Interp::Reach(BlockId block, absl::Span<const Slot> stack) {
  if (mode_ >= Mode::kRewrite || !states_->Merge(types_, block, state_, stack)) return;
  if (std::exchange(pending_[block], 1) != 0 || block >= next_to_scan_) return;
  pending_behind_.push_back(block);
  std::push_heap(pending_behind_.begin(), pending_behind_.end(), std::greater<>());
}

void Interp::JumpTo(BlockId target) {
  if (mode_ == Mode::kSpeculate) jumps_.push_back(target);
  Reach(target, state_.stack);
}

void Interp::ReachHandler() {
  if (std::exchange(handler_is_current_, true)) return;
  const Slot exception{analyzer_.throwable()};
  Reach(graph_->blocks[block_].handler, {&exception, 1});
}

void Interp::Rewrite(RewriteController& controller, Peephole& output) {
  controller_ = &controller;
  output_ = &output;
  output.Start(*graph_, controller);
  for (BlockId id = 0; id < graph_->blocks.size(); ++id) RewriteBlock(id);
  output.Finish();
}

void Interp::RewriteBlock(BlockId id) {
  Block& block = graph_->blocks[id];
  const absl::Span<Node> code = graph_->code(id);
  output_->BeginBlock();
  stopped_ = !states_->is_reached(id);
  if (!stopped_) LoadBlock(id);
  for (size_t i = 0; i < code.size(); ++i) {
    const bool was_stopped = stopped_;
    try {
      StepAndEmit(code[i]);
    } catch (FailedCheck& failure) {
      SetFailureSite(failure, code[i]);
      throw;
    }
    if (stopped_ == was_stopped) continue;
    const Instr& last = output_->last().instr;
    if (HH_FAULT(faults(), AssertionsWalkDeadCode) && last.info().has(Imm::kCall)) {
      seeded::WalkDeadCode(*this, code.subspan(i + 1));
    }
    const bool is_cut = last.info().is(OpInfo::kTerminal) || HasTargets(func(), last) ||
                        (i + 1 < code.size() && code[i + 1].instr.op() == Op::kStaticAnalysisError);
    if (!is_cut && controller_->Allow(Rule::kCutUnreachable, code[i].origin)) {
      output_->Copy(graph_->MakeNode(Instr(Op::kStaticAnalysisError, last.line()), code[i].origin));
      block.next = kNoBlock;
      break;
    }
  }
  output_->EndBlock(block);
}

void Interp::StepAndEmit(Node& node) {
  if (stopped_) return output_->Copy(graph_->MakeNode(node.instr, node.origin));
  StepAndRecord(node);
  if (!reduced_) output_->Append(node);
}

bool Interp::ReplaceIfAllowed(Rule rule, std::initializer_list<Instr> replacement) {
  const auto may_be_added = [this](const Instr& instr) {
    return instr.op() == node_->instr.op() ||
           instr.info().versions.contains(semantics_->instruction_set);
  };
  if (!std::ranges::all_of(replacement, may_be_added) || !Allow(rule)) return false;
  Replace(replacement);
  return true;
}

void Interp::Replace(std::initializer_list<Instr> replacement) {
  const Node& original = *node_;
  for (Instr instr : replacement) {
    Node node = graph_->MakeNode(instr.set_line(original.instr.line()), original.origin);
    // What replaces an instruction and gives its result has its prior().
    if (node.pushes != 0) {
      node.result = original.result;
      node.effect_free = original.effect_free;
    }
    StepAndEmit(node);
  }
  node_ = &original;
  reduced_ = true;
}

bool Interp::ReduceToJump(Rule rule, std::initializer_list<Instr> replacement, BlockId target) {
  if (!Reduce(rule, replacement)) return false;
  graph_->blocks[block_].next = target;
  return true;
}

BlockId Interp::Speculate(BlockId from, BlockId block) {
  if (!states_->is_reached(from)) return kNoBlock;
  LoadBlock(from);
  for (const Node& node : graph_->code(from)) {
    Step(node);
    if (stopped_ || !falls_through_) return kNoBlock;
  }
  block_ = block;
  if (states_->has_untracked_cells()) state_.RestoreUntrackedCells(func(), graph_->code(block));
  jumps_.clear();
  wrote_local_ = false;
  for (const Node& node : graph_->code(block)) {
    Step(node);
    if (!is_removable_ || wrote_local_) return kNoBlock;
  }
  if (falls_through_ && fallthrough() != kNoBlock) jumps_.push_back(fallthrough());
  return jumps_.size() == 1 ? jumps_[0] : kNoBlock;
}

}  // namespace hhfuzz::opt
