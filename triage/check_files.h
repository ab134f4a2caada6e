#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "bytecode/program_files.h"
#include "triage/pipeline.h"

namespace hhfuzz {

struct FileCheck {
  std::string file;
  std::string bad_input;  // Why the file was refused. If this is set, nothing below is.
  std::string cycle;      // From DescribeCycle().
  CheckResult result;

  HH_SERIALIZABLE(file, bad_input, cycle, result)
};

// Checks each file in a worker, submits the results to `pipeline`, and passes them to `done` in
// order. An error means that the harness failed.
absl::Status CheckFiles(const std::vector<std::string>& files, const ProgramContext& context,
                        const CheckEnvironment& environment, TriagePipeline& pipeline,
                        absl::FunctionRef<void(const FileCheck&)> done);

}  // namespace hhfuzz
