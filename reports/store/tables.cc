#include "reports/store/tables.h"

#include "absl/strings/str_cat.h"

namespace hhfuzz {

std::string Table::Insert() const {
  std::string parameters = "?";
  for (const char c : columns) {
    if (c == ',') parameters += ", ?";
  }
  return absl::StrCat("INSERT INTO ", name, " (", columns, ") VALUES (", parameters,
                      ") ON CONFLICT DO ", on_conflict);
}

std::string Table::Select() const { return absl::StrCat("SELECT ", columns, " FROM ", name); }

}  // namespace hhfuzz
