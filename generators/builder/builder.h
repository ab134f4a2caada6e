#pragma once

#include <cstdint>
#include <vector>

#include "generators/builder/generator_state.h"

namespace hhfuzz::gen {

using Label = FuncBuilder::Label;

// The class context of a function. `cls` is 0 outside a class.
struct Scope {
  ClassIndex cls = 0;
  bool has_this = false;
};

// Which errors the code generators may inject.
enum class ErrorPolicy : uint8_t {
  kNoErrors,          // No injected errors.
  kAllowRecoverable,  // Warnings and exceptions only.
  kAllowFatal,        // Fatal errors too. For code that runs last, or never runs.
};

// An enclosing loop: a target of `break` and `continue`.
struct Loop {
  Label exit;
  Label next;
  uint32_t iterators_outside;
  uint32_t iterators_inside;
  int32_t stack_depth;
  const Loop* outer;
};

// An enclosing foreach loop that reads its elements with IterGetKey and IterGetValue.
struct Iteration {
  IterArgs args;
  LocalId base;
  Type key;
  Type element;
  bool runs_code;  // Whether the base may be an object, whose methods produce the elements.
  const Iteration* outer;
};

// Emits one function. Tracks the stack depth and the inferred types of variables across
// instructions, jumps and handlers, so that code generators do not have to.
class Builder {
 public:
  // The builder's state at one instruction index: the start of a range to protect or to copy.
  struct Checkpoint {
    InstrIndex begin;
    uint32_t handler_count;
    uint32_t label_count;
    uint32_t cost;
    FlowState flow;
  };

  // `caller` is the builder of the function that requested `func`, or null.
  Builder(GeneratorState& state, PendingFunc& func, Scope scope, const Builder* caller);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  // Resolves the labels of `func` and sets its last line.
  ~Builder();

  // Appends an instruction. The returned reference is valid until the next instruction is emitted.
  Instr& Emit(Op op);
  template <typename... Ops>
  void Emit(Op first, Op second, Ops... rest) {
    Emit(first);
    Emit(second, rest...);
  }
  // Appends `op`, which pops `count` cells in addition to its fixed inputs.
  Instr& EmitPopping(Op op, uint32_t count) {
    flow_.stack_depth -= static_cast<int32_t>(count);
    return Emit(op).set_count(count);
  }
  Instr& EmitLocal(Op op, LocalId local);
  Instr& EmitCall(Op op, const CallArgs& call);
  void EmitInt(int64_t value) { Emit(Op::kInt).set_integer(value); }
  void EmitString(StringId text) { Emit(Op::kString).set_name(text); }
  // Pushes the two Uninit cells below the arguments of a call that has no receiver.
  void EmitFrame() { Emit(Op::kNullUninit, Op::kNullUninit); }
  // Each emits a call to `name` with one result and no argument flags.
  void EmitLibraryCall(absl::string_view name, uint32_t argument_count);
  void EmitMethodCallByName(absl::string_view name, uint32_t argument_count);
  // Stores the top of the stack in the global that the cell below names, and leaves the value.
  void EmitSetGlobal();
  // Returns the top `count` cells, and checks the deepest as `kind` says. Without checked returns,
  // `kind` must be kNone. Frees the live iterators.
  void EmitReturnOf(uint32_t count, VerifyRetKind kind = VerifyRetKind::kNone);

  // Control flow.
  Label CreateLabel();
  // For a conditional forward jump, `percent` is the estimated probability that it is taken.
  void EmitJump(Op op, Label target, uint32_t percent = 50);
  Instr& EmitSwitch(Op op, std::vector<SwitchCase> cases);
  void EmitLoop(Op op, const LoopArgs& loop, LocalId base, Label target);
  void EmitLoop(Op op, const Iteration& current, Label target);
  // `op` is IterGetKey, IterGetValue or IterSetValue.
  Instr& EmitIteratorAccess(Op op, const Iteration& current) {
    return EmitLocal(op, current.base).set_iter_args(current.args);
  }
  // Frees the iterators from `first` up to, but excluding, `end`, the innermost first.
  void EmitIteratorFrees(uint32_t first, uint32_t end);
  // Records a control-flow edge to `target` that is taken with probability `percent` and pushes
  // `extra_cells` cells.
  void AddEdge(Label target, uint32_t percent, int32_t extra_cells = 0);
  void BindLabel(Label label);
  // Binds a `label` that is the target of a later back edge, from a jump or an exception.
  void BindLoopHeader(Label label);
  // Binds `label` as a default-value entry point, where the variables from `first_unset` on are
  // unset.
  void BindEntryPoint(Label label, LocalId first_unset);
  bool is_reachable() const { return flow_.is_reachable; }
  int32_t stack_depth() const { return flow_.stack_depth; }

  Checkpoint GetCheckpoint() const;
  // Makes `handler` the exception handler of the code emitted since `from`. The stack must have
  // been empty at `from`.
  void AddHandler(const Checkpoint& from, Label handler);
  // Like AddHandler(), but covers one instruction or member sequence that may throw and that no
  // handler added since `from` covers. Returns false if it finds none.
  bool AddNarrowHandler(const Checkpoint& from, Label handler);
  // Whether the code emitted since `from` is straight-line code that is valid at any later
  // position.
  bool IsRepeatable(const Checkpoint& from) const;
  // Emits a copy of the code between `from` and `to`, which must satisfy IsRepeatable().
  void EmitCopy(const Checkpoint& from, const Checkpoint& to);

  // Adds a variable, that is, a named local. Must not be called after AllocateTemporary().
  LocalId AddVariable(Type type);
  // Adds a named local that FindVariable() and ChooseTarget() never return.
  LocalId AddHiddenLocal(absl::string_view name);
  uint32_t variable_count() const { return static_cast<uint32_t>(func.local_names.size()); }
  Type GetVariableType(LocalId variable) const { return flow_.variables[variable]; }
  bool IsCertainlySet(LocalId variable) const { return (flow_.certainly_set >> variable & 1) != 0; }
  bool IsWritable(LocalId variable) const { return (locked_variables >> variable & 1) == 0; }
  uint32_t GetVariablesOfKind(ValueKindMask kinds) const;
  // Replaces the inferred type of `variable`, without recording a write.
  void RefineType(LocalId variable, Type type) { flow_.variables[variable] = type; }
  // Records that the last instruction wrote a value of `type` to `variable`, or unset it if `type`
  // is kUnset.
  void RecordAssignment(LocalId variable, Type type);
  // Pops the top of the stack into `variable`, with PopL or with SetL and PopC.
  void EmitStore(LocalId variable, Type type);

  // Returns a variable of `expected_type` that is not in the mask `excluded`, preferring recently
  // used variables, or kNoLocal if there is none.
  LocalId FindVariable(Type expected_type, uint32_t excluded = 0);
  LocalId FindWritable(Type expected_type) { return FindVariable(expected_type, locked_variables); }
  // Decides whether the next read uses a variable that may be unset.
  bool ShouldReadUnset();
  // Like FindVariable(), but may return a possibly unset variable, and then sets `may_throw`.
  LocalId FindOperand(Type expected_type, uint32_t excluded = 0);
  // Returns a writable variable that is not in `excluded`, preferring unset variables, or kNoLocal.
  LocalId ChooseTarget(uint32_t excluded = 0);
  void MarkRecentlyUsed(LocalId variable);

  // Allocates an unnamed local. Successive calls return consecutive IDs, which must be released in
  // reverse order.
  LocalId AllocateTemporary();
  void ReleaseTemporary() { --next_temporary_; }

  // Decides whether to inject an error that at worst throws, and sets `may_throw` if so.
  // `rate_multiplier` scales `state.errors_per_mille`.
  bool ShouldInjectError(uint32_t rate_multiplier = 1);
  // Decides whether to pass or return a value that violates a type hint.
  bool ShouldViolateHint() {
    return (state.hint_errors_throw && ShouldInjectError(3)) || ShouldInjectFatalError();
  }
  // Decides whether to store a value of the wrong type, which other code may later pass to a type
  // hint.
  bool ShouldStoreWrongType() {
    return state.hint_errors_throw ? ShouldInjectError() : ShouldInjectFatalError();
  }
  // Decides whether to inject a fatal error.
  bool ShouldInjectFatalError() {
    return error_policy == ErrorPolicy::kAllowFatal && random.DrawChance(22);
  }

  // Decides whether to store a value that violates the hint of a property. The option
  // `check_prop_type_hints` makes that a warning, a recoverable error or a fatal error.
  bool ShouldViolatePropertyHint();
  // Decides whether a function may be called through its name in a string, which may be forbidden.
  bool ShouldAllowCallByName() {
    return state.program->options.forbid_dynamic_calls_to_func < 3 || ShouldInjectError(4);
  }
  // Like GeneratorState::MaybeChangeCase(), which is a fatal error if function names are
  // case-sensitive.
  StringId MaybeChangeFunctionCase(StringId name);

  // The estimated number of evaluator steps for the code emitted so far.
  uint32_t cost() const { return static_cast<uint32_t>(func.code.size()) + extra_cost_; }
  void AddCost(uint32_t steps) { extra_cost_ += steps; }
  bool IsWithinStepBudget(uint32_t steps) const;
  // The estimated probability, in percent, that the current code runs. Generators emit less code
  // where it is low.
  uint32_t probability() const { return entry_probability * flow_.probability / 100; }

  // Whether generators should use only the most recently used variables.
  bool prefers_recent_variables() const { return recent_variable_percent > 90; }
  bool is_likely() const { return probability() > kLikelyProbability; }
  // Whether the size budget, the nesting limit and probability() allow defining another callee.
  bool CanDefineFunction();

  GeneratorState& state;
  DecisionSource& random;
  PendingFunc& func;
  const Scope scope;
  const Builder* const caller;

  // The signature of `func`. Null where `return`, `await` and `yield` are not allowed.
  FunctionInfo* func_info = nullptr;
  const FunctionInfo* overridden = nullptr;  // The method that `parent::` can call, or null.
  // The property that member instructions should access, or null.
  const Member* target_property = nullptr;
  LocalId generics = kNoLocal;
  ErrorPolicy error_policy = ErrorPolicy::kAllowRecoverable;
  // Whether the current statement may throw or raise a warning.
  bool may_throw = false;
  // The probability that a statement that may throw gets its own handler.
  uint32_t catch_percent = 98;
  // Mask of the variables that must not be written. Loop termination and BaseConst depend on it.
  uint32_t locked_variables = 0;
  // Mask of the variables whose types earlier code of an enclosing loop assumes.
  uint32_t type_pinned_variables = 0;
  const Loop* loop = nullptr;
  const Iteration* iteration = nullptr;
  uint32_t live_iterators = 0;
  uint32_t trip_count = 1;  // The estimated execution count of the current code.
  // The probability of preferring the two most recently used variables.
  uint32_t recent_variable_percent = 45;
  // The estimated probability, in percent, that `func` is called.
  uint32_t entry_probability = 100;
  // The probabilities that a new scalar, or a new array key, is opaque: the optimizer knows only
  // its type.
  uint32_t opaque_percent = 0;
  uint32_t opaque_key_percent = 0;
  uint32_t value_depth = 0;  // The nesting depth of PushNewValue() calls.
  uint32_t remaining_expression_depth = 0;
  uint32_t remaining_condition_depth = 3;
  uint32_t remaining_block_depth = 3;

 private:
  static constexpr uint32_t kLikelyProbability = 60;

  void VaryNameCase();
  void EmitReturnInstr(uint32_t count, VerifyRetKind kind);
  void AddHandlerEdge(const Checkpoint& from, Label handler, uint8_t probability);
  void MergeFlowState(FlowState& into, const FlowState& from) const;
  uint32_t MaybeRestrictMask(uint32_t variables, uint32_t preferred, uint32_t percent);
  LocalId ChooseVariable(uint32_t variables);

  GeneratorState::FunctionBuffers& buffers_;
  FlowState flow_;
  int32_t lines_per_instruction_;

  // The target of checked returns from inside iterator loops, and the number of cells they return.
  Label shared_return_ = kNoInstr;
  uint32_t shared_return_count_ = 0;

  uint32_t label_count_ = 0;
  uint32_t visible_ = 0;
  std::array<LocalId, 2> recent_{};
  LocalId next_temporary_ = 0;
  uint32_t extra_cost_ = 0;
};

class Temporary {
 public:
  explicit Temporary(Builder& b) : builder_(b), local_(b.AllocateTemporary()) {}
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() { builder_.ReleaseTemporary(); }

  LocalId local() const { return local_; }
  void EmitStore() const { builder_.EmitLocal(Op::kPopL, local_); }
  void EmitLoad() const { builder_.EmitLocal(Op::kCGetL, local_); }
  // Emits PushL, which unsets the local. Every path to this point must call EmitStore() first.
  void EmitMove() const { builder_.EmitLocal(Op::kPushL, local_); }

 private:
  Builder& builder_;
  LocalId local_;
};

// Assigns `value` to `variable`, and restores the previous value at the end of the C++ scope.
template <typename T>
class ScopedOverride {
 public:
  ScopedOverride(T& variable, std::type_identity_t<T> value)
      : variable_(variable), saved_value_(variable) {
    variable = value;
  }
  ScopedOverride(const ScopedOverride&) = delete;
  ScopedOverride& operator=(const ScopedOverride&) = delete;
  ~ScopedOverride() { variable_ = saved_value_; }

 private:
  T& variable_;
  T saved_value_;
};

// Returns the bit of `local` in a variable mask, or 0 if `local` is kNoLocal or at least
// kMaxVariables.
inline uint32_t GetVariableBit(LocalId local) {
  return local < FlowState::kMaxVariables ? 1U << local : 0;
}

}  // namespace hhfuzz::gen
