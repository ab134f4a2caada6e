#pragma once

#include <memory>
#include <vector>

#include "absl/strings/string_view.h"
#include "fuzz/engines/fuzz_target.h"

namespace hhfuzz {

// The first is the default.
std::vector<absl::string_view> TargetNames();
// Null if there is no such target.
std::unique_ptr<FuzzTarget> MakeTarget(absl::string_view name, const CheckOptions& options);

}  // namespace hhfuzz
