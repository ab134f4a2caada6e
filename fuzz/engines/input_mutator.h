#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "fuzz/engines/inputs.h"
#include "generators/generator.h"
#include "generators/mutators/mutator.h"

namespace hhfuzz {

// The Mutator, for both engines. It takes any bytes, by InputReader's rule, and gives a binary
// program, which keeps its meaning when the generator changes. An empty result means that it has
// none to give.
class InputMutator {
 public:
  // The result has at most `max_bytes`. Some are new programs, so that a corpus keeps meeting new
  // features. `other` is a second input to copy from, or empty.
  std::string Mutate(uint64_t seed, absl::string_view input, absl::string_view other,
                     size_t max_bytes);
  // A shorter input, with some code deleted.
  std::string Trim(uint64_t seed, absl::string_view input);

 private:
  InputReader reader_;
  InputReader donor_reader_;
  Generator generator_;
  Program fresh_ = Program::New();
  Mutator mutator_;
};

}  // namespace hhfuzz
