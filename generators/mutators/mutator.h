#pragma once

#include <cstdint>
#include <memory>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "bytecode/ir/code_site.h"
#include "bytecode/ir/program.h"

namespace hhfuzz {

struct MutatorOptions {
  // Most mutations are applied at or shortly before one of these sites. If empty, sites are chosen
  // uniformly.
  absl::Span<const CodeSite> target_sites;
  // Mutations that add code are disabled for a program of at least this many instructions.
  uint32_t max_size = 1000;
  // One of GetMutationNames(), to apply only that mutation, once. If empty, all mutations are
  // enabled.
  absl::string_view only;
  // Whether to add only the opcodes that HHVM 4.165 has. In any case, mutations add only those of
  // the program's instruction set.
  bool only_4165 = false;
};

// Applies small changes to a verified program. The mutant verifies, and nearly always terminates.
// It depends only on the arguments, and not on unused contents of the pools. Only allocated memory
// is reused between calls.
class Mutator {
 public:
  Mutator();
  ~Mutator();

  // Applies one to three mutations to `program` in place, and returns false if none applied.
  // `program` must verify. Its pool only grows: to keep a stored program's pool unchanged, mutate a
  // copy whose pool is layered over it. `donor` is null, or a verified program with any pool, from
  // which code and declarations may be copied if it has the instruction set of `program`.
  bool Mutate(uint64_t seed, const Program* donor, Program& program,
              const MutatorOptions& options = {});
  // Like Mutate(), but applies only the mutations that copy from `donor`.
  bool CrossOver(uint64_t seed, const Program& donor, Program& program,
                 const MutatorOptions& options = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

absl::Span<const absl::string_view> GetMutationNames();

}  // namespace hhfuzz
