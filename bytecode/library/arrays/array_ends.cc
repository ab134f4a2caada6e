// The functions that add or remove at either end of an array or a mutable collection.

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/library/containers.h"
#include "bytecode/values/elements.h"

namespace hhfuzz {
namespace {

bool CanShrink(const Value& value) {
  return value.is_array() ||
         IsMutableType(GetCollectionType(value).value_or(CollectionType::kPair));
}

bool CanGrow(const Value& value) {
  return CanShrink(value) && GetCollectionType(value) != CollectionType::kMap;
}

Value WarnCannotShrink(Host& host, absl::string_view function) {
  return Warn(
      host, absl::StrCat(function, "() expects parameter 1 to be an array or mutable collection"));
}

Value GetSize(const Value& container) {
  return Value::Int(GetContainerArray(container).as_array().size());
}

void ReplaceKeepingMark(Heap& heap, Value& array, Value replacement) {
  if (array.as_array().has_legacy_mark()) Array::SetLegacyMark(heap, replacement, true);
  array = std::move(replacement);
}

Value Pop(Host& host, const NativeCall& call) {
  if (!CanShrink(call.args[0])) return WarnCannotShrink(host, "array_pop");
  Value& array = GetMutableContainerArray(call.args[0]);
  return array.as_array().empty() ? Value::Null() : PopLast(host.heap(), array);
}

Value Shift(Host& host, const NativeCall& call) {
  if (!CanShrink(call.args[0])) return WarnCannotShrink(host, "array_shift");
  Value& array = GetMutableContainerArray(call.args[0]);
  const Array& old = array.as_array();
  if (old.empty()) return Value::Null();
  Value first = old.value_at(old.first());
  if (call.args[0].is_object() && array.is_dict()) {
    Array::Remove(host.heap(), array, old.key_at(old.first()));
    return first;
  }
  HH_DO(host.Charge(old.size()));
  Renumberer rest(host.heap(), array.kind());
  for (uint32_t at = old.next(old.first()); at != old.end(); at = old.next(at)) {
    rest.Add(old.key_at(at), old.value_at(at));
  }
  ReplaceKeepingMark(host.heap(), array, std::move(rest.array()));
  return first;
}

// Appends the second argument and those after it.
bool AppendArguments(Host& host, const NativeCall& call, Value& container) {
  HH_TRY(first, SetElement(host, container, nullptr, call.args[1]));
  for (const Value& value : call.args[2].as_array().elements()) {
    HH_TRY(next, SetElement(host, container, nullptr, value));
  }
  return true;
}

Value Push(Host& host, const NativeCall& call) {
  if (!CanGrow(call.args[0])) return WarnNotContainer(host, "array_push");
  HH_DO(AppendArguments(host, call, call.args[0]));
  return GetSize(call.args[0]);
}

// Prepends the new elements in reverse order. An element that is already in the Set keeps its
// position.
bool UnshiftSet(Host& host, const NativeCall& call) {
  Value added = Array::New(host.heap(), Kind::kVec);
  HH_DO(AppendArguments(host, call, added));
  Value front = Array::New(host.heap(), Kind::kKeyset);
  while (!added.as_array().empty()) {
    HH_TRY(key, CheckedCollectionKey(host, CollectionType::kSet, PopLast(host.heap(), added)));
    if (GetContainerArray(call.args[0]).as_array().Find(key) == nullptr) {
      Array::Append(host.heap(), front, key);
    }
  }
  Value elements = Array::New(host.heap(), Kind::kDict);
  const auto add = [&](const Value& key, const Value& /*value*/) -> Result<bool> {
    Array::Set(host.heap(), elements, key, key);
    return true;
  };
  while (!front.as_array().empty()) HH_DO(*add(PopLast(host.heap(), front), Value()));
  HH_DO(ForEachElement(host, call.args[0], add));
  GetMutableContainerArray(call.args[0]) = std::move(elements);
  return true;
}

Value Unshift(Host& host, const NativeCall& call) {
  Value& container = call.args[0];
  if (!CanGrow(container)) {
    return Warn(host, "array_unshift() expects parameter 1 to be an array, Vector, or Set");
  }
  if (GetCollectionType(container) == CollectionType::kSet) {
    HH_DO(UnshiftSet(host, call));
    return GetSize(container);
  }
  Renumberer longer(host.heap(), GetContainerArray(container).kind());
  HH_DO(AppendArguments(host, call, longer.array()) && longer.AddAll(host, container));
  ReplaceKeepingMark(host.heap(), GetMutableContainerArray(container), std::move(longer.array()));
  return GetSize(container);
}

constexpr auto kArrayEndRows = std::to_array<NativeDecl>({
    {"array_pop(inout $array)[write_props]", Effects::kAny, Pop},
    {"array_shift(inout $array)[]", Effects::kAny, Shift},
    {"array_push(inout $array, $var, ...$args)[]: ?int", Effects::kAny, Push},
    {"array_unshift(inout $array, $var, ...$argv)[]: ?int", Effects::kAny, Unshift},
});

}  // namespace

absl::Span<const NativeDecl> ArrayEndRows() { return kArrayEndRows; }

}  // namespace hhfuzz
