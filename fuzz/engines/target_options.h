#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "oracle/check.h"
#include "oracle/findings/known_findings.h"

namespace hhfuzz {

// The flags of an engine's target. They have two dashes, so libFuzzer leaves them alone.
struct TargetOptions {
  CheckOptions check;
  KnownFindings known;
  bool mutates_programs = true;  // Otherwise libFuzzer mutates bytes.

  // Any other flag with two dashes is an error; the rest are the engine's.
  static absl::StatusOr<TargetOptions> Parse(const std::vector<absl::string_view>& arguments);
};

}  // namespace hhfuzz
