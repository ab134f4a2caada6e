#pragma once

#include <cstdint>
#include <utility>

#include "bytecode/values/heap.h"

namespace hhfuzz {

class String;
class Array;
class Object;
struct ClassRef;
struct FuncRef;
struct ClsMethRef;

// A Hack value, which owns one reference to its cell unless the cell is static.
//
// The `as_` accessors require the matching kind. The factories that take a cell by reference add
// a reference; Adopt() takes over the caller's.
class [[nodiscard]] Value {
 public:
  Value() = default;  // Uninit.
  [[gnu::always_inline]] Value(const Value& other) : data_(other.data_), tag_(other.tag_) {
    if (is_counted()) ++data_.cell->references;
  }
  [[gnu::always_inline]] Value(Value&& other) noexcept
      : data_(other.data_), tag_(std::exchange(other.tag_, 0)) {}
  // Releases the old value last, so the new value may be a part of it.
  [[gnu::always_inline]] Value& operator=(const Value& other) { return *this = Value(other); }
  [[gnu::always_inline]] Value& operator=(Value&& other) noexcept {
    const Data data = other.data_;
    const uint64_t tag = std::exchange(other.tag_, 0);
    const Value old(std::exchange(data_, data), std::exchange(tag_, tag));
    return *this;
  }
  [[gnu::always_inline]] ~Value() {
    if (is_counted() && --data_.cell->references == 0) data_.cell->heap->Destroy(data_.cell);
  }

  static Value Null() { return {Kind::kNull, {}}; }
  static Value Failed() { return {Kind::kFailed, {}}; }
  static Value Bool(bool value) { return {Kind::kBool, {.integer = value ? 1 : 0}}; }
  static Value Int(int64_t value) { return {Kind::kInt, {.integer = value}}; }
  static Value Double(double value) { return {Kind::kDouble, {.real = value}}; }
  static Value Class(const ClassRef& cls) { return {Kind::kClass, {.pointer = &cls}}; }
  static Value Func(const FuncRef& func) { return {Kind::kFunc, {.pointer = &func}}; }
  static Value ClsMeth(const ClsMethRef& pair) { return {Kind::kClsMeth, {.pointer = &pair}}; }
  // These two require a static name.
  static Value LazyClass(const String& name) { return {Kind::kLazyClass, {.pointer = &name}}; }
  static Value EnumClassLabel(const String& name) {
    return {Kind::kEnumClassLabel, {.pointer = &name}};
  }
  // A string, array, object or reified pointer.
  static Value Of(const Cell& cell) {
    Cell* shared = const_cast<Cell*>(&cell);
    if (cell.is_static) return {cell.kind, {.cell = shared}};
    ++shared->references;
    return Adopt(shared);
  }
  static Value Adopt(Cell* counted) {
    return {Data{.cell = counted}, static_cast<uint64_t>(counted->kind) | kCountedBit};
  }

  Kind kind() const { return static_cast<Kind>(tag_); }
  bool is_counted() const { return (tag_ & kCountedBit) != 0; }
  // Whether the cell may be changed in place.
  bool is_sole_owner() const { return is_counted() && data_.cell->references == 1; }

  bool failed() const { return kind() == Kind::kFailed; }
  bool is_uninit() const { return kind() == Kind::kUninit; }
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_null_or_uninit() const { return kind() <= Kind::kNull; }
  bool is_bool() const { return kind() == Kind::kBool; }
  bool is_int() const { return kind() == Kind::kInt; }
  bool is_double() const { return kind() == Kind::kDouble; }
  bool is_string() const { return kind() == Kind::kString; }
  bool is_vec() const { return kind() == Kind::kVec; }
  bool is_dict() const { return kind() == Kind::kDict; }
  bool is_keyset() const { return kind() == Kind::kKeyset; }
  bool is_array() const { return kind() >= Kind::kVec && kind() <= Kind::kKeyset; }
  bool is_object() const { return kind() == Kind::kObject; }
  bool is_class() const { return kind() == Kind::kClass; }
  bool is_lazy_class() const { return kind() == Kind::kLazyClass; }

  bool as_bool() const { return data_.integer != 0; }
  int64_t as_int() const { return data_.integer; }
  double as_double() const { return data_.real; }
  // Also the name of a lazy class or of a label.
  const String& as_string() const { return *static_cast<const String*>(data_.pointer); }
  const Array& as_array() const { return *static_cast<const Array*>(data_.pointer); }
  // Objects are shared, so a constant Value still gives a mutable one. Also a reified pointer.
  Object& as_object() const { return *reinterpret_cast<Object*>(data_.cell); }
  const ClassRef& as_class() const { return *static_cast<const ClassRef*>(data_.pointer); }
  const FuncRef& as_func() const { return *static_cast<const FuncRef*>(data_.pointer); }
  const ClsMethRef& as_cls_meth() const { return *static_cast<const ClsMethRef*>(data_.pointer); }
  Cell* cell() const { return data_.cell; }

 private:
  union Data {
    int64_t integer;
    double real;
    Cell* cell;
    const void* pointer;
  };
  static constexpr uint64_t kCountedBit = 0x100;

  Value(Kind kind, Data data) : data_(data), tag_(static_cast<uint64_t>(kind)) {}
  Value(Data data, uint64_t tag) : data_(data), tag_(tag) {}

  Data data_{};
  uint64_t tag_ = 0;  // A whole word, so that a copy is two moves and never a partial store.
};

// Whether no program can distinguish `a` from `b`, except by array identity: 0.0 differs from -0.0,
// NaN matches NaN, order, legacy marks and next keys count, and objects match only themselves. A
// static value matches its counted copy. Safe on values of any depth.
bool Identical(const Value& a, const Value& b);

}  // namespace hhfuzz
