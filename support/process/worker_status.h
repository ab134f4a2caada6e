#pragma once

#include <atomic>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace hhfuzz {

enum class Stage : uint8_t {
  kHarness,
  kReader,
  kGenerator,
  kVerifier,
  kOptimizer,
  kOriginalRun,
  kOptimizedRun,
  kBlame,
};
absl::string_view NameOf(Stage stage);

// What a worker is doing. It lives in shared memory, so that it can be read after the worker
// has crashed, and fills a cache line, so that workers do not slow each other down.
class alignas(64) WorkerStatus {
 public:
  void StartItem(uint64_t item) { item_.store(item, std::memory_order_relaxed); }
  // Also a heartbeat: each stage gets the whole time limit.
  void Enter(Stage stage) {
    stage_.store(stage, std::memory_order_relaxed);
    heartbeat_count_.store(heartbeat_count() + 1, std::memory_order_relaxed);
  }
  // Asks the worker to reply early.
  void RequestStop() { stop_.store(true, std::memory_order_relaxed); }

  uint64_t item() const { return item_.load(std::memory_order_relaxed); }
  Stage stage() const { return stage_.load(std::memory_order_relaxed); }
  uint64_t heartbeat_count() const { return heartbeat_count_.load(std::memory_order_relaxed); }
  bool stop_requested() const { return stop_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> item_ = 0;
  std::atomic<uint64_t> heartbeat_count_ = 0;
  std::atomic<Stage> stage_ = Stage::kHarness;
  std::atomic<bool> stop_ = false;
};

}  // namespace hhfuzz
