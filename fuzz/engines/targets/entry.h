#pragma once

// A target's executable is entry.cc, one target's source, and one engine's source.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "fuzz/engines/fuzz_target.h"
#include "fuzz/engines/target_options.h"

namespace hhfuzz {

struct TargetRecipe {
  std::unique_ptr<FuzzTarget> (*make)(const CheckOptions&);
  // How many of libFuzzer's mutations treat the input as a program, and not as bytes.
  uint32_t percent_as_program = 0;
  bool is_cheap_to_make = true;
};
// The target's source defines this.
extern const TargetRecipe kRecipe;

// The engines' interfaces have no index for state, so it is here, from LLVMFuzzerInitialize() on.
struct TargetState {
  TargetOptions options;
  std::unique_ptr<FuzzTarget> target;
};
TargetState& State();

// The engine's source defines this. It is called last in LLVMFuzzerInitialize().
void PrepareEngine(int& argc, char**& argv);

inline absl::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace hhfuzz
