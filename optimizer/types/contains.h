#pragma once

#include <cstdint>

#include "bytecode/values/object.h"
#include "bytecode/values/value.h"
#include "optimizer/types/type.h"

namespace hhfuzz::opt {

// Why a value, or its first mismatching element, is not in a type.
enum class TypeMismatch : uint8_t { kNone, kZeroSign, kStaticness, kLateBinding, kOther };

// `late_bound` is the running function's class, or null.
//
// This is the meaning of a type. It uses no lattice operation and nothing of the optimizer's class
// hierarchy but names, so it shares none of their faults. It cannot see what an awaitable holds.
TypeMismatch FindTypeMismatch(Type type, const Value& value, const ClassRef* late_bound);

inline bool Contains(Type type, const Value& value, const ClassRef* late_bound) {
  return FindTypeMismatch(type, value, late_bound) == TypeMismatch::kNone;
}

}  // namespace hhfuzz::opt
