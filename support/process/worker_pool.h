#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "support/process/worker_status.h"

namespace hhfuzz {

struct WorkerOptions {
  int jobs = 1;
  // The processor time after which one stage counts as hung. A worker that gets no processor time
  // is given five times as long.
  absl::Duration timeout = absl::Seconds(60);
  // Replaces that processor time for a stage that has hung before, so that a frequent hang does not
  // take the whole of a campaign.
  std::optional<absl::Duration> repeat_timeout;
  // Replaces the limit for a worker that gets no processor time.
  std::optional<absl::Duration> idle_timeout;
  // Called each time the parent waits. A parent that is itself a worker publishes a heartbeat here.
  std::function<void()> on_wait;
};

// How a worker was lost, and what it had published last.
struct WorkerFailure {
  bool hung = false;
  std::string cause;  // Of a crash: "SIGSEGV", or "exit-1" as after a sanitizer's report.
  Stage stage = Stage::kHarness;
  uint64_t item = 0;

  // "crash:optimizer:SIGSEGV" or "hang:optimizer".
  std::string ToString() const;
};

// Long-lived forks of this process, which answer one request at a time. One that crashes or hangs
// is reported and replaced. Workers ignore Ctrl-C, and never outlive their parent, which must have
// only one thread.
class WorkerPool {
 public:
  // Runs in a worker, on that worker's copy of whatever it captures. An error is a failure of the
  // harness.
  using Handler = std::function<absl::StatusOr<std::string>(absl::string_view request,
                                                            WorkerStatus& worker_status)>;

  // It has exactly one of `bytes`, `failure` and `error`.
  struct Reply {
    uint64_t item;  // As submitted.
    std::string bytes;
    std::optional<WorkerFailure> failure;
    absl::Status error;  // What the handler returned.
  };

  WorkerPool(const WorkerOptions& options, Handler handler);
  ~WorkerPool();

  bool has_idle_worker() const;
  bool has_busy_worker() const;

  // Requires an idle worker, whose worker_status starts at `item`. Fails if no process can be made.
  absl::Status Submit(uint64_t item, absl::string_view request);
  // Returns nothing if no reply comes within a twentieth of a second, or if a signal arrives.
  std::optional<Reply> Wait();
  // Sets WorkerStatus::stop_requested() in every worker, for good.
  void RequestStop();
  // Restores the full timeout of every stage, after a hang has proved spurious.
  void ForgetHangs() { hung_stages_.clear(); }

 private:
  class Worker;

  absl::Duration GetCpuTimeLimit(Stage stage) const;

  WorkerOptions options_;
  Handler handler_;
  std::vector<std::unique_ptr<Worker>> workers_;
  size_t next_to_poll_ = 0;
  std::set<Stage> hung_stages_;
};

// Runs `work` in workers for each item below `count`, and passes the replies to `done` in order.
// The first error of either function ends it, and is returned.
absl::Status RunInWorkers(
    const WorkerOptions& options, uint64_t count,
    absl::FunctionRef<absl::StatusOr<std::string>(uint64_t item, WorkerStatus&)> work,
    absl::FunctionRef<absl::Status(const WorkerPool::Reply&)> done);

// Has idle workers answer `requests`, one each, and returns the replies in order, or the first
// handler's error. If `should_stop` returns true, it stops the workers permanently, lets them clean
// up, and fails with Cancelled.
absl::StatusOr<std::vector<WorkerPool::Reply>> SendToWorkers(WorkerPool& pool,
                                                             absl::Span<const std::string> requests,
                                                             absl::FunctionRef<bool()> should_stop);

// How many processors this process may use.
int CountAvailableProcessors();

}  // namespace hhfuzz
