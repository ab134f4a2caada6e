#include "oracle/backends/batch_isolation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

#include "support/status_macros.h"

namespace hhfuzz {
namespace {

// About so many programs take HHBBC as long as its start.
constexpr double kProgramsPerStart = 250;
constexpr double kMinBatchSize = 64;
constexpr size_t kProgramsPerTimeout = 200;

class FailureIsolator {
 public:
  FailureIsolator(Invocation invoke, FailureRate& rate, absl::Span<OptimizeResult> results)
      : invoke_(invoke), rate_(rate), results_(results) {}

  absl::Status Run(std::vector<size_t> indexes, bool stops_at_first_failure) {
    pending_.push_back(std::move(indexes));
    while (!pending_.empty() && !(stops_at_first_failure && has_failure_)) {
      std::vector<size_t> batch = std::move(pending_.back());
      pending_.pop_back();
      if (IsTooLarge(batch)) {
        EnqueueHalves(std::move(batch));
      } else if (!batch.empty()) {
        HH_RETURN_IF_ERROR(RunBatch(std::move(batch)));
      }
    }
    for (const std::vector<size_t>& batch : pending_) {
      for (const size_t index : batch) results_[index] = {.is_skipped = true};
    }
    return absl::OkStatus();
  }

 private:
  // With a start that costs S programs and a failure rate p, a batch of n programs costs
  // (1 + pn)(S + n). For each program, that is least at n = sqrt(S / p).
  bool IsTooLarge(const std::vector<size_t>& batch) const {
    if (rate_.failure_count < 2) return false;  // One failure says little about their rate.
    const double programs_per_failure = static_cast<double>(rate_.program_count + batch.size()) /
                                        static_cast<double>(rate_.failure_count);
    const double best_size =
        std::max(kMinBatchSize, std::sqrt(kProgramsPerStart * programs_per_failure));
    return static_cast<double>(batch.size()) > std::numbers::sqrt2 * best_size;
  }

  void EnqueueHalves(std::vector<size_t> batch) {
    pending_.emplace_back(batch.begin() + std::ssize(batch) / 2, batch.end());
    batch.resize(batch.size() / 2);
    pending_.push_back(std::move(batch));
  }

  absl::Status RunBatch(std::vector<size_t> batch) {
    HH_VALUE_OR_RETURN(failure, invoke_(batch));
    if (!failure) {
      rate_.program_count += batch.size();
      return absl::OkStatus();
    }
    if (batch.size() == 1) {
      failure->culprits = {{batch.front(), std::move(failure->violation)}};
    } else if (failure->culprits.empty() && failure->suspect) {
      HH_RETURN_IF_ERROR(CheckSuspectAlone(*failure));
    }
    // If no program is at fault or suspected, the results cannot be trusted.
    if (!failure->culprits.empty() || failure->suspect) {
      const std::set<size_t> finished(failure->finished.begin(), failure->finished.end());
      std::erase_if(batch, [&](size_t index) {
        return finished.contains(index) || failure->culprits.contains(index);
      });
      rate_.program_count += finished.size();
    }
    if (failure->culprits.empty()) {
      EnqueueHalves(std::move(batch));
      return absl::OkStatus();
    }
    for (auto& [index, violation] : failure->culprits)
      results_[index] = {.violation = std::move(violation)};
    has_failure_ = true;
    if (batch.size() > failure->finished.size()) ++rate_.failure_count;
    pending_.push_back(std::move(batch));
    return absl::OkStatus();
  }

  // Makes the suspect either a culprit or a finished program.
  absl::Status CheckSuspectAlone(InvocationFailure& failure) {
    const size_t index = *failure.suspect;
    HH_VALUE_OR_RETURN(alone, invoke_({index}));
    if (alone) {
      failure.culprits[index] = std::move(alone->violation);
    } else {
      failure.finished.push_back(index);
    }
    return absl::OkStatus();
  }

  Invocation invoke_;
  FailureRate& rate_;
  absl::Span<OptimizeResult> results_;
  std::vector<std::vector<size_t>> pending_;
  bool has_failure_ = false;
};

}  // namespace

absl::Status InvokeIsolatingFailures(std::vector<size_t> indexes, const OptimizeOptions& options,
                                     Invocation invoke, FailureRate& rate,
                                     absl::Span<OptimizeResult> results) {
  // Candidates of a reduction fail on purpose, and only the first failure is paid for.
  FailureRate unused;
  return FailureIsolator(invoke, options.stops_at_first_failure ? unused : rate, results)
      .Run(std::move(indexes), options.stops_at_first_failure);
}

absl::Duration GetInvocationTimeout(const OptimizeOptions& options, size_t program_count) {
  return options.timeout + options.timeout * (program_count - 1) / kProgramsPerTimeout;
}

}  // namespace hhfuzz
