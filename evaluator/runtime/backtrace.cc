#include "evaluator/runtime/backtrace.h"

#include "evaluator/runtime/resumables.h"
#include "evaluator/runtime/wait_handles.h"

namespace hhfuzz::eval {
namespace {

class Entry {
 public:
  explicit Entry(Machine& m) : m_(m), dict_(Array::New(m.heap(), Kind::kDict, 5)) {}

  Entry& At(Location location) {
    Set("file", Value::Of(*location.file));
    Set("line", Value::Int(location.line));
    return *this;
  }

  Entry& SetCallee(const LinkedFunc& func) {
    const bool is_closure = func.is(FuncFlag::kClosureBody);
    Set("function", Value::Of(is_closure ? m_.Intern(DisplayName(func)) : *func.name));
    if (func.cls != nullptr && !is_closure) {
      Set("class", Value::Of(*func.cls->name));
      Set("type", Value::Of(m_.Intern(func.is(Attr::kStatic) ? "::" : "->")));
    }
    return *this;
  }

  Entry& SetHelper(absl::string_view function) {
    Set("function", Value::Of(m_.Intern(function)));
    return *this;
  }

  void AppendTo(Value& trace) { Array::Append(m_.heap(), trace, std::move(dict_)); }

 private:
  void Set(absl::string_view key, Value value) {
    Array::Set(m_.heap(), dict_, Value::Of(m_.Intern(key)), std::move(value));
  }

  Machine& m_;
  Value dict_;
};

}  // namespace

std::vector<Activation> ListActivations(const Frame* frame) {
  std::vector<Activation> chain;
  for (; frame->func != nullptr; --frame) {
    chain.push_back({frame->func, frame->line(), frame});
    const Object* resumable =
        frame->resumable().is_object() ? &frame->resumable().as_object() : nullptr;
    while (resumable != nullptr && GetWaitHandle(*resumable) != nullptr) {
      resumable = WaitingResumable(*GetWaitHandle(*resumable));
      if (resumable != nullptr) {
        chain.push_back({GetFunction(*resumable), SuspensionLine(*resumable)});
      }
    }
  }
  return chain;
}

Value Backtrace(Machine& m, const Frame* top, const Location* origin) {
  Value trace = Array::New(m.heap(), Kind::kVec);
  if (m.run.mask_unstable) return trace;
  if (origin != nullptr) Entry(m).At(*origin).AppendTo(trace);
  std::vector<Activation> chain = ListActivations(top);
  // Keeps the running time within the step budget for a loop that throws from a deep stack.
  constexpr int64_t kStepsPerFrame = 40;
  m.heap().Charge(kStepsPerFrame * static_cast<int64_t>(chain.size()));
  const auto is_hidden = [](const Activation& call) { return call.func->is(Attr::kNoInjection); };
  // Only in the trace for an error handler is a hidden frame still the location of its callee.
  if (origin == nullptr) std::erase_if(chain, is_hidden);
  auto helper = m.state.helper_calls.rbegin();
  for (size_t i = 0; i < chain.size(); ++i) {
    for (; helper != m.state.helper_calls.rend() && helper->caller == chain[i].frame; ++helper) {
      Entry(m).SetHelper(helper->function).AppendTo(trace);
    }
    if (is_hidden(chain[i])) continue;
    Entry entry(m);
    if (i + 1 < chain.size() && !chain[i + 1].func->is(Attr::kBuiltin)) {
      entry.At({chain[i + 1].func->unit->path, chain[i + 1].line});
    }
    entry.SetCallee(*chain[i].func).AppendTo(trace);
  }
  return trace;
}

}  // namespace hhfuzz::eval
