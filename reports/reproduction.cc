#include "reports/reproduction.h"

#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/program_output.h"
#include "reports/store/store.h"
#include "support/files.h"
#include "support/shell.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace hhfuzz {

std::string FormatReproArguments(const FindingSummary& finding, absl::string_view database_flag,
                                 const Finding* example) {
  return absl::StrCat(finding.signature.GetId(), database_flag,
                      example != nullptr ? example->FormatCommandFlags() : "");
}

std::string FormatStoreReproCommand(const FindingSummary& finding, absl::string_view database_flag,
                                    const Finding* example) {
  return absl::StrCat("hhfuzz repro ", FormatReproArguments(finding, database_flag, example));
}

std::string FormatFileReproCommand(const Finding& example, absl::string_view file) {
  return absl::StrCat("hhfuzz repro ", QuotePathOperand(file), example.FormatFlags());
}

std::string FormatCampaignCommand(const CampaignRecord& campaign) {
  const std::string shard =
      absl::StrCat(" --shard ", campaign.shard_index, "/", campaign.shard_count);
  return absl::StrCat("hhfuzz fuzz --seed ", campaign.seed, campaign.shard_count > 1 ? shard : "",
                      QuoteShellWords(SplitShellWords(campaign.options)));
}

std::string GetListingName(const FindingSummary& finding) {
  return absl::StrCat(finding.signature.GetId(), ".hhas");
}

std::string FormatListing(const StoredFinding& finding, absl::string_view file) {
  const Finding& example = finding.smallest();
  // Comments at the top would move the lines that the explanation names.
  return absl::StrCat(absl::StripSuffix(example.program, "\n"), "\n\n# ",
                      EscapeLine(example.signature.ToString()), "\n# ",
                      FormatFileReproCommand(example, file), "\n");
}

std::string GetListingPath(const std::string& directory, const std::string& name) {
  return (std::filesystem::path(directory) / name).lexically_normal();
}

absl::Status WriteListings(Store& store, const std::vector<FindingSummary>& findings,
                           const std::string& directory, const OutputGuard& guard) {
  HH_RETURN_IF_ERROR(CreateDirectories(directory));
  std::map<std::string, int> uses;  // An ID is short, so in a large store two may be the same.
  for (const FindingSummary& summary : findings) {
    HH_VALUE_OR_RETURN(finding, store.Find(summary.signature.ToString()));
    if (finding.smallest().program.empty()) continue;
    std::string name = GetListingName(finding);
    if (const int use = ++uses[name]; use > 1) name.insert(name.find('.'), absl::StrCat("-", use));
    HH_RETURN_IF_ERROR(WriteProgramFiles(absl::StrCat(directory, "/", name),
                                         {FormatListing(finding, name)}, guard));
  }
  return absl::OkStatus();
}

}  // namespace hhfuzz
