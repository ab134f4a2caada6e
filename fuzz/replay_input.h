#pragma once

// What `repro`, `reduce` and `findings import` are given: a stored finding, a listing, a binary
// program or an engine's crash file.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bytecode/program_files.h"
#include "reports/store/records.h"
#include "triage/replay.h"

namespace hhfuzz {

struct ReplayRequest {
  CheckEnvironment environment;
  ProgramContext context;
  std::string database_path;
  // With this, a file is read exactly as that target of the engines reads it.
  std::optional<std::string> target;
  // They add to the settings of a stored finding, or replace them.
  OptimizerSettings settings;
  std::optional<int64_t> step_budget;
  std::optional<absl::Duration> timeout;
  bool has_own_test = false;  // Only the program is needed, so the subject need not fit it.
};

struct ReplayInput {
  std::string name;  // The file, or the finding's ID.
  // The program and its settings. That of a file seldom has a signature, and has no program unless
  // the differential oracle is its target.
  Finding finding;
  std::optional<FindingSummary> stored;
  bool is_reduced = false;                  // `finding` is a stored, reduced example.
  std::vector<StoredExample> alternatives;  // The stored finding's other examples.
  Dialect dialect = Dialect::k2024;
  bool is_choices = false;  // The program was made from the generator's raw choices.
  // What another target, or the generator's crash, made of it.
  std::optional<CheckResult> target_result;
};

// A damaged listing or binary program is an error.
absl::StatusOr<ReplayInput> ReadReplayFile(const std::string& path, const ReplayRequest& request);
// A file if there is one of that name, and otherwise a stored finding.
absl::StatusOr<ReplayInput> ReadReplayInput(const std::string& name, const ReplayRequest& request);

// Checks it in a fresh process. If its program does not fail, each alternative is tried, and the
// first that fails replaces it. The verdict is agreement only if that shows the bug to be gone.
absl::StatusOr<Replay> RunReplay(ReplayInput& input, const ReplayRequest& request);

}  // namespace hhfuzz
