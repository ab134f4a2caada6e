#include "reports/report.h"

#include <filesystem>

#include "cli/commands/findings.h"
#include "cli/common.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "reports/reproduction.h"
#include "reports/store/store.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

using Format = std::string (*)(const Report&);

struct ReportArguments : Arguments {
  Format format = nullptr;
  ReportOptions options;
  std::optional<size_t> details;
};

Format ChooseFormat(const ReportArguments& args) {
  if (args.format != nullptr) return args.format;
  const std::filesystem::path extension = std::filesystem::path(args.output).extension();
  if (extension == ".html") return HtmlReport;
  if (extension == ".xml") return JunitReport;
  return extension == ".json" || args.json ? JsonReport : MarkdownReport;
}

absl::StatusOr<int> ReportCommand(const ReportArguments& args) {
  HH_VALUE_OR_RETURN(guard, MakeOutputGuard(args, args.output, /*may_replace_input=*/false));
  ReportOptions options = args.options;
  options.rules = CreateBuiltinSubject().capabilities.rules;
  options.database_flag = FormatDatabaseFlag(args);
  options.max_detailed = args.details.value_or(options.max_detailed);
  HH_VALUE_OR_RETURN(store, Store::Open(args.database, Store::Access::kRead));
  HH_VALUE_OR_RETURN(report, LoadReport(store, options));
  if (!options.listings_directory.empty()) {
    HH_RETURN_IF_ERROR(WriteListings(store, report.findings, options.listings_directory, guard));
  }
  const std::string text = ChooseFormat(args)(report);
  if (args.output == "-") return WriteToStandardOutput(text);
  HH_RETURN_IF_ERROR(guard.WriteFile(args.output, text));
  return kExitSuccess;
}

}  // namespace

void DeclareReport(Command& program) {
  Command report = program.Add("report", "Write a report of the store's findings and campaigns");
  ReportArguments& args = report.Runs(ReportCommand);
  report
      .Choice<Format>("--format", args.format,
                      {{"html", HtmlReport},
                       {"markdown", MarkdownReport},
                       {"junit", JunitReport},
                       {"json", JsonReport}},
                      "By default as OUT's extension suggests, or else markdown")
      .List("--finding", "ID", args.options.keys, "Only this finding; repeatable");
  DeclareStatusFilter(report, args.options.statuses);
  report.Number("--details", args.details, "How many findings to give in full; by default 200")
      .Text("--commit", "TEXT", args.options.commit, "The commit to name in the report")
      .Text("--listings", "DIR", args.options.listings_directory,
            "Also write each finding's smallest program there");
  SharedFlags(report, args).Output().Database().Json();
  report.Excludes("--json", "--format");
}

}  // namespace hhfuzz
