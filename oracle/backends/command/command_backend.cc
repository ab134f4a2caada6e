#include "oracle/backends/command/command_backend.h"

#include <memory>
#include <ranges>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bytecode/dialects/dialect.h"
#include "oracle/backends/batch_isolation.h"
#include "oracle/backends/command/command_runner.h"
#include "oracle/backends/tool_process.h"
#include "oracle/oracle.h"
#include "support/shell.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kTrivialProgram = R"(# hhas-dialect: 2024
.filepath "/main.php";
.function ["__EntryPoint"("""v:0:{}""")] main() {
  String "hello"
  Print
  RetC
}
)";

constexpr uint32_t kDirectoryBatchSize = 1024;

BackendCapabilities GetCommandCapabilities(const ListingCommand& optimizer) {
  return {.dialect = optimizer.dialect,
          .is_slow = true,
          .batch_size = optimizer.takes_directories() ? kDirectoryBatchSize : 1,
          .has_rewrite_limit = optimizer.takes_limit()};
}

// `listing` is what `command` wrote for `original`.
OptimizeResult ReadOptimized(const Program& original, const CommandRun& command,
                             std::string listing) {
  OptimizeResult result = {.program = {.pool = original.pool},
                           .log = command.run.log,
                           .last_rewrite_name = command.last_rewrite_name};
  const auto fail = [&](absl::string_view description) {
    result.violation =
        MakeOptimizerViolation("unreadable-output", absl::StrCat(description, result.log));
    return result;
  };
  if (listing.empty()) return fail("wrote nothing.");
  const absl::Status status = ReadListing("{out}", listing, std::nullopt, result.program);
  if (!status.ok()) return fail(absl::StrCat("wrote what cannot be read: ", status.message()));
  result.listing = std::move(listing);
  // A command may drop the comments that hold the semantics and the options.
  result.program.semantics = original.semantics;
  result.program.options = original.options;
  return result;
}

class CommandBackend final : public OptimizerBackend {
 public:
  explicit CommandBackend(ListingCommand command) : command_(std::move(command)) {}

  BackendCapabilities GetCapabilities() const override { return GetCommandCapabilities(command_); }

  absl::Status OptimizeBatch(absl::Span<const Program> programs, const OptimizeOptions& options,
                             WorkerStatus& worker_status,
                             absl::Span<OptimizeResult> results) override {
    const auto invoke = [&](absl::Span<const size_t> indexes) {
      return Invoke(programs, indexes, options, worker_status, results);
    };
    FailureRate rate;  // It is not kept, since a command keeps what it wrote before a failure.
    const auto indexes = std::views::iota(size_t{0}, programs.size());
    if (command_.takes_directories()) {
      return InvokeIsolatingFailures({indexes.begin(), indexes.end()}, options, invoke, rate,
                                     results);
    }
    for (const size_t index : indexes) {
      HH_RETURN_IF_ERROR(InvokeIsolatingFailures({index}, options, invoke, rate, results));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::optional<InvocationFailure>> Invoke(absl::Span<const Program> programs,
                                                          absl::Span<const size_t> indexes,
                                                          const OptimizeOptions& options,
                                                          WorkerStatus& worker_status,
                                                          absl::Span<OptimizeResult> results) {
    std::vector<const Program*> batch;
    for (const size_t index : indexes) batch.push_back(&programs[index]);
    worker_status.Enter(Stage::kOptimizer);
    HH_VALUE_OR_RETURN(command, command_.Run(batch, options, worker_status));
    std::optional<InvocationFailure> failure;
    if (auto violation = DescribeOptimizerExit(command.run)) failure = {*std::move(violation)};
    for (size_t i = 0; i < indexes.size(); ++i) {
      worker_status.Enter(Stage::kReader);
      OptimizeResult& result = results[indexes[i]];
      result = ReadOptimized(*batch[i], command, std::move(command.outputs[i]));
      if (!failure) continue;
      // A tool usually takes its files in order.
      if (!result.violation) {
        failure->finished.push_back(indexes[i]);
        continue;
      }
      result = {.is_skipped = true};
      if (!failure->suspect) failure->suspect = indexes[i];
    }
    return failure;
  }

  ListingCommand command_;
};

class CommandMachine final : public VirtualMachine {
 public:
  explicit CommandMachine(ListingCommand command) : command_(std::move(command)) {}

  absl::StatusOr<ExternalRun> Run(const Program& program, absl::Duration timeout,
                                  WorkerStatus& worker_status) const override {
    HH_VALUE_OR_RETURN(command, command_.Run({&program}, {.timeout = timeout}, worker_status));
    command.run.output = std::move(command.outputs.front());
    return std::move(command.run);
  }

 private:
  ListingCommand command_;
};

TestSubject BuildSubject(const ExternalCommands& commands,
                         const std::shared_ptr<const TemporaryDirectory>& directory) {
  const ListingCommand command = {commands.optimizer, commands.dialect(), directory};
  TestSubject subject{.capabilities = GetCommandCapabilities(command),
                      .command = commands.FormatFlags().substr(1)};
  if (!commands.optimizer.empty()) {
    subject.create_backend = [command] { return std::make_unique<CommandBackend>(command); };
  }
  for (const std::string& text : commands.virtual_machines) {
    subject.virtual_machines.push_back(
        std::make_shared<CommandMachine>(ListingCommand{text, commands.dialect(), directory}));
  }
  return subject;
}

// `subject` has only the command `text`.
absl::Status ProbeCommand(const TestSubject& subject, absl::string_view text,
                          absl::Duration timeout) {
  const auto refuse = [&](absl::string_view cause) {
    return absl::InvalidArgumentError(absl::StrCat(subject.command, ": ", cause));
  };
  if (subject.capabilities.is_batched()) {
    if (!absl::StrContains(text, "{out_dir}") || absl::StrContains(text, "{in}") ||
        absl::StrContains(text, "{out}")) {
      return refuse("with {in_dir} the command needs {out_dir}, and takes neither {in} nor {out}");
    }
  } else if (!absl::StrContains(text, "{in}")) {
    return refuse("the command needs {in}, which stands for the listing");
  }
  HH_VALUE_OR_RETURN(program, LoadProgram("a trivial program", kTrivialProgram));
  WorkerStatus worker_status;
  CheckResult result;
  HH_RETURN_IF_ERROR(
      Oracle(subject).Check(program, {.optimize = {.timeout = timeout}}, worker_status, result));
  if (!result.finding) return absl::OkStatus();
  return refuse(absl::StrCat("it fails on a program that only prints a word.\n",
                             result.finding->explanation));
}

}  // namespace

std::string ExternalCommands::FormatFlags() const {
  if (!hhvm.empty()) return QuoteShellWords({"--hhvm", hhvm});
  std::string flags;
  if (!optimizer.empty()) flags += QuoteShellWords({"--optimizer", optimizer});
  for (const std::string& text : virtual_machines) flags += QuoteShellWords({"--engine", text});
  return dialect() == Dialect::k2024 ? flags
                                     : absl::StrCat(flags, " --to ", text::NameOf(dialect()));
}

absl::StatusOr<TestSubject> CreateCommandSubject(const ExternalCommands& commands,
                                                 absl::Duration timeout) {
  if (commands.virtual_machines.size() > 2) {
    return absl::InvalidArgumentError("--engine: give one or two");
  }
  HH_VALUE_OR_RETURN(created, TemporaryDirectory::Create());
  const auto directory = std::make_shared<const TemporaryDirectory>(std::move(created));
  if (const std::string& text = commands.optimizer; !text.empty()) {
    const ExternalCommands alone = {.optimizer = text,
                                    .requested_dialect = commands.requested_dialect};
    HH_RETURN_IF_ERROR(ProbeCommand(BuildSubject(alone, directory), text, timeout));
  }
  for (const std::string& text : commands.virtual_machines) {
    const ExternalCommands alone = {.virtual_machines = {text},
                                    .requested_dialect = commands.requested_dialect};
    HH_RETURN_IF_ERROR(ProbeCommand(BuildSubject(alone, directory), text, timeout));
  }
  return BuildSubject(commands, directory);
}

}  // namespace hhfuzz
