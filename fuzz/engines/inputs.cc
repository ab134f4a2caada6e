#include "fuzz/engines/inputs.h"

#include <utility>

#include "bytecode/formats.h"

namespace hhfuzz {

Program& InputReader::Read(absl::string_view input) {
  decoded_.reset();
  if (IsBinaryProgram(input)) {
    absl::StatusOr<Program> program = LoadProgram("input", input);
    if (program.ok()) return decoded_.emplace(std::move(*program));
  }
  generator_.FromBytes(input, GeneratorOptions(), generated_);
  return generated_;
}

}  // namespace hhfuzz
