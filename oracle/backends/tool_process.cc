#include "oracle/backends/tool_process.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// A shell reports a command that a signal ended as this plus the signal's number.
constexpr int kShellSignalBase = 128;

constexpr size_t kMaxEvidenceBytes = 100;
constexpr size_t kMaxFrames = 3;

// Messages may hold any bytes.
RE2::Options GetLatin1Options() { return RE2::Options(RE2::Latin1); }

// As glibc, LLVM and HHVM print one.
std::string FindAssertion(const std::string& messages) {
  const RE2 pattern(R"(([\w.+-]+):\d+: (?:.*: )?[Aa]ssertion [`'](.*)' failed)",
                    GetLatin1Options());
  std::string file;
  std::string expression;
  if (!RE2::PartialMatch(messages, pattern, &file, &expression)) return "";
  std::erase_if(expression, absl::ascii_isspace);
  return absl::StrCat(file, ":", expression);
}

std::string FindTopFrames(const std::string& messages) {
  const RE2 frame(R"((?m)^\s*# ?\d+ +(?:0x[0-9a-f]+ +)?(?:in )?([A-Za-z_][\w:~]*))",
                  GetLatin1Options());
  const RE2 handler("abort|raise|assert|[sS]ignal|[hH]andler|StackTrace|^__|^pthread|^killpg");
  std::vector<std::string> functions;
  re2::StringPiece rest = messages;
  for (std::string function;
       functions.size() < kMaxFrames && RE2::FindAndConsume(&rest, frame, &function);) {
    if (!RE2::PartialMatch(function, handler))
      functions.push_back(function.substr(function.rfind(':') + 1));
  }
  return absl::StrJoin(functions, ",");
}

// The words of the line, without those that may come from the program or the machine.
std::string FindErrorLine(const std::string& messages) {
  // A Python traceback quotes source lines, which are indented, before the one that matters.
  const RE2 pattern(
      R"((?im)^(?:\S.*)?(?:assert|panic|check failed|unreachable|fatal|error|exception|did not pass).*$)",
      GetLatin1Options());
  re2::StringPiece match;
  if (!pattern.Match(messages, 0, messages.size(), RE2::UNANCHORED, &match, 1)) return "";
  std::string line(match.data(), match.size());
  RE2::GlobalReplace(&line, RE2(R"("[^"]*"|'[^']*'|\(unit [^)]*\)|\S*/|\$\w+)", GetLatin1Options()),
                     " ");
  RE2::GlobalReplace(&line, RE2(R"([\w.]*\d[\w.]*)", GetLatin1Options()), " ");
  RE2::GlobalReplace(&line, RE2(R"([^\w.]+)", GetLatin1Options()), " ");
  absl::StripAsciiWhitespace(&line);
  std::ranges::replace(line, ' ', '-');
  return line;
}

std::string ClassifyAbnormalExit(const SubprocessResult& child) {
  using End = SubprocessResult::End;
  if (child.end == End::kTimedOut) return std::string(kTimeoutDetail);
  if (child.end == End::kTooMuchOutput) return std::string(kOutputLimitDetail);
  std::string signal = child.end == End::kKilled ? child.cause : "";
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGTRAP, SIGXFSZ}) {
    // A program may exit with any status, but then the shell has nothing to say.
    if (child.exit_status == kShellSignalBase + number &&
        absl::StrContains(child.errors, strsignal(number))) {
      signal = DescribeExit(number);
    }
  }
  if (signal == DescribeExit(SIGXFSZ)) return std::string(kOutputLimitDetail);
  return signal.empty() ? "" : absl::StrCat(kCrashDetailPrefix, signal);
}

std::string FormatStandardError(absl::string_view errors) {
  constexpr size_t kMaxBytes = 2000;
  if (errors.empty()) return "";
  const size_t skipped = errors.size() - std::min(errors.size(), kMaxBytes);
  return absl::StrCat("\nOn standard error:\n", skipped != 0 ? "..." : "",
                      absl::StripTrailingAsciiWhitespace(errors.substr(skipped)));
}

}  // namespace

absl::StatusOr<SubprocessResult> RunTool(Subprocess command, const TemporaryDirectory& directory,
                                         const OptimizeOptions& options,
                                         WorkerStatus& worker_status) {
  command.should_stop = [&] {
    worker_status.Enter(worker_status.stage());
    return worker_status.stop_requested() && !options.ignores_stop;
  };
  HH_VALUE_OR_RETURN(child, RunSubprocess(command));
  if (child.end == SubprocessResult::End::kStopped) return absl::CancelledError("stopped");
  // Without its files the tool could not work, so its result is no verdict.
  if (!FileExists(directory.path())) {
    return absl::UnavailableError(absl::StrCat("cannot use the temporary directory ",
                                               directory.path(), ": it has been removed"));
  }
  return std::move(child);
}

BatchDirectory::~BatchDirectory() {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(path(), error), end;
       !error && entry != end; entry.increment(error)) {
    worker_status_.Enter(worker_status_.stage());
    std::error_code ignored;
    if (entry->is_regular_file(ignored)) std::filesystem::remove(entry->path(), ignored);
  }
}

ExternalRun DescribeToolRun(const SubprocessResult& child) {
  return {.abnormal_exit = ClassifyAbnormalExit(child),
          .exit_status = child.exit_status,
          .log = FormatStandardError(child.errors),
          .crash_evidence = child.succeeded() ? "" : ExtractCrashEvidence(child.errors)};
}

std::string ExtractCrashEvidence(absl::string_view messages) {
  const std::string text(messages);
  std::string evidence = FindAssertion(text);
  if (evidence.empty()) evidence = FindTopFrames(text);
  if (evidence.empty()) evidence = FindErrorLine(text);
  // In a known list, '#' starts a comment.
  std::erase_if(evidence, [](char c) { return !absl::ascii_isgraph(c) || c == '#'; });
  return evidence.substr(0, kMaxEvidenceBytes);
}

Violation MakeOptimizerViolation(std::string detail, absl::string_view description) {
  return {.signature = {.kind = SignatureKind::kOptimizer, .detail = std::move(detail)},
          .explanation = absl::StrCat("The optimizer ", description)};
}

std::optional<Violation> DescribeOptimizerExit(const ExternalRun& run) {
  const std::string evidence = run.crash_evidence.empty() ? "" : ":" + run.crash_evidence;
  if (!run.abnormal_exit.empty()) {
    const bool is_crash = absl::StartsWith(run.abnormal_exit, kCrashDetailPrefix);
    return MakeOptimizerViolation(absl::StrCat(run.abnormal_exit, is_crash ? evidence : ""),
                                  absl::StrCat("ended in ", run.abnormal_exit, ".", run.log));
  }
  if (run.exit_status == 0) return std::nullopt;
  return MakeOptimizerViolation(absl::StrCat(kExitDetailPrefix, run.exit_status, evidence),
                                absl::StrCat("exited with status ", run.exit_status, ".", run.log));
}

}  // namespace hhfuzz
