#pragma once

// 2026 text cannot spell the type flag extended_hint, which under earlier semantics decides how a
// soft or nullable hint fails. So the reader derives it from the other flags, as hackc did.

#include "absl/types/span.h"
#include "bytecode/ir/program.h"

namespace hhfuzz::text {

void DeriveExtendedHintFlags(absl::Span<Unit> units);

// Whether DeriveExtendedHintFlags() would restore the flag wherever it has an effect.
bool AreExtendedHintFlagsDerivable(absl::Span<const Unit> units);

}  // namespace hhfuzz::text
