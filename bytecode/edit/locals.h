#pragma once

#include "absl/functional/function_ref.h"
#include "bytecode/ir/func.h"

namespace hhfuzz {

// Calls `visit` with each local that `instr`, which belongs to `func`, names, and stores what it
// returns. A range moves with its first local. The names that errors report come from `func`.
void RemapLocals(Func& func, Instr& instr, absl::FunctionRef<LocalId(LocalId)> visit);

// RemapLocals() for each instruction of `func`.
void RemapLocals(Func& func, absl::FunctionRef<LocalId(LocalId)> visit);

// Renumbers the locals that satisfy `moves` to be last and unnamed. The other locals are compacted,
// and keep their order.
void MoveLocalsToEnd(Func& func, absl::FunctionRef<bool(LocalId)> moves);

}  // namespace hhfuzz
