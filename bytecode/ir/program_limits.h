#pragma once

// The readers and the verifier refuse whatever exceeds these. Literals' limits are in pool.h.

#include <cstdint>

namespace hhfuzz {

inline constexpr uint32_t kMaxFileBytes = 256 << 20;

// Limits for each program. Methods count as functions.
inline constexpr uint32_t kMaxFunctions = 1'000'000;
inline constexpr uint32_t kMaxClasses = 250'000;

// Limits for each function.
inline constexpr uint32_t kMaxLocals = 65535;
inline constexpr uint32_t kMaxStackDepth = 32767;
inline constexpr uint32_t kMaxIterators = 1024;
inline constexpr uint32_t kMaxSilenceLocals = 1024;
inline constexpr uint32_t kMaxHandlerDepth = 4096;

// The operand limit of NewVec, NewKeysetArray and NewStructDict.
inline constexpr uint32_t kMaxElementsOnStack = 64;
inline constexpr uint32_t kMaxConcatOperands = 4;

}  // namespace hhfuzz
