#pragma once

#include "absl/strings/string_view.h"
#include "bytecode/ir/hhvm_version.h"
#include "bytecode/ir/runtime_options.h"

namespace hhfuzz {

// How a version of HHVM behaves. Code tests a field, never `version`.
struct Semantics {
  // Identifies the constant in stored programs, and selects the defaults of the runtime options.
  HhvmVersion version;
  // The version whose opcodes a generator or an optimizer may add to a program. That of 4.165 is
  // 2024, because its listings are lowered as they are read.
  HhvmVersion instruction_set;

#define HH_SEMANTICS(field, since) bool field;
#include "bytecode/ir/semantics.def"
#undef HH_SEMANTICS
};

extern const Semantics kSemantics4165;
extern const Semantics kSemantics2024;
extern const Semantics kSemantics2026;

const Semantics& GetSemantics(HhvmVersion version);
// Null unless `name` is "4.165", "2024" or "2026".
const Semantics* FindSemantics(absl::string_view name);
absl::string_view GetVersionName(HhvmVersion version);

RuntimeOptions GetDefaultOptions(const Semantics& semantics);

}  // namespace hhfuzz
