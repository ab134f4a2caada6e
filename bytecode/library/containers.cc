#include "bytecode/library/containers.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/numbers.h"
#include "bytecode/values/object_casts.h"

namespace hhfuzz {
namespace {

Result<bool> VisitCurrent(Host& host, const Value& iterator, IterationMode iteration_mode,
                          Keys keys, Visitor visit) {
  const auto key_if = [&](bool now) {
    return keys == Keys::kUsed && now ? Invoke(host, iterator, "key") : Value::Null();
  };
  HH_TRY(early_key, key_if(iteration_mode == IterationMode::kNative));
  HH_TRY(value, Invoke(host, iterator, "current"));
  HH_TRY(late_key, key_if(iteration_mode == IterationMode::kForeach));
  return visit(iteration_mode == IterationMode::kNative ? early_key : late_key, value);
}

bool RunIterator(Host& host, const Value& iterator, IterationMode iteration_mode, Keys keys,
                 Visitor visit) {
  for (absl::string_view move = "rewind";; move = "next") {
    HH_DO(host.Charge(1));
    HH_TRY(moved, Invoke(host, iterator, move));
    HH_TRY(valid, Invoke(host, iterator, "valid"));
    if (!ToBool(valid)) return true;
    HH_TRY(should_continue, VisitCurrent(host, iterator, iteration_mode, keys, visit));
    if (!*should_continue) return true;
  }
}

}  // namespace

IndexRange ClampRange(int64_t size, int64_t offset, int64_t length) {
  const int64_t begin = std::clamp<int64_t>(offset < 0 ? size + offset : offset, 0, size);
  const int64_t end = length < 0 ? size + length : begin + std::min(length, size - begin);
  return {begin, std::max(begin, end)};
}

bool ReserveElements(Host& host, uint64_t count) {
  constexpr uint64_t kMaxCount = uint64_t{1} << 30;
  if (count > kMaxCount) return host.Exhaust(Host::Resource::kMemory);
  return host.Reserve(count * sizeof(Value)) && host.Charge(static_cast<int64_t>(count));
}

Value GetKeys(Host& host, const Value& container) {
  Value keys = Array::New(host.heap(), Kind::kVec, GetContainerArray(container).as_array().size());
  HH_DO(ForEachElement(host, container, [&](const Value& key, const Value&) -> Result<bool> {
    Array::Append(host.heap(), keys, key);
    return true;
  }));
  return keys;
}

uint32_t LastPosition(const Array& array) {
  uint32_t position = array.end() - 1;
  while (array.value_at(position).is_uninit()) --position;
  return position;
}

Value GetEndEntry(const Array& array, bool is_last, bool is_key) {
  if (array.empty()) return Value::Null();
  const uint32_t position = is_last ? LastPosition(array) : array.first();
  return is_key ? array.key_at(position) : array.value_at(position);
}

Value PopLast(Heap& heap, Value& array) {
  const uint32_t position = LastPosition(array.as_array());
  Value last = array.as_array().value_at(position);
  Array::Remove(heap, array, array.as_array().key_at(position));
  return last;
}

bool ForEachElement(Host& host, const Value& container, Visitor visit) {
  const Value held =
      GetContainerArray(container);  // NOLINT(performance-unnecessary-copy-initialization)
  const Array& array = held.as_array();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    HH_DO(host.Charge(1));
    HH_TRY(should_continue, visit(array.key_at(at), array.value_at(at)));
    if (!*should_continue) break;
  }
  return true;
}

bool ForEach(Host& host, const Value& source, IterationMode iteration_mode, Keys keys,
             Visitor visit) {
  if (IsContainer(source)) return ForEachElement(host, source, visit);
  HH_TRY(iterator, FindIterator(host, source));
  if (!iterator.is_null()) return RunIterator(host, iterator, iteration_mode, keys, visit);
  if (iteration_mode == IterationMode::kNative) {
    return InvalidArgument(host, "Parameter must be an array or an instance of Traversable");
  }
  if (!source.is_object()) {
    return host.Throw("InvalidForeachArgumentException", "Invalid argument supplied for foreach()");
  }
  HH_TRY(properties, PublicProperties(host, source.as_object()));
  return ForEachElement(host, properties, visit);
}

bool Renumberer::AddAll(Host& host, const Value& container) {
  return ForEachElement(host, container, [this](const Value& key, const Value& value) {
    Add(key, value);
    return Result<bool>(true);
  });
}

Value CastToValues(Host& host, const Value& value) {
  if (IsContainer(value)) return ToArray(host, value, Kind::kVec);
  if (value.is_object() && !value.as_object().cls().is_closure) {
    HH_TRY(properties, CastPropertiesToDict(host, value.as_object()));
    return ToArray(host, properties, Kind::kVec);
  }
  if (value.kind() >= Kind::kClsMeth) return RefusePointerCast(host, value, "array");
  Value values = Array::New(host.heap(), Kind::kVec);
  if (!value.is_null()) Array::Append(host.heap(), values, value);
  return values;
}

Value ToIntishKey(const Value& key) {
  if (!key.is_string()) return key;
  const std::optional<int64_t> number = ParseCanonicalInt(key.as_string().view());
  return number ? Value::Int(*number) : key;
}

Value CastToIntishDict(Host& host, const Value& container) {
  if (container.kind() == Kind::kClsMeth) return RefusePointerCast(host, container, "array");
  Value dict = Array::New(host.heap(), Kind::kDict);
  HH_DO(ForEachElement(host, container, [&](const Value& key, const Value& value) -> Result<bool> {
    const Value intish = ToIntishKey(key);
    Array::Set(host.heap(), dict, intish, container.is_keyset() ? intish : value);
    return true;
  }));
  return dict;
}

Value PublicProperties(Host& host, const Object& object) {
  HH_TRY(all, host.Properties(object));
  Value visible = Array::New(host.heap(), Kind::kDict);
  HH_DO(ForEachElement(host, all, [&](const Value& name, const Value& value) -> Result<bool> {
    const bool is_mangled =
        name.is_string() && name.as_string().size() != 0 && name.as_string().data()[0] == '\0';
    if (!is_mangled) Array::Set(host.heap(), visible, name, value);
    return true;
  }));
  return visible;
}

absl::string_view GetTypeName(const Value& value) {
  return value.is_null() ? "NULL" : DataTypeName(IsStringish(value) ? Kind::kString : value.kind());
}

Result<bool> CallPredicate(Host& host, const Value& callback, absl::Span<const Value> arguments) {
  HH_TRY(result, host.Call(callback, arguments));
  return ToBool(result);
}

Value Invoke(Host& host, const Value& receiver, absl::string_view method) {
  if (!receiver.is_object()) {
    return host.Throw("BadMethodCallException",
                      absl::StrCat("Call to a member function ", method, "() on a non-object (",
                                   DataTypeName(receiver.kind()), ")"));
  }
  const Value held = receiver;  // NOLINT(performance-unnecessary-copy-initialization)
  return host.CallMethod(held.as_object(), method, {});
}

Value Warn(Host& host, absl::string_view message, Value result) {
  HH_DO(host.Raise(Severity::kWarning, message));
  return result;
}

bool WarnBadCallback(Host& host, const Value& callback) {
  const std::string cause =
      callback.is_string() ? absl::StrCat("method '", callback.as_string().view(), "' not found")
                           : "not string, closure, or array";
  return host.Raise(Severity::kWarning, absl::StrCat("Invalid argument: function: ", cause));
}

Value WarnNotContainer(Host& host, absl::string_view function, Value result) {
  return Warn(host,
              absl::StrCat("Invalid operand type was used: ", function,
                           " expects array(s) or collection(s)"),
              std::move(result));
}

Value WarnNotArray(Host& host, absl::string_view function, Value result) {
  return Warn(host, absl::StrCat("Invalid operand type was used: ", function, " expects array(s)"),
              std::move(result));
}

Value WarnBadParameter(Host& host, absl::string_view function, size_t position, Value result) {
  return Warn(
      host,
      absl::StrCat(function, "() expects parameter ", position, " to be an array or collection"),
      std::move(result));
}

Value WarnMethodPointer(Host& host, absl::string_view function, size_t position, Value result) {
  return Warn(host,
              absl::StrCat(function, "() expects parameter ", position,
                           " to be an array or collection, clsmeth given"),
              std::move(result));
}

Value WarnBadOperand(Host& host, absl::string_view function, absl::string_view suffix) {
  return Warn(host, absl::StrCat("Invalid operand type was used: ", function,
                                 " expects an array or collection", suffix));
}

Failure InvalidArgument(Host& host, absl::string_view message) {
  return host.Throw("InvalidArgumentException", message);
}

}  // namespace hhfuzz
