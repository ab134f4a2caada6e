#include "fuzz/engines/fuzz_target.h"
#include "oracle/backends/builtin/builtin_backend.h"

namespace hhfuzz {
namespace {

class LatticeTarget final : public FuzzTarget {
 public:
  explicit LatticeTarget(const CheckOptions& options) : options_(options) {}

  std::optional<Finding> Check(absl::string_view input) override {
    const std::optional<Violation> violation = checker_.Check(input, options_.optimize.faults);
    if (!violation) return std::nullopt;
    Finding finding = MakeFinding(*violation, CreateBuiltinSubject(), options_);
    finding.origin = "an engine's input, as choices of types";
    return finding;
  }

 private:
  CheckOptions options_;
  LatticeChecker checker_;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeLatticeTarget(const CheckOptions& options) {
  return std::make_unique<LatticeTarget>(options);
}

}  // namespace hhfuzz
