#pragma once

#include "generators/builder/builder.h"

namespace hhfuzz::gen {

// Each function uses a variable regardless of its type, and returns an empty or false result if it
// does not apply. The Emit functions emit a statement.
Type PushUntypedOperation(Builder& b);
bool EmitUseAsKey(Builder& b);
bool EmitUntypedOperator(Builder& b);
bool EmitUntypedUpdate(Builder& b);
bool EmitUntypedMemberAccess(Builder& b);

}  // namespace hhfuzz::gen
