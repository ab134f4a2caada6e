#include "support/process/worker_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace hhfuzz {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::SizeIs;

std::vector<std::string> Replies(const WorkerOptions& options, uint64_t count,
                                 std::string (*work)(uint64_t, WorkerStatus&)) {
  std::vector<std::string> replies;
  const absl::Status status =
      RunInWorkers(options, count, work, [&](const WorkerPool::Reply& reply) {
        replies.push_back(reply.failure ? reply.failure->ToString() : reply.bytes);
        return absl::OkStatus();
      });
  EXPECT_TRUE(status.ok()) << status;
  return replies;
}

TEST(WorkerPoolTest, RepliesInOrderAndOutlivesCrashes) {
  const auto work = [](uint64_t item, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kOptimizer);
    if (item == 1) std::abort();
    if (item == 2) std::_Exit(7);
    if (item == 3) throw std::runtime_error("thrown on purpose");
    return absl::StrCat(item);
  };
  for (const int jobs : {1, 3}) {
    EXPECT_THAT(Replies({.jobs = jobs}, 5, work),
                ElementsAre("0", "crash:optimizer:SIGABRT", "crash:optimizer:exit-7",
                            "crash:optimizer:SIGABRT", "4"));
  }
}

TEST(WorkerPoolTest, EndsAWorkerThatSpinsOrSleepsForEver) {
  const auto work = [](uint64_t item, WorkerStatus& worker_status) {
    worker_status.Enter(Stage::kOptimizedRun);
    while (!worker_status.stop_requested()) {
      if (item == 1) pause();
    }
    return std::string();
  };
  const WorkerOptions options = {
      .jobs = 2, .timeout = absl::Milliseconds(300), .repeat_timeout = absl::Milliseconds(10)};
  EXPECT_THAT(Replies(options, 4, work), AllOf(SizeIs(4), Each("hang:optimized-run")));
}

TEST(WorkerPoolTest, AHandlersErrorIsNoReply) {
  const auto work = [](uint64_t item,
                       WorkerStatus& /*worker_status*/) -> absl::StatusOr<std::string> {
    if (item == 2) return absl::UnavailableError("the disk is full");
    return "";
  };
  int reply_count = 0;
  const auto count = [&](const WorkerPool::Reply& /*reply*/) {
    ++reply_count;
    return absl::OkStatus();
  };
  EXPECT_EQ(RunInWorkers({.jobs = 2}, 5, work, count), absl::UnavailableError("the disk is full"));
  EXPECT_EQ(reply_count, 2);
}

TEST(WorkerPoolTest, KeepsAWorkerAndCarriesLargeReplies) {
  const auto work = [](uint64_t /*item*/, WorkerStatus& /*worker_status*/) {
    return absl::StrCat(getpid(), std::string(3 << 20, '\0'));
  };
  const std::vector<std::string> replies = Replies({.jobs = 1}, 2, work);
  EXPECT_TRUE(replies[0] == replies[1]);
  EXPECT_GT(replies[0].size(), 3U << 20);
}

}  // namespace
}  // namespace hhfuzz
