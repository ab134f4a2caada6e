#pragma once

// What hhfuzz and the library that it preloads into HHVM agree on.

namespace hhfuzz {

// This environment variable has the CPU time that one thread may use, in seconds.
inline constexpr char kThreadSecondsVariable[] = "HHFUZZ_THREAD_SECONDS";

// Starts the line on standard error that follows the report of each crash. The rest of the line is
// the signal's number or 0 for an exit, a space, and a hexadecimal hash of the call stack.
inline constexpr char kCrashMarker[] = "hhfuzz: crash with signal ";

}  // namespace hhfuzz
