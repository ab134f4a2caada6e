#pragma once

// What a reader needs to see a finding, or a campaign, again. Each command is one printable line,
// and each stored word in it is quoted for the shell.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "reports/store/records.h"
#include "support/output_guard.h"

namespace hhfuzz {

class Store;

// The arguments of `repro` for a stored finding. Without its `example` they lack the external
// commands, and `repro` then names the missing flag.
std::string FormatReproArguments(const FindingSummary& finding, absl::string_view database_flag,
                                 const Finding* example);
std::string FormatStoreReproCommand(const FindingSummary& finding, absl::string_view database_flag,
                                    const Finding* example = nullptr);
std::string FormatFileReproCommand(const Finding& example, absl::string_view file);
std::string FormatCampaignCommand(const CampaignRecord& campaign);

// "ID.hhas".
std::string GetListingName(const FindingSummary& finding);
// The smallest program, followed by comments that give its signature and the command for `file`.
std::string FormatListing(const StoredFinding& finding, absl::string_view file);
// `directory` may be empty.
std::string GetListingPath(const std::string& directory, const std::string& name);
// Creates `directory`, and writes there the listing of each finding that has a program.
absl::Status WriteListings(Store& store, const std::vector<FindingSummary>& findings,
                           const std::string& directory, const OutputGuard& guard);

}  // namespace hhfuzz
