#pragma once

// Lazily computed state of a run: static properties, initial values and constants.

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

[[nodiscard]] bool InitializeClassSlow(Machine& m, const LinkedClass& cls);
// Checks the class's property types and runs its initializers, the first time.
[[nodiscard]] inline bool InitializeClass(Machine& m, const LinkedClass& cls) {
  return !cls.needs_initialization || m.GetState(cls).is_initialized || InitializeClassSlow(m, cls);
}

struct StaticLookup {
  const LinkedProperty* property = nullptr;  // Null if there is none, or `scope` cannot reach it.
  Value* value = nullptr;
};
// With `needs_value`, an unset late-init property throws, even if `scope` cannot reach it.
Result<StaticLookup> FindStaticProperty(Machine& m, const LinkedClass& cls,
                                        const LinkedClass* scope, const String& name,
                                        bool needs_value);
// The storage of a static property of an initialized class.
Value& StaticValue(Machine& m, const LinkedProperty& property);

// Each is Uninit if there is no such constant.
Value ClassConstantValue(Machine& m, const LinkedClass& cls, const String& name);
Value GlobalConstantValue(Machine& m, const String& name);

// The cache of the constant in `slot`. Failed marks one that is being computed.
Value& ConstantCache(Machine& m, const LinkedClass& cls, uint32_t slot);

// An enum's dict from names to values, and its dict from values to names.
Result<const ClassState*> EnumTables(Machine& m, const LinkedClass& cls);
// The key under which an enum's names hold `value`. Uninit if no enum can have it.
Value EnumKey(const Value& value);
Result<bool> EnumHasValue(Machine& m, const LinkedClass& cls, const Value& value);

// The dict of global variables.
Value& GetGlobals(Machine& m);

}  // namespace hhfuzz::eval
