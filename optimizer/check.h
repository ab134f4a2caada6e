#pragma once

// A violated invariant or exhausted fuel throws FailedCheck, which Optimizer::Run() reports by
// name. The optimizer therefore neither hangs nor aborts.

#include <cstdint>
#include <optional>

#include "bytecode/ir/code_site.h"
#include "bytecode/ir/opcodes.h"

namespace hhfuzz::opt {

struct FailedCheck {
  const char* name;
  // The instruction that was being interpreted, if any, and its opcode or the test it branches on.
  std::optional<CodeSite> site;
  Op op = Op::kNop;
};

[[noreturn]] void FailCheck(const char* name);

// Enabled in every build. `name` becomes a finding's signature, so it is a fixed, hyphenated
// phrase.
inline void Check(bool holds, const char* name) {
  if (!holds) [[unlikely]] {
    FailCheck(name);
  }
}

// The remaining work budget for one program, in units of about one abstract step.
class Fuel {
 public:
  void Fill(int64_t amount) { remaining_ = capacity_ = amount; }
  // Restores the amount of the last Fill().
  void Refill() { remaining_ = capacity_; }
  void Burn(int64_t amount, const char* name) { Check((remaining_ -= amount) >= 0, name); }

 private:
  int64_t capacity_ = 0;
  int64_t remaining_ = 0;
};

}  // namespace hhfuzz::opt
