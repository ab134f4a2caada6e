#include "bytecode/library/strings/utf8.h"

#include <array>
#include <bit>
#include <cstdint>

namespace hhfuzz {
namespace {

// Indexed by the number of bytes, less one.
constexpr std::array<char32_t, 4> kSmallestCodePoint = {0, 0x80, 0x800, 0x10000};

}  // namespace

std::optional<char32_t> ConsumeCodePoint(absl::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const int one_count = std::countl_one(lead);
  const size_t size = one_count == 0 ? 1 : one_count;
  if (one_count == 1 || size > kSmallestCodePoint.size() || size > text.size()) return std::nullopt;
  char32_t code_point = lead & (0x7f >> one_count);
  for (const char byte : text.substr(1, size - 1)) {
    if (!IsContinuationByte(byte)) return std::nullopt;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  const bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
  if (code_point < kSmallestCodePoint[size - 1] || is_surrogate || code_point > 0x10ffff) {
    return std::nullopt;
  }
  text.remove_prefix(size);
  return code_point;
}

void AppendCodePoint(std::string& out, char32_t code_point) {
  int continuation_count = 3;
  while (code_point < kSmallestCodePoint[continuation_count]) --continuation_count;
  const uint32_t lead_mark = continuation_count == 0 ? 0 : 0xff80 >> continuation_count;
  out += static_cast<char>(lead_mark | code_point >> (6 * continuation_count));
  for (int i = continuation_count - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3f));
  }
}

}  // namespace hhfuzz
