#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/runtime/machine.h"

namespace hhfuzz::eval {

struct OutputBuffer {
  std::string text;
  Value handler;  // Null, or a callable.
};

// A generator's table, which is empty until the program seeds it, and the index of the next word.
struct RandomState {
  std::vector<uint32_t> words;
  size_t index = 0;
};

// The state that only native functions keep. Most runs never create it.
struct NativeState {
  std::vector<OutputBuffer> output_buffers;  // The innermost is last.
  size_t buffered_bytes = 0;
  bool is_in_output_handler = false;
  RandomState mersenne_twister;  // For mt_rand().
  RandomState libc_random;       // For rand(), shuffle() and array_rand().
};

inline NativeState& GetNativeState(Machine& m) {
  if (m.state.natives == nullptr) m.state.natives = std::make_shared<NativeState>();
  return *m.state.natives;
}

}  // namespace hhfuzz::eval
