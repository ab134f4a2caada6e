#pragma once

#include <cstdint>

namespace hhfuzz {

// Literals and names in a Pool. Equal contents have equal ids.
enum class StringId : uint32_t { kNone = 0, kEmpty = 1 };
enum class ArrayId : uint32_t {};
inline constexpr ArrayId kNoArray{~uint32_t{0}};

// Parameters come first, then declared locals, then unnamed ones.
using LocalId = uint32_t;
inline constexpr LocalId kNoLocal = ~LocalId{0};

// An index into Func::code.
using InstrIndex = uint32_t;
inline constexpr InstrIndex kNoInstr = ~InstrIndex{0};

// A function's index in the order of ForEachFunc().
using FuncIndex = uint32_t;

}  // namespace hhfuzz
