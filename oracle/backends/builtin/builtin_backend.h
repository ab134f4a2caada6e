#pragma once

// The project's own optimizer, as a subject of tests. This header does not expose its types.

#include <memory>
#include <optional>

#include "absl/strings/string_view.h"
#include "oracle/backends/test_subject.h"

namespace hhfuzz {

namespace opt {
class LatticeLaws;
}

TestSubject CreateBuiltinSubject();

// Tests the laws of the optimizer's lattice. To construct one indexes the library, so reuse it.
class LatticeChecker {
 public:
  LatticeChecker();
  ~LatticeChecker();

  // Builds values and their types from any bytes, and returns the first law that they violate.
  std::optional<Violation> Check(absl::string_view decisions, const FaultSet& faults);

 private:
  std::unique_ptr<opt::LatticeLaws> laws_;
};

}  // namespace hhfuzz
