#pragma once

// What a store computes from its facts. Call these in the transaction that changed the facts.

#include <string>

#include "absl/status/status.h"
#include "reports/store/database.h"

namespace hhfuzz {

// Updates the status, count and examples of the finding that has this signature.
absl::Status Summarize(Database& database, const std::string& signature);
absl::Status SummarizeAll(Database& database);

// Computes the groups from the table `duplicates`, and the signature that names each.
absl::Status GroupDuplicates(Database& database);

}  // namespace hhfuzz
