#include "bytecode/values/string.h"
#include "fuzz/engines/fuzz_target.h"
#include "fuzz/engines/inputs.h"
#include "oracle/backends/builtin/builtin_backend.h"
#include "oracle/oracle.h"
#include "support/hash.h"

namespace hhfuzz {
namespace {

class DifferentialTarget final : public FuzzTarget {
 public:
  explicit DifferentialTarget(const CheckOptions& options)
      : options_(options), samples_(options.properties == PropertyChecks()) {}

  std::optional<Finding> Check(absl::string_view input) override {
    const Program& program = reader_.Read(input);
    if (samples_)
      options_.properties = PropertyChecks::Sample(HashText(input) * kSplitMixIncrement);
    options_.is_trusted = !reader_.was_choices();
    WorkerStatus unwatched;
    CheckResult result;
    // Only a backend that starts processes can fail.
    oracle_.Check(program, options_, unwatched, result).IgnoreError();
    if (!result.finding) return std::nullopt;
    Finding& finding = *result.finding;
    finding.origin = reader_.was_choices() ? "an engine's input, as the generator's choices"
                                           : "an engine's input, as a binary program";
    return result.finding;
  }

 private:
  CheckOptions options_;
  bool samples_;
  InputReader reader_;
  Oracle oracle_{CreateBuiltinSubject()};
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeDifferentialTarget(const CheckOptions& options) {
  return std::make_unique<DifferentialTarget>(options);
}

}  // namespace hhfuzz
