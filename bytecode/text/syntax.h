#pragma once

// Tells the syntaxes of HHVM's tools apart, for a listing that does not name its dialect.

#include <optional>

#include "absl/strings/string_view.h"
#include "bytecode/formats.h"
#include "bytecode/ir/pool.h"

namespace hhfuzz::text {

struct Syntax {
  Dialect dialect = Dialect::k4165;
  // Declarations are spelled as HHVM's assembler has required since before 2024, and not as hackc
  // prints them. Only k2024 and k2026 have both spellings.
  bool has_assembler_declarations = false;
};

// An empty field means that nothing in the listing decides it.
struct SyntaxEvidence {
  // From the operands of the first call or return.
  std::optional<bool> has_2026_instructions;
  // From the first function, method or property.
  std::optional<bool> has_assembler_declarations;
  // Whether the scanned part has a directive that 4.165 lacks.
  bool has_recent_directive = false;
};

// Scans only as far as the first call or return. It finds no evidence of a later syntax in a valid
// 4.165 listing.
SyntaxEvidence FindSyntaxEvidence(absl::string_view text, Pool& pool);

}  // namespace hhfuzz::text
