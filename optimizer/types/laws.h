#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "optimizer/optimizer.h"

namespace hhfuzz::opt {

// The laws of the lattice, with Contains() as the meaning of a type. The constructor indexes the
// library, so reuse one instance.
class LatticeLaws {
 public:
  LatticeLaws();
  ~LatticeLaws();

  // Builds two values and their types from any bytes, and tests each law on them. Gives the first
  // that is broken, as "LAW: types".
  std::optional<std::string> FindBroken(absl::string_view choices, const FaultSet& faults);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hhfuzz::opt
