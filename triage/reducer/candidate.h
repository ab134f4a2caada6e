#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>

#include "bytecode/ir/program.h"

namespace hhfuzz::reduce {

// A program that verifies, and its rank among others.
struct Candidate {
  Program program;
  uint64_t instructions = 0;
  uint64_t complexity = 0;  // A literal is plainer than a pure operation, and that than any other.
  std::string encoded;

  explicit Candidate(Program source);
  // Nothing unless `source` verifies and ranks below `parent`.
  static std::optional<Candidate> FromSmaller(Program source, const Candidate& parent);

  // No descent in this order is endless, so neither is a reduction.
  auto Rank() const {
    return std::tuple(instructions, complexity, encoded.size(), absl::string_view(encoded));
  }
  uint64_t Fingerprint() const { return std::hash<std::string>()(encoded); }
};

}  // namespace hhfuzz::reduce
