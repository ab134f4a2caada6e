#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/subops.h"
#include "bytecode/values/string.h"
#include "bytecode/values/value.h"

namespace hhfuzz {

// The part of a linked class that value operations need. The evaluator's LinkedClass extends it.
struct ClassRef {
  const String* name = nullptr;  // A static string.
  const ClassRef* parent = nullptr;
  absl::Span<const ClassRef* const> interfaces;  // Includes inherited interfaces.
  std::optional<CollectionType> collection;
  bool is_closure = false;
  // For a class with reified generics: those of an instance, as in "<int,HH\vec<C>>".
  std::string (*describe_generics)(const Object& object) = nullptr;

  // Whether this class is, extends or implements the one named, ignoring case.
  bool IsA(absl::string_view class_name) const;
};

// The part of a linked function that value operations need. The evaluator's LinkedFunc extends it.
struct FuncRef {
  const String* name = nullptr;   // A static string, without the class name.
  const ClassRef* cls = nullptr;  // Null for a top-level function.
};

// One exists for each pair in a run, so pointers to equal pairs are equal.
struct ClsMethRef {
  const ClassRef* cls;
  const FuncRef* method;
};

// An instance. All of its state is Values in slots, native state too, so that the heap can release
// it without knowing its class.
//
// A reified function or method pointer has this layout as well, with no class.
class Object : public Cell {
 public:
  // A collection's slots. The elements are a vec (Vector, ImmVector, Pair) or a dict (Map, ImmMap,
  // and Set and ImmSet, which map each element to itself).
  static constexpr uint32_t kElementsSlot = 0;
  static constexpr uint32_t kCollectionSlots = 1;
  // A reified pointer's slots: the plain Func or ClsMeth, and a vec of type structures.
  static constexpr uint32_t kPointerSlot = 0;
  static constexpr uint32_t kGenericsSlot = 1;

  // Slots start as Uninit. `id` is the number that var_dump shows.
  static Value New(Heap& heap, const ClassRef& cls, uint32_t id, uint32_t slot_count);
  static Value NewReifiedPointer(Heap& heap, Value pointer, Value generics);

  const ClassRef& cls() const { return *cls_; }
  uint32_t id() const { return id_; }
  absl::Span<Value> slots() { return {reinterpret_cast<Value*>(this + 1), slot_count_}; }
  absl::Span<const Value> slots() const {
    return {reinterpret_cast<const Value*>(this + 1), slot_count_};
  }
  // Uninit, or a dict.
  Value& dynamic_properties() { return dynamic_properties_; }
  const Value& dynamic_properties() const { return dynamic_properties_; }

 private:
  static Object* Allocate(Heap& heap, Kind kind, uint32_t slot_count);

  const ClassRef* cls_;
  uint32_t id_;
  uint32_t slot_count_;
  Value dynamic_properties_;
};

}  // namespace hhfuzz
