#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "oracle/backends/test_subject.h"

namespace hhfuzz {

// HHBBC analyses the system library in each invocation, which a debug build takes seconds for.
inline constexpr absl::Duration kDefaultHhbbcTimeout = absl::Minutes(1);

// HHBBC, in the HHVM binary at `path`. The error says why that binary cannot be used.
absl::StatusOr<TestSubject> CreateHhbbcSubject(const std::string& path, absl::Duration timeout);

}  // namespace hhfuzz
