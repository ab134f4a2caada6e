#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace hhfuzz {

// Another program to run. Its standard input is empty.
struct Subprocess {
  // No shell sees these. The first is looked for on the PATH unless it has a slash.
  std::vector<std::string> arguments;
  std::string directory;                       // Where it runs; by default where the caller does.
  absl::Duration timeout = absl::Seconds(60);  // Wall-clock time.
  size_t max_output_bytes = 16 << 20;          // Of each stream.
  // Asked twenty times a second. In a worker, it must also publish a heartbeat.
  std::function<bool()> should_stop;
};

struct SubprocessResult {
  enum class End : uint8_t { kExited, kKilled, kTimedOut, kTooMuchOutput, kStopped };
  End end = End::kExited;
  int exit_status = 0;  // For kExited.
  std::string cause;    // How it ended: "exit-0", "SIGSEGV", "timeout", "endless-output".
  std::string output;
  std::string errors;

  bool succeeded() const { return end == End::kExited && exit_status == 0; }
};

// Runs a command in a session of its own, out of reach of Ctrl-C. However it ends, and even if the
// caller is killed, every process that it started is ended too. Fails only if it cannot start.
absl::StatusOr<SubprocessResult> RunSubprocess(const Subprocess& command);

// A status from waitpid() as "SIGSEGV" or "exit-1".
std::string DescribeExit(int wait_status);

}  // namespace hhfuzz
