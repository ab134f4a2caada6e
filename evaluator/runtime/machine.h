#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bytecode/values/host.h"
#include "evaluator/evaluator.h"
#include "evaluator/link/definitions.h"

namespace hhfuzz::eval {

// What the interpreter does after an instruction.
class [[nodiscard]] Flow {
 public:
  enum Kind : uint8_t {
    kFailed,  // An exception is pending, or the run has ended.
    kNext,    // Go on to the next instruction.
    kMoved,   // Go on at the pc of the frame that is now on top.
    kLeft,    // The frame that this interpreter was entered for has left its result.
  };
  // NOLINTBEGIN(google-explicit-constructor)
  Flow(Kind kind) : kind_(kind) {}
  Flow(bool succeeded) : kind_(succeeded ? kNext : kFailed) {}
  Flow(Failure /*unused*/) : kind_(kFailed) {}
  // NOLINTEND(google-explicit-constructor)
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// A set of capabilities; see coeffects.h.
using Coeffects = uint16_t;

// The class of an object, or a class itself. Null for any other value.
inline const LinkedClass* LateBoundIn(const Value& context) {
  if (context.is_object()) return &GetLinkedClass(context.as_object());
  return context.is_class() ? &Linked(context.as_class()) : nullptr;
}

// An activation. On the value stack it has two header cells, its locals, its iterators and then
// its evaluation stack.
struct Frame {
  static constexpr int kHeaderCells = 2;

  const LinkedFunc* func;
  Value* locals;
  const Instr* pc;           // Null in a native function, and while the arguments are checked.
  const LinkedClass* scope;  // What `self` means. In a closure, that of its creator.
  InstrIndex previous;
  Coeffects coeffects;
  bool is_entry;         // Native code called it, so leaving it leaves the interpreter.
  bool locks_on_unwind;  // A constructor whose object is finished even by an exception.

  // $this, the late-bound class, or Uninit.
  Value& context() const { return locals[-2]; }
  // Uninit, or the object that this frame is saved in when it suspends.
  Value& resumable() const { return locals[-1]; }
  Value* bottom() const { return locals - kHeaderCells; }
  Value* iterator(uint32_t id) const { return locals + func->decl->local_count + 2 * size_t{id}; }
  Value* stack_base() const { return locals + func->frame_cells; }
  int32_t line() const { return pc != nullptr ? pc->line() : func->decl->lines.last; }
  const Instr* code() const { return func->decl->code.data(); }
  InstrIndex index() const { return static_cast<InstrIndex>(pc - code()); }
  // Whether the frame is reported to an observer.
  bool is_in_program() const { return pc != nullptr && func->index != kLibraryFunc; }

  Object* self() const { return context().is_object() ? &context().as_object() : nullptr; }
  const LinkedClass* late_bound() const { return LateBoundIn(context()); }
};

// `sp` is the top of the frame's evaluation stack.
inline FrameView MakeFrameView(const Frame& frame, const Value* sp) {
  const Value* base = frame.stack_base();
  return {.func = frame.func->index,
          .locals = frame.locals,
          .stack = {base, static_cast<size_t>(sp - base)},
          .self = frame.self(),
          .late_bound = frame.late_bound(),
          .previous = frame.previous};
}

// A member sequence between its instructions.
struct MemberState {
  Value* base = nullptr;
  // The array that `base` points into, if any. It is pinned before any of the program's code runs
  // in the middle of a sequence, so that such code copies the array and cannot free it.
  const Cell* container = nullptr;
  Value pin;
  Value object;                  // The last object whose property or element was the base.
  Value scratch;                 // The base, when that is a temporary.
  bool forbids_objects = false;  // The base was reached through a readonly property or local.
  bool is_shared = false;        // The base lies outside the frame.
  // The declared property that the base is, or lies in, and its storage. Null if there is none.
  const LinkedProperty* property = nullptr;
  const Value* property_value = nullptr;

  void SetTemporary(Value value) {
    scratch = std::move(value);
    base = &scratch;
    container = nullptr;
  }
  [[gnu::always_inline]] void Finish() {
    container = nullptr;
    is_shared = false;
    property = nullptr;
    if (pin.is_counted()) pin = Value();
    if (object.is_counted()) object = Value();
    if (scratch.is_counted()) scratch = Value();
  }
};

// What a run has computed for one class.
struct ClassState {
  bool is_initialized = false;
  bool has_static_values = false;
  bool was_checked_against_parent = false;
  bool has_checked_literals = false;  // The initial values of its instance properties.
  std::vector<Value> static_values;
  std::vector<Value> initial_values;  // Empty unless 86pinit computes some.
  std::vector<Value> constants;       // Uninit until computed, and Failed during the computation.
  Value enum_values;
  Value enum_names;
};

struct ErrorHandler {
  Value callback;
  int64_t severities;
};

// One nested wait for an awaitable, and the work that it may run.
struct WaitContext {
  struct Rescheduled {
    int64_t queue;
    bool is_low_priority;
    int64_t priority;
    uint64_t arrival;
    Value handle;
  };
  int64_t serial;
  bool is_running_low_priority = false;
  std::vector<Value> runnable;
  std::vector<Value> low_priority_runnable;
  std::vector<Rescheduled> rescheduled;  // A heap.
};

// See Host::HelperFrame.
struct HelperCall {
  const Frame* caller;
  absl::string_view function;
};

struct NativeState;  // Defined in natives/native_state.h.

// All mutable state of a run, except its stacks. The member initializers are the initial state.
struct RunState {
  Value exception;  // The pending exception, if any.
  Value globals;
  Value constants;          // A dict of the global constants that code has computed.
  Value memos;              // A dict: the caches of functions and static methods.
  Value method_pointers;    // A dict from a class and a method to their ClsMeth.
  Value recorded_generics;  // A dict from the name of a list of generics to that list.
  Value opaque_values;
  std::array<Value, 3> trivial_handles;  // Those of null, false and true, once they are needed.
  Value implicit_context = Value::Null();
  Value empty_implicit_context;  // The object for a null `implicit_context`, once one is needed.
  Value
      implicit_memo_keys;  // A dict from the serialized contents of a context to its int memo key.
  std::vector<ErrorHandler> error_handlers;
  std::vector<Value> exception_handlers;
  std::vector<Value> shutdown_functions;
  std::vector<WaitContext> wait_contexts;
  std::vector<HelperCall> helper_calls;  // The innermost is last.
  std::shared_ptr<NativeState> natives;  // Null until a native function needs it.
  int64_t wait_serial = 0;
  uint64_t arrivals = 0;
  int64_t error_reporting = 0x10077ff;  // All but E_STRICT, and HHVM's own bit for fatal errors.
  uint32_t objects_made = 0;
  bool is_in_error_handler = false;
  bool has_ended = false;
  bool enforces_coeffects = false;
};

// The state of a run, and the Host that operators and the library see. The evaluator's logic is
// in free functions over it.
class Machine final : public Host {
 public:
  Machine();
  ~Machine();

  void Start(const Program& program, const RunOptions& run_options, Outcome& result);
  // Releases every value of the run.
  void Finish();

  const Pool& pool() const { return definitions.pool(); }
  const String& string(StringId id) const { return pool().string(id); }
  // A static string that lasts for the run.
  const String& Intern(absl::string_view text) { return names_.string(names_.Intern(text)); }
  // A static copy of `value` that lasts for the run, or `value` itself if it is no literal.
  Value MakeStatic(const Value& value) {
    return value.is_counted() && IsLiteral(value) ? names_.MakeStatic(value) : value;
  }
  // A class that the library must have.
  const LinkedClass& SystemClass(absl::string_view name) const {
    return *definitions.library().FindClass(name);
  }
  ClassState& GetState(const LinkedClass& cls) {
    if (cls.id < class_states_.size() && class_states_[cls.id] != nullptr) {
      return *class_states_[cls.id];
    }
    return NewState(cls);
  }
  Value MethodPointer(const LinkedClass& cls, const LinkedFunc& method);

  // The value stack. Cells at `sp` and above hold nothing.
  Value& Top(uint32_t depth = 0) const { return sp[-1 - static_cast<ptrdiff_t>(depth)]; }
  [[gnu::always_inline]] void Push(Value value) { new (sp++) Value(std::move(value)); }
  Value Pop() { return std::move(*--sp); }
  void PopTo(Value* new_top) {
    while (sp != new_top) (--sp)->~Value();
  }
  void Drop(uint32_t count) { PopTo(sp - count); }
  // Pops `count` cells and pushes `result`, unless that is a failure.
  [[nodiscard]] bool Replace(uint32_t count, Value result) {
    if (result.failed()) return false;
    Drop(count);
    Push(std::move(result));
    return true;
  }
  bool HasCapacityFor(size_t cells) const { return cells < static_cast<size_t>(stack_end_ - sp); }
  [[gnu::always_inline]] bool HasCapacityFor(const LinkedFunc& func, const Value* top) const {
    return frame < last_frame_ &&
           func.frame_cells + kMostCellsAboveLocals < static_cast<size_t>(stack_end_ - top);
  }
  bool has_frame() const { return frame->func != nullptr; }

  // These throw an exception or terminate the run.
  Failure ThrowObject(Value exception);
  Failure End(TerminationReason termination, absl::string_view detail = {});
  Failure Unsupported(absl::string_view feature) override {
    return End(TerminationReason::kUnsupported, feature);
  }
  Failure EndInUndefinedBehavior(const Instr& instr, absl::string_view what);
  Failure Overflow();
  // Clears a pending exception. Uninit if the failure was the end of the run.
  Value Catch() { return std::move(state.exception); }

  void NoteUnspecifiedBehavior(UnspecifiedBehavior::Kind kind);

  // For the observer.
  void NoteEffect(absl::string_view effect) const {
    if (run.observer != nullptr) ReportEffect(effect);
  }
  // `holder` is the object's class, or null.
  void NoteProperty(const LinkedProperty& property, const Value& value,
                    const LinkedClass* holder) const {
    if (run.observer != nullptr) ReportPropertyWrite(property, value, holder);
  }

  // Host.
  Failure Exhaust(Resource resource) override;
  bool Raise(Severity severity, absl::string_view message) override;
  Failure Throw(absl::string_view class_name, absl::string_view message) override;
  Failure Fatal(absl::string_view message) override;
  bool Write(absl::string_view output) override;
  bool NoteNanIdentity() override;
  Value Call(const Value& callable, absl::Span<const Value> arguments) override;
  Result<bool> IsCallable(const Value& value) override;
  Result<bool> HasMethod(const ClassRef& cls, absl::string_view name) override;
  Value CallMethod(Object& object, absl::string_view name,
                   absl::Span<const Value> arguments) override;
  Value NewObject(absl::string_view class_name) override;
  Value NewCollection(CollectionType type, Value elements) override;
  Value Properties(const Object& object) override;
  std::optional<DeclaredProperty> DeclaredPropertyAt(const ClassRef& cls, PropertyOrder order,
                                                     uint32_t index) override;

  Value* sp = nullptr;
  Frame* frame = nullptr;  // The top one. The lowest is a sentinel with no function.
  MemberState* member = nullptr;
  Definitions definitions;
  RunState state;
  RunOptions run;
  Outcome* outcome = nullptr;

 private:
  // The verifier bounds the evaluation stack below this.
  static constexpr size_t kMostCellsAboveLocals = size_t{1} << 16;

  void PushHelperFrame(absl::string_view function) override {
    state.helper_calls.push_back({frame, function});
  }
  void PopHelperFrame() override { state.helper_calls.pop_back(); }
  ClassState& NewState(const LinkedClass& cls);
  void ReportEffect(absl::string_view effect) const;
  void ReportPropertyWrite(const LinkedProperty& property, const Value& value,
                           const LinkedClass* holder) const;

  // Raw memory, so that only the pages in use are ever touched.
  std::unique_ptr<std::byte[]> stack_memory_;
  std::unique_ptr<std::byte[]> frame_memory_;
  size_t stack_capacity_ = 0;
  size_t frame_capacity_ = 0;
  Value* stack_end_ = nullptr;
  Frame* last_frame_ = nullptr;
  Pool names_;
  std::vector<ClassState*> class_states_;
  Store<ClassState> state_store_;
  Store<ClsMethRef> method_pointer_store_;
};

}  // namespace hhfuzz::eval
