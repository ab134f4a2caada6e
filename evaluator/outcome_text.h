#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "evaluator/evaluator.h"

namespace hhfuzz {

// Such as "step-budget".
absl::string_view NameOf(TerminationReason termination);
// The termination reason with its detail: "unsupported: NAME".
std::string DescribeTermination(const Outcome& outcome);
// Why `outcome` is inconclusive. It holds no value from the program, so reasons can be counted.
std::string GetInconclusiveReason(const Outcome& outcome);

}  // namespace hhfuzz
