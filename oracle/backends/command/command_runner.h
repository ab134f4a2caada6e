#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bytecode/formats.h"
#include "oracle/backends/optimizer_backend.h"
#include "support/files.h"

namespace hhfuzz {

struct CommandRun {
  ExternalRun run;  // Without its output.
  // For each program, the file that the command wrote, or its standard output if it names no file.
  std::vector<std::string> outputs;
  std::string last_rewrite_name;
};

// A shell command in which {in} stands for a listing, {out} for a file that it writes, {in_dir} and
// {out_dir} for directories of those, and {limit} for the number of rewrites that it may make.
struct ListingCommand {
  std::string text;
  Dialect dialect;  // Of {in}.
  // Where the files go. The first process owns it, since a worker may be killed.
  std::shared_ptr<const TemporaryDirectory> directory;

  bool takes_directories() const;
  bool takes_limit() const;

  // There must be one program, unless it takes directories. Leaves no file or process behind.
  // Errors are as those of OptimizerBackend::OptimizeBatch().
  absl::StatusOr<CommandRun> Run(absl::Span<const Program* const> programs,
                                 const OptimizeOptions& options, WorkerStatus& worker_status) const;
};

}  // namespace hhfuzz
