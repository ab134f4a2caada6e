#include "evaluator/runtime/machine.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "evaluator/natives/output_buffers.h"
#include "evaluator/runtime/callables.h"
#include "evaluator/runtime/calls.h"
#include "evaluator/runtime/coeffects.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/objects.h"
#include "evaluator/runtime/php_errors.h"

namespace hhfuzz::eval {
namespace {

constexpr size_t kStackCells = size_t{1} << 22;

template <typename T>
T* EnsureCapacity(std::unique_ptr<std::byte[]>& memory, size_t& capacity,
                  size_t required_capacity) {
  if (capacity < required_capacity) {
    memory.reset(
        new std::byte[required_capacity * sizeof(T)]);  // Unlike make_unique, leaves it untouched.
    capacity = required_capacity;
  }
  return reinterpret_cast<T*>(memory.get());
}

// Returns who provides the coeffects when the runtime calls `method_name` on behalf of `current`,
// which may be null. HHVM's C++ code provides the defaults, with few exceptions.
Caller GetMethodCaller(const LinkedFunc* current, absl::string_view method_name) {
  if (method_name == "getIterator" || method_name == "__toString") return Caller::kCurrentFrame;
  if (current == nullptr || !current->unit->is_library) return Caller::kRuntime;
  if (current->native == nullptr || current->native->is_hack || current->cls != nullptr)
    return Caller::kCurrentFrame;
  const bool is_serialization_hook =
      absl::StartsWith(method_name, "__") || method_name == "jsonSerialize";
  return is_serialization_hook && absl::EndsWith(current->name->view(), "_pure")
             ? Caller::kPureRuntime
             : Caller::kRuntime;
}

}  // namespace

Machine::Machine() = default;
Machine::~Machine() = default;

void Machine::Start(const Program& program, const RunOptions& run_options, Outcome& result) {
  run = run_options;
  outcome = &result;
  set_options(program.options);
  set_semantics(*program.semantics);
  heap().Reset(run.budgets.memory_bytes, run.budgets.steps);
  definitions.Start(program);
  state.enforces_coeffects = EnforcesCoeffects(program.options);

  sp = EnsureCapacity<Value>(stack_memory_, stack_capacity_, kStackCells);
  stack_end_ = sp + kStackCells;
  const size_t depth = std::clamp<size_t>(run.budgets.call_depth, 1, kStackCells);
  frame = new (EnsureCapacity<Frame>(frame_memory_, frame_capacity_, depth + 1)) Frame{};
  last_frame_ = frame + depth;
}

void Machine::Finish() {
  outcome->steps = run.budgets.steps - std::max<int64_t>(heap().steps_left(), 0);
  state = RunState();
  class_states_.clear();
  state_store_.Clear();
  method_pointer_store_.Clear();
  names_.Reset();
  heap().Reset();
}

ClassState& Machine::NewState(const LinkedClass& cls) {
  if (class_states_.size() <= cls.id) class_states_.resize(cls.id + 1);
  return *(class_states_[cls.id] = &state_store_.Add());
}

Value Machine::MethodPointer(const LinkedClass& cls, const LinkedFunc& method) {
  Value& known = state.method_pointers;
  if (known.is_uninit()) known = Array::New(heap(), Kind::kDict);
  const Value key = Value::Int(int64_t{cls.id} << 32 | method.id);
  if (const Value* pointer = known.as_array().Find(key)) return *pointer;
  Value pointer = Value::ClsMeth(method_pointer_store_.Add() = {&cls, &method});
  Array::Set(heap(), known, key, pointer);
  return pointer;
}

Failure Machine::ThrowObject(Value exception) {
  state.exception = std::move(exception);
  return {};
}

Failure Machine::End(TerminationReason termination, absl::string_view detail) {
  state.exception = Value();
  if (!state.has_ended) {
    state.has_ended = true;
    outcome->termination = termination;
    outcome->detail.assign(detail.data(), detail.size());
  }
  return {};
}

Failure Machine::EndInUndefinedBehavior(const Instr& instr, absl::string_view what) {
  return End(TerminationReason::kUndefinedBehavior, absl::StrCat(NameOf(instr.op()), ": ", what));
}

Failure Machine::Overflow() {
  // The run ends first, since this message is no effect of the program's.
  (void)End(TerminationReason::kDepthBudget);
  outcome->exit_status = kFatalExitStatus;
  (void)PrintDiagnostic(*this, Severity::kError, "Stack overflow", GetCurrentLocation(*this));
  return {};
}

void Machine::ReportEffect(absl::string_view effect) const {
  constexpr int kMostFrames = 8;
  if (state.has_ended) return;
  for (const Frame* at = frame; at->func != nullptr && frame - at < kMostFrames; --at) {
    if (at->is_in_program()) run.observer->HadEffect(at->func->index, at->index(), effect);
  }
}

void Machine::ReportPropertyWrite(const LinkedProperty& property, const Value& value,
                                  const LinkedClass* holder) const {
  if (!frame->is_in_program()) return;
  run.observer->WroteProperty(frame->func->index, frame->index(),
                              {*property.cls->decl, *property.name, value, holder});
}

Failure Machine::Exhaust(Resource resource) {
  if (resource == Resource::kNesting) return Overflow();
  const bool is_memory = resource == Resource::kMemory || heap().out_of_memory();
  return End(is_memory ? TerminationReason::kMemoryBudget : TerminationReason::kStepBudget);
}

bool Machine::Raise(Severity severity, absl::string_view message) {
  return RaiseIn(*this, frame, severity, message);
}

Failure Machine::Throw(absl::string_view class_name, absl::string_view message) {
  if (IsLoweredFromPhp(*this) && TranslatePhpError(*this, message).failed()) return {};
  HH_TRY(text, NewString(message));
  HH_TRY(exception, NewObject(class_name));
  ThrowableProperty(exception.as_object(), "message") = std::move(text);
  return ThrowObject(std::move(exception));
}

Failure Machine::Fatal(absl::string_view message) {
  return FatalAt(*this, message, GetCurrentLocation(*this));
}

bool Machine::Write(absl::string_view output) { return WriteBuffered(*this, output); }

bool Machine::NoteNanIdentity() {
  NoteUnspecifiedBehavior(UnspecifiedBehavior::Kind::kNanIdentity);
  return true;
}

void Machine::NoteUnspecifiedBehavior(UnspecifiedBehavior::Kind kind) {
  if (outcome->unspecified) return;
  outcome->unspecified = {.kind = kind, .output_size = outcome->output.size()};
  if (run.observer != nullptr) run.observer->ReachedUnspecifiedBehavior();
}

Value Machine::Call(const Value& callable, absl::Span<const Value> arguments) {
  return CallValue(*this, callable, arguments);
}

Result<bool> Machine::IsCallable(const Value& value) {
  HH_TRY(callee, DecodeCallable(*this, value, Decoding::kLookupOnly));
  return callee->func != nullptr && !callee->func->is(Attr::kAbstract);
}

Result<bool> Machine::HasMethod(const ClassRef& cls, absl::string_view name) {
  return Linked(cls).FindMethod(name) != nullptr;
}

Value Machine::CallMethod(Object& object, absl::string_view name,
                          absl::Span<const Value> arguments) {
  const LinkedFunc* method = GetLinkedClass(object).FindMethod(name);
  if (method == nullptr) return UndefinedMethod(*this, GetLinkedClass(object), name);
  // HHVM's runtime calls a magic method directly, and any other by its name. The methods of its
  // library are Hack code, whose calls are direct too.
  const bool is_in_library_method =
      frame->func != nullptr && frame->func->cls != nullptr && frame->func->unit->is_library;
  if (!absl::StartsWith(name, "__") && !is_in_library_method)
    HH_DO(CheckDynamicCall(*this, *method));
  return Invoke(*this, *method, ContextFor(*method, object), arguments,
                GetMethodCaller(frame->func, name));
}

Value Machine::NewObject(absl::string_view class_name) {
  const LinkedClass* cls = definitions.FindClass(class_name);
  if (cls == nullptr) return UndefinedClass(*this, class_name);
  return Instantiate(*this, *cls);
}

Value Machine::NewCollection(CollectionType type, Value elements) {
  const LinkedClass& cls = *definitions.core().collections[static_cast<size_t>(type)];
  Value collection = Allocate(*this, cls, Object::kCollectionSlots);
  collection.as_object().slots()[Object::kElementsSlot] = std::move(elements);
  return collection;
}

Value Machine::Properties(const Object& object) { return MangledProperties(*this, object); }

std::optional<Host::DeclaredProperty> Machine::DeclaredPropertyAt(const ClassRef& cls,
                                                                  PropertyOrder order,
                                                                  uint32_t index) {
  const LinkedClass& linked = Linked(cls);
  const bool by_slot = order == PropertyOrder::kBySlot;
  if (index >= (by_slot ? linked.properties.size() : linked.print_order.size()))
    return std::nullopt;
  const uint32_t slot = by_slot ? index : linked.print_order[index];
  const LinkedProperty& property = linked.properties[slot];
  return DeclaredProperty{slot, property.name, property.cls, property.is(Attr::kLateInit)};
}

}  // namespace hhfuzz::eval
