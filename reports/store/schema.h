#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "reports/store/database.h"

namespace hhfuzz {

// Both give a database with the current schema. They refuse a file that is not a store, or has a
// newer schema, and leave it as it was.

// Creates the file, or upgrades it.
absl::StatusOr<Database> OpenStoreToWrite(const std::string& path);
// Never changes the file: an older one is read through an upgraded temporary copy.
absl::StatusOr<Database> OpenStoreToRead(const std::string& path);

}  // namespace hhfuzz
