#include "oracle/backends/command/command_runner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "oracle/backends/batch_isolation.h"
#include "oracle/backends/tool_process.h"
#include "re2/re2.h"
#include "support/process/subprocess.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// What {limit} stands for if there is none. Many tools read it as an int.
constexpr uint64_t kNoCommandLimit = 0x7fffffff;

// In the order of the shell's arguments.
constexpr absl::string_view kPlaceholders[] = {"{in}", "{out}", "{limit}", "{in_dir}", "{out_dir}"};

// `command` for `sh -c`, with "$1" for {in} and so on, in whatever quotes they stand.
std::string SubstitutePlaceholders(absl::string_view command) {
  std::string script;
  char quote = 0;
  while (!command.empty()) {
    const auto* placeholder = std::ranges::find_if(
        kPlaceholders, [&](absl::string_view name) { return absl::StartsWith(command, name); });
    if (placeholder != std::end(kPlaceholders)) {
      const absl::string_view reopen(&quote, quote != 0 ? 1 : 0);
      absl::StrAppend(&script, reopen, "\"$", placeholder - kPlaceholders + 1, "\"", reopen);
      command.remove_prefix(placeholder->size());
      continue;
    }
    const char c = command.front();
    const size_t size = c == '\\' && quote != '\'' && command.size() > 1 ? 2 : 1;
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    }
    absl::StrAppend(&script, command.substr(0, size));
    command.remove_prefix(size);
  }
  return script;
}

// From lines such as LLVM's "BISECT: running pass (7) GVNPass on f".
std::string FindLastRewriteName(const std::string& errors) {
  const RE2 pattern(R"((?m)^BISECT: ([^\d\n]*)\d+\W* ([A-Za-z_][\w.-]*))", RE2::Latin1);
  std::string last_name;
  re2::StringPiece rest = errors;
  std::string action;
  for (std::string name; RE2::FindAndConsume(&rest, pattern, &action, &name);) {
    if (!absl::StrContains(action, "NOT")) last_name = name;
  }
  return last_name;
}

}  // namespace

bool ListingCommand::takes_directories() const { return absl::StrContains(text, "{in_dir}"); }
bool ListingCommand::takes_limit() const { return absl::StrContains(text, "{limit}"); }

absl::StatusOr<CommandRun> ListingCommand::Run(absl::Span<const Program* const> programs,
                                               const OptimizeOptions& options,
                                               WorkerStatus& worker_status) const {
  HH_VALUE_OR_RETURN(created, TemporaryDirectory::Create(directory->path()));
  const BatchDirectory run_directory(std::move(created), worker_status);
  const std::string in_directory = run_directory.path() + "/in";
  const std::string out_directory = run_directory.path() + "/out";
  // HHVM picks its assembler by the extension. The names of a batch sort in its order.
  const auto get_path = [this](const std::string& base, size_t index) {
    return takes_directories() ? absl::StrFormat("%s/%05d.hhas", base, index) : base + ".hhas";
  };
  if (takes_directories()) {
    HH_RETURN_IF_ERROR(CreateDirectories(in_directory));
    HH_RETURN_IF_ERROR(CreateDirectories(out_directory));
  }
  size_t max_bytes = size_t{64} << 20;
  for (size_t i = 0; i < programs.size(); ++i) {
    worker_status.Enter(worker_status.stage());
    HH_VALUE_OR_RETURN(listing, PrintProgramAs(*programs[i], dialect));
    HH_RETURN_IF_ERROR(WriteFileAtomically(get_path(in_directory, i), listing));
    max_bytes += 8 * listing.size();
  }
  // The shell counts in blocks of 512 bytes.
  const std::string script =
      absl::StrCat("ulimit -c 0; ulimit -f ", max_bytes / 512, "; ", SubstitutePlaceholders(text));
  const uint64_t limit = std::min<uint64_t>(options.max_rewrites, kNoCommandLimit);
  HH_VALUE_OR_RETURN(
      child, RunTool({.arguments = {"sh", "-c", script, "sh", get_path(in_directory, 0),
                                    get_path(out_directory, 0), absl::StrCat(limit), in_directory,
                                    out_directory},
                      .timeout = GetInvocationTimeout(options, programs.size()),
                      .max_output_bytes = max_bytes},
                     *directory, options, worker_status));
  CommandRun result = {.run = DescribeToolRun(child)};
  if (takes_limit()) result.last_rewrite_name = FindLastRewriteName(child.errors);
  if (!takes_directories() && !absl::StrContains(text, "{out}")) {
    result.outputs.push_back(std::move(child.output));
    return result;
  }
  for (size_t i = 0; i < programs.size(); ++i) {
    worker_status.Enter(worker_status.stage());
    absl::StatusOr<SourceFile> written = ReadSourceFile(get_path(out_directory, i));
    result.outputs.push_back(written.ok() ? std::move(written->bytes) : "");
  }
  return result;
}

}  // namespace hhfuzz
