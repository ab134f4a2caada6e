#include "fuzz/crash_import.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "support/status_macros.h"
#include "triage/sanitizer_log.h"

namespace hhfuzz {
namespace {

namespace fs = std::filesystem;

// The sanitizers of the presets whose logs are imported.
constexpr char kEngineSanitizers[] = "address,undefined";

bool IsCrashFile(const fs::directory_entry& entry) {
  constexpr const char* kOtherSuffixes[] = {".log", "/README.txt", ".reduced.hhas", ".opts",
                                            ".with"};
  std::error_code error;
  return entry.is_regular_file(error) &&
         std::ranges::none_of(kOtherSuffixes, [&](const char* suffix) {
           return absl::EndsWith(entry.path().native(), suffix);
         });
}

// What only an instrumented build can see is in FILE.log.
void AddSanitizerLog(const ReplayInput& input, CheckResult& result) {
  const absl::StatusOr<SourceFile> file = ReadSourceFile(input.name + ".log");
  const std::optional<SanitizerLog> log = file.ok() ? ParseSanitizerLog(file->bytes) : std::nullopt;
  if (!log) return;
  if (!result.finding) {
    Finding finding = input.finding;
    finding.signature = log->signature;
    finding.explanation = log->explanation;
    finding.build = kEngineSanitizers;
    result = CheckResult::FromFinding(std::move(finding));
  }
  result.finding->sanitizer_report = log->report;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListCrashFiles(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (std::error_code absent; !fs::is_directory(path, absent)) {
      files.push_back(path);
      continue;
    }
    std::error_code error;
    std::set<std::string> sorted;
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      if (IsCrashFile(*entry)) sorted.insert(entry->path());
    }
    if (error) return absl::UnavailableError(absl::StrCat(path, ": ", error.message()));
    files.append_range(sorted);
  }
  return files;
}

absl::Status ImportCrashFiles(const std::vector<std::string>& files, const ReplayRequest& request,
                              absl::Duration reduction_time, TriagePipeline& pipeline,
                              absl::FunctionRef<void(const FileCheck&)> done) {
  for (const std::string& file : files) {
    absl::StatusOr<ReplayInput> input = ReadReplayFile(file, request);
    if (!input.ok()) {
      done({.file = file, .bad_input = std::string(input.status().message())});
      continue;
    }
    HH_VALUE_OR_RETURN(replay, RunReplay(*input, request));
    const bool is_reducible = replay.result.finding && !input->target_result;
    AddSanitizerLog(*input, replay.result);
    HH_RETURN_IF_ERROR(pipeline.Submit(replay.result));
    HH_RETURN_IF_ERROR(pipeline.Commit());
    done({.file = file, .result = replay.result});
    while (pipeline.has_unreduced()) {
      const Finding finding = pipeline.TakeUnreduced();
      if (!is_reducible) continue;
      HH_VALUE_OR_RETURN(reduction, ReduceFinding(finding, {.environment = request.environment,
                                                            .time = reduction_time}));
      HH_RETURN_IF_ERROR(pipeline.AddReduction(std::move(reduction)));
    }
  }
  return pipeline.Finish();
}

}  // namespace hhfuzz
