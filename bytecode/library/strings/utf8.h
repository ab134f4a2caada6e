#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace hhfuzz {

inline bool IsContinuationByte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

// Removes the first code point from `text`, which is not empty, and returns it. Empty, with `text`
// unchanged, for a truncated or overlong sequence, a surrogate, or a value above U+10FFFF.
std::optional<char32_t> ConsumeCodePoint(absl::string_view& text);
// Also encodes a surrogate, in three bytes.
void AppendCodePoint(std::string& out, char32_t code_point);

}  // namespace hhfuzz
