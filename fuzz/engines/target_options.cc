#include "fuzz/engines/target_options.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "support/status_macros.h"

namespace hhfuzz {

absl::StatusOr<TargetOptions> TargetOptions::Parse(
    const std::vector<absl::string_view>& arguments) {
  TargetOptions options;
  OptimizerSettings settings;
  for (absl::string_view argument : arguments) {
    if (absl::ConsumePrefix(&argument, "--fault=")) {
      settings.faults.emplace_back(argument);
    } else if (absl::ConsumePrefix(&argument, "--disable=")) {
      settings.disabled_rules.emplace_back(argument);
    } else if (absl::ConsumePrefix(&argument, "--known=")) {
      HH_VALUE_OR_RETURN(known, KnownFindings::Read(std::string(argument)));
      options.known = std::move(known);
    } else if (argument == "--without=claims") {
      options.check.claims = false;
    } else if (argument == "--without=mutator") {
      options.mutates_programs = false;
    } else if (absl::StartsWith(argument, "--")) {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown flag ", argument,
                       "; this target takes --fault=NAME, --disable=RULE, --without=claims|mutator "
                       "and --known=FILE"));
    }
  }
  HH_VALUE_OR_RETURN(optimize, CreateBuiltinSubject().ResolveSettings(settings));
  options.check.optimize = optimize;
  return options;
}

}  // namespace hhfuzz
