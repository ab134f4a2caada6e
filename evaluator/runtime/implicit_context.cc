#include "evaluator/runtime/implicit_context.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "evaluator/runtime/context_objects.h"
#include "evaluator/runtime/memo.h"
#include "evaluator/runtime/objects.h"

namespace hhfuzz::eval {
namespace {

// A context has no declared properties. One that a program made with `new` has no slots either,
// and is empty.
enum ImplicitContextSlot : uint8_t {
  kValues,     // A dict.
  kValueKeys,  // A dict of their memo keys.
  kMemoKey,
  kIsSoft,
  kImplicitContextSlotCount,
};

const Value* FindActiveSlot(const Machine& m, ImplicitContextSlot slot) {
  const Value& context = m.state.implicit_context;
  if (!context.is_object() || context.as_object().slots().size() != kImplicitContextSlotCount)
    return nullptr;
  const Value& value = context.as_object().slots()[slot];
  return value.is_uninit() ? nullptr : &value;
}

Value With(Machine& m, ImplicitContextSlot slot, const Value& key, Value value) {
  const Value* active = FindActiveSlot(m, slot);
  Value dict = active != nullptr ? *active : Array::New(m.heap(), Kind::kDict);
  Array::Set(m.heap(), dict, key, std::move(value));
  return dict;
}

Value CombineKeys(Machine& m, const Array& keys) {
  std::map<absl::string_view, const Value*> sorted;
  for (uint32_t at = keys.first(); at != keys.end(); at = keys.next(at)) {
    sorted[keys.key_at(at).as_string().view()] = &keys.value_at(at);
  }
  std::string combined;
  for (const auto& [name, key] : sorted) {
    AppendMemoText(name, combined);
    HH_DO(AppendMemoKey(m, *key, combined));
  }
  return m.NewString(combined);
}

}  // namespace

Value SwapImplicitContext(Machine& m, const Value& context) {
  const bool is_context =
      context.is_object() && &context.as_object().cls() == &m.SystemClass(kImplicitContextClass);
  if (!is_context && !context.is_null()) {
    return m.Throw("InvalidArgumentException", "Invalid input to SetImplicitContextByValue");
  }
  return std::exchange(m.state.implicit_context, context);
}

Value SetImplicitValue(Machine& m, const Value& key, const Value& value) {
  if (key.as_string().size() == 0 || key.as_string().data()[0] == '_') {
    return m.Throw("InvalidOperationException",
                   "Implicit context keys cannot be empty or start with _");
  }
  HH_TRY(value_key, MemoKey(m, value));
  Value context = Allocate(m, m.SystemClass(kImplicitContextClass), kImplicitContextSlotCount);
  const absl::Span<Value> slots = context.as_object().slots();
  slots[kValues] = With(m, kValues, key, value);
  slots[kValueKeys] = With(m, kValueKeys, key, std::move(value_key));
  HH_TRY(memo_key, CombineKeys(m, slots[kValueKeys].as_array()));
  slots[kMemoKey] = std::move(memo_key);
  return SwapImplicitContext(m, context);
}

Value ImplicitValue(Machine& m, const Value& key) {
  const Value* values = FindActiveSlot(m, kValues);
  const Value* is_soft = FindActiveSlot(m, kIsSoft);
  if (is_soft != nullptr && !is_soft->as_bool()) {
    return m.Throw("InvalidOperationException", "Implicit context is set to inaccessible");
  }
  const Value* value = values != nullptr ? values->as_array().Find(key) : nullptr;
  return value != nullptr ? *value : Value::Null();
}

Value ImplicitMemoKey(Machine& m) {
  const Value* key = FindActiveSlot(m, kMemoKey);
  return key != nullptr ? *key : Value::Of(m.string(StringId::kEmpty));
}

Value NewSpecialImplicitContext(Machine& m, const Value& kind, const Value& memo_key) {
  enum ContextKind : int64_t { kValue, kSoftInaccessible, kInaccessible, kSoftSet };
  if (!kind.is_int() || kind.as_int() <= kValue || kind.as_int() > kSoftSet) {
    return m.Throw("InvalidArgumentException", "Invalid input to CreateSpecialImplicitContext");
  }
  if (!memo_key.is_null() && !memo_key.is_string()) {
    return m.Throw("InvalidArgumentException", "Invalid input to CreateSpecialImplicitContext");
  }
  const bool is_soft = kind.as_int() != kInaccessible;
  // A soft state never replaces a value or a hard state.
  const Value* active_is_soft = FindActiveSlot(m, kIsSoft);
  if (is_soft && m.state.implicit_context.is_object() &&
      (active_is_soft == nullptr || !active_is_soft->as_bool())) {
    return m.state.implicit_context;
  }
  Value context = Allocate(m, m.SystemClass(kImplicitContextClass), kImplicitContextSlotCount);
  const absl::Span<Value> slots = context.as_object().slots();
  slots[kIsSoft] = Value::Bool(is_soft);
  HH_TRY(key,
         m.NewString(is_soft ? absl::StrCat("%Soft%",
                                            memo_key.is_string() ? memo_key.as_string().view() : "")
                             : "%Inaccessible%"));
  slots[kMemoKey] = std::move(key);
  return context;
}

}  // namespace hhfuzz::eval
