#include "evaluator/runtime/context_objects.h"

#include <map>

#include "evaluator/runtime/memo.h"
#include "evaluator/runtime/objects.h"

namespace hhfuzz::eval {
namespace {

enum ContextObjectSlot : uint8_t {
  kValuesByClass,     // A dict by class name.
  kValueKeysByClass,  // A dict with the same keys.
  kContextObjectMemoKey,
  kAgnosticContext,  // Uninit if that is the context itself.
  kContextObjectSlotCount,
};

const Value& GetSlot(const Value& context, ContextObjectSlot slot) {
  return context.as_object().slots()[slot];
}

// Numbers the distinct sets of memo-sensitive keys in the order of their first use.
Value InternMemoKey(Machine& m, const Array& value_keys) {
  std::map<absl::string_view, absl::string_view> sorted;
  for (uint32_t at = value_keys.first(); at != value_keys.end(); at = value_keys.next(at)) {
    const Value& key = value_keys.value_at(at);
    if (key.is_string()) sorted[value_keys.key_at(at).as_string().view()] = key.as_string().view();
  }
  if (sorted.empty()) return Value::Int(0);
  std::string contents;
  for (const auto& [class_name, key] : sorted) {
    AppendMemoText(class_name, contents);
    AppendMemoText(key, contents);
  }
  HH_TRY(text, m.NewString(contents));
  Value& known = m.state.implicit_memo_keys;
  if (known.is_uninit()) known = Array::New(m.heap(), Kind::kDict);
  if (const Value* number = known.as_array().Find(text)) return *number;
  Value number = Value::Int(int64_t{known.as_array().size()} + 1);
  Array::Set(m.heap(), known, text, number);
  return number;
}

Value AllocateContext(Machine& m, Value values, Value value_keys, Value memo_key) {
  Value context = Allocate(m, m.SystemClass(kImplicitContextClass), kContextObjectSlotCount);
  const absl::Span<Value> slots = context.as_object().slots();
  slots[kValuesByClass] = std::move(values);
  slots[kValueKeysByClass] = std::move(value_keys);
  slots[kContextObjectMemoKey] = std::move(memo_key);
  return context;
}

Value NewContext(Machine& m, const Value& values, const Value& value_keys) {
  const Array& keys = value_keys.as_array();
  HH_DO(m.Charge(keys.size()));
  HH_TRY(memo_key, InternMemoKey(m, keys));
  Value context = AllocateContext(m, values, value_keys, memo_key);
  if (memo_key.as_int() == 0) return context;
  Value agnostic_values = values;
  Value agnostic_keys = value_keys;
  for (uint32_t at = keys.first(); at != keys.end(); at = keys.next(at)) {
    if (keys.value_at(at).is_null()) continue;
    Array::Remove(m.heap(), agnostic_values, keys.key_at(at));
    Array::Remove(m.heap(), agnostic_keys, keys.key_at(at));
  }
  context.as_object().slots()[kAgnosticContext] =
      AllocateContext(m, std::move(agnostic_values), std::move(agnostic_keys), Value::Int(0));
  return context;
}

}  // namespace

bool IsContextObject(const Machine& m, const Value& value) {
  return value.is_object() && &value.as_object().cls() == &m.SystemClass(kImplicitContextClass) &&
         value.as_object().slots().size() == kContextObjectSlotCount;
}

const Value& GetActiveContext(Machine& m) {
  if (m.state.implicit_context.is_object()) return m.state.implicit_context;
  Value& empty = m.state.empty_implicit_context;
  if (empty.is_uninit()) {
    const Value dict = Array::New(m.heap(), Kind::kDict);
    empty = AllocateContext(m, dict, dict, Value::Int(0));
  }
  return empty;
}

Value GetMemoAgnosticContext(const Value& context) {
  const Value& agnostic = GetSlot(context, kAgnosticContext);
  return agnostic.is_uninit() ? context : agnostic;
}

int64_t GetContextMemoKey(const Value& context) {
  return GetSlot(context, kContextObjectMemoKey).as_int();
}

Value FindContextValue(const Value& context, const LinkedClass& cls) {
  const Value* value = GetSlot(context, kValuesByClass).as_array().Find(*cls.name);
  return value != nullptr ? *value : Value::Null();
}

const Array& GetContextValueKeys(const Value& context) {
  return GetSlot(context, kValueKeysByClass).as_array();
}

Value SetContextValue(Machine& m, const Value& context, const LinkedClass& cls, const Value& value,
                      const Value& key) {
  Value values = GetSlot(context, kValuesByClass);
  Value value_keys = GetSlot(context, kValueKeysByClass);
  Array::Set(m.heap(), values, Value::Of(*cls.name), value);
  Array::Set(m.heap(), value_keys, Value::Of(*cls.name), key);
  return NewContext(m, values, value_keys);
}

Value UnsetContextValue(Machine& m, const Value& context, const LinkedClass& cls) {
  Value values = GetSlot(context, kValuesByClass);
  Value value_keys = GetSlot(context, kValueKeysByClass);
  Array::Remove(m.heap(), values, Value::Of(*cls.name));
  Array::Remove(m.heap(), value_keys, Value::Of(*cls.name));
  return NewContext(m, values, value_keys);
}

}  // namespace hhfuzz::eval
