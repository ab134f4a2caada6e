// The entry points through which both engines drive a target.

#include "fuzz/engines/targets/entry.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace hhfuzz {
namespace {

inline void AbortThrough(absl::string_view digits);

template <size_t Digit>
[[gnu::noinline]] void FindingDigit(absl::string_view rest) {
  AbortThrough(rest);
  // Keeps this frame on the stack, and this function apart from its twins.
  absl::FPrintF(stderr, "%d", Digit);
}

// Crash collectors tell bugs apart by the top frames of the stack, which would be the same for all
// findings. So this aborts under one frame for each hexadecimal digit.
[[gnu::always_inline]] inline void AbortThrough(absl::string_view digits) {
  static constexpr auto kFrames = []<size_t... Digit>(std::index_sequence<Digit...>) {
    return std::array{&FindingDigit<Digit>...};
  }(std::make_index_sequence<16>());
  if (digits.empty()) std::abort();
  kFrames[absl::string_view("0123456789abcdef").find(digits[0])](digits.substr(1));
}

}  // namespace

TargetState& State() {
  static auto* const kState = new TargetState;
  return *kState;
}

}  // namespace hhfuzz

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  auto options = hhfuzz::TargetOptions::Parse({*argv + 1, *argv + *argc});
  if (!options.ok()) {
    absl::FPrintF(stderr, "%s\n", options.status().message());
    std::exit(2);
  }
  hhfuzz::State() = {*options, hhfuzz::kRecipe.make(options->check)};
  hhfuzz::PrepareEngine(*argc, *argv);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const hhfuzz::TargetState& state = hhfuzz::State();
  const auto finding = state.target->Check(hhfuzz::AsText(data, size));
  if (!finding || state.options.known.contains(finding->signature)) return 0;
  const std::string id = finding->signature.GetId();
  absl::FPrintF(stderr, "%s\nhhfuzz finding %s: %s\n", hhfuzz::PrintFinding(*finding), id,
                finding->signature.ToString());
  hhfuzz::AbortThrough(id);
  return 0;
}
