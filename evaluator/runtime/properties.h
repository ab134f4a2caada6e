#pragma once

// `$base->name` in all its uses. The top frame's scope decides what is visible.

#include "absl/functional/function_ref.h"
#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

struct PropertyLookup {
  const LinkedProperty* property = nullptr;
  uint32_t slot = 0;
  bool is_accessible = false;
};

PropertyLookup FindRestrictedProperty(const LinkedClass& cls, const LinkedClass* scope,
                                      const String& name, const LinkedProperty* found);
// The declared property that `name` means to code in `scope`, on an instance of `cls`.
[[gnu::always_inline]] inline PropertyLookup FindDeclaredProperty(const LinkedClass& cls,
                                                                  const LinkedClass* scope,
                                                                  const String& name) {
  const LinkedProperty* found = cls.properties.Find(name);
  if (found != nullptr &&
      (scope == &cls || scope == found->cls || (scope == nullptr && found->is(Attr::kPublic)))) {
    return {found, cls.properties.GetSlotIndex(*found), true};
  }
  return FindRestrictedProperty(cls, scope, name, found);
}

// `key` is converted to a name once the base is known to be an object.
Value GetProperty(Machine& m, const Value& base, const Value& key, MOpMode mode, ReadonlyOp op);
Result<bool> IssetProperty(Machine& m, const Value& base, const Value& key);
// Makes the property the base of the member sequence. `mode` is kDefine or kUnset.
[[nodiscard]] bool StepIntoProperty(Machine& m, const Value& key, MOpMode mode, ReadonlyOp op);
// Returns the expression's value.
Value SetProperty(Machine& m, const Value& base, const Value& key, const Value& value,
                  ReadonlyOp op);
[[nodiscard]] bool UnsetProperty(Machine& m, const Value& base, const Value& key);

// A compound assignment, increment or decrement: changes its argument, and returns the
// expression's value.
using Update = absl::FunctionRef<Value(Value& target)>;
Value UpdateProperty(Machine& m, const Value& base, const Value& key, bool increments,
                     Update update);
// Updates the storage of a declared property of `cls`, static or not, and checks its type.
Value UpdateDeclared(Machine& m, const LinkedClass& cls, const LinkedProperty& property,
                     Value& storage, Update update);

// The rules of `readonly`, for an access to a property of `cls` that now holds `value`.
[[nodiscard]] bool CheckReadonly(Machine& m, const LinkedClass& cls, const String& name,
                                 bool is_readonly, const Value& value, ReadonlyOp op, bool writes);
Failure ReadBeforeInitialization(Machine& m, const LinkedProperty& property);

}  // namespace hhfuzz::eval
