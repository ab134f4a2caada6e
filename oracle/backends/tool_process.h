#pragma once

// Runs an external tool, and turns the way in which it ended into a signature.

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "oracle/backends/optimizer_backend.h"
#include "oracle/findings/violation.h"
#include "support/files.h"
#include "support/process/subprocess.h"

namespace hhfuzz {

// RunSubprocess() for a tool whose files are below `directory`. It publishes heartbeats. Errors are
// as those of OptimizerBackend::OptimizeBatch().
absl::StatusOr<SubprocessResult> RunTool(Subprocess command, const TemporaryDirectory& directory,
                                         const OptimizeOptions& options,
                                         WorkerStatus& worker_status);

// The temporary directory of one invocation. Removing the files of a batch may take longer than a
// worker's timeout, so that publishes heartbeats.
class BatchDirectory {
 public:
  BatchDirectory(TemporaryDirectory directory, WorkerStatus& worker_status)
      : directory_(std::move(directory)), worker_status_(worker_status) {}
  ~BatchDirectory();

  const std::string& path() const { return directory_.path(); }

 private:
  TemporaryDirectory directory_;
  WorkerStatus& worker_status_;
};

// All but the output. `child` may be a shell that ran the tool.
ExternalRun DescribeToolRun(const SubprocessResult& child);

// What identifies the cause of a crash in the tool's messages: a failed assertion's file and
// expression, or else the top frames of a stack trace, or the first line that reports an error. It
// holds no directory, line number, address or white space, and may be empty.
std::string ExtractCrashEvidence(absl::string_view messages);

// A finding of an optimizer. `description` completes "The optimizer".
Violation MakeOptimizerViolation(std::string detail, absl::string_view description);

// Nothing if the optimizer exited with status 0.
std::optional<Violation> DescribeOptimizerExit(const ExternalRun& run);

}  // namespace hhfuzz
