#include "support/process/worker_status.h"

namespace hhfuzz {

absl::string_view NameOf(Stage stage) {
  switch (stage) {
    case Stage::kHarness:
      return "harness";
    case Stage::kReader:
      return "reader";
    case Stage::kGenerator:
      return "generator";
    case Stage::kVerifier:
      return "verifier";
    case Stage::kOptimizer:
      return "optimizer";
    case Stage::kOriginalRun:
      return "original-run";
    case Stage::kOptimizedRun:
      return "optimized-run";
    case Stage::kBlame:
      return "blame";
  }
  // A dying worker may have written anything here.
  return "unknown";
}

}  // namespace hhfuzz
