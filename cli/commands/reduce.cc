#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/program_output.h"
#include "cli/common.h"
#include "cli/json.h"
#include "support/files.h"
#include "support/process/stop_signals.h"
#include "support/shell.h"
#include "support/status_macros.h"
#include "support/text.h"
#include "triage/reducer/command_predicate.h"

namespace hhfuzz {
namespace {

constexpr absl::Duration kDefaultTime = absl::Minutes(1);
constexpr absl::Duration kDefaultBatchedTime = absl::Minutes(10);
constexpr absl::Duration kProgressInterval = absl::Seconds(2);

struct ReduceArguments : Arguments {
  std::optional<std::string> destination;
  std::optional<std::string> test;
  std::optional<absl::Duration> time;
};

// Keeps the smallest program so far on the disk.
class Output {
 public:
  Output(std::string path, OutputGuard guard) : path_(std::move(path)), guard_(std::move(guard)) {}

  const std::string& path() const { return path_; }
  const Listing& listing() const { return listing_; }
  absl::Duration elapsed() const { return absl::Now() - start_; }

  absl::Status Update(const Listing& listing) {
    listing_ = listing;
    if (elapsed() >= next_report_) {
      absl::FPrintF(stderr, "%s: %s\n", FormatElapsedTime(elapsed()),
                    FormatCount(listing.instructions, "instruction"));
      next_report_ = elapsed() + kProgressInterval;
    }
    return is_stream() ? absl::OkStatus() : WriteProgramFiles(path_, {listing.text}, guard_);
  }

  absl::Status Finish(bool json) const {
    if (!is_stream() || (json && path_ == "-")) return absl::OkStatus();
    if (path_ == "-") return WriteToStandardOutput(listing_.text).status();
    return WriteFileAtomically(path_, listing_.text);
  }

 private:
  // What is written to one cannot be replaced, so it gets only the result.
  bool is_stream() const { return path_ == "-" || IsStream(path_); }

  std::string path_;
  OutputGuard guard_;
  Listing listing_;
  absl::Time start_ = absl::Now();
  absl::Duration next_report_ = kProgressInterval;
};

absl::StatusOr<Output> OpenOutput(const ReplayInput& input, const ReduceArguments& args) {
  const std::string path = args.destination.value_or(
      input.name == "-" ? "-"
                        : absl::StrCat(absl::StripSuffix(input.name, ".hhas"), ".reduced.hhas"));
  HH_VALUE_OR_RETURN(guard, MakeOutputGuard(args, path, /*may_replace_input=*/false));
  guard.ProtectFilesOfCommand(args.test.value_or(""));
  if (path != "-") HH_RETURN_IF_ERROR(CheckProgramOutput(path, /*file_count=*/1, guard));
  return Output(path, std::move(guard));
}

Dialect GetPreferredDialect(const ReplayInput& input, const ReduceArguments& args) {
  if (!args.external.hhvm.empty()) return Dialect::k2026;
  const bool is_for_hhvm = input.dialect == Dialect::k4165 || input.dialect == Dialect::k2026;
  return args.external.requested_dialect.value_or(is_for_hhvm ? input.dialect : Dialect::k2024);
}

absl::StatusOr<Reduction> ReduceByCommand(const ReplayInput& input, const ReduceArguments& args,
                                          ReduceOptions options) {
  HH_VALUE_OR_RETURN(program, LoadProgram(input.name, input.finding.program));
  const std::string file_name = input.stored ? input.name + ".hhas"
                                : input.name == "-"
                                    ? "input.hhas"
                                    : std::filesystem::path(input.name).filename().string();
  options.environment.workers.jobs = args.jobs.value_or(CountAvailableProcessors());
  DeferStopSignals();
  HH_VALUE_OR_RETURN(reduced, ReduceWithCommand(program, {*args.test, file_name}, options));
  return Reduction{.candidates = reduced.candidates, .finished = reduced.finished};
}

absl::Status MakeNoFailureError(const ReplayInput& input, const std::string& reason) {
  return absl::FailedPreconditionError(absl::StrCat(
      input.name, ": it does not fail, so there is nothing to reduce",
      reason.empty() ? "; is a --fault missing?" : absl::StrCat(" (inconclusive: ", reason, ")")));
}

absl::StatusOr<Reduction> ReduceBySignature(ReplayInput& input, const ReplayRequest& request,
                                            const ReduceArguments& args,
                                            const ReduceOptions& options) {
  HH_VALUE_OR_RETURN(triage_options, MakeTriageOptions(args));
  triage_options.stores_variants = true;
  NotePrinter printer;
  TriagePipeline pipeline(triage_options, request.environment, printer);
  HH_VALUE_OR_RETURN(replay, RunReplay(input, request));
  CheckResult& result = replay.result;
  const bool is_counted = input.stored && input.stored->signature == result.signature &&
                          input.stored->status != FindingStatus::kFixed;
  if (!is_counted) HH_RETURN_IF_ERROR(pipeline.Submit(result));
  if (!result.finding) return MakeNoFailureError(input, result.reason);

  // The result is worth writing even if the store fails.
  absl::Status stored = pipeline.Commit();
  DeferStopSignals();
  HH_VALUE_OR_RETURN(reduction, ReduceFinding(*result.finding, options));
  stored.Update(pipeline.AddReduction(reduction));
  stored.Update(pipeline.Finish());
  if (!stored.ok()) {
    PrintUnstored(pipeline.result(), args);
    ReportError(stored);
  }
  if (!reduction.reduced) return MakeNoFailureError(input, "it failed only once");
  return reduction;
}

std::string FormatSummary(const ReplayInput& input, const Reduction& reduction,
                          const Output& output, const ReduceArguments& args) {
  const Listing& listing = output.listing();
  std::string text = absl::StrFormat(
      "%s: %s, from %d (%s in %s)\n", output.path(),
      FormatCount(listing.instructions, "instruction"), input.finding.instructions,
      FormatCount(reduction.candidates, "candidate"), FormatElapsedTime(output.elapsed()));
  if (!reduction.finished) text += "  It was cut short. To go on, reduce the result.\n";
  const Dialect preferred = GetPreferredDialect(input, args);
  const Dialect actual =
      listing.dialect == Dialect::k2024 ? DialectOfFile(listing.text) : listing.dialect;
  if (actual != preferred && (args.external.requested_dialect || preferred != Dialect::k2024)) {
    absl::StrAppend(&text, "  It is ", text::NameOf(actual),
                    " text, since it does not fail as one ", text::NameOf(preferred),
                    " listing.\n");
  }
  if (!reduction.reduced) return text;
  const Finding& reduced = *reduction.reduced;
  absl::StrAppendFormat(&text, "  finding %s: %s\n", reduced.signature.GetId(),
                        reduced.signature.ToString());
  for (const Finding& other : reduction.others) {
    absl::StrAppendFormat(&text, "  also met %s: %s\n", other.signature.GetId(),
                          other.signature.ToString());
  }
  if (output.path() == "-" || IsStream(output.path())) return text;
  // A stored finding may have a timeout of its own.
  Arguments next = args;
  if (reduced.timeout) next.timeout = reduced.timeout;
  return absl::StrCat(text, "Next: ", GetCommandName(), " repro ", QuotePathOperand(output.path()),
                      FormatCheckFlags(reduced.settings, next), "\n");
}

Json ToJson(const ReplayInput& input, const Reduction& reduction, const Output& output) {
  Json document =
      FormatSignatureFields(reduction.reduced ? reduction.reduced->signature : Signature());
  document.update(Json{{"file", input.name},
                       {"output", output.path()},
                       {"original_instructions", input.finding.instructions},
                       {"instructions", output.listing().instructions},
                       {"candidates", reduction.candidates},
                       {"seconds", absl::ToDoubleSeconds(output.elapsed())},
                       {"finished", reduction.finished},
                       {"others", Json::array()},
                       {"program", output.listing().text}});
  for (const Finding& other : reduction.others)
    document["others"].push_back(FormatSignatureFields(other.signature));
  return document;
}

absl::StatusOr<int> ReduceCommand(const ReduceArguments& args) {
  HH_VALUE_OR_RETURN(request, MakeReplayRequest(args));
  request.has_own_test = args.test.has_value();
  HH_VALUE_OR_RETURN(input, ReadReplayInput(args.files.front(), request));
  if (input.finding.program.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(input.name, ": it holds no program, and only programs can be reduced"));
  }
  HH_VALUE_OR_RETURN(output, OpenOutput(input, args));
  const ReduceOptions options = {
      .environment = request.environment,
      .time = args.time.value_or(request.environment.subject.capabilities.is_batched()
                                     ? kDefaultBatchedTime
                                     : kDefaultTime),
      .should_stop = StopSignalIsPending,
      .on_smaller = [&output](const Listing& listing) { return output.Update(listing); },
      .dialect = GetPreferredDialect(input, args)};
  HH_VALUE_OR_RETURN(reduction, args.test ? ReduceByCommand(input, args, options)
                                          : ReduceBySignature(input, request, args, options));
  HH_RETURN_IF_ERROR(output.Finish(args.json));
  if (args.json) {
    PrintJson(ToJson(input, reduction, output));
  } else {
    (output.path() == "-" ? PrintDiagnostic
                          : PrintOutput)(FormatSummary(input, reduction, output, args));
  }
  return kExitSuccess;
}

}  // namespace

void DeclareReduce(Command& program) {
  Command command = program.Add("reduce", "Shrink a failing program, keeping its signature");
  ReduceArguments& args = command.Runs(ReduceCommand);
  command
      .Text("-o,--output", "OUT", args.destination,
            "Where the result goes; by default NAME.reduced.hhas")
      .Text("--test", "COMMAND", args.test,
            "Keep what makes this command exit 0, run in a directory that holds the candidate")
      .Time("--time", args.time,
            "Stop after this long; by default 1m, or 10m for a batched optimizer");
  SharedFlags(command, args)
      .Target()
      .File("ID|FILE", "A finding's ID, a listing, a binary program or an engine's crash file")
      .Known()
      .Checking();
  // The command decides alone, so these would be ignored in silence.
  for (const char* flag : {"--fault", "--disable", "--max-rewrites", "--without", "--known",
                           "--optimizer", "--engine", "--hhvm"}) {
    command.Excludes("--test", flag);
  }
}

}  // namespace hhfuzz
