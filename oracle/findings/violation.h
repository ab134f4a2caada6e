#pragma once

#include <optional>
#include <string>

#include "bytecode/ir/code_site.h"
#include "oracle/findings/signature.h"

namespace hhfuzz {

// The symptoms of a value that is outside its type only by a detail that the lattice tracks. A bug
// there may show at any opcode.
inline constexpr absl::string_view kZeroSignSymptom = "zero-sign";
inline constexpr absl::string_view kStaticnessSymptom = "staticness";
inline constexpr absl::string_view kElementsSymptom = "elements";
inline constexpr absl::string_view kLateBindingSymptom = "late-binding";

// What one check found wrong, without the program and the outcomes that a Finding adds.
struct Violation {
  Signature signature;
  std::string explanation;
  std::string culprit;           // As in a Finding.
  std::string symptom;           // As in a Finding.
  std::optional<CodeSite> site;  // The instruction at fault in the original program.
};

}  // namespace hhfuzz
