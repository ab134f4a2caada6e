#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/common.h"
#include "cli/json.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

absl::Status VerifyFile(const std::string& path, const Arguments& args) {
  HH_VALUE_OR_RETURN(program, LoadInput(path, args));
  if (!args.round_trip) return absl::OkStatus();
  absl::Status status = RoundTrip(program, *args.round_trip).status();
  return status.ok() ? status : absl::InternalError(absl::StrCat(path, ": ", status.message()));
}

absl::StatusOr<int> VerifyCommand(const Arguments& args) {
  int exit_status = kExitSuccess;
  Json results = Json::array();
  size_t refused = 0;
  for (const std::string& path : args.files) {
    const absl::Status status = VerifyFile(path, args);
    results.push_back(
        {{"file", path}, {"verified", status.ok()}, {"error", TextOrNull(status.message())}});
    if (status.ok()) continue;
    ++refused;
    exit_status = std::max(exit_status, ReportError(status));
  }
  if (args.json) {
    PrintJson({{"results", results}});
  } else if (args.files.size() > 1) {
    absl::PrintF("%d verified, %d refused\n", args.files.size() - refused, refused);
  } else if (refused == 0) {
    PrintOutput(args.files.front() + ": verified\n");
  }
  return exit_status;
}

}  // namespace

void DeclareVerify(Command& program) {
  Command command = program.Add("verify", "Read and verify programs");
  SharedFlags(command, command.Runs(VerifyCommand))
      .Files("FILE", "Listings or binary programs")
      .RoundTrip()
      .Json();
}

}  // namespace hhfuzz
