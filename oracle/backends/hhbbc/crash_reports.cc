#include "oracle/backends/hhbbc/crash_reports.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "oracle/backends/hhbbc/preload/protocol.h"
#include "oracle/backends/tool_process.h"
#include "re2/re2.h"

namespace hhfuzz {
namespace {

// These lines name programs that have nothing to do with a crash.
std::string RemoveNotes(std::string messages) {
  RE2::GlobalReplace(&messages, RE2("(?m)^NOTE: .*\\n", RE2::Latin1), "");
  return messages;
}

// The title of the report's first section, which is the innermost pass that was running.
std::string FindPassName(const std::string& report) {
  std::string name;
  RE2::PartialMatch(report, RE2(R"((?m)^-{9,}([a-z][\w -]*?)(?:-\d)?-{9,}$)", RE2::Latin1), &name);
  std::ranges::replace(name, ' ', '-');
  return name;
}

}  // namespace

std::vector<SurvivedCrash> ListSurvivedCrashes(const std::string& errors) {
  std::vector<SurvivedCrash> crashes;
  std::string report;
  for (absl::string_view line : absl::StrSplit(errors, '\n')) {
    if (absl::ConsumePrefix(&line, kCrashMarker)) {
      // One call stack exits for every error of the verifier.
      const std::string cause = absl::StartsWith(line, "0 ") ? ExtractCrashEvidence(report) : "";
      crashes.push_back({absl::StrCat(line, cause), std::exchange(report, "")});
    } else {
      absl::StrAppend(&report, line, "\n");
    }
  }
  return crashes;
}

Violation DescribeFailedBuild(const SubprocessResult& build) {
  const std::string report = RemoveNotes(build.errors + build.output);
  ExternalRun run = DescribeToolRun(build);
  run.crash_evidence = ExtractCrashEvidence(report);
  // A binary without a symbolizer prints no frames.
  if (run.crash_evidence.empty()) run.crash_evidence = FindPassName(report);
  return DescribeOptimizerExit(run).value_or(Violation());
}

void ProgramNames::AddProgram(size_t index, const Program& program) {
  for (const Unit& unit : program.units) {
    indexes_[program.pool->text(unit.path)] = index;
    for (const Func& func : unit.functions) indexes_[program.pool->text(func.name)] = index;
    for (const Class& cls : unit.classes) indexes_[program.pool->text(cls.name)] = index;
    for (const TypeAlias& alias : unit.aliases) indexes_[program.pool->text(alias.name)] = index;
  }
}

std::optional<size_t> ProgramNames::FindProgram(const std::string& report) const {
  const RE2 pattern(R"(([\w$\\]+(?:\.hhas)?))", RE2::Latin1);
  const std::string text = RemoveNotes(report);
  // What precedes these is about other programs, such as an error that the verifier tolerates.
  const RE2 start(R"((?m)^(?:Assertion failure|-{9}|The optimized unit for )(?s:.*))", RE2::Latin1);
  re2::StringPiece rest;
  if (!start.Match(text, 0, text.size(), RE2::UNANCHORED, &rest, 1)) rest = text;
  for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) {
    if (const auto found = indexes_.find(name); found != indexes_.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace hhfuzz
