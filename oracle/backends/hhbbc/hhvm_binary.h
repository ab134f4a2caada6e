#pragma once

// The command lines of today's HHVM.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "oracle/backends/optimizer_backend.h"
#include "support/files.h"
#include "support/process/subprocess.h"

namespace hhfuzz {

// As BackendCapabilities::modes.
absl::Span<const NamedEntry> GetHhbbcModes();
inline constexpr uint8_t kDistributedMode = 2;

// Source files in a directory of their own, and what every command about them shares.
struct HhvmJob {
  std::string directory;
  std::vector<std::string> files;  // Relative. The first is the one that runs.
  RuntimeOptions runtime_options;
  const OptimizeOptions& options;
  WorkerStatus& worker_status;
  bool survives_crashes = false;  // Whether HHVM gets preload/thread_restart.cc.
};

// Each error is as those of OptimizerBackend::OptimizeBatch().
class HhvmBinary {
 public:
  // Fails with the cause unless `path` is an HHVM that runs a listing of the dialect 2026.
  static absl::StatusOr<HhvmBinary> Open(const std::string& path, absl::Duration timeout);

  const std::string& version() const { return version_; }  // "HHVM 6.79.0-dev (ad3114001e1)"
  bool checks_assertions() const { return checks_assertions_; }
  absl::StatusOr<TemporaryDirectory> CreateJobDirectory() const;

  // Optimizes the files as one program, and writes each to GetDumpPath(). The result has as its
  // errors all that HHVM printed, and as its output any crash report.
  absl::StatusOr<SubprocessResult> DumpOptimized(const HhvmJob& job, absl::Duration timeout) const;
  static std::string GetDumpPath(const HhvmJob& job, const std::string& file);

  // Fails with the cause unless HHBBC optimizes a trivial listing in the mode of `options`.
  absl::Status CheckHhbbcWorks(const OptimizeOptions& options, WorkerStatus& worker_status) const;

  // Builds a repo and runs it. The output has both streams. If the build fails, it is the result.
  absl::StatusOr<ExternalRun> BuildAndRun(const HhvmJob& job, bool uses_hhbbc) const;

 private:
  HhvmBinary(std::string path, std::shared_ptr<const TemporaryDirectory> directory)
      : path_(std::move(path)), directory_(std::move(directory)) {}

  absl::Status ReadVersion(const OptimizeOptions& options);
  absl::Status RunTrivialListing(const OptimizeOptions& options) const;
  absl::StatusOr<SubprocessResult> Invoke(const HhvmJob& job, std::vector<std::string> arguments,
                                          absl::Duration timeout) const;
  absl::StatusOr<SubprocessResult> Build(const HhvmJob& job, bool uses_hhbbc,
                                         std::vector<std::string> arguments,
                                         absl::Duration timeout) const;
  absl::StatusOr<ExternalRun> Run(const HhvmJob& job, std::vector<std::string> arguments) const;

  std::string path_;
  // The first process owns it, since a worker may be killed.
  std::shared_ptr<const TemporaryDirectory> directory_;
  std::string version_;
  bool checks_assertions_ = false;
};

}  // namespace hhfuzz
