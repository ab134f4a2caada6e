#pragma once

#include <cstdint>

namespace hhfuzz {

// The revisions of HHVM that hhfuzz models: July 2022, May 2024 and December 2026. The numbers are
// stored in binary programs: append only.
enum class HhvmVersion : uint8_t { k4165, k2024, k2026 };

// Both ends are inclusive.
struct VersionRange {
  HhvmVersion first;
  HhvmVersion last;

  constexpr bool contains(HhvmVersion version) const { return first <= version && version <= last; }
};

}  // namespace hhfuzz
