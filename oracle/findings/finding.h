#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "bytecode/ir/program.h"
#include "oracle/findings/signature.h"
#include "support/process/serialization.h"

namespace hhfuzz {

// The step budget of a campaign. A command that reproduces a finding need not give it.
inline constexpr int64_t kFuzzingStepBudget = 200'000;

// The optimizer's options as users give them and findings keep them: by name, since the numbers of
// rules and faults change between versions.
struct OptimizerSettings {
  std::vector<std::string> faults;
  std::vector<std::string> disabled_rules;
  std::optional<uint64_t> max_rewrites;
  std::string mode;  // Empty for the default.

  // As command-line flags, quoted, each with a space before it.
  std::string FormatFlags() const;

  HH_SERIALIZABLE(faults, disabled_rules, max_rewrites, mode)
};

// The outcome of a run, in the form in which it is stored.
struct RunRecord {
  std::string termination;
  int exit_status = 0;
  std::string output;

  bool operator==(const RunRecord&) const = default;
  HH_SERIALIZABLE(termination, exit_status, output)
};

// A listing in which some lines are highlighted.
struct MarkedListing {
  std::string text;
  std::vector<uint64_t> marked_lines;  // Counted from 1, in order.

  HH_SERIALIZABLE(text, marked_lines)
};

// The sanitizers that this binary was built with, or empty. One kind of build cannot decide the
// findings of another.
std::string GetBuildKind();

// One program that shows a bug, with all that is needed to show it again.
struct Finding {
  Signature signature;
  std::string explanation;
  std::string origin;   // Provenance only: a file, or a seed and a case.
  std::string program;  // As 2024 text. Empty if making or printing it was what failed.
  uint64_t instructions = 0;
  OptimizerSettings settings;
  // Each is absent if that run did not happen, or its process crashed.
  std::optional<RunRecord> original;
  std::optional<RunRecord> optimized;
  // The rule at fault, or the origin of the false claim. Empty if neither is known.
  std::string culprit;
  // The kind of value or the verifier's rule that exposed the bug, for grouping. It may be empty.
  std::string symptom;
  std::vector<uint64_t> blamed_lines;     // Of `program`, counted from 1.
  MarkedListing optimized_program;        // Empty if the optimizer gave none.
  uint64_t steps = 0;                     // The step budget that it was found with; 0 if unknown.
  std::optional<absl::Duration> timeout;  // The limit that it exceeded, if it is a timeout.
  // The flags that name the external commands under test; empty for the built-in optimizer. A
  // database may come from anywhere, so these are compared and printed, and never run.
  std::string command;
  std::string build = GetBuildKind();
  std::string sanitizer_report;
  bool is_partly_reduced = false;  // A time limit cut its reduction short, so it is resumed.

  void SetProgram(const Program& source);
  // `command` as flags that are safe to paste, each with a space before it.
  std::string FormatCommandFlags() const;
  // All flags that `repro` needs to check a file that holds `program`.
  std::string FormatFlags() const;

  HH_SERIALIZABLE(signature, explanation, origin, program, instructions, settings, original,
                  optimized, culprit, symptom, blamed_lines, optimized_program, steps, timeout,
                  command, build, sanitizer_report, is_partly_reduced)
};

// Everything in the finding, escaped for a terminal.
std::string PrintFinding(const Finding& finding);

}  // namespace hhfuzz
