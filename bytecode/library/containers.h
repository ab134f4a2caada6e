#pragma once

// Helpers for the native functions over arrays, collections and iterators.

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/subops.h"
#include "bytecode/library/library.h"
#include "bytecode/values/array.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/host.h"
#include "bytecode/values/keys.h"
#include "bytecode/values/object.h"

namespace hhfuzz {

inline std::optional<CollectionType> GetCollectionType(const Value& value) {
  return value.is_object() ? value.as_object().cls().collection : std::nullopt;
}
inline bool IsContainer(const Value& value) { return ContainerElements(value) != nullptr; }
inline bool IsInstance(const Value& value, absl::string_view class_name) {
  return value.is_object() && value.as_object().cls().IsA(class_name);
}
inline Value& ElementsOf(Object& collection) { return collection.slots()[Object::kElementsSlot]; }
// The array that a container is or holds. The program may replace a collection's, so keep a copy
// of the Value while its code can run.
inline const Value& GetContainerArray(const Value& container) {
  return container.is_array() ? container : ElementsOf(container.as_object());
}
inline Value& GetMutableContainerArray(Value& container) {
  return container.is_array() ? container : ElementsOf(container.as_object());
}
inline Value Self(const NativeCall& call) { return Value::Of(*call.self); }

// Methods that read and write one declared property.
template <size_t kSlot>
Value GetSlot(Host& /*host*/, const NativeCall& call) {
  return call.self->slots()[kSlot];
}
template <size_t kSlot>
Value SetSlot(Host& /*host*/, const NativeCall& call) {
  call.self->slots()[kSlot] = call.args[0];
  return Value::Null();
}

// The indexes [begin, end) that an offset and a length select among `size` elements. Either
// counts from the end if it is negative.
struct IndexRange {
  int64_t begin;
  int64_t end;
};
IndexRange ClampRange(int64_t size, int64_t offset, int64_t length);

// Charges the memory and the steps for `count` elements, where the program chose `count`.
[[nodiscard]] bool ReserveElements(Host& host, uint64_t count);

// A vec of a container's keys.
Value GetKeys(Host& host, const Value& container);
// The position of the last element of an array that has one.
uint32_t LastPosition(const Array& array);
// The first or last key or element of `array`. Null if it is empty.
Value GetEndEntry(const Array& array, bool is_last, bool is_key);
// Removes and returns the last element of an array that has one.
Value PopLast(Heap& heap, Value& array);

// HHVM iterates over a source in one of two modes, which differ in the order of an iterator's calls
// and in their handling of a value that is not Traversable.
enum class IterationMode : uint8_t {
  kForeach,  // As Hack code does: a plain object gives its public properties.
  kNative,   // Anything else is an invalid argument.
};
enum class Keys : uint8_t { kUnused, kUsed };  // An iterator's key() is called only with kUsed.
// Returns whether to continue.
using Visitor = absl::FunctionRef<Result<bool>(const Value& key, const Value& value)>;

// Visits the elements that a container had at the start, or those that an iterator yields. False
// on failure.
[[nodiscard]] bool ForEach(Host& host, const Value& source, IterationMode iteration_mode, Keys keys,
                           Visitor visit);
[[nodiscard]] bool ForEachElement(Host& host, const Value& container, Visitor visit);

// Builds a vec, a keyset, or a dict that keeps string keys and numbers the others from zero.
class Renumberer {
 public:
  Renumberer(Heap& heap, Kind kind) : heap_(heap), array_(Array::New(heap, kind)) {}

  // A keyset's element must be a valid key.
  void Add(const Value& key, const Value& value) {
    if (array_.is_dict() && key.is_string()) return Array::Set(heap_, array_, key, value);
    Array::Append(heap_, array_, value);
  }
  [[nodiscard]] bool AddAll(Host& host, const Value& container);
  Value& array() { return array_; }

 private:
  Heap& heap_;
  Value array_;
};

// A vec of what PHP's cast to an array holds: an object's properties, nothing for null, and any
// other value that is no container itself.
Value CastToValues(Host& host, const Value& value);
// Converts an integer-like string key, such as "12", to an int, for functions that keep PHP's rule.
Value ToIntishKey(const Value& key);
// PHP's cast of a container to an array: a dict with ToIntishKey() of its keys, and of a keyset's
// elements.
Value CastToIntishDict(Host& host, const Value& container);

// A dict of an object's public properties.
Value PublicProperties(Host& host, const Object& object);

// What gettype() returns.
absl::string_view GetTypeName(const Value& value);

// Whether a callback's result is truthy.
Result<bool> CallPredicate(Host& host, const Value& callback, absl::Span<const Value> arguments);
// Calls a method without arguments. Throws if `receiver` is not an object.
Value Invoke(Host& host, const Value& receiver, absl::string_view method);

// Warns, and returns `result`.
Value Warn(Host& host, absl::string_view message, Value result = Value::Null());
// The warning for a callback that is not callable. False on failure.
[[nodiscard]] bool WarnBadCallback(Host& host, const Value& callback);
// The warning of `function` for a first argument of the wrong kind.
Value WarnNotContainer(Host& host, absl::string_view function, Value result = Value::Null());
// The warning of a `function` that accepts no collection.
Value WarnNotArray(Host& host, absl::string_view function, Value result = Value::Null());
// The warning for the argument at `position`, counted from 1, that is no container.
Value WarnBadParameter(Host& host, absl::string_view function, size_t position,
                       Value result = Value::Null());
// The same for an argument that is a method pointer.
Value WarnMethodPointer(Host& host, absl::string_view function, size_t position,
                        Value result = Value::Null());
// Another wording of that warning, which ends in `suffix`.
Value WarnBadOperand(Host& host, absl::string_view function, absl::string_view suffix);
Failure InvalidArgument(Host& host, absl::string_view message);

}  // namespace hhfuzz
