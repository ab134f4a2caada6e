#include "fuzz/engines/all_targets.h"

namespace hhfuzz {
namespace {

struct Row {
  absl::string_view name;
  decltype(&MakeDifferentialTarget) make;
};

constexpr Row kTargets[] = {{"differential", MakeDifferentialTarget},
                            {"reader", MakeReaderTarget},
                            {"decoder", MakeDecoderTarget},
                            {"lattice", MakeLatticeTarget}};

}  // namespace

std::vector<absl::string_view> TargetNames() {
  std::vector<absl::string_view> names;
  for (const Row& row : kTargets) names.push_back(row.name);
  return names;
}

std::unique_ptr<FuzzTarget> MakeTarget(absl::string_view name, const CheckOptions& options) {
  for (const Row& row : kTargets) {
    if (row.name == name) return row.make(options);
  }
  return nullptr;
}

}  // namespace hhfuzz
