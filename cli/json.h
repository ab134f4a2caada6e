#pragma once

#include "absl/strings/str_format.h"
#include "reports/json.h"

namespace hhfuzz {

// What --json prints: one document on standard output.
inline void PrintJson(const Json& document) { absl::PrintF("%s", JsonText(document)); }

// Both are null if `signature` is empty.
inline Json FormatSignatureFields(const Signature& signature) {
  return {{"signature", TextOrNull(signature.ToString())},
          {"id", TextOrNull(signature.empty() ? "" : signature.GetId())}};
}

}  // namespace hhfuzz
