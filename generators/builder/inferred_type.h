#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "bytecode/ir/subops.h"

namespace hhfuzz::gen {

// A bit mask of the value kinds that the generator distinguishes.
using ValueKindMask = uint32_t;
inline constexpr ValueKindMask kUnset = 1 << 0;
inline constexpr ValueKindMask kNull = 1 << 1;
inline constexpr ValueKindMask kBool = 1 << 2;
inline constexpr ValueKindMask kInt = 1 << 3;
inline constexpr ValueKindMask kDouble = 1 << 4;
inline constexpr ValueKindMask kString = 1 << 5;
inline constexpr ValueKindMask kVec = 1 << 6;
inline constexpr ValueKindMask kDict = 1 << 7;
inline constexpr ValueKindMask kKeyset = 1 << 8;
inline constexpr ValueKindMask kCollection = 1 << 9;
inline constexpr ValueKindMask kAwaitable = 1 << 10;
inline constexpr ValueKindMask kObject = 1 << 11;  // An instance of a generated class.
inline constexpr ValueKindMask kClass = 1 << 12;   // A class pointer or a lazy class.
inline constexpr ValueKindMask kCallable = 1 << 13;
inline constexpr ValueKindMask kThrowable = 1 << 14;
inline constexpr ValueKindMask kOther = 1 << 15;
inline constexpr int kValueKindCount = 16;

inline constexpr ValueKindMask kNum = kInt | kDouble;
inline constexpr ValueKindMask kArrayKey = kInt | kString;
inline constexpr ValueKindMask kScalar = kNull | kBool | kNum | kString;
inline constexpr ValueKindMask kArray = kVec | kDict | kKeyset;
inline constexpr ValueKindMask kContainer = kArray | kCollection;
inline constexpr ValueKindMask kPlainData = kScalar | kArray;
inline constexpr ValueKindMask kHasShape = kContainer | kAwaitable;
inline constexpr ValueKindMask kHasDetail = kHasShape | kObject | kClass | kCallable;
inline constexpr ValueKindMask kAny = 0xffff & ~kUnset;

// A 1-based index into the tables of scalar literals, or 0 for none. Literals with equal or
// adjacent indexes are related, within a kind and across kinds: 0, -0.0, 0.0, "", "0".
using LiteralIndex = uint16_t;
inline constexpr LiteralIndex kLiteralCount = 32;
inline constexpr LiteralIndex kZeroLiteralIndex = 3;  // The ints 1 to 5 have the next five indexes.

// The inferred type of a value, or the type requested from a code generator. It is an unsound
// heuristic that favors code that runs without errors: neither validity nor an unchecked
// precondition may depend on it.
struct Type {
  constexpr Type() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): most requested types are a plain kind mask.
  constexpr Type(ValueKindMask kinds, uint32_t detail = 0, LiteralIndex literal_index = 0)
      : kinds(static_cast<uint16_t>(kinds)), literal_index(literal_index), detail(detail) {}
  static constexpr Type MakeSmallInt(uint32_t value) {
    return {kInt, 0, static_cast<LiteralIndex>(kZeroLiteralIndex + value)};
  }
  bool operator==(const Type& other) const {
    return std::bit_cast<uint64_t>(*this) == std::bit_cast<uint64_t>(other);
  }

  // False for the empty type, which a code generator returns if it does not apply.
  explicit operator bool() const { return kinds != 0; }
  bool is(ValueKindMask set) const { return kinds != 0 && (kinds & ~set) == 0; }
  bool may_be(ValueKindMask set) const { return (kinds & set) != 0; }

  Type only(ValueKindMask set) const {
    return {kinds & set, may_be(set & kHasDetail) ? detail : 0, literal_index};
  }
  Type without(ValueKindMask set) const { return only(~set); }
  // Returns the union with `set`, which must not intersect kHasDetail.
  Type with(ValueKindMask set) const { return {kinds | set, detail, literal_index}; }

  uint16_t kinds = 0;
  LiteralIndex literal_index = 0;
  // An index into the `shapes`, `classes` or `func_infos` of GeneratorState, depending on the kind.
  // Zero if unknown, or unless `kinds` has exactly one kind of kHasDetail.
  uint32_t detail = 0;
};

// A subset of the entries that a container probably has. An awaitable has one entry, for its
// result.
struct Shape {
  static constexpr uint32_t kMaxSize = 4;
  struct Entry {
    Type key;  // An int or string type with a `literal_index`.
    Type element;
  };

  std::array<Entry, kMaxSize> entries;
  uint32_t size = 0;
  uint32_t nesting = 1;
  bool is_literal = true;  // Whether every element type can occur in a static array.
  CollectionType collection = CollectionType::kVector;
};

}  // namespace hhfuzz::gen
