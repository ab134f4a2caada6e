#include "bytecode/values/object.h"

#include <algorithm>
#include <memory>

#include "absl/strings/match.h"

namespace hhfuzz {

bool ClassRef::IsA(absl::string_view class_name) const {
  const auto is_named = [class_name](const ClassRef* cls) {
    return absl::EqualsIgnoreCase(cls->name->view(), class_name);
  };
  for (const ClassRef* cls = this; cls != nullptr; cls = cls->parent) {
    if (is_named(cls)) return true;
  }
  return std::ranges::any_of(interfaces, is_named);
}

Object* Object::Allocate(Heap& heap, Kind kind, uint32_t slot_count) {
  auto* object =
      static_cast<Object*>(heap.Allocate(kind, sizeof(Object) + slot_count * sizeof(Value)));
  object->cls_ = nullptr;
  object->id_ = 0;
  object->slot_count_ = slot_count;
  new (&object->dynamic_properties_) Value();
  std::uninitialized_default_construct(object->slots().begin(), object->slots().end());
  return object;
}

Value Object::New(Heap& heap, const ClassRef& cls, uint32_t id, uint32_t slot_count) {
  Object* object = Allocate(heap, Kind::kObject, slot_count);
  object->cls_ = &cls;
  object->id_ = id;
  return Value::Adopt(object);
}

Value Object::NewReifiedPointer(Heap& heap, Value pointer, Value generics) {
  const Kind kind = pointer.kind() == Kind::kFunc ? Kind::kRFunc : Kind::kRClsMeth;
  Object* object = Allocate(heap, kind, kGenericsSlot + 1);
  object->slots()[kPointerSlot] = std::move(pointer);
  object->slots()[kGenericsSlot] = std::move(generics);
  return Value::Adopt(object);
}

}  // namespace hhfuzz
