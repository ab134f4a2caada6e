#pragma once

// Making, copying and listing objects.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

// In Cell::flags: const properties may still be written.
inline constexpr uint8_t kUnderConstruction = 0x80;
inline void Lock(Object& object) { object.flags &= static_cast<uint8_t>(~kUnderConstruction); }

// An object whose slots are all Uninit.
Value Allocate(Machine& m, const LinkedClass& cls, uint32_t slot_count);
// An object with its initial properties, ready for its constructor.
Value Instantiate(Machine& m, const LinkedClass& cls);
// A pair holds two nulls.
Value NewEmptyCollection(Machine& m, CollectionType type);
Value Clone(Machine& m, const Object& original);

// As Host::Properties().
Value MangledProperties(Machine& m, const Object& object);
// The properties that code in `scope` can read, by their plain names. Throws if one is
// late-init and not set.
Value VisibleProperties(Machine& m, const Object& object, const LinkedClass* scope);

// Takes the captures, and the context of the top frame.
Value NewClosure(Machine& m, const LinkedClass& cls, absl::Span<Value> captures);

class ClosureView {
 public:
  static constexpr uint32_t kExtraSlots = 3;

  explicit ClosureView(const Object& closure)
      : slots_(closure.slots()), count_(GetLinkedClass(closure).properties.size()) {}

  absl::Span<const Value> captures() const { return slots_.first(count_); }
  const Value& context() const { return slots_[count_]; }
  const LinkedClass* scope() const {
    return slots_[count_ + 1].is_class() ? &Linked(slots_[count_ + 1].as_class()) : nullptr;
  }
  // The coeffects that the closure's creator required.
  Coeffects coeffects() const { return static_cast<Coeffects>(slots_[count_ + 2].as_int()); }

 private:
  absl::Span<const Value> slots_;
  uint32_t count_;
};

}  // namespace hhfuzz::eval
