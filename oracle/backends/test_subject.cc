#include "oracle/backends/test_subject.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/text/locations.h"
#include "bytecode/verifier/verifier.h"
#include "support/shell.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::StatusOr<uint16_t> FindEntry(absl::Span<const NamedEntry> table, absl::string_view noun,
                                   absl::string_view name) {
  const auto* entry = std::ranges::find(table, name, &NamedEntry::name);
  if (entry != table.end()) return entry - table.begin();
  return absl::InvalidArgumentError(
      absl::StrCat("unknown ", noun, " '", name, "'; `hhfuzz ", noun, "s` lists them"));
}

template <typename Set>
std::vector<std::string> GetNames(const Set& set, absl::Span<const NamedEntry> table) {
  std::vector<std::string> names;
  for (size_t i = 0; i < table.size(); ++i) {
    if (set[i]) names.emplace_back(table[i].name);
  }
  return names;
}

}  // namespace

bool TestSubject::IsSourceOf(const Finding& finding) const {
  return SplitShellWords(finding.command) == SplitShellWords(command) &&
         finding.build == GetBuildKind();
}

absl::Status TestSubject::CheckCanReplay(const Finding& finding) const {
  absl::string_view flag = finding.signature.GetCommandFlag();
  if (flag.empty() && finding.command.empty()) {
    if (command.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "it is a finding of the built-in optimizer, not of an external command");
  }
  const bool needs_engine = finding.signature.kind == SignatureKind::kEngine;
  const bool has_command = needs_engine ? !virtual_machines.empty() || capabilities.runs_natively
                                        : flag.empty() || create_backend;
  if (has_command && !command.empty()) return absl::OkStatus();
  if (flag.empty()) flag = "--optimizer or --engine";
  if (absl::StartsWith(finding.command, "--hhvm ")) flag = "--hhvm";
  return absl::FailedPreconditionError(absl::StrCat(
      "it needs ", flag, " on the command line, since a stored command is never run",
      finding.command.empty() ? "" : ". It was found with:", finding.FormatCommandFlags()));
}

absl::StatusOr<uint16_t> TestSubject::FindRule(absl::string_view name) const {
  return FindEntry(capabilities.rules, "rule", name);
}

absl::StatusOr<OptimizeOptions> TestSubject::ResolveSettings(
    const OptimizerSettings& settings) const {
  OptimizeOptions options{.max_rewrites =
                              settings.max_rewrites.value_or(OptimizeOptions::kNoLimit)};
  for (const std::string& name : settings.faults) {
    HH_VALUE_OR_RETURN(fault, FindEntry(capabilities.faults, "fault", name));
    options.faults.set(fault);
  }
  for (const std::string& name : settings.disabled_rules) {
    HH_VALUE_OR_RETURN(rule, FindRule(name));
    options.disabled_rules.set(rule);
  }
  if (settings.mode.empty()) return options;
  const auto* mode = std::ranges::find(capabilities.modes, settings.mode, &NamedEntry::name);
  if (mode == capabilities.modes.end()) {
    return absl::InvalidArgumentError(absl::StrCat("unknown mode '", settings.mode, "'"));
  }
  options.mode = static_cast<uint8_t>(mode - capabilities.modes.begin());
  return options;
}

OptimizerSettings TestSubject::GetSettings(const OptimizeOptions& options) const {
  OptimizerSettings settings{
      .faults = GetNames(options.faults, capabilities.faults),
      .disabled_rules = GetNames(options.disabled_rules, capabilities.rules)};
  if (options.max_rewrites != OptimizeOptions::kNoLimit)
    settings.max_rewrites = options.max_rewrites;
  if (options.mode.value_or(0) != 0)
    settings.mode = std::string(capabilities.modes[*options.mode].name);
  return settings;
}

absl::StatusOr<OptimizeResult> OptimizeAndVerify(OptimizerBackend& backend, const Program& program,
                                                 const OptimizeOptions& options) {
  WorkerStatus worker_status;
  OptimizeResult result;
  HH_RETURN_IF_ERROR(backend.Optimize(program, options, worker_status, result));
  if (result.violation) {
    return absl::InternalError(
        absl::StrCat("optimizer check failed: ", result.violation->signature.detail));
  }
  if (const auto error = Verify(result.program)) {
    return absl::InternalError(absl::StrCat("optimized code does not verify: ",
                                            DescribeVerifyError(result.program, *error)));
  }
  return result;
}

}  // namespace hhfuzz
