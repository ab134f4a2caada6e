#pragma once

// The abstract interpreter of one function, and all that the rule for an opcode may call on it.
//
// A rule pops its inputs, pushes its results, and says what effects it lacks. Unless the
// instruction is_pure() it is taken to throw and to have effects, so the Mark functions must come
// before SetLocal(). The same rule serves analysis and rewriting: Reduce() fails in analysis, and
// the rule goes on to interpret the instruction as it stands.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "bytecode/ir/semantics.h"
#include "optimizer/cfg/graph.h"
#include "optimizer/claims.h"
#include "optimizer/index/index.h"
#include "optimizer/interp/state.h"
#include "optimizer/rules.h"

namespace hhfuzz::opt {

class Analyzer;
class ConstantFolder;
class Peephole;

enum class Mode : uint8_t {
  kAnalyze,  // The original code, adding to the index's facts and recording its own.
  kInline,   // The original code, for one call. Records nothing.
  // From here on the index is frozen.
  kReanalyze,  // Changed code.
  kRewrite,
  kSpeculate,  // One block, to see where it goes.
};

// The result type and the effects of one operation.
struct Outcome {
  Type type;             // Bottom if it never completes.
  bool is_safe = false;  // It neither throws nor has an effect.
};

// What is known of one call, for analysing the callee again.
struct CallContext {
  // In the order of the callee's parameters. A named one that the call omits is Uninit.
  absl::Span<const Type> arguments;
  Type receiver;  // An object or a class, or Bottom.
  bool stops_at_effects = false;
  const ClassInfo* user = nullptr;  // The class through which a trait's method is called.
};

// A local that reads as null may be unset.
inline Type OrUnset(Type read) { return read.Could(kNull) ? read.Or(kUninit) : read; }

// What the outcome of a test says of up to two values.
struct Test {
  struct Subject {
    Source source;
    Type if_true;
    Type if_false;
  };
  Op op;
  Subject first;
  Subject second;
  bool identical_if_true = false;
  bool identical_if_false = false;
};

// The base of a member sequence, and the path from the location that stores it.
struct MemberBase {
  enum class Root : uint8_t { kElsewhere, kThis, kLocal, kCell, kProperty, kStaticProperty };
  struct Step {
    Type container;
    Type key;
    bool may_be_absent;
  };
  Type type;
  Root root = Root::kElsewhere;
  bool may_be_readonly = false;  // For a local root: a write may not pass through an object.
  uint32_t root_index = 0;       // The root's LocalId, or its stack index from the bottom.
  const String* name = nullptr;  // The root property's name, or null if it is unknown.
  Type owner;                    // The object or the class that has the property.
  std::vector<Step> steps;
};

// Everything that interpreting one instruction may change.
struct InterpSnapshot {
  State state;
  MemberBase base;
  bool stopped = false;
  bool falls_through = true;
  bool may_throw = false;
  bool has_effects = false;
  std::vector<BlockId> successors;

  bool completes() const { return !stopped && falls_through; }
};

class Interp {
 public:
  explicit Interp(Analyzer& analyzer);

  // Driving (driver.cc).

  // `reader` is the function whose analysis this is a part of. `claims` may be null.
  void Start(Mode mode, FuncInfo& info, Graph& graph, StateTable& states, FuncIndex reader,
             FuncClaims* claims = nullptr);
  // The return type, and whether the body is safe. Nothing if an inline analysis exceeded a limit.
  std::optional<Outcome> RunToFixpoint(const CallContext* call = nullptr);
  bool body_has_effects() const { return body_has_effects_; }
  // Needs the states of an analysis of the graph as it is.
  void Rewrite(RewriteController& controller, Peephole& output);
  BlockId Speculate(BlockId from, BlockId block);
  // Single-stepping, which needs the states of an analysis and Mode::kSpeculate. EnterBlock()
  // returns nothing if `block` is unreachable. `node` must be in the block that was entered last.
  std::optional<InterpSnapshot> EnterBlock(BlockId block);
  InterpSnapshot StepFrom(const InterpSnapshot& start, const Node& node);

  // The context of the analysis.

  Analyzer& analyzer() { return analyzer_; }
  TypeContext& types() { return types_; }
  Index& index() { return index_; }
  ConstantFolder& constant_folder() { return constant_folder_; }
  Pool& pool() { return *pool_; }
  const RuntimeOptions& options() const { return *options_; }
  const Semantics& semantics() const { return *semantics_; }
  FuncInfo& info() { return *info_; }
  Func& func() { return *graph_->func; }
  const Faults& faults() const { return types_.faults; }
  const String& string(StringId id) const { return pool_->string(id); }
  FuncIndex reader() const { return reader_; }
  BlockId block() const { return block_; }
  InstrIndex origin() const { return node_->origin; }
  // The late-bound class, marked as such if the scope is known.
  Type late_bound() const { return late_bound_; }

  bool is_rewriting() const { return mode_ == Mode::kRewrite; }
  bool is_frozen() const { return mode_ >= Mode::kReanalyze; }
  // Whether writes to properties, captures and caches are to be added to the index.
  bool records_writes() const { return mode_ == Mode::kAnalyze; }
  // The analysis's outcome for this instruction, which a frozen run reuses.
  Outcome prior() const { return {node_->result.Only(kInitCell), node_->effect_free}; }
  // A fact of the index, on which this analysis then depends.
  Type Read(Fact& fact);

  // The stack. A distance counts from the top.

  uint32_t depth() const { return static_cast<uint32_t>(state_.stack.size()); }
  Slot& slot(uint32_t distance = 0) { return state_.stack[state_.stack.size() - 1 - distance]; }
  Type Top(uint32_t distance = 0) { return slot(distance).type; }
  Type Pop() {
    const Type type = Top();
    state_.stack.pop_back();
    return type;
  }
  void Discard(uint32_t count) {
    state_.stack.erase(state_.stack.end() - count, state_.stack.end());
  }
  // Pushing Bottom is Stop().
  void Push(Type type, Source source = {}) {
    PushWithoutClaim(type, source);
    if (claims_ != nullptr) claims_->AddCell(depth() - 1, type);
  }
  // For a value that is no inference, and so is not worth a claim.
  void PushWithoutClaim(Type type, Source source = {}) {
    Slot& top = state_.stack.emplace_back();
    top.type = type;
    top.source = source;
    if (type.empty()) Stop();
  }
  // Replaces all the instruction's inputs.
  void Finish(Outcome outcome) {
    if (outcome.is_safe) MarkEffectFree();
    Discard(node_->pops);
    Push(outcome.type);
  }
  // Replaces the instruction's inputs by the result of `test`.
  void FinishTest(const Test& test, bool may_be_true, bool may_be_false, bool is_safe);
  // The same, for a test of one value, given the parts of its type that pass and that fail.
  void FinishTest(Source source, Type passing, Type failing, bool is_safe);
  // The test that a cell is the result of, or else the test of whether it is true.
  Test GetTest(const Slot& cell);
  // Changes a cell in place. `cell` counts from the bottom.
  void Overwrite(uint32_t cell, Type type);
  // The local of which a cell is a copy, or kNoLocal.
  LocalId GetSourceLocal(uint32_t distance);
  bool AreIdentical(uint32_t upper_distance, uint32_t lower_distance);

  // Locals.

  Type LocalType(LocalId local) const {
    return state_.Tracks(local) ? state_.locals[local].type : kCell;
  }
  Source GetLocalSource(LocalId local) const {
    return state_.Tracks(local) ? Source{local, state_.locals[local].version} : Source{};
  }
  // `copy_of` holds the same value, and is not unset.
  void SetLocal(LocalId local, Type type, LocalId copy_of = kNoLocal);
  // Narrows `local` to a `type` that holds if the instruction completes.
  void RefineLocal(LocalId local, Type type);
  bool AreEqual(LocalId a, LocalId b) const;
  LocalId LowestEqual(LocalId local) const;
  // Records that the value at `source` is in `type`. False if it cannot be. A source of kCellBelow
  // means the top of the stack.
  bool Narrow(Source source, Type type);
  bool Assume(const Test& test, bool outcome);

  // Effects.

  void MarkNoThrow() { may_throw_ = false; }
  // The instruction cannot throw and affects only this frame, but cannot be removed.
  void MarkLocalEffectsOnly() {
    may_throw_ = false;
    has_effects_ = false;
  }
  void MarkEffectFree() {
    MarkLocalEffectsOnly();
    is_removable_ = true;
  }
  // The instruction never completes.
  void Stop() { stopped_ = true; }
  // The instruction neither completes nor throws: its callee has no effects, and is not yet known
  // to return.
  void Diverge() { stopped_ = diverged_ = true; }

  // Control.

  void JumpTo(BlockId target);
  void DontFallThrough() { falls_through_ = false; }
  // Changes between these two apply only to the jumps between them.
  void BeginEdge();
  void EndEdge();
  void Return(Type type);
  void RecordBranchTest(Op test);
  BlockId fallthrough() const { return graph_->blocks[block_].next; }
  MemberBase& base() { return base_; }

  // Rewrites. Each does nothing and returns false unless this is rewriting and the controller
  // allows `rule`.

  // For a rule that edits the instruction's long immediates itself.
  bool Allow(Rule rule) { return is_rewriting() && controller_->Allow(rule, node_->origin); }
  // Interprets and emits `replacement` in place of the instruction. It also fails if that would add
  // an opcode that the program's instruction set lacks.
  bool Reduce(Rule rule, std::initializer_list<Instr> replacement) {
    return is_rewriting() && ReplaceIfAllowed(rule, replacement);
  }
  // The second half of Reduce(), after Allow().
  void Replace(std::initializer_list<Instr> replacement);
  // Reduce() for the last instruction of a block, which then goes straight to `target`.
  bool ReduceToJump(Rule rule, std::initializer_list<Instr> replacement, BlockId target);
  // The instruction for a constant, if this is rewriting.
  std::optional<Instr> ConstantInstr(Type type);

 private:
  void Enter(const CallContext* call);
  bool PresetLocals(const CallContext* call);
  void LoadBlock(BlockId block);
  void SetFailureSite(FailedCheck& failure, const Node& node) const;
  void RunBlock(BlockId id);
  void RewriteBlock(BlockId id);
  void Step(const Node& node);
  void StepAndRecord(Node& node);
  void StepAndEmit(Node& node);
  bool ReplaceIfAllowed(Rule rule, std::initializer_list<Instr> replacement);
  void Reach(BlockId block, absl::Span<const Slot> stack);
  void ReachHandler();
  void ClaimLocal(LocalId local);
  void ClaimCells(const Node& node);
  void RecordLocalChange();

  Analyzer& analyzer_;
  TypeContext& types_;
  Index& index_;
  ConstantFolder& constant_folder_;

  // State for the current function.
  Pool* pool_ = nullptr;
  const RuntimeOptions* options_ = nullptr;
  const Semantics* semantics_ = nullptr;
  Mode mode_ = Mode::kAnalyze;
  FuncInfo* info_ = nullptr;
  Graph* graph_ = nullptr;
  StateTable* states_ = nullptr;
  FuncIndex reader_ = 0;
  FuncClaims* claims_ = nullptr;
  RewriteController* controller_ = nullptr;
  Peephole* output_ = nullptr;
  Type late_bound_;
  Type returned_;
  bool body_has_effects_ = false;
  std::vector<uint8_t> pending_;  // By block.
  BlockId next_to_scan_ = 0;
  std::vector<BlockId> pending_behind_;  // A heap of those that the scan has already passed.

  // State for the current block.
  BlockId block_ = 0;
  State state_;
  State saved_;
  std::vector<Test> tests_;
  Op branch_test_ = Op::kNop;
  MemberBase base_;
  bool has_handler_ = false;         // The block has a handler, and this is an analysis.
  bool handler_is_current_ = false;  // The handler's entry state includes the current locals.
  bool wrote_local_ = false;
  bool stopped_ = false;
  bool diverged_ = false;
  bool falls_through_ = true;
  std::vector<BlockId> jumps_;  // While speculating.

  // State for the current instruction.
  const Node* node_ = nullptr;
  bool may_throw_ = false;
  bool has_effects_ = false;
  bool is_removable_ = false;
  bool reduced_ = false;
};

}  // namespace hhfuzz::opt
