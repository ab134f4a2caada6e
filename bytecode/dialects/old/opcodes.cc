#include "bytecode/dialects/old/opcodes.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"

namespace hhfuzz::text::old {
namespace {

enum class Dialects : uint8_t { k2014, k2017, kBoth };

struct OpcodeRow {
  Dialects dialects;
  Opcode opcode;
};

constexpr OpcodeRow kOpcodeRows[] = {
#define HH_OLD(name, dialects, operands, rule, text) \
  {Dialects::dialects, {#name, operands, Rule::rule, text}},
#include "bytecode/dialects/old/opcodes.def"
#undef HH_OLD
};

using Index = absl::flat_hash_map<absl::string_view, const Opcode*>;

Index BuildIndex(Dialects dialect) {
  Index index;
  for (const OpcodeRow& row : kOpcodeRows) {
    if (row.dialects == dialect || row.dialects == Dialects::kBoth) {
      index[row.opcode.name] = &row.opcode;
    }
  }
  return index;
}

}  // namespace

bool Opcode::falls_through() const {
  static constexpr absl::string_view kTerminal[] = {"Jmp",     "JmpNS", "IterBreak", "Switch",
                                                    "SSwitch", "RetC",  "Throw",     "Unwind",
                                                    "Fatal",   "Exit",  "NativeImpl"};
  return !std::ranges::contains(kTerminal, name);
}

const Opcode* FindOpcode(Dialect dialect, absl::string_view name) {
  static const Index kOf2014 = BuildIndex(Dialects::k2014);
  static const Index kOf2017 = BuildIndex(Dialects::k2017);
  const Index& index = dialect == Dialect::k2014 ? kOf2014 : kOf2017;
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

}  // namespace hhfuzz::text::old
