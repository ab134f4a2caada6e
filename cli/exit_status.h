#pragma once

namespace hhfuzz {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;  // A finding or a failed test.
inline constexpr int kExitError = 2;    // Bad usage, bad input, or a failure of the harness.
inline constexpr int kExitInconclusive = 3;

}  // namespace hhfuzz
