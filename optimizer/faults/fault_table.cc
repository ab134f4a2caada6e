#include <iterator>

#include "optimizer/optimizer.h"

namespace hhfuzz {

absl::Span<const NamedEntry> AllFaults() {
  static constexpr NamedEntry kFaults[] = {
#define HH_FAULT_ROW(id, name, description) {name, description},
#include "optimizer/faults/faults.def"
#undef HH_FAULT_ROW
  };
  static_assert(std::size(kFaults) <= FaultSet().size());
  return kFaults;
}

}  // namespace hhfuzz
