#pragma once

#include <optional>
#include <string>

#include "bytecode/formats.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::text {

// The first opcode, operand or declaration of `program` that affects behaviour and that neither
// 4.165 nor the released "2024" text has, as a noun phrase with its location: "IterInit, in C::m".
std::optional<std::string> FindFeatureAfter2024(const Program& program);

// The semantics that a tool which reads `dialect` implements. It ignores a semantics marker.
const Semantics& GetToolSemantics(Dialect dialect);

// "NAME" or "CLASS::NAME". `cls` may be null.
std::string FormatFuncName(const Pool& pool, const Class* cls, const Func& func);

}  // namespace hhfuzz::text
