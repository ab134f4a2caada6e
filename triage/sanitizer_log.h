#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "oracle/findings/signature.h"

namespace hhfuzz {

struct SanitizerLog {
  Signature signature;  // With no address or line number.
  std::string explanation;
  std::string report;
};

// Reads the output of an instrumented target. A first line "preset: NAME" says how it was built.
// Absent if it holds no sanitizer's report.
std::optional<SanitizerLog> ParseSanitizerLog(absl::string_view log);

}  // namespace hhfuzz
