#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "bytecode/ir/program.h"
#include "generators/builder/inferred_type.h"
#include "support/hash.h"

namespace hhfuzz::gen {

int64_t GetIntLiteral(LiteralIndex literal_index);
double GetDoubleLiteral(LiteralIndex literal_index);

// Each kind of symbol has its own name prefix and counter.
enum class SymbolKind : uint8_t {
  kFunction,
  kMethod,
  kClass,
  kInterface,
  kTrait,
  kEnum,
  kAlias,
  kClosure,
  kProperty,
  kClassConstant,
  kGlobalConstant,
  kConstantInitializer,  // Its counter must equal that of kGlobalConstant.
  kGlobal,
};

// Interns names in the current program's pool. A cache keyed by string address avoids most hashing.
class NameTable {
 public:
  NameTable();

  // Gives `program` an empty pool whose base holds the preinterned names.
  void Start(Program& program);

  // `text` must outlive the table and must not change, because its address is the cache key.
  StringId InternName(absl::string_view text) {
    const uint64_t hash = reinterpret_cast<uintptr_t>(text.data()) * kSplitMixIncrement;
    CacheEntry& entry = cache_[hash >> (64 - kCacheBits)];
    if (entry.text.data() != text.data() || entry.text.size() != text.size() ||
        entry.valid_until < program_number_) {
      FillCacheEntry(entry, text);
    }
    return entry.id;
  }
  // Returns a name of `symbol_kind` that the current program has not used.
  StringId MakeUniqueName(SymbolKind symbol_kind);
  StringId GetLocalName(LocalId local) const { return preinterned_.locals[local]; }
  StringId GetStringLiteral(LiteralIndex literal_index) const {
    return preinterned_.string_literals[literal_index - 1];
  }
  // Returns the inout or readonly immediate of a call with `count` arguments, from the bits of
  // `mask`. `count` must be at most kMaxBits.
  StringId InternArgumentBits(uint32_t count, uint32_t mask) {
    return InternName(bit_strings_[1U << count | (mask & ((1U << count) - 1))]);
  }

  static constexpr uint32_t kMaxBits = 7;

 private:
  static constexpr int kCacheBits = 9;
  static constexpr size_t kSymbolKindCount = static_cast<size_t>(SymbolKind::kGlobal) + 1;

  struct CacheEntry {
    absl::string_view text;
    uint64_t valid_until = 0;
    StringId id = StringId::kNone;
  };

  // The names that most programs use, interned once in a shared base pool.
  struct PreinternedNames {
    static constexpr uint32_t kNamesPerKind = 12;
    PreinternedNames();

    Pool pool;
    std::array<StringId, 16> locals;
    std::array<StringId, kLiteralCount> string_literals;
    std::array<std::array<StringId, kNamesPerKind>, kSymbolKindCount> symbols;
  };
  static const PreinternedNames& GetPreinternedNames();

  void FillCacheEntry(CacheEntry& entry, absl::string_view text);

  const PreinternedNames& preinterned_ = GetPreinternedNames();
  Pool* pool_ = nullptr;
  uint64_t program_number_ = 0;
  std::array<CacheEntry, 1 << kCacheBits> cache_;
  std::array<std::vector<std::string>, kSymbolKindCount> formatted_names_;
  std::array<uint32_t, kSymbolKindCount> next_numbers_{};
  std::array<std::string, 2 << kMaxBits> bit_strings_;
};

}  // namespace hhfuzz::gen
