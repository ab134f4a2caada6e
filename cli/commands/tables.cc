// The commands that list one of the optimizer's tables.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "cli/common.h"
#include "cli/json.h"
#include "oracle/backends/builtin/builtin_backend.h"

namespace hhfuzz {
namespace {

int PrintTable(absl::Span<const NamedEntry> table, const Arguments& args) {
  if (args.json) {
    Json list = Json::array();
    for (const NamedEntry& entry : table) {
      list.push_back(
          {{"name", std::string(entry.name)}, {"description", std::string(entry.description)}});
    }
    PrintJson(list);
    return kExitSuccess;
  }
  int width = 0;
  for (const NamedEntry& entry : table)
    width = std::max(width, static_cast<int>(entry.name.size()));
  for (const NamedEntry& entry : table) {
    absl::PrintF("%-*s  %s\n", width, entry.name, entry.description);
  }
  return kExitSuccess;
}

absl::StatusOr<int> RulesCommand(const Arguments& args) {
  return PrintTable(CreateBuiltinSubject().capabilities.rules, args);
}

absl::StatusOr<int> FaultsCommand(const Arguments& args) {
  return PrintTable(CreateBuiltinSubject().capabilities.faults, args);
}

}  // namespace

void DeclareTables(Command& program) {
  Command rules = program.Add("rules", "List the optimizer's rewrite rules");
  SharedFlags(rules, rules.Runs(RulesCommand)).Json();
  Command faults = program.Add("faults", "List the seeded faults");
  SharedFlags(faults, faults.Runs(FaultsCommand)).Json();
}

}  // namespace hhfuzz
