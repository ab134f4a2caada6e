#include "generators/builder/name_table.h"

#include <limits>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/library/library.h"

namespace hhfuzz::gen {
namespace {

using Ints = std::numeric_limits<int64_t>;
using Doubles = std::numeric_limits<double>;

// Each table starts with the most common literals, and ends with the extreme values.
// clang-format off
constexpr int64_t kInts[kLiteralCount] = {
    -2, -1, 0, 1, 2, 3, 4, 5,
    7, 8, 10, 42, 63, 64, 65, 97,
    255, 256, -7, -64, 1000, 0x7fffffff, 0x80000000, 0x100000000,
    -0x80000000LL, int64_t{1} << 53, (int64_t{1} << 53) + 1, int64_t{1} << 62,
    Ints::max() - 1, Ints::max(), Ints::min(), Ints::min() + 1};
constexpr double kDoubles[kLiteralCount] = {
    -1.0, -0.0, 0.0, 1.0, 2.0, 0.5, 1.5, -2.5,
    0.1, 0.30000000000000004, 10.0, 42.0, -0.5, 64.0, 1e-7, 1e14,
    255.9, 1e15, 1e100, -1e100, Doubles::min(), Doubles::denorm_min(), 2147483648.0, 4294967296.0,
    Doubles::max(), 0x1p53, 0x1p63, -0x1p63,
    -Doubles::infinity(), Doubles::infinity(), Doubles::quiet_NaN(), Doubles::quiet_NaN()};
constexpr absl::string_view kStrings[kLiteralCount] = {
    "-1", "", "0", "1", "a", "b", "ab", "abc",
    "A", "1e1", "10", "42", "1.0", " 1", "1 ", "01",
    "0.0", "-0", "0x1A", "1abc", "z", "Az", "foo bar", {"a\0b", 3},
    "%d,%s", "\xff\n", "null", "1.5",
    "9223372036854775808", "9223372036854775807", "-9223372036854775808", "INF"};
// clang-format on

constexpr absl::string_view kPrefixes[] = {"f",         "m", "C", "I", "T",         "E", "Alias",
                                           "Closure$c", "p", "K", "G", "86cinit_G", "g"};
constexpr absl::string_view kLocalNames[] = {"a", "b", "c", "d", "e", "h", "i", "j",
                                             "k", "n", "s", "t", "u", "v", "w", "x"};

// These names are interned once for speed. The list does not affect the generated programs.
constexpr absl::string_view kPreinternedNames[] = {
    "/main.php", "/first.php", "main.hhas", "main", "never",        "default",   "absent",
    "on_error",  "level",      "message",   "rest", "__EntryPoint", "__invoke",  "86pinit",
    "86sinit",   "86cinit",    "00",        "000",  "kind",         "classname", "nullable"};

std::string FormatSymbolName(size_t symbol_kind, uint32_t number) {
  return std::string(kPrefixes[symbol_kind]) + std::to_string(number);
}

}  // namespace

int64_t GetIntLiteral(LiteralIndex literal_index) { return kInts[literal_index - 1]; }
double GetDoubleLiteral(LiteralIndex literal_index) { return kDoubles[literal_index - 1]; }

NameTable::PreinternedNames::PreinternedNames() : pool(&Library::pool()) {
  for (size_t i = 0; i < locals.size(); ++i) locals[i] = pool.Intern(kLocalNames[i]);
  for (size_t i = 0; i < string_literals.size(); ++i) string_literals[i] = pool.Intern(kStrings[i]);
  for (size_t index = 0; index < kSymbolKindCount; ++index) {
    for (uint32_t number = 0; number < kNamesPerKind; ++number) {
      symbols[index][number] = pool.Intern(FormatSymbolName(index, number));
    }
  }
  for (const absl::string_view entry : kPreinternedNames) pool.Intern(entry);
}

const NameTable::PreinternedNames& NameTable::GetPreinternedNames() {
  static const PreinternedNames preinterned;
  return preinterned;
}

NameTable::NameTable() {
  static_assert(std::size(kPrefixes) == kSymbolKindCount);
  for (uint32_t index = 1; index < bit_strings_.size(); ++index) {
    for (uint32_t remaining_bits = index; remaining_bits > 1; remaining_bits >>= 1) {
      bit_strings_[index] += (remaining_bits & 1) != 0 ? '1' : '0';
    }
  }
}

void NameTable::Start(Program& program) {
  program.pool->Reset();
  // After Reset(), a pool holds only the strings of its base, so the count identifies the base.
  if (program.pool->string_count() != preinterned_.pool.string_count()) {
    program.pool = std::make_shared<Pool>(&preinterned_.pool);
  }
  pool_ = program.pool.get();
  ++program_number_;
  next_numbers_ = {};
}

void NameTable::FillCacheEntry(CacheEntry& entry, absl::string_view text) {
  entry.text = text;
  entry.id = pool_->Intern(text);
  const bool is_in_every_pool = static_cast<uint32_t>(entry.id) < preinterned_.pool.string_count();
  entry.valid_until = is_in_every_pool ? ~uint64_t{0} : program_number_;
}

StringId NameTable::MakeUniqueName(SymbolKind symbol_kind) {
  const auto index = static_cast<size_t>(symbol_kind);
  const uint32_t number = next_numbers_[index]++;
  if (number < PreinternedNames::kNamesPerKind) return preinterned_.symbols[index][number];
  std::vector<std::string>& formatted_names = formatted_names_[index];
  if (number - PreinternedNames::kNamesPerKind == formatted_names.size())
    formatted_names.push_back(FormatSymbolName(index, number));
  return pool_->Intern(formatted_names[number - PreinternedNames::kNamesPerKind]);
}

}  // namespace hhfuzz::gen
