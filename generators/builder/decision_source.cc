#include "generators/builder/decision_source.h"

namespace hhfuzz::gen {
namespace {

struct ByteBits {
  uint8_t count;
  std::array<uint8_t, 8> positions;
};

constexpr std::array<ByteBits, 256> kByteBits = [] {
  std::array<ByteBits, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    for (uint8_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte].positions[table[byte].count++] = bit;
    }
  }
  return table;
}();

}  // namespace

void DecisionSource::RefillBuffer() {
  for (size_t i = 0; i < draws_.size(); i += 4) {
    const uint64_t bits = MixBits(state_ += kSplitMixIncrement);
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part)
      draws_[i + part] = static_cast<uint16_t>(bits >> 16 * part);
  }
  remaining_draws_ = draws_.size();
  // Each input byte replaces the high byte of one draw, so it alone determines a decision with a
  // small bound.
  for (size_t i = remaining_draws_; i > 0 && !bytes_.empty(); bytes_.remove_prefix(1)) {
    uint16_t& draw = draws_[--i];
    draw = static_cast<uint16_t>(static_cast<uint8_t>(bytes_.front()) << 8 | draw >> 8);
  }
}

uint32_t DecisionSource::PickSetBit(uint32_t mask) {
  // Entry i is the number of set bits below byte i of `mask`.
  std::array<uint32_t, 5> prefix_counts{};
  for (uint32_t i = 0; i < 4; ++i)
    prefix_counts[i + 1] = prefix_counts[i] + kByteBits[mask >> 8 * i & 0xff].count;
  const uint32_t rank = DrawBelow(prefix_counts[4]);
  uint32_t byte = 0;
  for (uint32_t i = 1; i < 4; ++i) byte += rank >= prefix_counts[i] ? 1 : 0;
  return 8 * byte + kByteBits[mask >> 8 * byte & 0xff].positions[rank - prefix_counts[byte]];
}

}  // namespace hhfuzz::gen
