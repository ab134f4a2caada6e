#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "bytecode/formats.h"
#include "triage/check_environment.h"

namespace hhfuzz {

// A program that the test has found interesting, exactly as it is to be saved.
struct Listing {
  std::string text;
  Dialect dialect = Dialect::k2024;
  uint64_t instructions = 0;
};

struct ReduceOptions {
  CheckEnvironment environment;  // A finding's settings replace its own.
  // With only this limit, the result is the same on every run and for any number of jobs.
  uint64_t max_candidates = std::numeric_limits<uint64_t>::max();
  absl::Duration time = absl::InfiniteDuration();
  // Asked between candidates, and twenty times a second while one is being checked. In a worker,
  // it must also publish a heartbeat.
  std::function<bool()> should_stop;
  // Sees the program that the reduction starts from, and then each smaller one. An error ends it.
  std::function<absl::Status(const Listing&)> on_smaller;
  // The result is in this dialect if it has an interesting form there. Otherwise, and for k2024, it
  // is the text of PrintProgram(), which a Listing also calls k2024.
  Dialect dialect = Dialect::k2024;
};

enum class Interest : uint8_t { kUninteresting, kInteresting, kUntested };

// Decides which programs show what is being looked for.
class InterestingnessTest {
 public:
  virtual ~InterestingnessTest() = default;

  // Whether it reads binary programs as well as listings. They are quicker.
  virtual bool reads_binary() const = 0;
  // Which is the first of these files that is interesting? They are at most as many as there are
  // jobs. Later questions may rely on the answer. Fails with Cancelled if it is told to stop.
  virtual absl::StatusOr<std::optional<size_t>> FindFirstInteresting(
      absl::Span<const std::string> files, absl::FunctionRef<bool()> should_stop) = 0;

  // Whether hundreds of files cost it little more than one. It is then asked through TestBatch().
  virtual bool is_batched() const { return false; }
  // A file is left untested only if another is interesting, or made the tool under test fail.
  virtual absl::StatusOr<std::vector<Interest>> TestBatch(
      absl::Span<const std::string> /*files*/, absl::FunctionRef<bool()> /*should_stop*/) {
    return absl::UnimplementedError("the test is not batched");
  }
};

struct Reduced {
  std::optional<Listing> listing;  // Absent unless the test accepted the program as it was.
  uint64_t candidates = 0;         // How many the test saw.
  bool finished = false;           // No limit cut it short.
};

// Shrinks a program that verifies, for as long as the test finds it interesting. The limits do not
// apply to the first question, which is about the program itself.
absl::StatusOr<Reduced> Reduce(const Program& program, InterestingnessTest& test,
                               const ReduceOptions& options);

}  // namespace hhfuzz
