#include "oracle/check.h"

namespace hhfuzz {

Finding MakeFinding(const Violation& violation, const TestSubject& subject,
                    const CheckOptions& options) {
  Finding finding{.signature = violation.signature,
                  .explanation = violation.explanation,
                  .settings = subject.GetSettings(options.optimize),
                  .culprit = violation.culprit,
                  .symptom = violation.symptom,
                  .steps = static_cast<uint64_t>(options.budgets.steps),
                  .command = subject.command};
  if (finding.signature.IsTimeout()) finding.timeout = options.optimize.timeout;
  return finding;
}

}  // namespace hhfuzz
