#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/strings/string_view.h"
#include "oracle/check.h"
#include "oracle/findings/finding.h"

namespace hhfuzz {

// What an engine tests. It takes any bytes, and keeps nothing but memory between them.
class FuzzTarget {
 public:
  virtual ~FuzzTarget() = default;

  // The input's finding, if it has one. That of a target other than the differential one may have
  // no program.
  virtual std::optional<Finding> Check(absl::string_view input) = 0;
};

// The oracle, on the program that InputReader makes of the input. If the options name none of the
// property checks, the input chooses a sample of them.
std::unique_ptr<FuzzTarget> MakeDifferentialTarget(const CheckOptions& options);
// The input is a listing. It must be refused with a index and a cause, or survive both round trips.
std::unique_ptr<FuzzTarget> MakeReaderTarget(const CheckOptions& options);
// The same for a binary program. The input may leave out the format's first bytes.
std::unique_ptr<FuzzTarget> MakeDecoderTarget(const CheckOptions& options);
// The input chooses values and types, on which the lattice's laws must hold.
std::unique_ptr<FuzzTarget> MakeLatticeTarget(const CheckOptions& options);

}  // namespace hhfuzz
