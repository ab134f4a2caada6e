#pragma once

#include <vector>

#include "cli/command_line.h"
#include "reports/store/records.h"

namespace hhfuzz {

// Adds --status.
void DeclareStatusFilter(Command& command, std::vector<FindingStatus>& statuses);
// Adds the command `findings import`.
void DeclareImport(Command& findings);

}  // namespace hhfuzz
