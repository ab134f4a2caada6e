#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace hhfuzz {

// Both compare a test's output with what HHVM's runner expects, as bytes, with both sides
// trimmed and CRLF read as LF. They return nothing for a match, and otherwise describe the first
// line that differs.

// For a .expect file.
std::optional<std::string> CompareWithText(absl::string_view expected, absl::string_view actual);
// For a .expectf file, which has placeholders such as %d and %s.
std::optional<std::string> CompareWithPattern(absl::string_view pattern, absl::string_view actual);

}  // namespace hhfuzz
