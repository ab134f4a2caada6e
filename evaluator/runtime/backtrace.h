#pragma once

#include <cstdint>
#include <vector>

#include "evaluator/runtime/errors.h"

namespace hhfuzz::eval {

// A running or suspended function, and its current location.
struct Activation {
  const LinkedFunc* func;
  int32_t line;
  const Frame* frame = nullptr;  // Null if it is suspended.
};

// From `frame` outwards. The caller of an async frame that has resumed is the one that waits for
// it.
std::vector<Activation> ListActivations(const Frame* frame);

// A vec with a dict for each call, from that of `top` outwards. With `origin`, the first entry has
// that location.
Value Backtrace(Machine& m, const Frame* top, const Location* origin = nullptr);

}  // namespace hhfuzz::eval
