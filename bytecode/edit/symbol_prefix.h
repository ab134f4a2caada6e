#pragma once

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

// Renames what `program` declares, so that programs with different prefixes can be linked together
// and none affects what a whole-program analysis infers about another: functions, classes, aliases,
// constants and modules, and the methods and static properties whose names the library does not
// use.
//
// A name is also replaced wherever it is a word of a string. So the behaviour changes only if the
// program computes a name, computes with one, or uses that word for something else. The result may
// not verify. `prefix` must be an identifier.
void AddSymbolPrefix(absl::string_view prefix, Program& program);

}  // namespace hhfuzz
