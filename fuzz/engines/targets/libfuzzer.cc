// What only libFuzzer needs: its defaults, and its hooks for mutation.

#include <algorithm>
#include <string>
#include <vector>

#include "fuzz/engines/input_mutator.h"
#include "fuzz/engines/targets/entry.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace hhfuzz {
namespace {

// Writes a mutant to `out`, which may be the input's own memory. Returns its size, or 0.
size_t MutateProgram(unsigned seed, absl::string_view input, absl::string_view other, uint8_t* out,
                     size_t max_size) {
  static auto* const kMutator = new InputMutator;
  const std::string mutant = kMutator->Mutate(seed, input, other, max_size);
  std::ranges::copy(mutant, out);
  return mutant.size();
}

bool TreatsAsProgram(unsigned seed) {
  return State().options.mutates_programs && seed % 100 < kRecipe.percent_as_program;
}

// The start of one input and the end of the other.
size_t SpliceBytes(unsigned seed, absl::string_view first, absl::string_view second, uint8_t* out,
                   size_t max_size) {
  first = first.substr(0, std::min(seed % (first.size() + 1), max_size));
  second = second.substr((seed >> 16) % (second.size() + 1), max_size - first.size());
  std::ranges::copy(second, std::ranges::copy(first, out).out);
  return first.size() + second.size();
}

}  // namespace

// Puts better defaults before the user's flags, which therefore override them. The entropic
// schedule takes time quadratic in the rare features, of which there are tens of thousands. How
// often an edge runs mostly tells a program's size, and would fill the corpus with such programs.
void PrepareEngine(int& argc, char**& argv) {
  static auto* const kArguments = new std::vector<char*>(argv, argv + argc + 1);
  for (const char* flag :
       {"-entropic=0", "-use_counters=0", "-print_funcs=0", "-len_control=0", "-max_len=16384"}) {
    kArguments->insert(kArguments->begin() + 1, const_cast<char*>(flag));
    ++argc;
  }
  argv = kArguments->data();
}

}  // namespace hhfuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  if (!hhfuzz::TreatsAsProgram(seed)) return LLVMFuzzerMutate(data, size, max_size);
  return hhfuzz::MutateProgram(seed, hhfuzz::AsText(data, size), {}, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other_data, size_t other_size,
                                            uint8_t* out, size_t max_size, unsigned seed) {
  const auto cross = hhfuzz::TreatsAsProgram(seed) ? hhfuzz::MutateProgram : hhfuzz::SpliceBytes;
  return cross(seed, hhfuzz::AsText(data, size), hhfuzz::AsText(other_data, other_size), out,
               max_size);
}
