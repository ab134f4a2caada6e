#pragma once

// Hashes whose values are stored, as finding IDs and corpus file names are. They must never change.

#include <cstdint>

#include "absl/strings/string_view.h"

namespace hhfuzz {

// 64-bit FNV-1a.
constexpr uint64_t HashBytes(absl::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

// The increment of SplitMix64.
inline constexpr uint64_t kSplitMixIncrement = 0x9e3779b97f4a7c15;

// The finalizer of SplitMix64, which is a bijection.
constexpr uint64_t MixBits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace hhfuzz
