#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

struct GeneratorOptions {
  uint32_t size = 200;       // The approximate mean number of instructions in a program.
  bool swarm = true;         // Whether each program uses a random subset of the features.
  bool only_4165 = false;    // Whether each program must be printable as one HHVM 4.165 listing.
  bool single_unit = false;  // Whether each program must have only one unit.
  // The behavior and the instruction set of each program. If null, the seed selects that of 4.165
  // or of 2026, with equal probability. Ignored if `only_4165` is true.
  const Semantics* semantics = nullptr;
};

// Generates programs that verify, terminate and print their results. A program depends only on the
// arguments, on every platform. Only allocated memory is reused between calls.
class Generator {
 public:
  Generator();
  ~Generator();

  // Both functions overwrite `program`, which must come from Program::New(), and reset or replace
  // its pool. This invalidates all copies of the previous program.
  void FromSeed(uint64_t seed, const GeneratorOptions& options, Program& program);
  // Takes the random decisions from `bytes`, a fuzzing engine's input. Every input gives a valid
  // program.
  void FromBytes(absl::string_view bytes, const GeneratorOptions& options, Program& program);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hhfuzz
