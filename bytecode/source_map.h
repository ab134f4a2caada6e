#pragma once

// Where a reader found each part of a program, as byte offsets into its file.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bytecode/formats.h"
#include "bytecode/ir/ids.h"

namespace hhfuzz {

struct ReadError {
  uint32_t offset;
  std::string cause;
};

// The offsets of properties, constants, aliases and modules.
using DeclarationOffsets = std::vector<std::pair<StringId, uint32_t>>;

struct FuncSource {
  uint32_t offset = 0;
  std::vector<uint32_t> instrs;
};

struct ClassSource {
  uint32_t offset = 0;
  std::vector<FuncSource> methods;
  DeclarationOffsets declarations;
};

// Its lists run parallel to the Unit's.
struct UnitSource {
  size_t file = 0;
  Dialect dialect = Dialect::k2024;
  uint32_t offset = 0;
  std::vector<FuncSource> functions;
  std::vector<ClassSource> classes;
  DeclarationOffsets declarations;
};

}  // namespace hhfuzz
