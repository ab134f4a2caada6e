#include "triage/reducer/command_predicate.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/process/subprocess.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

namespace fs = std::filesystem;

constexpr size_t kOutputShown = 2000;

// The command runs elsewhere, so a script of the user's needs its whole path. That reaches the
// shell as an argument, whatever characters it has.
std::vector<std::string> GetShellArguments(const std::string& command) {
  for (const size_t end : {command.size(), std::min(command.find(' '), command.size())}) {
    const std::string script = command.substr(0, end);
    std::error_code error;
    if (!fs::is_regular_file(script, error)) continue;
    return {"/bin/sh", "-c", "\"$0\"" + command.substr(end), fs::absolute(script, error)};
  }
  return {"/bin/sh", "-c", command};
}

class CommandTest final : public InterestingnessTest {
 public:
  CommandTest(const TestCommand& test, const WorkerOptions& workers, TemporaryDirectory directory)
      : command_{.arguments = GetShellArguments(test.command), .timeout = workers.timeout},
        file_name_(test.file_name),
        directory_(std::move(directory)),
        pool_({.jobs = workers.jobs}, [this](absl::string_view file, WorkerStatus& worker_status) {
          return RunCommand(file, worker_status);
        }) {}

  bool reads_binary() const override { return false; }

  absl::StatusOr<std::optional<size_t>> FindFirstInteresting(
      absl::Span<const std::string> files, absl::FunctionRef<bool()> should_stop) override {
    HH_VALUE_OR_RETURN(replies, SendToWorkers(pool_, files, should_stop));
    for (size_t i = 0; i < files.size(); ++i) {
      if (replies[i].failure) continue;
      if (replies[i].bytes.empty()) return i;
      if (first_rejection_.empty()) first_rejection_ = replies[i].bytes;
    }
    return std::nullopt;
  }

  const std::string& first_rejection() const { return first_rejection_; }

 private:
  // Returns how the command failed, with the end of what it printed; empty if it succeeded.
  absl::StatusOr<std::string> RunCommand(absl::string_view file,
                                         WorkerStatus& worker_status) const {
    HH_VALUE_OR_RETURN(directory, TemporaryDirectory::Create(directory_.path()));
    HH_RETURN_IF_ERROR(WriteFileAtomically(absl::StrCat(directory.path(), "/", file_name_), file));
    Subprocess command = command_;
    command.directory = directory.path();
    command.should_stop = [&worker_status] {
      worker_status.Enter(Stage::kHarness);
      return worker_status.stop_requested();
    };
    HH_VALUE_OR_RETURN(result, RunSubprocess(command));
    if (result.succeeded()) return "";
    const std::string printed = result.output + result.errors;
    return absl::StrCat(result.cause, printed.empty() ? "" : "\n",
                        printed.substr(printed.size() - std::min(printed.size(), kOutputShown)));
  }

  Subprocess command_;
  std::string file_name_;
  std::string first_rejection_;
  TemporaryDirectory directory_;
  WorkerPool pool_;
};

}  // namespace

absl::StatusOr<Reduced> ReduceWithCommand(const Program& program, const TestCommand& test,
                                          const ReduceOptions& options) {
  HH_VALUE_OR_RETURN(directory, TemporaryDirectory::Create());
  CommandTest command_test(test, options.environment.workers, std::move(directory));
  HH_VALUE_OR_RETURN(reduced, Reduce(program, command_test, options));
  if (reduced.listing) return std::move(reduced);
  if (!reduced.finished) return absl::CancelledError("stopped before the test had run once");
  return absl::FailedPreconditionError(
      absl::StrCat("the test must exit 0 on the whole program, as hhfuzz prints it, in a directory "
                   "that holds only ",
                   test.file_name, ".\nIt ended with ",
                   absl::StripSuffix(command_test.first_rejection(), "\n")));
}

}  // namespace hhfuzz
