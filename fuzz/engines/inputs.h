#pragma once

#include <optional>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "generators/generator.h"

namespace hhfuzz {

// The one rule for an engine's input. Bytes that decode and verify as a binary program are that
// program, and any others are the generator's choices, so no input is wasted.
class InputReader {
 public:
  // The result lasts until the next call.
  Program& Read(absl::string_view input);
  // Of the last input. Such bytes mean another program once the generator changes.
  bool was_choices() const { return !decoded_; }

 private:
  Generator generator_;
  Program generated_ = Program::New();
  std::optional<Program> decoded_;
};

}  // namespace hhfuzz
