#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracle/oracle.h"
#include "triage/reducer/reducer.h"

namespace hhfuzz::reduce {

// A program is interesting if the oracle gives it a certain signature. Once one that runs to its
// end has been accepted, only such programs are, so that the result agrees when the bug is fixed.
class SignatureTest final : public InterestingnessTest {
 public:
  struct Example {
    uint64_t instructions;
    std::string file;
  };

  SignatureTest(Signature signature, CheckEnvironment environment);

  bool reads_binary() const override { return true; }
  absl::StatusOr<std::optional<size_t>> FindFirstInteresting(
      absl::Span<const std::string> files, absl::FunctionRef<bool()> should_stop) override;

  bool is_batched() const override { return environment_.subject.capabilities.is_batched(); }
  absl::StatusOr<std::vector<Interest>> TestBatch(absl::Span<const std::string> files,
                                                  absl::FunctionRef<bool()> should_stop) override;

  // The smallest candidate with each other signature.
  const std::map<Signature, Example>& others() const { return others_; }

 private:
  WorkerPool NewWorkers();
  absl::StatusOr<std::string> Check(absl::string_view bytes, WorkerStatus& worker_status);
  bool IsMatch(const CheckResult& result) const;
  absl::StatusOr<bool> MatchesSignature(const WorkerPool::Reply& reply, const std::string& file);

  Signature signature_;
  CheckEnvironment environment_;
  int64_t step_budget_;
  bool must_end_ = false;
  std::map<Signature, Example> others_;
  std::optional<Oracle> oracle_;  // Only workers need one.
  WorkerPool pool_;
};

}  // namespace hhfuzz::reduce
