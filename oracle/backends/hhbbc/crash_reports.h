#pragma once

// Reads what HHVM prints when HHBBC crashes.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "oracle/findings/violation.h"
#include "support/process/subprocess.h"

namespace hhfuzz {

// A crash after which the process went on; see preload/thread_restart.cc.
struct SurvivedCrash {
  std::string stack_key;  // Equal for crashes with the same signal and call stack.
  std::string report;
};

std::vector<SurvivedCrash> ListSurvivedCrashes(const std::string& errors);

// `build` is a result of HhvmBinary::DumpOptimized() that did not succeed.
Violation DescribeFailedBuild(const SubprocessResult& build);

// Finds the program of a batch that a crash report is about.
class ProgramNames {
 public:
  // Adds the paths, functions and classes of `program`.
  void AddProgram(size_t index, const Program& program);
  // The index of the first program that `report` names.
  std::optional<size_t> FindProgram(const std::string& report) const;

 private:
  absl::flat_hash_map<std::string, size_t> indexes_;
};

}  // namespace hhfuzz
