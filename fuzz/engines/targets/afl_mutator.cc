// The library that afl-fuzz loads through AFL_CUSTOM_MUTATOR_LIBRARY. It has all three hooks for
// trimming, since AFL++ otherwise trims bytes, and none for post-processing, so that the saved
// bytes are the tested ones.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "fuzz/engines/input_mutator.h"

namespace hhfuzz {
namespace {

// AFL++ keeps a trim only if the coverage is exactly the same, which is rare here.
constexpr int32_t kTrimSteps = 8;

struct AflMutator {
  InputMutator mutator;
  uint64_t next_seed = 0;
  std::string result;  // AFL++ reads it until the next call.
  std::string trimmed;
  int32_t trim_step = 0;

  size_t AddSeed(std::string bytes, uint8_t** out) {
    result = std::move(bytes);
    *out = reinterpret_cast<uint8_t*>(result.data());
    return result.size();
  }
};

absl::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace
}  // namespace hhfuzz

// NOLINTBEGIN(readability-identifier-naming): AFL++ looks these names up.
extern "C" {

void* afl_custom_init(void* /*afl*/, unsigned seed) {
  return new hhfuzz::AflMutator{.next_seed = uint64_t{seed} << 32};
}

void afl_custom_deinit(void* state) { delete static_cast<hhfuzz::AflMutator*>(state); }

size_t afl_custom_fuzz(void* state, const uint8_t* data, size_t size, uint8_t** out,
                       const uint8_t* other, size_t other_size, size_t max_size) {
  auto& self = *static_cast<hhfuzz::AflMutator*>(state);
  return self.AddSeed(self.mutator.Mutate(self.next_seed++, hhfuzz::View(data, size),
                                          hhfuzz::View(other, other_size), max_size),
                      out);
}

int32_t afl_custom_init_trim(void* state, const uint8_t* data, size_t size) {
  auto& self = *static_cast<hhfuzz::AflMutator*>(state);
  self.trimmed = std::string(hhfuzz::View(data, size));
  self.trim_step = 0;
  return hhfuzz::kTrimSteps;
}

size_t afl_custom_trim(void* state, uint8_t** out) {
  auto& self = *static_cast<hhfuzz::AflMutator*>(state);
  return self.AddSeed(self.mutator.Trim(self.next_seed++, self.trimmed), out);
}

int32_t afl_custom_post_trim(void* state, uint8_t is_kept) {
  auto& self = *static_cast<hhfuzz::AflMutator*>(state);
  if (is_kept != 0) self.trimmed = self.result;
  return ++self.trim_step;
}
}
// NOLINTEND(readability-identifier-naming)
