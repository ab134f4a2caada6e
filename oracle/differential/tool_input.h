#pragma once

#include <optional>
#include <string>

#include "oracle/backends/optimizer_backend.h"

namespace hhfuzz {

// A program as an external tool receives it. Both programs share a pool that nothing else uses.
struct ToolInput {
  Program program;    // What the backend is given.
  Program reference;  // Its listing in the tool's dialect, read back.
  // If either of these is set, there are no programs.
  std::string inconclusive_reason;
  std::optional<Violation> violation;
};

// `program` must verify.
ToolInput ConvertForTool(const Program& program, const BackendCapabilities& capabilities);

}  // namespace hhfuzz
