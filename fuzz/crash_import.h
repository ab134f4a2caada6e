#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "fuzz/replay_input.h"
#include "triage/check_files.h"

namespace hhfuzz {

// `paths`, with each directory replaced by its files, but for what the engines and `reduce` leave
// beside a crash file.
absl::StatusOr<std::vector<std::string>> ListCrashFiles(const std::vector<std::string>& paths);

// Replays each file and passes the result to `done`. A finding is committed first, and is then
// reduced for at most `reduction_time`. A bad file is a result; an error means that the harness or
// the store failed.
absl::Status ImportCrashFiles(const std::vector<std::string>& files, const ReplayRequest& request,
                              absl::Duration reduction_time, TriagePipeline& pipeline,
                              absl::FunctionRef<void(const FileCheck&)> done);

}  // namespace hhfuzz
