#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Each function accesses an element, a property or a global, and returns an empty or false result
// if it finds none.
Type PushLvalueRead(Builder& b, Type expected_type);
// Emits a statement that reads an lvalue.
bool EmitLvalueRead(Builder& b);
// Emits a statement that assigns, updates or unsets an lvalue.
bool EmitLvalueMutation(Builder& b);

}  // namespace hhfuzz::gen
