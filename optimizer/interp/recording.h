#pragma once

// What the analysis records for the oracle, besides types.

#include <array>
#include <bit>
#include <cstdint>

#include "optimizer/claims.h"
#include "optimizer/interp/interp.h"

namespace hhfuzz::opt {

// `source` is the local of a current Source, or one of its special values.
inline void ClaimSource(FuncClaims& claims, uint32_t cell, LocalId source) {
  if (source == Source::kCellBelow) {
    claims.Add(Claim::Kind::kCellIsCopy, cell);
  } else if (source != kNoLocal) {
    claims.AddCopy(cell, source);
  }
}

// One of 32 classes of type: a family with or without a detail, a family or null, or a mixture.
inline uint32_t RoughClassOf(Type type) {
  // By bit: null, bool, int, float, string, vec, dict, keyset, object, class and the rest.
  static constexpr std::array<uint8_t, 33> kFamilies = {0, 0,  1,  1,  2,  3,  4, 4, 5, 5, 5,
                                                        5, 6,  6,  6,  6,  7,  7, 7, 7, 8, 9,
                                                        9, 10, 10, 10, 10, 10, 0, 0, 0, 0, 0};
  const uint32_t kinds = type.bits() & ~(kUninit | kNull);
  const uint32_t family = kFamilies[std::countr_zero(kinds)];
  if (family != kFamilies[std::bit_width(kinds >> 1)]) return type.bits() >= kInitCell ? 31 : 30;
  if (type.Could(kUninit)) return 29;
  if (type.Could(kNull) && kinds != 0) return 22 + (family + 1) / 2;
  return 2 * family + (type.has(Detail::kNone) ? 0 : 1);
}

// For Site::operands. It sees the top input and the local, or else the top two inputs; or a
// member base and the kind of its key.
inline uint16_t HashOperands(const Node& node, const State& state, const MemberBase& base) {
  const OpInfo& info = node.instr.info();
  uint32_t hash = 0;
  if (node.pops >= 1) hash = RoughClassOf(state.stack.back().type);
  if (info.has(Imm::kKey)) {
    hash = RoughClassOf(base.type) << 5 | static_cast<uint32_t>(node.instr.key().kind);
  } else if (info.has_local()) {
    hash |= RoughClassOf(node.local) << 5;
  } else if (node.pops >= 2) {
    hash |= RoughClassOf(state.stack[state.stack.size() - 2].type) << 5;
  }
  const bool has_subop = (info.imm_set >> static_cast<int>(Imm::kSetOpOp)) != 0;
  if (has_subop) hash |= uint32_t{node.instr.subop<uint8_t>()} << 10;
  return static_cast<uint16_t>(hash);
}

}  // namespace hhfuzz::opt
