#include "evaluator/natives/output_buffers.h"

#include <string>
#include <utility>

#include "bytecode/values/conversions.h"
#include "evaluator/natives/bindings.h"
#include "evaluator/natives/native_state.h"
#include "evaluator/runtime/callables.h"

namespace hhfuzz::eval {
namespace {

// The PHP_OUTPUT_HANDLER_ constants.
constexpr int64_t kHandlerStart = 1;
constexpr int64_t kHandlerClean = 2;
constexpr int64_t kHandlerEnd = 8;
constexpr int64_t kStandardFlags = 112;

// Buffered text counts against the output budget too.
bool CheckOutputBudget(Machine& m, size_t size) {
  const size_t buffered_bytes = m.state.natives != nullptr ? m.state.natives->buffered_bytes : 0;
  if (static_cast<int64_t>(m.outcome->output.size() + buffered_bytes + size) >
      m.run.budgets.output_bytes) {
    return m.End(TerminationReason::kOutputBudget);
  }
  m.NoteEffect("printed");
  return true;
}

// `level` counts buffers from 1, and is 0 for the run's output.
bool WriteAtLevel(Machine& m, size_t level, absl::string_view text) {
  if (level == 0) return WriteUnbuffered(m, text);
  HH_DO(CheckOutputBudget(m, text.size()));
  NativeState& state = GetNativeState(m);
  state.output_buffers[level - 1].text.append_range(text);
  state.buffered_bytes += text.size();
  return true;
}

size_t GetLevel(const Machine& m) {
  return m.state.natives != nullptr ? m.state.natives->output_buffers.size() : 0;
}

// HHVM then writes the unchanged text, and before the message of a fatal error.
Failure RefuseFailedHandler(Machine& m) {
  if (IsConclusive(m.outcome->termination)) m.state.has_ended = false;
  return m.Unsupported("an output handler that fails");
}

// Empties the innermost buffer, and returns its text as the handler has changed it.
Value Drain(Machine& m, int64_t handler_flags) {
  NativeState& state = GetNativeState(m);
  if (state.is_in_output_handler) return m.Unsupported("output buffering in an output handler");
  OutputBuffer& buffer = state.output_buffers.back();
  state.buffered_bytes -= buffer.text.size();
  HH_TRY(text, m.NewString(std::exchange(buffer.text, "")));
  if (buffer.handler.is_null()) return text;
  state.is_in_output_handler = true;
  Value result =
      CallValue(m, Value(buffer.handler), {text, Value::Int(handler_flags)}, Caller::kRuntime);
  state.is_in_output_handler = false;
  if (result.failed()) return RefuseFailedHandler(m);
  return result;
}

bool Flush(Machine& m) {
  HH_TRY(result, Drain(m, kHandlerStart | kHandlerEnd));
  HH_TRY(text, ToString(m, result));
  return WriteAtLevel(m, GetLevel(m) - 1, text.as_string().view());
}

void Discard(Machine& m) {
  NativeState& state = GetNativeState(m);
  state.buffered_bytes -= std::exchange(state.output_buffers.back().text, "").size();
}

void RemoveBuffer(Machine& m) {
  Discard(m);
  GetNativeState(m).output_buffers.pop_back();
}

Value StartBuffer(Machine& m, const NativeCall& call) {
  if (call.args[1].as_int() > 0 || call.args[2].as_int() != kStandardFlags) {
    return m.Unsupported("ob_start with a chunk size or flags");
  }
  if (!call.args[0].is_null()) {
    HH_TRY(callee, DecodeCallable(m, call.args[0], Decoding::kWarn));
    if (callee->func == nullptr) return Value::Bool(false);
  }
  NativeState& state = GetNativeState(m);
  if (state.is_in_output_handler) {
    return m.Fatal("ob_start(): Cannot use output buffering in output buffering display handlers");
  }
  HH_DO(m.Reserve(state.output_buffers.size() * sizeof(OutputBuffer)));
  state.output_buffers.push_back({"", call.args[0]});
  return Value::Bool(true);
}

Value CleanBuffer(Machine& m, const NativeCall& /*call*/) {
  if (GetLevel(m) != 0) {
    HH_DO(!Drain(m, kHandlerStart | kHandlerClean).failed());
    Discard(m);
  }
  return Value::Null();
}

Value FlushBuffer(Machine& m, const NativeCall& /*call*/) {
  const bool has_buffer = GetLevel(m) != 0;
  HH_DO(has_buffer ? Flush(m)
                   : m.Raise(Severity::kNotice, "failed to flush buffer. No buffer to flush"));
  return Value::Bool(has_buffer);
}

Value GetContents(Machine& m, const NativeCall& /*call*/) {
  if (GetLevel(m) == 0) return Value::Bool(false);
  return m.NewString(GetNativeState(m).output_buffers.back().text);
}

enum class Disposal : uint8_t { kClean, kFlush };

template <Disposal kDisposal>
Value EndBuffer(Machine& m, const NativeCall& /*call*/) {
  if (GetLevel(m) == 0) return Value::Bool(false);
  HH_DO(kDisposal == Disposal::kFlush
            ? Flush(m)
            : !Drain(m, kHandlerStart | kHandlerClean | kHandlerEnd).failed());
  RemoveBuffer(m);
  return Value::Bool(true);
}

template <Disposal kDisposal>
Value TakeContents(Machine& m, const NativeCall& call) {
  HH_TRY(contents, GetContents(m, call));
  HH_DO(!EndBuffer<kDisposal>(m, call).failed());
  return contents;
}

Value GetLength(Machine& m, const NativeCall& /*call*/) {
  return Value::Int(GetLevel(m) == 0 ? 0
                                     : std::ssize(GetNativeState(m).output_buffers.back().text));
}

Value CountBuffers(Machine& m, const NativeCall& /*call*/) {
  return Value::Int(static_cast<int64_t>(GetLevel(m)));
}

constexpr Binding kOutputBufferBindings[] = {
    {"ob_start", StartBuffer},
    {"ob_clean", CleanBuffer},
    {"ob_flush", FlushBuffer},
    {"ob_end_clean", EndBuffer<Disposal::kClean>},
    {"ob_end_flush", EndBuffer<Disposal::kFlush>},
    {"ob_get_clean", TakeContents<Disposal::kClean>},
    {"ob_get_flush", TakeContents<Disposal::kFlush>},
    {"ob_get_contents", GetContents},
    {"ob_get_length", GetLength},
    {"ob_get_level", CountBuffers},
};

}  // namespace

absl::Span<const Binding> OutputBufferBindings() { return kOutputBufferBindings; }

bool WriteBuffered(Machine& m, absl::string_view text) {
  return WriteAtLevel(m, GetLevel(m), text);
}

bool WriteUnbuffered(Machine& m, absl::string_view text) {
  HH_DO(CheckOutputBudget(m, text.size()));
  m.outcome->output.append(text.data(), text.size());
  return true;
}

void FinishOutputBuffers(Machine& m) {
  if (GetLevel(m) == 0 || !IsConclusive(m.outcome->termination)) return;
  m.state.has_ended = false;
  while (GetLevel(m) != 0) {
    if (!Flush(m)) return static_cast<void>(RefuseFailedHandler(m));
    RemoveBuffer(m);
  }
}

}  // namespace hhfuzz::eval
