#pragma once

// A Finding as a row of the table `examples`.

#include <string>
#include <vector>

#include "reports/store/database.h"
#include "reports/store/records.h"

namespace hhfuzz {

// Both use the order of kExamples.columns.
std::vector<SqlValue> MakeExampleRow(const Finding& finding, const std::string& key,
                                     bool is_reduced, const std::string& time);
StoredExample ReadExample(SqlRow& row);

}  // namespace hhfuzz
